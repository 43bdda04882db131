//! Reads and writes wadi.lock: what a project has learnt from its modules, and holds later ones to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wadi_graph::{Error, ErrorKind, Mark, Result};

const VERSION: u32 = 1;
const HEADER: &str =
    "# Wadi writes this file. Commit it: it keeps a module's protected tags when the module changes.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// For each protected tag, the nodes that a module gave it to, each with all that held its values.
    #[serde(default)]
    pub tags: BTreeMap<String, BTreeMap<String, BTreeSet<Mark>>>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, tags: BTreeMap::new() }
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
