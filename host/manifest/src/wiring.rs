//! `[nodes]` and `[mount]`, which are read once any profile has been laid over them.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};
use wadi_graph::{Error, ErrorKind, Result, Wiring};

pub(crate) fn read(nodes: Map<String, Json>, mount: Map<String, Json>) -> Result<Wiring> {
    Ok(Wiring { nodes: tables("nodes", nodes)?, mount: tables("mount", mount)? })
}

fn tables<T: DeserializeOwned>(section: &str, tables: Map<String, Json>) -> Result<IndexMap<String, T>> {
    let table = |(name, json): (String, Json)| {
        // `[nodes.svm.fit]` is a table `fit` inside `svm`.
        let inner = json
            .as_object()
            .and_then(|table| table.iter().find(|(_, value)| value.is_object()))
            .map(|(key, _)| key.clone());
        let read = serde_json::from_value(json).map_err(|error| {
            let dotted =
                inner.filter(|inner| error.to_string().starts_with(&format!("unknown field `{inner}`")));
            Error::new(ErrorKind::Config, format!("[{section}.{name}] is not valid")).cause(error).maybe_hint(
                dotted.map(|inner| format!("a name with a dot needs quotes: [{section}.\"{name}.{inner}\"]")),
            )
        });
        Ok((name, read?))
    };
    tables.into_iter().map(table).collect()
}
