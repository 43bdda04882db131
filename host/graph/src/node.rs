//! A node of the graph.

use std::collections::BTreeMap;

use wadi_attributes::{Tag, Window};

use crate::descriptor::{Returns, View};
use crate::{Literal, ModuleId, Type};

/// A position in [`Graph::nodes`](crate::Graph::nodes).
pub type NodeId = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub doc: String,
    pub tags: BTreeMap<String, Tag>,
    /// `None` for an input.
    pub module: Option<ModuleId>,
    /// `file:line`
    pub location: String,
    /// For an input, what its first reader takes.
    pub returns: Returns,
    pub dependencies: Vec<Dependency>,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: String,
    /// Set when the graph is linked.
    pub node: NodeId,
    /// The parameter that reads it.
    pub parameter: String,
    pub ty: Type,
    pub default: Option<Literal>,
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// Nothing produces it: the caller or the config does.
    Input,
    Call(Call),
    /// A column or field of its one dependency.
    Extract {
        field: String,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: u32,
    pub arguments: Vec<Argument>,
    pub window: Option<Window>,
    /// The dependencies whose rows a returned column or table keeps. If none, it starts a row set.
    pub same_rows_as: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub view: View,
    /// Positions in the node's dependencies: several for a fold over several columns.
    pub dependencies: std::ops::Range<usize>,
}

impl Node {
    pub(crate) fn input(name: &str, ty: &Type) -> Self {
        Self {
            name: name.to_owned(),
            doc: String::new(),
            tags: BTreeMap::new(),
            module: None,
            location: String::new(),
            returns: if *ty == Type::Table { Returns::Table(Vec::new()) } else { Returns::Value(ty.clone()) },
            dependencies: Vec::new(),
            definition: Definition::Input,
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self.definition, Definition::Input)
    }

    /// The dependencies whose row set this node is on, or `None` if it starts its own.
    pub(crate) fn row_sources(&self) -> Option<Vec<NodeId>> {
        let node = |position: usize| self.dependencies[position].node;
        let Definition::Call(call) = &self.definition else {
            return Some((0..self.dependencies.len()).map(node).collect());
        };
        if let Returns::Value(_) = self.returns {
            let streaming = call.arguments.iter().filter(|argument| argument.view.streams());
            return Some(streaming.flat_map(|argument| argument.dependencies.clone()).map(node).collect());
        }
        (!call.same_rows_as.is_empty()).then(|| call.same_rows_as.iter().copied().map(node).collect())
    }
}
