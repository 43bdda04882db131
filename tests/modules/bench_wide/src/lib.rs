//! The `wide` workload's one function. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node]
fn blend(a: f64, b: f64) -> f64 {
    0.5 * a + 0.25 * b + 1.0
}
