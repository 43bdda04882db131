//! Saves runs and models to an MLflow tracking server, and loads models from one.
//!
//! Each request is a node, and takes the response of the one that must come before it.

mod load;
mod save;

use serde_json::Value as Json;
use wadi_sdk::prelude::*;

/// Under a run's artifacts.
const FOLDER: &str = "model";
const FILE: &str = "model.json";

fn api(tracking_uri: &str, path: &str) -> String {
    format!("{}/api/2.0/mlflow/{path}", tracking_uri.trim_end_matches('/'))
}

/// The text at a JSON pointer in a reply.
fn text(response: &Response, pointer: &str) -> Result<String> {
    let reply: Json = response.json()?;
    Ok(reply
        .pointer(pointer)
        .and_then(Json::as_str)
        .ok_or_else(|| format!("MLflow's reply has no {pointer}"))?
        .to_owned())
}

/// Where the server serves one of the model's files. `run` is a reply that describes the run.
fn artifact(tracking_uri: &str, run: &Response, file: &str) -> Result<String> {
    let location = text(run, "/run/info/artifact_uri")?;
    let path = location.strip_prefix("mlflow-artifacts:").ok_or_else(|| {
        format!("the run's artifacts are at {location}; start the server with --serve-artifacts, which is its default")
    })?;
    // It may name the server itself, as //host:port/path.
    let path = path.strip_prefix("//").map_or(path, |rest| rest.split_once('/').map_or("", |(_, path)| path));
    let (server, path) = (tracking_uri.trim_end_matches('/'), path.trim_matches('/'));
    Ok(format!("{server}/api/2.0/mlflow-artifacts/artifacts/{path}/{FOLDER}/{file}"))
}
