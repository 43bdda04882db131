//! Where row sets start, and which one an override inherits.

use std::collections::HashMap;

use super::Lowering;
use super::supply::Found;
use crate::plan::RowSetId;
use crate::schedule::postorder;
use crate::{NodeId, Role, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The columns that the caller passes.
    Caller,
    /// The table at this position in the request's `supplied`.
    Table(usize),
    Node(NodeId),
}

impl Lowering<'_> {
    pub(super) fn row_set(&mut self, origin: Origin) -> RowSetId {
        *self.row_sets.entry(origin).or_insert_with(|| {
            self.values.new_row_set(match origin {
                Origin::Caller => "the supplied columns".to_owned(),
                Origin::Table(position) => self.request.supplied[position].label(),
                Origin::Node(id) => format!("`{}`", self.graph.nodes[id].name),
            })
        })
    }

    /// The rows that a node would have had. Nothing upstream is run for this, or even required.
    pub(super) fn inherited_origin(&self, id: NodeId) -> Option<Origin> {
        let sources = |id: NodeId| self.graph.nodes[id].row_sources();
        let mut origins: HashMap<NodeId, Origin> = HashMap::new();
        for id in postorder([id], |id| sources(id).unwrap_or_default()) {
            let node = &self.graph.nodes[id];
            let origin = match sources(id) {
                None => Some(Origin::Node(id)),
                Some(_) if node.is_input() => self.input_origin(&node.name),
                Some(sources) => sources.iter().find_map(|source| origins.get(source).copied()),
            };
            origins.extend(origin.map(|origin| (id, origin)));
        }
        origins.get(&id).copied()
    }

    fn input_origin(&self, name: &str) -> Option<Origin> {
        match self.supplies.find(name)? {
            Found::Config(_) => None,
            Found::Columns(tables) => Some(Origin::Table(tables[0])),
            Found::Named(position) => match self.request.supplied[position].shape {
                Shape::Table { .. } => Some(Origin::Table(position)),
                Shape::Column | Shape::Literal { array: true } => Some(Origin::Caller),
                Shape::Scalar | Shape::Literal { array: false } => None,
            },
        }
    }

    /// For an override of a node whose own inputs are absent: the rows of the other inputs, if those
    /// are all from one file.
    pub(super) fn sole_table_origin(&self) -> Option<Origin> {
        let mut with_rows =
            self.request.supplied.iter().enumerate().filter(|(_, supplied)| match supplied.role {
                Role::Columns => true,
                Role::Input => matches!(supplied.shape, Shape::Column | Shape::Literal { array: true }),
                Role::Override | Role::Either => false,
            });
        match (with_rows.next(), with_rows.next()) {
            (Some((position, supplied)), None) if supplied.role == Role::Columns => {
                Some(Origin::Table(position))
            }
            _ => None,
        }
    }
}
