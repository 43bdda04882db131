//! The resolved graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexMap;
use petgraph::graph::DiGraph;

use crate::define::define;
use crate::descriptor::Descriptor;
use crate::draft::{Body, Draft};
use crate::flow::Spread;
use crate::{Definition, Error, ErrorKind, Failure, Literal, Node, NodeId, Result, did_you_mean};

/// A position in the list of modules that a graph was resolved from.
pub type ModuleId = usize;

#[derive(Clone, Debug, Default)]
pub struct ModuleSpec {
    pub slot: String,
    pub descriptor: Arc<Descriptor>,
    /// Of its component: equal digests mean equal code.
    pub digest: String,
    /// Whether its functions are the embedding program's own, which run with no sandbox.
    pub is_native: bool,
}

/// Every node of some modules under one config, linked by name.
///
/// A graph may have problems. Each plan reports them, together with those of its own request.
#[derive(Debug)]
pub struct Graph {
    pub(crate) modules: Vec<ModuleSpec>,
    pub(crate) config: IndexMap<String, Literal>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) by_name: HashMap<String, NodeId>,
    /// From each node to those that read it. Indices are [`NodeId`]s.
    pub(crate) edges: DiGraph<(), (), usize>,
    pub(crate) problems: Vec<Error>,
    /// The config keys that chose variants or named nodes.
    pub(crate) consulted: BTreeSet<String>,
    pub(crate) spreads: Vec<Spread>,
}

impl Graph {
    /// In the order of the modules and of their source, then those of wadi.toml. Inputs come last.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn slot(&self, module: ModuleId) -> &str {
        &self.modules[module].slot
    }

    /// Each slot, and the digest of its module's code.
    pub fn modules(&self) -> impl Iterator<Item = (&str, &str)> {
        self.modules.iter().map(|module| (module.slot.as_str(), module.digest.as_str()))
    }

    pub fn config(&self) -> &IndexMap<String, Literal> {
        &self.config
    }

    /// The problems that no request can mend.
    pub fn validate(&self) -> Result<()> {
        Error::all(self.problems.iter().cloned())
    }

    pub fn position(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Result<NodeId> {
        self.position(name).ok_or_else(|| {
            Error::new(ErrorKind::Request, format!("no node is named `{name}`"))
                .maybe_hint(did_you_mean(name, self.names()))
                .hint("`wadi ls` lists the nodes")
        })
    }

    pub fn find_all(&self, names: &[String]) -> Result<Vec<NodeId>> {
        names.iter().map(|name| self.find(name)).collect()
    }

    /// What sort of node it is: `node`, `input`, `config`, or `unavailable` under this config.
    pub fn kind(&self, node: &Node) -> &'static str {
        match node.definition {
            Definition::Input { .. } if self.config.contains_key(&node.name) => "config",
            Definition::Input { .. } => "input",
            Definition::Unavailable(_) => "unavailable",
            _ => "node",
        }
    }

    pub fn is_native(&self, node: &Node) -> bool {
        node.module.is_some_and(|module| self.modules[module].is_native)
    }

    /// Each function of each module as it is written, whether or not this config makes a node of it.
    pub fn functions(&self) -> Vec<Node> {
        self.defined_functions().into_iter().flatten().collect()
    }

    /// The problems that the modules' functions have whatever project they are in.
    pub fn validate_functions(&self) -> Result<()> {
        Error::all(self.defined_functions().into_iter().filter_map(Result::err))
    }

    fn defined_functions(&self) -> Vec<Result<Node>> {
        let all = self.modules.iter().enumerate().flat_map(|(id, module)| {
            module.descriptor.functions.iter().map(move |function| (id, module, function))
        });
        let mut all: Vec<_> = all.collect();
        all.sort_by_cached_key(|&(id, _, function)| (id, function.source_order()));
        let node = |(id, module, function)| match Draft::written(id, module, function) {
            Ok(Draft { body: Body::Pending, .. }) => None,
            Ok(mut draft) => Some(define(draft.without_patterns()).map_err(|error| draft.blame(error))),
            Err(error) => Some(Err(error)),
        };
        all.into_iter().filter_map(node).collect()
    }

    /// Places a failure at a node.
    pub fn failure(&self, node: &Node, row: Option<u64>) -> Failure {
        let slot = node.module.map(|module| self.slot(module).to_owned()).unwrap_or_default();
        Failure { slot, node: node.name.clone(), row, location: node.location.clone() }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.name.as_str())
    }

    pub(crate) fn describe(&self, node: &Node) -> String {
        describe(&node.name, node.module.map(|module| self.slot(module)), &node.location)
    }
}

/// A node's name with its module and source line, for a message.
pub(crate) fn describe(name: &str, slot: Option<&str>, location: &str) -> String {
    match (slot, location) {
        (Some(slot), _) => format!("`{name}` (module `{slot}`, {location})"),
        (None, "") => format!("`{name}`"),
        (None, _) => format!("`{name}` ({location})"),
    }
}
