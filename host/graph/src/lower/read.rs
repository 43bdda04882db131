//! Lowers what a node reads: another node, a value, a group, or a fan-out's results.

use super::values::{Op, ValueId};
use super::{Lowered, Lowering, Reported};
use crate::plan::{HostOp, Part};
use crate::suggest::some_of;
use crate::{Dependency, NodeId, Read, Type};

pub(super) const PAIRING_HINT: &str = "rows pair up only within one file, query or table, even at equal length; a node \
                                       that keeps its input's rows says so with `#[node(per_row)]`";

/// A value, and what to call it in a message.
pub(super) type Named<'a> = (&'a str, ValueId);

impl<'a> Lowering<'a> {
    pub(super) fn read(&mut self, id: NodeId, read: &'a Read) -> Lowered<Named<'a>> {
        let node = &self.graph.nodes[id];
        match read {
            Read::Node(position) => {
                let (Dependency { name, columns, .. }, value) =
                    (&node.dependencies[*position], self.dependency(id, *position)?);
                let Some(columns) = columns else { return Ok((name, value)) };
                let kept: Vec<_> = columns
                    .iter()
                    .map(|column| (column.as_str(), self.field(value, column, None, None)))
                    .collect();
                Ok((name, self.assemble(&kept, &format!("`{}`", node.name), PAIRING_HINT)?))
            }
            Read::Value(value, ty) => {
                Ok(("a bound value", self.literal(value, ty, || format!("a value bound in `{}`", node.name))))
            }
            Read::Collect(item, ty) => {
                let item = self.read(id, item)?;
                Ok((item.0, self.collect(id, item, ty)?))
            }
            Read::Group(members, ty) => {
                let values = self.read_all(id, members.iter().map(|(_, member)| member))?;
                let keys = members.iter().map(|(key, _)| key.as_str());
                Ok((values.first().map_or("a group", |first| first.0), self.group(id, keys, &values, ty)?))
            }
        }
    }

    /// Goes on past a read that fails, so that all are reported.
    pub(super) fn read_all(
        &mut self,
        id: NodeId,
        reads: impl IntoIterator<Item = &'a Read>,
    ) -> Lowered<Vec<Named<'a>>> {
        let mut outcome = Ok(());
        let values = reads
            .into_iter()
            .filter_map(|read| self.read(id, read).map_err(|error| outcome = Err(error)).ok());
        let values = values.collect();
        outcome.map(|()| values)
    }

    /// A node's dependency, as the type that the node takes.
    fn dependency(&mut self, reader: NodeId, position: usize) -> Lowered {
        let dependency = &self.graph.nodes[reader].dependencies[position];
        let producer = &self.graph.nodes[dependency.node];
        if producer.is_input() {
            return self.input(reader, dependency);
        }
        let mut value = self.computed[dependency.node]
            .filter(|_| dependency.accepts(producer.returns.ty()))
            .ok_or(Reported)?;
        if dependency.counts_bools && *producer.returns.ty() == Type::Bool {
            value =
                self.values.after(value, Op::Host(HostOp::Count), self.values[value].extent, Some(Type::U8));
        }
        Ok(self.convert(value, &dependency.ty))
    }

    fn group(
        &mut self,
        id: NodeId,
        keys: impl Iterator<Item = &'a str>,
        members: &[Named<'a>],
        ty: &Type,
    ) -> Lowered {
        let what = format!("`{}`", self.graph.nodes[id].name);
        let Type::List(element) = ty else {
            let keyed: Vec<_> = keys.zip(members).map(|(key, &(_, value))| (key, value)).collect();
            let table = self.assemble(&keyed, &what, PAIRING_HINT)?;
            return Ok(match ty {
                Type::Table => table,
                _ => self.values.after(
                    table,
                    Op::Host(HostOp::Convert(ty.clone())),
                    self.values[table].extent,
                    Some(ty.clone()),
                ),
            });
        };
        let extent = self.common_extent(members, &what, PAIRING_HINT)?;
        let inputs = members.iter().map(|&(_, value)| self.lay_along(value, extent)).collect();
        let keys = ty.map_value().map(|_| keys.map(str::to_owned).collect());
        let op = Op::Host(HostOp::Pack { element: (**element).clone(), keys });
        Ok(self.values.add(op, inputs, extent, Some(ty.clone()), format!("a group of {what}")))
    }

    /// Values side by side as a table, with scalars repeated.
    pub(super) fn assemble(&mut self, named: &[Named<'_>], what: &str, hint: &str) -> Lowered {
        let extent = self.common_extent(named, what, hint)?;
        let parts =
            named.iter().map(|&(name, value)| Part { name: name.into(), ty: self.values[value].ty.clone() });
        let op = Op::Host(HostOp::Assemble(parts.collect()));
        let inputs = named.iter().map(|&(_, value)| self.lay_along(value, extent)).collect();
        let label = some_of(named.iter().map(|(name, _)| name));
        Ok(self.values.add(op, inputs, extent, Some(Type::Table), label))
    }
}
