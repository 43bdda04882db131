use wadi_sdk::prelude::*;
use wadi_sdk::serde_json::{Value, json};

/// Asks a chat-completions API about one review. The host adds the key.
#[node(retry(attempts = 4, delay = "200ms"))]
fn completion(review: &str, endpoint: &str, model: &str) -> Http {
    let messages = json!([
        { "role": "system", "content": "Answer with one word: positive or negative." },
        { "role": "user", "content": review },
    ]);
    Http::post(format!("{endpoint}/chat/completions")).json(&json!({ "model": model, "messages": messages }))
}

#[node(check(values = ["positive", "negative"]))]
fn sentiment(completion: Response) -> Result<String> {
    let reply: Value = completion.json()?;
    let text = reply["choices"][0]["message"]["content"].as_str().ok_or("the reply has no message")?;
    Ok(text.trim().to_lowercase())
}
