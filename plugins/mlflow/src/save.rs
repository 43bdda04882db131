//! The subgraph `mlflow_run`. Ask for its `run_id`.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use wadi_plugin_model::Model;
use wadi_sdk::prelude::*;

use crate::{FILE, FOLDER, api, artifact, text};

/// How MLflow answers a request to make what is there already.
const EXISTS: u16 = 400;

fn pairs(map: &BTreeMap<String, String>) -> Json {
    map.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect()
}

fn check_made(response: &Response) -> Result<()> {
    let is_made =
        response.status != i64::from(EXISTS) || text(response, "/error_code")? == "RESOURCE_ALREADY_EXISTS";
    if is_made { Ok(()) } else { Err(text(response, "/message")?.into()) }
}

/// MLflow would refuse these only once the run was made, and leave that running.
fn check_batch(parameters: &BTreeMap<String, String>, metrics: &BTreeMap<String, f64>) -> Result<()> {
    if parameters.len() > 100 || parameters.len() + metrics.len() > 1000 {
        return Err("MLflow takes at most 100 parameters, and 1,000 with the metrics".into());
    }
    let is_name = |name: &str| {
        (1..=250).contains(&name.chars().count())
            && name.chars().all(|c| c.is_alphanumeric() || "_-.:/ ".contains(c))
    };
    match parameters.keys().chain(metrics.keys()).find(|name| !is_name(name)) {
        Some(name) => {
            Err(format!("`{name}` is no name to MLflow: use up to 250 letters, digits and `_-.:/ `").into())
        }
        None => Ok(()),
    }
}

fn tag_pairs(tags: &[&str]) -> Result<BTreeMap<String, String>> {
    let pair = |tag: &&str| tag.split_once('=').map(|(key, value)| (key.into(), value.into()));
    Ok(tags.iter().map(pair).collect::<Option<_>>().ok_or("a tag must be key=value")?)
}

/// When the model and its metrics were ready, in milliseconds. Nothing is sent before that.
#[node(subgraph = mlflow_run, needs(clock), default(tags = []))]
fn ready_at(model: &Model, metrics: BTreeMap<String, f64>, tags: Vec<&str>) -> Result<i64> {
    tag_pairs(&tags)?;
    check_batch(&model.parameters, &metrics)?;
    Ok(wadi_sdk::now().timestamp_millis())
}

#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn experiment_made(tracking_uri: &str, experiment: &str, _ready_at: i64) -> Http {
    Http::post(api(tracking_uri, "experiments/create")).json(&json!({ "name": experiment })).accept(EXISTS)
}

#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn experiment_found(tracking_uri: &str, experiment: &str, experiment_made: Response) -> Result<Http> {
    check_made(&experiment_made)?;
    Ok(Http::get(api(tracking_uri, "experiments/get-by-name")).query("experiment_name", experiment))
}

/// Not tried again, since that could make two runs.
#[node(subgraph = mlflow_run, default(run_name = None))]
fn run_made(
    tracking_uri: &str,
    experiment_found: Response,
    run_name: Option<&str>,
    ready_at: i64,
) -> Result<Http> {
    let experiment = text(&experiment_found, "/experiment/experiment_id")?;
    let run = json!({ "experiment_id": experiment, "run_name": run_name.unwrap_or_default(), "start_time": ready_at });
    Ok(Http::post(api(tracking_uri, "runs/create")).json(&run))
}

#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn logged(
    tracking_uri: &str,
    run_made: Response,
    model: &Model,
    metrics: BTreeMap<String, f64>,
    ready_at: i64,
) -> Result<Http> {
    let metric = |(key, value): (&String, &f64)| {
        let value = if value.is_finite() {
            json!(value)
        } else {
            json!(value.to_string().replace("inf", "Infinity"))
        };
        json!({ "key": key, "value": value, "timestamp": ready_at, "step": 0 })
    };
    let (run_id, metrics) =
        (text(&run_made, "/run/info/run_id")?, metrics.iter().map(metric).collect::<Json>());
    let batch = json!({ "run_id": run_id, "metrics": metrics, "params": pairs(&model.parameters) });
    Ok(Http::post(api(tracking_uri, "runs/log-batch")).json(&batch))
}

#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn model_sent(tracking_uri: &str, run_made: Response, model: &Model) -> Result<Http> {
    Ok(Http::new("PUT", artifact(tracking_uri, &run_made, FILE)?).body(serde_json::to_string(model)?))
}

/// The file by which MLflow knows a folder for a model.
#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn description_sent(tracking_uri: &str, run_made: Response, _model_sent: Response) -> Result<Http> {
    let description = json!({ "artifact_path": FOLDER, "run_id": text(&run_made, "/run/info/run_id")?, "flavors": { "wadi": { "file": FILE } } });
    Ok(Http::new("PUT", artifact(tracking_uri, &run_made, "MLmodel")?).body(description.to_string()))
}

#[node(subgraph = mlflow_run, retry(attempts = 3))]
fn finished(
    tracking_uri: &str,
    run_made: Response,
    ready_at: i64,
    _logged: Response,
    _description_sent: Response,
) -> Result<Http> {
    let update =
        json!({ "run_id": text(&run_made, "/run/info/run_id")?, "status": "FINISHED", "end_time": ready_at });
    Ok(Http::post(api(tracking_uri, "runs/update")).json(&update))
}

/// With no `name`, the model is not registered.
#[node(subgraph = mlflow_run, default(name = None), retry(attempts = 3))]
fn name_made(tracking_uri: &str, name: &str, _finished: Response) -> Http {
    Http::post(api(tracking_uri, "registered-models/create")).json(&json!({ "name": name })).accept(EXISTS)
}

/// Each of `tags` is `key=value`.
#[node(subgraph = mlflow_run, default(name = None, tags = []))]
fn version_made(
    tracking_uri: &str,
    name: &str,
    tags: Vec<&str>,
    run_made: Response,
    name_made: Response,
) -> Result<Http> {
    check_made(&name_made)?;
    let (run_id, tags) = (text(&run_made, "/run/info/run_id")?, tag_pairs(&tags)?);
    let source = format!("{}/{FOLDER}", text(&run_made, "/run/info/artifact_uri")?);
    let version = json!({ "name": name, "run_id": run_id, "source": source, "tags": pairs(&tags) });
    Ok(Http::post(api(tracking_uri, "model-versions/create")).json(&version))
}

#[node(subgraph = mlflow_run, default(name = None, alias = None), retry(attempts = 3))]
fn alias_set(tracking_uri: &str, name: &str, alias: &str, version_made: Response) -> Result<Http> {
    let alias =
        json!({ "name": name, "alias": alias, "version": text(&version_made, "/model_version/version")? });
    Ok(Http::post(api(tracking_uri, "registered-models/alias")).json(&alias))
}

/// The id of the MLflow run, once the model, its parameters and its metrics are saved.
#[node(subgraph = mlflow_run)]
fn run_id(run_made: Response, _finished: Response, _alias_set: Option<Response>) -> Result<String> {
    text(&run_made, "/run/info/run_id")
}
