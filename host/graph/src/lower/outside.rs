//! Lowers what the host does outside the sandbox: opening tables, filtering them and saving.

use super::read::Named;
use super::rows::Origin;
use super::values::{Derived, Extent, Op, ValueId};
use super::{Lowered, Lowering};
use crate::plan::{HostOp, Scan, ScanOrigin, Store};
use crate::{Effect, Error, ErrorKind, Field, NodeId, Purpose, Read, SAVED, Type};

impl<'a> Lowering<'a> {
    /// `reads` are the effect's values, then its tables.
    pub(super) fn declared_effect(&mut self, id: NodeId, effect: &Effect, reads: &'a [Read]) -> Lowered {
        let reads = self.read_all(id, reads)?;
        let (values, tables) = reads.split_at(effect.values.len());
        if let Some((name, _)) = values.iter().find(|(_, value)| self.values[*value].extent != Extent::Scalar)
        {
            let node = self.graph.describe(&self.graph.nodes[id]);
            let message = format!("{node} takes one value from `{name}`, but that has rows");
            return self.report(Error::new(ErrorKind::Graph, message));
        }
        self.effect(id, effect, values.iter().map(|&(_, value)| value).collect(), tables)
    }

    /// `scalars` are the effect's values, then the description that its function returned.
    pub(super) fn effect(
        &mut self,
        id: NodeId,
        effect: &Effect,
        mut scalars: Vec<ValueId>,
        tables: &[Named<'_>],
    ) -> Lowered {
        let (node, effect) = (&self.graph.nodes[id], Box::new(effect.clone()));
        let label = format!("`{}`", node.name);
        Ok(match effect.purpose {
            Purpose::Value => {
                let ty = node.returns.ty().known().cloned();
                self.values.add(
                    Op::Host(HostOp::Fetch(id, effect, ty.clone())),
                    scalars,
                    Extent::Scalar,
                    ty,
                    label,
                )
            }
            Purpose::Save => {
                let vet = Op::Host(HostOp::Vet(id, effect.clone()));
                let vet = self.values.add(vet, scalars.clone(), Extent::Scalar, None, label.clone());
                self.probes.push((id, vet));
                scalars.insert(0, tables[0].1);
                scalars.push(vet);
                let store = Store::Save { node: id, effect, is_value: self.is_one_value(tables[0].1) };
                self.values.add(Op::Store(store), scalars, Extent::Scalar, Some(SAVED.clone()), label)
            }
            Purpose::Table => {
                let mut inputs = Vec::new();
                for &(name, table) in tables {
                    let (scan, opened) = self.relation(name, table);
                    self.scans[scan].readers += 1;
                    inputs.push(scan);
                    scalars.extend(opened);
                }
                let origin = ScanOrigin::Deferred { node: id, effect, inputs };
                let (scan, mut opened) = self.open(origin, scalars, label);
                self.probes.push((id, opened));
                let scan = self.filtered(Some(&node.name), scan, Some(opened)).map_or(scan, |filtered| {
                    opened = filtered.1;
                    self.probes.push((id, opened));
                    filtered.0
                });
                let rows = Extent::Rows(self.row_set(Origin::Node(id)));
                let table = self.values.after(opened, Op::Scan(scan), rows, Some(Type::Table));
                let table = self.values.anchor(table);
                self.promise(table, node.returns.columns())
            }
        })
    }

    /// Whether a table is only a scalar that was put in one, so that a file can hold just that.
    fn is_one_value(&self, table: ValueId) -> bool {
        let is_lone = matches!(&self.values[table].op, Op::Host(HostOp::Assemble(parts)) if parts.len() == 1);
        is_lone && self.values[table].extent == Extent::Scalar
    }

    /// A new scan, and the value that stands for its being open.
    fn open(&mut self, origin: ScanOrigin, inputs: Vec<ValueId>, label: String) -> (usize, ValueId) {
        self.scans.push(Scan::new(origin));
        let scan = self.scans.len() - 1;
        (scan, self.values.add(Op::Host(HostOp::Open(scan)), inputs, Extent::Scalar, None, label))
    }

    /// The scan under the request's filter for this node, if it has one. `None` is the `--from` table.
    pub(super) fn filtered(
        &mut self,
        node: Option<&str>,
        of: usize,
        opened: Option<ValueId>,
    ) -> Option<(usize, ValueId)> {
        let own =
            self.request.filters.iter().enumerate().filter(|(_, filter)| filter.node.as_deref() == node);
        let (positions, predicates): (Vec<_>, Vec<_>) =
            own.map(|(at, filter)| (at, filter.predicate.clone())).unzip();
        positions.first()?;
        self.applied_filters.extend(positions);
        self.scans[of].readers += 1;
        let label = node.map_or("the filtered table".to_owned(), |node| format!("`{node}`"));
        Some(self.open(ScanOrigin::Filtered { of, predicates }, Vec::from_iter(opened), label))
    }

    pub(super) fn report_unapplied_filters(&mut self) {
        for (position, filter) in self.request.filters.iter().enumerate() {
            let error = match filter.node.as_deref().map(|name| (name, self.graph.find(name))) {
                _ if self.applied_filters.contains(&position) => continue,
                Some((_, Err(error))) => error.context("a filter names no node"),
                Some((name, Ok(_))) => Error::new(
                    ErrorKind::Request,
                    format!("`{name}` has a filter, but this run does not scan it"),
                )
                .hint("a filter is for a file, a loader or a query that the outputs need"),
                None => {
                    Error::new(ErrorKind::Request, "there is a filter, but no --from table that it is for")
                        .hint("name a table, as in --where 'orders: amount > 0'")
                }
            };
            self.problems.push(error);
        }
    }

    /// A table as something that a query can scan. One that nodes compute goes to disk first.
    fn relation(&mut self, name: &str, mut table: ValueId) -> (usize, Option<ValueId>) {
        if let (Op::Host(HostOp::Assemble(_)), &[only]) =
            (&self.values[table].op, &self.values[table].inputs[..])
            && self.values[only].ty == Some(Type::Table)
        {
            table = only;
        }
        if let Op::Scan(scan) = self.values[table].op {
            return (scan, self.values[table].inputs.first().copied());
        }
        if let Some(columns) = self.known_columns(table).filter(|_| self.request.only_opens) {
            let (scan, opened) = self.open(ScanOrigin::Empty(columns), Vec::new(), format!("`{name}`"));
            return (scan, Some(opened));
        }
        let scans = &mut self.scans;
        let spooled = self.values.once(table, Derived::Spooled, |values| {
            scans.push(Scan::new(ScanOrigin::Spooled));
            let store = Op::Store(Store::Spool(scans.len() - 1));
            values.add(store, vec![table], Extent::Scalar, None, format!("`{name}`"))
        });
        let Op::Store(Store::Spool(scan)) = self.values[spooled].op else { unreachable!("it was just made") };
        (scan, Some(spooled))
    }

    /// All of a table's columns, if they can be known without its rows.
    fn known_columns(&self, table: ValueId) -> Option<Vec<Field>> {
        let parts = match &self.values[table].op {
            Op::Host(HostOp::Assemble(parts)) => parts,
            Op::Settle { .. } => return self.known_columns(self.values[table].inputs[0]),
            _ => return None,
        };
        let column = |part: &crate::plan::Part| {
            Some(Field { name: part.name.clone(), ty: part.ty.clone().filter(|ty| *ty != Type::Table)? })
        };
        parts.iter().map(column).collect()
    }

    /// Tells each scan what relies on the order of its rows, which a query may not promise.
    pub(super) fn require_orders(&mut self) {
        for (mut rows, reason) in std::mem::take(&mut self.ordered) {
            while let Some(anchor) = self.values.row_sets[rows].anchor.map(|anchor| &self.values[anchor]) {
                match (
                    &anchor.op,
                    anchor.inputs.first().and_then(|&input| self.values[input].extent.row_set()),
                ) {
                    (Op::Scan(scan), _) => _ = self.scans[*scan].ordered_for.get_or_insert(reason),
                    // What a node makes of batches is in their order.
                    (Op::Settle { .. }, Some(earlier)) if earlier != rows => {
                        rows = earlier;
                        continue;
                    }
                    _ => {}
                }
                break;
            }
        }
    }
}
