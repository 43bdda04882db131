//! The resolved graph.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use petgraph::graph::DiGraph;

use crate::descriptor::Descriptor;
use crate::{Error, ErrorKind, Failure, Literal, Node, NodeId, Result, did_you_mean};

/// A position in the list of modules that a graph was resolved from.
pub type ModuleId = usize;

#[derive(Clone, Debug)]
pub struct ModuleSpec {
    pub slot: String,
    pub descriptor: Arc<Descriptor>,
}

/// Every node of some modules under one config, linked by name.
///
/// A graph may have problems. Each plan reports them, together with those of its own request.
#[derive(Debug)]
pub struct Graph {
    pub(crate) slots: Vec<String>,
    pub(crate) config: IndexMap<String, Literal>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) by_name: HashMap<String, NodeId>,
    /// From each node to those that read it. Indices are [`NodeId`]s.
    pub(crate) edges: DiGraph<(), (), usize>,
    pub(crate) problems: Vec<Error>,
}

impl Graph {
    /// In the order of the modules and of their source; inputs come last.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn slot(&self, module: ModuleId) -> &str {
        &self.slots[module]
    }

    pub fn config(&self) -> &IndexMap<String, Literal> {
        &self.config
    }

    /// The problems that no request can mend.
    pub fn validate(&self) -> Result<()> {
        Error::all(self.problems.iter().cloned())
    }

    pub fn find(&self, name: &str) -> Result<NodeId> {
        self.by_name.get(name).copied().ok_or_else(|| {
            Error::new(ErrorKind::Request, format!("no node is named `{name}`"))
                .maybe_hint(did_you_mean(name, self.names()))
                .hint("`wadi ls` lists the nodes")
        })
    }

    /// Places a failure at a node.
    pub fn failure(&self, node: &Node, row: Option<u64>) -> Failure {
        let slot = node.module.map(|module| self.slots[module].clone()).unwrap_or_default();
        Failure { slot, node: node.name.clone(), row, location: node.location.clone() }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.name.as_str())
    }

    /// A node's name with its module and source line, for a message.
    pub(crate) fn describe(&self, node: &Node) -> String {
        match node.module {
            Some(module) => format!("`{}` (module `{}`, {})", node.name, self.slots[module], node.location),
            None => format!("`{}`", node.name),
        }
    }
}
