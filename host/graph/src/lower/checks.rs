//! Lowers the checks of the nodes that a run computes or reads.

use super::values::{Op, ValueId};
use super::{Lowered, Lowering, Reported};
use crate::plan::{HostOp, PlannedCheck};
use crate::{Checking, NodeId, Rule, Type};

impl Lowering<'_> {
    /// Each check's operation, and the value that it is about.
    pub(super) fn checks(&mut self, nodes: &[NodeId]) -> Vec<(ValueId, ValueId)> {
        let is_wanted = |&(id, check): &(NodeId, usize)| match (
            self.request.checks,
            &self.graph.nodes[id].checks[check].rule,
        ) {
            (Checking::None, _) | (Checking::EachRow, Rule::Mean(_) | Rule::StdDev(_) | Rule::Unique) => {
                false
            }
            (Checking::EachRow, Rule::NullShare(share) | Rule::NanShare(share)) => *share == 0.0,
            _ => true,
        };
        let all: Vec<_> = nodes
            .iter()
            .flat_map(|&id| (0..self.graph.nodes[id].checks.len()).map(move |check| (id, check)))
            .filter(is_wanted)
            .collect();
        all.into_iter().filter_map(|(id, check)| self.check(id, check).ok()).collect()
    }

    fn check(&mut self, id: NodeId, position: usize) -> Lowered<(ValueId, ValueId)> {
        let (node, check) = (&self.graph.nodes[id], &self.graph.nodes[id].checks[position]);
        let subject = if node.is_input() {
            // Text is only ever text, whatever it looks like.
            let read_as = Some(&Type::String).filter(|ty| check.rule == Rule::Type((*ty).clone()));
            self.input_as_read(&node.name, read_as).ok_or(Reported)??
        } else {
            self.computed[id].ok_or(Reported)?
        };
        let mut inputs = vec![subject];
        match &check.rule {
            Rule::Holds(name) => {
                let verdict =
                    self.computed[*self.graph.by_name.get(name).ok_or(Reported)?].ok_or(Reported)?;
                inputs.retain(|_| self.values[verdict].extent == self.values[subject].extent);
                inputs.insert(0, self.convert(verdict, &Type::Bool));
            }
            Rule::Schema(columns) => {
                for column in columns.iter().filter(|column| column.ty == Type::String) {
                    self.expect(subject, &column.name, Some(&column.ty), false);
                }
            }
            _ => {}
        }
        let ty = self.values[subject].ty.clone();
        let (extent, label) =
            (self.values[inputs[0]].extent, format!("the check `{check}` of `{}`", node.name));
        self.checks.push(PlannedCheck { node: id, check: check.clone(), ty });
        Ok((
            self.values.add(Op::Host(HostOp::Check(self.checks.len() - 1)), inputs, extent, None, label),
            subject,
        ))
    }
}
