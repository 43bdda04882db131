use wadi_sdk::prelude::*;

#[node]
fn spend_mean(spend: Folded<Moments>) -> f64 {
    spend.mean()
}

#[node]
fn spend_std_dev(spend: Folded<Moments>) -> f64 {
    spend.std_dev()
}
