//! Fan-out and collect. A fan-out's items are a row set, each of whose rows has a parent.

use super::read::Named;
use super::rows::Origin;
use super::values::{Derived, Extent, Op, ValueId};
use super::{Lowered, Lowering};
use crate::plan::{HostOp, RowKind, RowSetId};
use crate::{Error, ErrorKind, NodeId, Type};

impl Lowering<'_> {
    pub(super) fn fan_out(&mut self, id: NodeId, lists: ValueId) -> Lowered {
        let node = &self.graph.nodes[id];
        if *node.returns.ty() == Type::Any {
            let message =
                format!("{} fans out, but the type of its items is not known", self.graph.describe(node));
            return self.report(
                Error::new(ErrorKind::Graph, message).hint("declare its input with `input = \"list<f64>\"`"),
            );
        }
        let (lists, rows) = (self.convert(lists, &node.defined_type()), self.row_set(Origin::Node(id)));
        let (parent, lists) = (self.values[lists].extent, self.values.gather(lists, None));
        self.values.row_sets[rows].kind = RowKind::Items;
        self.values.row_sets[rows].parent = Some((parent, lists));
        let items = self.values.after(
            lists,
            Op::Host(HostOp::Flatten(node.module)),
            Extent::Whole,
            Some(node.returns.ty().clone()),
        );
        self.values.all[items].label = format!("`{}`", node.name);
        let items = self.values.replay(items, rows);
        Ok(self.values.anchor(items))
    }

    /// The results for each parent row, as a list. Rows that are not a fan-out's make one list.
    pub(super) fn collect(&mut self, id: NodeId, (name, items): Named<'_>, element: &Type) -> Lowered {
        let node = &self.graph.nodes[id];
        let refusal = |reason: &str, hint: &str| {
            let message = format!("{} collects `{name}`, but {reason}", self.graph.describe(node));
            Error::new(ErrorKind::Graph, message).hint(hint)
        };
        let Some(rows) = self.values[items].extent.row_set() else {
            return self.report(refusal("that is one value", "it must depend on a node that has `fan_out`"));
        };
        let (whole, list) =
            (self.values.gather(items, node.module), Some(Type::List(Box::new(element.clone()))));
        let parent = self.values.row_sets[rows].parent;
        if parent.is_none_or(|(parent, _)| parent.row_set().is_none()) && self.is_nested_fan_out(rows) {
            let hint = "override the collector, or what the fan-out is made from";
            return self.report(refusal("an override hides which parent each item has", hint));
        }
        let Some((parent, lists)) = parent else {
            return Ok(self.values.after(
                whole,
                Op::Host(HostOp::Listify(element.clone())),
                Extent::Scalar,
                list,
            ));
        };
        let (op, label) = (Op::Host(HostOp::Regroup(element.clone())), self.values[items].label.clone());
        Ok(match parent.row_set() {
            None => self.values.add(op, vec![lists, whole], Extent::Scalar, list, label),
            Some(parent) => {
                let regrouped = self.values.add(op, vec![lists, whole], Extent::Whole, list, label);
                self.values.replay(regrouped, parent)
            }
        })
    }

    fn is_nested_fan_out(&self, rows: RowSetId) -> bool {
        self.row_sets.iter().any(|(origin, &other)| match origin {
            Origin::Node(id) if other == rows && self.graph.nodes[*id].fans_out => {
                let is_given = self.values.row_sets[rows].parent.is_none()
                    || self.supplies.overrides(&self.graph.nodes[*id]);
                is_given && self.inherited_origins(*id).len() > 1
            }
            _ => false,
        })
    }

    /// A row set, and then each that it fanned out from.
    pub(super) fn ancestry(&self, rows: RowSetId) -> impl Iterator<Item = RowSetId> {
        std::iter::successors(Some(rows), |&rows| self.values.row_sets[rows].parent?.0.row_set())
    }

    /// Gives each item its parent's value. Any other value stays as it is.
    pub(super) fn spread(&mut self, value: ValueId, extent: Extent) -> ValueId {
        let (Some(from), Some(to)) = (self.values[value].extent.row_set(), extent.row_set()) else {
            return value;
        };
        let below: Vec<_> = self.ancestry(to).take_while(|&rows| rows != from).collect();
        below.into_iter().rev().fold(value, |value, rows| {
            self.values.once(value, Derived::Spread(rows), |values| {
                let (_, lists) = values.row_sets[rows].parent.expect("it descends from the value's rows");
                let inputs = vec![lists, values.gather(value, None)];
                let (ty, label) = (values[value].ty.clone(), values[value].label.clone());
                let whole = values.add(Op::Host(HostOp::Spread), inputs, Extent::Whole, ty, label);
                values.replay(whole, rows)
            })
        })
    }

    /// A value for each row of `extent`, even if it is a scalar.
    pub(super) fn lay_along(&mut self, value: ValueId, extent: Extent) -> ValueId {
        let spread = self.spread(value, extent);
        self.values.repeat(spread, extent)
    }
}
