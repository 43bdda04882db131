//! Feature engineering, as templates to `use` on any column.
//!
//! What a template learns, it learns from the rows where `is_train` holds, if the project has such a node,
//! and for each `key` if one is bound. That state is a fold, so `wadi fit` saves it for inference.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wadi_sdk::prelude::*;

/// {value} in deviations from its mean. A column that does not vary is only centred.
#[node(template, bind(x = value, seen = value), where = is_train, by = key, default(is_train = true, key = None))]
fn standardize(x: f64, seen: Folded<Moments>) -> Option<f64> {
    // Rounding alone gives a thousand rows of 0.1 a deviation.
    let is_constant = seen.count() < 2 || seen.std_dev() <= 64.0 * f64::EPSILON * seen.mean().abs();
    let deviation = if is_constant { 1.0 } else { seen.std_dev() };
    (seen.count() > 0).then(|| (x - seen.mean()) / deviation)
}

/// {value} with its least as 0 and its greatest as 1.
#[node(template, bind(x = value, low = value, high = value), where = is_train, by = key, default(is_train = true, key = None))]
fn min_max(x: f64, low: Folded<Min>, high: Folded<Max>) -> Option<f64> {
    let (low, high) = (low.min()?, high.max()?);
    Some((x - low) / if high == low { 1.0 } else { high - low })
}

/// {value}, or where it is null its mean.
#[node(template, bind(x = value, seen = value), where = is_train, by = key, default(is_train = true, key = None))]
fn impute_mean(x: Option<f64>, seen: Folded<Moments>) -> Option<f64> {
    x.or((seen.count() > 0).then(|| seen.mean()))
}

/// {value}, or where it is null {fill}.
#[node(template, default(fill = 0.0))]
fn impute_constant(value: Option<f64>, fill: f64) -> f64 {
    value.unwrap_or(fill)
}

/// More than this are identifiers, and each would be a feature of every row.
const MOST_CATEGORIES: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
struct Categories(BTreeSet<String>);

impl Fold for Categories {
    type Row<'a> = &'a str;

    fn update(&mut self, category: &str) {
        if self.0.len() <= MOST_CATEGORIES && !self.0.contains(category) {
            self.0.insert(category.to_owned());
        }
    }

    fn merge(&mut self, later: Self) {
        later.0.iter().for_each(|category| self.update(category));
    }
}

/// A feature named `prefix=category` for each category of {value}. One that was never seen, or null, is 0 in all.
#[node(template, bind(x = value, seen = value), where = is_train, default(is_train = true))]
fn one_hot(x: Option<&str>, seen: Folded<Categories>, prefix: &str) -> Result<BTreeMap<String, f64>> {
    if seen.0.len() > MOST_CATEGORIES {
        return Err(format!("it has more than {MOST_CATEGORIES} categories").into());
    }
    Ok(seen
        .0
        .iter()
        .map(|category| (format!("{prefix}={category}"), f64::from(x == Some(category))))
        .collect())
}

/// The features of a group of numbers, and those of a group of `one_hot` nodes, as one.
#[node(template)]
fn combine(
    mut numbers: BTreeMap<String, Option<f64>>,
    categories: Vec<BTreeMap<String, f64>>,
) -> Result<BTreeMap<String, Option<f64>>> {
    for (name, value) in categories.into_iter().flatten() {
        if numbers.insert(name.clone(), Some(value)).is_some() {
            return Err(format!("two features are named `{name}`").into());
        }
    }
    Ok(numbers)
}

/// {value} as it was {steps} rows earlier.
#[node(template, window(rows = 1, lag = steps, order = order), by = key, default(steps = 1, order = None, key = None))]
fn lag(value: Window<f64>) -> Option<f64> {
    value.lag(0)
}

/// The mean of the last {length} rows of {value}.
#[node(template, window(rows = length, order = order), by = key, default(order = None, key = None))]
fn rolling_mean(value: Window<f64>) -> f64 {
    value.mean()
}

/// The sum of the last {length} rows of {value}.
#[node(template, window(rows = length, order = order), by = key, default(order = None, key = None))]
fn rolling_sum(value: Window<f64>) -> f64 {
    value.sum()
}

/// The sample deviation of the last {length} rows of {value}.
#[node(template, window(rows = length, min = 2, order = order), by = key, default(order = None, key = None))]
fn rolling_std_dev(value: Window<f64>) -> f64 {
    value.std_dev()
}
