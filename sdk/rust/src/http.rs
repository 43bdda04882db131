//! HTTP requests, which a node describes and the host sends.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::Result;
use crate::value::{Decode, Encode, Type, Value};
use crate::vector::Vector;

/// A request for one row. The node's value is the [`Response`]. The host sends several at once, inside
/// the slot's grants, and adds the secrets that those name.
///
/// ```
/// use wadi_sdk::prelude::*;
///
/// #[node(needs(http = "GET https://rates.example.com"), retry(attempts = 3))]
/// fn quote(currency: &str) -> Http {
///     Http::get("https://rates.example.com/latest").query("base", currency)
/// }
///
/// #[node]
/// fn rate(quote: Response) -> Result<f64> {
///     quote.json()
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Http(Json);

impl Http {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self(json!({ "method": method, "url": url.into(), "query": [], "headers": {}, "accept": [] }))
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds a parameter to the URL. The host escapes it, so any text stays text.
    pub fn query(self, name: &str, value: impl ToString) -> Self {
        self.push("query", json!([name, value.to_string()]))
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0["headers"][name.to_ascii_lowercase()] = value.into().into();
        self
    }

    pub fn body(mut self, text: impl Into<String>) -> Self {
        self.0["body"] = text.into().into();
        self
    }

    /// Panics if the value has no JSON form.
    pub fn json(self, value: &impl Serialize) -> Self {
        self.header("content-type", "application/json").body(json!(value).to_string())
    }

    /// Takes this status for an answer. Any other outside 200 to 299 fails the node.
    pub fn accept(self, status: u16) -> Self {
        self.push("accept", status.into())
    }

    fn push(mut self, list: &str, item: Json) -> Self {
        self.0[list].as_array_mut().expect("it starts as a list").push(item);
        self
    }
}

impl Value for Http {
    const TYPE: Type = Type::String;
}

impl Encode for Http {
    fn encode(self, vector: &mut Vector) -> Result<()> {
        self.0.to_string().encode(vector)
    }
}

/// The value of a node that returns an [`Http`].
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub status: i64,
    pub body: String,
}

impl Response {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.body)?)
    }
}

impl Value for Response {
    const TYPE: Type = Type::Record(&[("status", Type::I64), ("body", Type::String)]);
}

impl Decode<'_> for Response {
    fn decode(vector: &Vector, row: usize) -> Result<Self> {
        Ok(Self { status: vector.field(0, row)?, body: vector.field(1, row)? })
    }
}
