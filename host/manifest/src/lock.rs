//! Reads and writes wadi.lock: the releases that a project uses, and the tags that it has learnt from its modules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wadi_graph::{Error, ErrorKind, Mark, Result};

const VERSION: u32 = 1;
const HEADER: &str =
    "# Wadi writes this file. Commit it: it pins each module of a hub, and keeps modules' protected tags.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// By each source as wadi.toml spells it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<String, Locked>,
    /// For each protected tag, the nodes that a module gave it to, each with all that held its values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, BTreeMap<String, BTreeSet<Mark>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub version: Option<String>,
    /// Of its OCI manifest.
    pub digest: String,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, modules: BTreeMap::new(), tags: BTreeMap::new() }
    }
}

impl Lock {
    pub fn parse(text: &str) -> Result<Self> {
        crate::versioned(text, VERSION, |lock: &Self| Some(lock.version))
    }

    pub fn to_toml(&self) -> Result<String> {
        let text =
            toml::to_string(self).map_err(Error::wrap(ErrorKind::Config, "it cannot be written as TOML"))?;
        Ok(format!("{HEADER}{text}"))
    }
}
