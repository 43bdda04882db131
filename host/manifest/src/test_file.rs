//! Reads a file of data tests.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use wadi_attributes::OneOrMany;
use wadi_graph::{Error, ErrorKind, Result};

use crate::config;

/// One top-level table of the file. `docs/testing.md` describes each key.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataTest {
    pub profile: Option<String>,
    #[serde(deserialize_with = "config::table")]
    pub config: Map<String, Json>,
    pub from: OneOrMany<String>,
    #[serde(deserialize_with = "config::table")]
    pub inputs: Map<String, Json>,
    #[serde(deserialize_with = "config::table")]
    pub overrides: Map<String, Json>,
    /// Nodes to run, whose values are not compared.
    pub outputs: OneOrMany<String>,
    #[serde(deserialize_with = "config::table")]
    pub expect: Map<String, Json>,
    pub expect_from: OneOrMany<String>,
    /// Text that the run must fail with.
    pub error: Option<String>,
    pub tolerance: Option<f64>,
}

impl DataTest {
    pub fn parse_all(text: &str) -> Result<IndexMap<String, Self>> {
        toml::from_str(text).map_err(|error| Error::new(ErrorKind::Config, error.to_string()))
    }
}
