//! The subgraph `mlflow_model`. Ask for its `model`.

use wadi_plugin_model::Model;
use wadi_sdk::prelude::*;

use crate::{FILE, api, artifact, text};

/// MLflow's filters have no way to escape a quote.
fn quoted(text: &str, quote: char) -> Result<String> {
    if text.contains([quote, '\\']) {
        Err(format!("{text:?} cannot be searched for").into())
    } else {
        Ok(format!("{quote}{text}{quote}"))
    }
}

/// The registered version that has the alias, or the latest that has the tag, which is `key=value`.
#[node(subgraph = mlflow_model, default(run = None, name = None, alias = None, tag = None), retry(attempts = 3))]
fn version_found(
    tracking_uri: &str,
    run: Option<&str>,
    name: Option<&str>,
    alias: Option<&str>,
    tag: Option<&str>,
) -> Result<Option<Http>> {
    Ok(match (run, name, alias, tag.map(|tag| tag.split_once('='))) {
        (Some(_), _, None, None) => None,
        (None, Some(name), Some(alias), None) => Some(
            Http::get(api(tracking_uri, "registered-models/alias")).query("name", name).query("alias", alias),
        ),
        (None, Some(name), None, Some(Some((key, value)))) => {
            let filter = format!(
                "name = {} AND tags.{} = {}",
                quoted(name, '\'')?,
                quoted(key, '`')?,
                quoted(value, '\'')?
            );
            let search = Http::get(api(tracking_uri, "model-versions/search")).query("filter", filter);
            Some(search.query("order_by", "version_number DESC").query("max_results", 1))
        }
        _ => return Err("give `run`; or `name` and `alias`; or `name` and a `tag` that is key=value".into()),
    })
}

#[node(subgraph = mlflow_model, default(run = None), retry(attempts = 3))]
fn run_found(tracking_uri: &str, run: Option<&str>, version_found: Option<Response>) -> Result<Http> {
    let of_version = |found| {
        text(&found, "/model_version/run_id").or_else(|_| text(&found, "/model_versions/0/run_id")).ok()
    };
    let id = run
        .map(str::to_owned)
        .or(version_found.and_then(of_version))
        .ok_or("no version of the model has that tag")?;
    Ok(Http::get(api(tracking_uri, "runs/get")).query("run_id", id))
}

#[node(subgraph = mlflow_model, retry(attempts = 3))]
fn model_fetched(tracking_uri: &str, run_found: Response) -> Result<Http> {
    Ok(Http::get(artifact(tracking_uri, &run_found, FILE)?))
}

/// The model that `mlflow_run` saved.
#[node(subgraph = mlflow_model)]
fn model(model_fetched: Response) -> Result<Model> {
    model_fetched.json()
}
