//! What a graph is made from: modules in slots, how a project wires them, and config.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Literal, ModuleId, Wiring};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assembly {
    pub slots: IndexMap<String, Part>,
    pub wiring: Wiring,
    pub config: IndexMap<String, Literal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Part {
    Module(ModuleId),
    Project(Box<Assembly>),
}
