//! Lowers a many-to-one lookup: one table is held and indexed, and the other's rows stream past it.

use super::read::PAIRING_HINT;
use super::values::{Op, ValueId};
use super::{Lowered, Lowering};
use crate::plan::HostOp;
use crate::suggest::some_of;
use crate::{NodeId, Read, Type};

impl<'a> Lowering<'a> {
    pub(super) fn lookup(&mut self, id: NodeId, table: &'a Read, on: &'a [(String, Read)]) -> Lowered {
        let (table, keys) = (self.read(id, table), self.read_all(id, on.iter().map(|(_, key)| key)));
        let ((_, table), keys) = (table?, keys?);
        let label = format!("the lookup `{}`", self.graph.nodes[id].name);
        let extent = self.common_extent(&keys, &label, PAIRING_HINT)?;
        let mut inputs = Vec::new();
        for ((name, _), &(_, key)) in on.iter().zip(&keys) {
            // A key's own type says how to read the other's text, so `007` finds `007`.
            let ty = self.values[key].ty.clone().filter(|ty| *ty == Type::String);
            let column = self.field(table, name, ty.as_ref(), None);
            inputs.push(self.values.gather(column, None));
        }
        inputs.extend(keys.iter().map(|&(_, key)| self.lay_along(key, extent)));
        let keyed = format!("{label} on {}", some_of(on.iter().map(|(name, _)| name)));
        let matches = self.values.add(Op::Host(HostOp::Match), inputs, extent, None, keyed);
        let without = on.iter().map(|(name, _)| name.clone()).collect();
        let inputs = vec![self.values.gather(table, None), matches];
        let found =
            self.values.add(Op::Host(HostOp::Pick { without }), inputs, extent, Some(Type::Table), label);
        self.looked_up.insert(found, table);
        Ok(found)
    }

    /// One column of a lookup, so that only those that are read are held.
    pub(super) fn looked_up_field(
        &mut self,
        found: ValueId,
        name: &str,
        ty: Option<&Type>,
    ) -> Option<ValueId> {
        let column = self.field(*self.looked_up.get(&found)?, name, ty, None);
        let inputs = vec![self.values.gather(column, None), self.values[found].inputs[1]];
        let (op, label) = (Op::Host(HostOp::Pick { without: Vec::new() }), self.values[column].label.clone());
        Some(self.values.add(op, inputs, self.values[found].extent, ty.cloned(), label))
    }
}
