//! Lowers a fold's state as an output, and a pinned state in the place of a fold.

use super::call::Operands;
use super::read::{Named, PAIRING_HINT};
use super::values::{Extent, Op, StepOp, ValueId};
use super::{Lowered, Lowering, Reported};
use crate::plan::{Action, Bound, HostOp};
use crate::{Error, ErrorKind, Literal, NodeId, Pin, Shape, Type};

/// A fold that this run makes.
pub(super) struct Fold {
    pub state: ValueId,
    pub step: StepOp,
    /// Its numbered groups, and the positions in `by` of the keys that have rows.
    pub groups: Option<(ValueId, Vec<usize>)>,
}

impl<'a> Lowering<'a> {
    /// A scalar, or with keys a table.
    pub(super) fn state_output(&mut self, id: NodeId, parameter: usize) -> Lowered {
        let name = &self.graph.nodes[id].name;
        self.computed[id].ok_or(Reported)?;
        let Some(Fold { state, step, groups }) = self.folds.remove(&(id, parameter)) else {
            let message = format!("this run makes no fold for parameter {parameter} of `{name}`");
            return self.report(Error::new(ErrorKind::Request, message));
        };
        let Some((groups, keys)) = groups else { return Ok(state) };
        let (local, label) = (self.values[groups].inputs[0], format!("the state of `{name}`"));
        let new = self.values.after(local, Op::Host(HostOp::NewKeys), self.values[local].extent, None);
        let none = self
            .literal(&Literal::Json([(); 0].into()), &Type::List(Box::new(Type::Bytes)), || label.clone());
        let merge = Op::Step(StepOp { action: Action::Merge, ..step });
        let empty = self.values.after(none, merge, Extent::Scalar, Some(Type::Bytes));
        let inputs = vec![self.values.gather(new, None), state, empty];
        let table = self.values.add(
            Op::Host(HostOp::Pin(keys)),
            inputs,
            Extent::Whole,
            Some(Type::Table),
            label.clone(),
        );
        let rows = self.values.new_row_set(label);
        Ok(self.values.replay(table, rows))
    }

    /// What is supplied for a `Folded` parameter.
    pub(super) fn pinned_state(&mut self, id: NodeId, parameter: usize) -> Lowered<Named<'a>> {
        let node = self.graph.nodes[id].name.as_str();
        let Some(position) = self.supplies.named(&Pin { node, parameter: Some(parameter) }.name()) else {
            return self
                .report(Error::new(ErrorKind::Request, format!("only some folds of `{node}` are pinned")));
        };
        let supplied = &self.request.supplied[position];
        let is_keyed = supplied.shape == Shape::Column;
        Ok((
            node,
            self.bind(
                supplied.label(),
                Bound::Supplied(position),
                (!is_keyed).then_some(&Type::Bytes),
                is_keyed,
            ),
        ))
    }

    pub(super) fn pinned_view(&mut self, operands: &Operands<'a>, state: ValueId) -> Lowered {
        if self.values[state].extent == Extent::Scalar {
            return Ok(self.view(state, None));
        }
        let keys = self.read_all(operands.step.node, &operands.call.keys)?;
        let extent = self.common_extent(&keys, &operands.label, PAIRING_HINT)?;
        let inputs =
            [state].into_iter().chain(keys.iter().map(|&(_, key)| self.lay_along(key, extent))).collect();
        let (ty, label) = (Type::Window(Box::new(Type::Bytes)), self.values[state].label.clone());
        Ok(self.values.add(Op::Host(HostOp::Recall), inputs, extent, Some(ty), label))
    }
}
