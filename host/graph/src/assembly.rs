//! What a graph is made from: modules in slots, how a project wires them, and config.

use indexmap::IndexMap;
use wadi_attributes::{Attributes, Mount};

use crate::{Literal, ModuleId};

#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub slots: IndexMap<String, Part>,
    pub wiring: Wiring,
    pub config: IndexMap<String, Literal>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Module(ModuleId),
    Project(Box<Assembly>),
}

/// The `[nodes]` and `[mount]` tables of wadi.toml.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wiring {
    /// Each declares a node, or adds attributes to the one with its name.
    pub nodes: IndexMap<String, Attributes>,
    pub mount: IndexMap<String, Mount>,
}
