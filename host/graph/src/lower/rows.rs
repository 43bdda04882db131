//! Where row sets start, which may be paired, and which one an override inherits.

use hashbrown::HashMap;

use super::read::Named;
use super::supply::Found;
use super::values::{Extent, ValueId};
use super::{Lowered, Lowering};
use crate::plan::RowSetId;
use crate::schedule::postorder;
use crate::{Error, ErrorKind, Node, NodeId, Role, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The columns that the caller passes.
    Caller,
    /// The table at this position in the request's `supplied`.
    Table(usize),
    Node(NodeId),
    /// One row for each of the groups that this value numbers.
    Groups(ValueId),
}

impl Lowering<'_> {
    pub(super) fn row_set(&mut self, origin: Origin) -> RowSetId {
        *self.row_sets.entry(origin).or_insert_with(|| {
            self.values.new_row_set(match origin {
                Origin::Groups(groups) => format!("the keys of {}", self.values[groups].label),
                Origin::Caller => "the supplied columns".to_owned(),
                Origin::Table(position) => self.request.supplied[position].label(),
                Origin::Node(id) => format!("`{}`", self.graph.nodes[id].name),
            })
        })
    }

    /// The row set that these values share, unless all are scalars. Items share that of their parents.
    pub(super) fn common_extent(&mut self, named: &[Named<'_>], what: &str, hint: &str) -> Lowered<Extent> {
        let mut deepest: Option<(&str, RowSetId)> = None;
        for &(name, value) in named {
            let Some(rows) = self.values[value].extent.row_set() else { continue };
            let (first, first_rows) = *deepest.get_or_insert((name, rows));
            if self.ancestry(first_rows).any(|ancestor| ancestor == rows) {
                continue;
            }
            if self.ancestry(rows).all(|ancestor| ancestor != first_rows) {
                let has = |name, rows: RowSetId| {
                    format!("`{name}` has the rows of {}", self.values.row_sets[rows].label)
                };
                let message =
                    format!("{what} cannot pair `{first}` with `{name}`: they are on different row sets");
                let error = Error::new(ErrorKind::Graph, message)
                    .cause(has(first, first_rows))
                    .cause(has(name, rows));
                return self.report(error.hint(hint));
            }
            deepest = Some((name, rows));
        }
        Ok(deepest.map_or(Extent::Scalar, |(_, rows)| Extent::Rows(rows)))
    }

    /// The rows that a node would have had. Nothing upstream is run for this, or even required.
    pub(super) fn inherited_origin(&self, id: NodeId) -> Option<Origin> {
        self.inherited_origins(id).pop()
    }

    /// Those rows, after the rows of each fan-out's parents that they lie under.
    pub(super) fn inherited_origins(&self, id: NodeId) -> Vec<Origin> {
        let sources = |id: NodeId| self.graph.nodes[id].row_sources();
        let mut origins: HashMap<NodeId, Vec<Origin>> = HashMap::new();
        for id in postorder([id], |id| sources(id).into_iter().flatten().map(|(source, _)| source)) {
            let node = &self.graph.nodes[id];
            let seen = |&(source, collects): &(NodeId, bool)| {
                let all = origins.get(&source).map_or(&[][..], Vec::as_slice);
                &all[..all.len().saturating_sub(collects.into())]
            };
            let mut own = match sources(id) {
                None => vec![Origin::Node(id)],
                Some(_) if node.is_input() => Vec::from_iter(self.input_origin(node)),
                Some(sources) => {
                    sources.iter().rev().map(seen).max_by_key(|all| all.len()).unwrap_or_default().to_vec()
                }
            };
            own.extend(node.fans_out.then_some(Origin::Node(id)));
            origins.insert(id, own);
        }
        origins.remove(&id).unwrap_or_default()
    }

    fn input_origin(&self, input: &Node) -> Option<Origin> {
        match self.supplies.find(&input.name)? {
            Found::Config(_) => None,
            Found::Columns(tables) => Some(Origin::Table(tables[0])),
            Found::Named(position) => match &self.request.supplied[position].shape {
                Shape::Table { .. } => Some(Origin::Table(position)),
                shape => shape.has_rows(input.returns.ty().known()).then_some(Origin::Caller),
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
                Role::Override | Role::Either | Role::State => false,
            });
        match (with_rows.next(), with_rows.next()) {
            (Some((position, supplied)), None) if supplied.role == Role::Columns => {
                Some(Origin::Table(position))
            }
            _ => None,
        }
    }
}
