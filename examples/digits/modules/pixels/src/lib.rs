use std::collections::BTreeMap;

use wadi_sdk::prelude::*;

/// Every fifth image is held out.
#[node(per_row)]
fn is_train(target: Column<i64>) -> Column<bool> {
    (0..target.len()).map(|row| row % 5 != 0).collect()
}

/// The darkest pixel of an image.
#[node(bind(pixels = config(pixels)), check(range = 0.0..=16.0))]
fn darkest(pixels: Vec<f64>) -> f64 {
    pixels.into_iter().fold(0.0, f64::max)
}

/// The darkest pixel of any training image.
#[node(where = is_train)]
fn full_ink(darkest: Folded<Max>) -> Option<f64> {
    darkest.max()
}

/// Each pixel, from 0 for paper to 1 for full ink.
#[node(bind(pixels = config(pixels)))]
fn features(mut pixels: BTreeMap<String, f64>, full_ink: f64) -> BTreeMap<String, f64> {
    pixels.values_mut().for_each(|pixel| *pixel /= full_ink);
    pixels
}
