//! Each construct twice: as a module writes it, and as wadi.toml lays it over a compiled one.

mod checks;
mod combinations;
mod extraction;
mod fan_out;
mod groups;
mod keyed;
mod mounts;
mod parameterize;
mod recovery;
mod steps;
mod variants;

use serde_json::Value as Json;
use wadi::Driver;
use wadi_tests::wired;

/// The `modelling` module under this config.
fn modelling(config: Json) -> Driver {
    configured(&["modelling"], "", config)
}

/// The `kit` module, wired by wadi.toml.
fn kit_with(toml: &str) -> Driver {
    wired(&["kit"], toml).build().unwrap()
}

fn configured(modules: &[&str], toml: &str, config: Json) -> Driver {
    let config = config.as_object().into_iter().flatten();
    config
        .fold(wired(modules, toml), |builder, (key, value)| builder.config(key, value.clone()))
        .build()
        .unwrap()
}

/// What is wrong with this wiring of `kit`.
#[track_caller]
fn refusal(toml: &str) -> wadi::Error {
    kit_with(toml).graph().validate().unwrap_err()
}
