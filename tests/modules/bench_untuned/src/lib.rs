//! The functions that the `untuned` workloads wire into graphs.

use wadi_sdk::prelude::*;

#[node(template)]
fn blend(a: f64, b: f64) -> f64 {
    0.5 * a + 0.25 * b + 1.0
}

#[node(template)]
fn wave(a: f64, b: f64) -> f64 {
    (-a).exp() * b.sin() + (1.0 + a).ln() + b.powf(a)
}

#[node(template)]
fn mentions_refund(text: &str) -> bool {
    text.contains("refund")
}

#[node(template)]
fn shout(text: &str) -> String {
    text.to_uppercase()
}

#[node(template)]
fn finds_refund(text: &str) -> bool {
    wadi_sdk::memchr::memmem::find(text.as_bytes(), b"refund").is_some()
}
