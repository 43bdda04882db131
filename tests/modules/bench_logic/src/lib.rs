//! The `logic` workload. `tests/bench/logic.py` has the same in Python.

use wadi_sdk::prelude::*;

/// Flesch's reading ease, leaving out asides in brackets.
#[node]
fn reading_ease(text: &str) -> f64 {
    let (mut sentences, mut words, mut syllables, mut depth) = (0, 0, 0, 0);
    let (mut in_word, mut in_vowels) = (false, false);
    for letter in text.chars() {
        if letter == '(' {
            depth += 1;
        } else if letter == ')' {
            depth = (depth - 1).max(0);
        } else if depth > 0 {
            continue;
        } else if letter.is_alphabetic() {
            let is_vowel = matches!(letter, 'a' | 'e' | 'i' | 'o' | 'u' | 'y');
            words += i32::from(!in_word);
            syllables += i32::from(is_vowel && !in_vowels);
            (in_word, in_vowels) = (true, is_vowel);
        } else {
            sentences += i32::from(in_word && matches!(letter, '.' | '!' | '?'));
            (in_word, in_vowels) = (false, false);
        }
    }
    206.835
        - 1.015 * f64::from(words) / f64::from(sentences.max(1))
        - 84.6 * f64::from(syllables) / f64::from(words.max(1))
}
