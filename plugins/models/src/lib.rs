//! Splitting, fitting, predicting and scoring. Mount the subgraph `fitting` once for each model.

mod fit;
mod metrics;
mod split;

use std::collections::BTreeMap;

use wadi_plugin_model::{Features, Model};
use wadi_sdk::prelude::*;

/// What {model} makes of each row. It is null where a feature is null or not finite.
#[node(template)]
fn predict(model: &Model, features: Features) -> Result<Option<f64>> {
    model.predict(&features)
}

/// What the model makes of each row, whether it was trained on it or not.
#[node(subgraph = fitting)]
fn prediction(model: &Model, features: Features) -> Result<Option<f64>> {
    predict(model, features)
}

/// What the model was fitted with.
#[node(subgraph = fitting)]
fn parameters(model: Model) -> BTreeMap<String, String> {
    model.parameters
}

/// Rows that lack a value would quietly change a model or a score, so leaving them out takes a setting.
fn check_incomplete(rows: u64, nulls: &str) -> Result<()> {
    match nulls {
        "refuse" if rows > 0 => Err(format!(
            "{rows} rows have a null or a number that is not finite; impute them, or set `nulls` to \"drop\""
        )
        .into()),
        "refuse" | "drop" => Ok(()),
        other => Err(format!("`nulls` is {other:?}, and must be \"refuse\" or \"drop\"").into()),
    }
}
