//! The `keyed` workload. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node(by = customer)]
fn spend_mean(spend: Folded<Moments>) -> f64 {
    spend.mean()
}

#[node(by = customer)]
fn spend_std_dev(spend: Folded<Moments>) -> f64 {
    spend.std_dev()
}

#[node]
fn spend_z(spend: f64, spend_mean: f64, spend_std_dev: f64) -> f64 {
    (spend - spend_mean) / spend_std_dev
}

#[node(window(rows = 7), by = customer)]
fn recent_spend(spend: Window<f64>) -> f64 {
    spend.mean()
}
