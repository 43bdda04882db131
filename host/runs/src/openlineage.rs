//! A run as OpenLineage events: one for its start, and one for its end.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::Record;
use crate::line::{Artifact, Status};

const SPEC: &str = "https://openlineage.io/spec";

/// As OpenLineage names datasets: a bucket or `file`, and a path.
fn dataset_name(location: &str) -> (String, &str) {
    match location.strip_prefix("file://").unwrap_or(location).split_once("://") {
        Some((scheme, rest)) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, "/"));
            (format!("{scheme}://{authority}"), path)
        }
        None => ("file".into(), location.trim_start_matches("file://")),
    }
}

/// A loader's or a saver's relative path starts at `root`, and any other at the working folder.
pub fn lineage_events(record: &Record, namespace: &str, root: &Path) -> [Json; 2] {
    let header = &record.header;
    let producer = format!("urn:wadi:{}", header.wadi);
    let facet = |version: &str, name: &str, mut fields: Json| {
        fields["_producer"] = producer.as_str().into();
        fields["_schemaURL"] = format!("{SPEC}/facets/{version}/{name}.json#/$defs/{name}").into();
        fields
    };
    let dataset = |artifact: &Artifact| {
        let (namespace, name) = dataset_name(&artifact.location);
        let path = std::path::absolute(if artifact.node.is_some() { root.join(name) } else { name.into() });
        let name = path
            .ok()
            .filter(|_| namespace == "file")
            .map_or(name.to_owned(), |path| path.display().to_string());
        let mut dataset = json!({ "namespace": namespace, "name": name, "facets": {} });
        if !artifact.columns.is_empty() {
            let fields = artifact
                .columns
                .iter()
                .map(|(name, ty)| json!({ "name": name, "type": ty.as_deref().unwrap_or("text") }));
            dataset["facets"]["schema"] =
                facet("1-2-0", "SchemaDatasetFacet", json!({ "fields": fields.collect::<Json>() }));
        }
        if let Some(stamp) = &artifact.stamp {
            dataset["facets"]["version"] =
                facet("1-0-1", "DatasetVersionDatasetFacet", json!({ "datasetVersion": stamp }));
        }
        if let Some(rows) = artifact.rows {
            let statistics = facet(
                "1-0-2",
                "OutputStatisticsOutputDatasetFacet",
                json!({ "rowCount": rows, "size": artifact.bytes }),
            );
            dataset["outputFacets"] = json!({ "outputStatistics": statistics });
        }
        dataset
    };
    let event = |kind: &str, at: f64| {
        json!({
            "eventType": kind,
            "eventTime": header.time + chrono::TimeDelta::microseconds((at * 1e6) as i64),
            "producer": producer,
            "schemaURL": format!("{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
            "run": { "runId": header.id },
            "job": { "namespace": namespace, "name": header.job },
            "inputs": record.loads().map(dataset).collect::<Json>(),
        })
    };
    let kind = match record.status() {
        Status::Succeeded => "COMPLETE",
        Status::Failed => "FAIL",
        Status::Cancelled | Status::Unfinished => "ABORT",
    };
    let mut end = event(kind, record.seconds());
    end["outputs"] = record.saves().map(dataset).collect();
    if let Some(message) = record.errors().next() {
        let error = facet(
            "1-0-1",
            "ErrorMessageRunFacet",
            json!({ "message": message, "programmingLanguage": "Rust" }),
        );
        end["run"]["facets"] = json!({ "errorMessage": error });
    }
    [event("START", 0.0), end]
}
