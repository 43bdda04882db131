//! The `[nodes]` and `[mount]` tables of wadi.toml.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use wadi_attributes::{Attributes, Mount};

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Tables", into = "Tables")]
pub struct Wiring {
    /// Each declares a node, or adds attributes to the one with its name.
    pub nodes: IndexMap<String, Attributes>,
    pub mount: IndexMap<String, Mount>,
    written: Tables,
}

/// As they are written, with any profile laid over them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tables {
    pub nodes: Map<String, Json>,
    pub mount: Map<String, Json>,
}

impl Wiring {
    /// A later table takes the place of an earlier one with its name.
    pub fn extend(&mut self, later: Self) {
        self.nodes.extend(later.nodes);
        self.mount.extend(later.mount);
        self.written.nodes.extend(later.written.nodes);
        self.written.mount.extend(later.written.mount);
    }
}

impl TryFrom<Tables> for Wiring {
    type Error = Error;

    fn try_from(written: Tables) -> Result<Self> {
        Ok(Self { nodes: tables("nodes", &written.nodes)?, mount: tables("mount", &written.mount)?, written })
    }
}

impl From<Wiring> for Tables {
    fn from(wiring: Wiring) -> Self {
        wiring.written
    }
}

fn tables<T: DeserializeOwned>(section: &str, tables: &Map<String, Json>) -> Result<IndexMap<String, T>> {
    let table = |(name, json): (&String, &Json)| {
        // `[nodes.svm.fit]` is a table `fit` inside `svm`.
        let inner = json
            .as_object()
            .and_then(|table| table.iter().find(|(_, value)| value.is_object()))
            .map(|(key, _)| key.clone());
        let read = T::deserialize(json).map_err(|error| {
            let dotted =
                inner.filter(|inner| error.to_string().starts_with(&format!("unknown field `{inner}`")));
            Error::new(ErrorKind::Config, format!("[{section}.{name}] is not valid")).cause(error).maybe_hint(
                dotted.map(|inner| format!("a name with a dot needs quotes: [{section}.\"{name}.{inner}\"]")),
            )
        });
        Ok((name.clone(), read?))
    };
    tables.iter().map(table).collect()
}
