//! Nodes that go wrong on a negative number.

use std::hint::black_box;

use wadi_sdk::prelude::*;

#[node]
fn panics(a: f64) -> f64 {
    assert!(a >= 0.0, "{a} is negative");
    a
}

#[node]
fn errs(a: f64) -> Result<f64, String> {
    if a < 0.0 { Err(format!("{a} is negative")) } else { Ok(a) }
}

#[node]
fn spins(a: f64) -> f64 {
    while black_box(a) < 0.0 {}
    a
}

#[node]
fn hoards(a: f64) -> f64 {
    while a < 0.0 && !black_box(Vec::leak(vec![1u8; 1 << 20])).is_empty() {}
    a
}

#[node]
fn recurses(a: f64) -> f64 {
    if black_box(a) < 0.0 { black_box(recurses(a - 1.0)) + 1.0 } else { a }
}

#[node(per_row)]
fn loses_rows(a: Column<f64>) -> Column<f64> {
    a.iter().filter(|&value| value >= 0.0).collect()
}
