//! The operations that read from outside the run.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use arrow_schema::Schema;
use wadi_graph::plan::ScanOrigin;
use wadi_graph::{Effect, ErrorKind, Field, Limit, NodeId, Result, Retry, Type};

use super::describe::{Asked, asked, unknown};
use super::pass::ActivePass;
use crate::source::MemorySource;
use crate::values::types::field;
use crate::{
    Artifact, Attempts, Environment, Event, Functions, OpenTable, Query, SourceColumn, Value, convert,
    literal_array,
};

/// Stands for a thing done, so that what must follow it can wait for a value.
pub(super) fn done() -> ArrayRef {
    Arc::new(NullArray::new(1))
}

impl Environment<'_> {
    pub(super) fn loaded(
        &self,
        node: Option<NodeId>,
        location: &str,
        stamp: Option<&str>,
        columns: &[SourceColumn],
    ) {
        if self.prepared.plan().is_ok_and(|plan| plan.observes) {
            let artifact = Artifact::new(&self.prepared.graph, node, location, stamp);
            self.monitor.notify(Event::Load { artifact, columns });
        }
    }
}

impl ActivePass<'_> {
    pub(super) fn table(&self, scan: usize) -> &OpenTable {
        self.tables[scan].get().expect("an earlier operation opened it")
    }

    /// A table stays open for the whole run, so that each pass reads the same version of it.
    pub(super) fn open(&self, position: usize, label: &str, scalars: &[&[ArrayRef]]) -> Result<()> {
        let (prepared, world) = (self.environment.prepared, self.environment.world);
        let scan = &prepared.planned.scans[position];
        let (graph, modules) = (prepared.graph.clone(), prepared.modules.clone());
        let query = if let ScanOrigin::Deferred { node, .. } = scan.origin { Some(node) } else { None };
        let functions = &Functions { graph, modules, monitor: self.environment.monitor.clone(), query };
        let table = match &scan.origin {
            ScanOrigin::Deferred { node, effect, inputs } => self.on_behalf(*node, effect.retry, || {
                let source = match asked(effect, scalars)? {
                    Asked::Scan(place) => {
                        let source = world.scan(effect.owner.as_deref(), &place)?;
                        self.environment.loaded(Some(*node), source.name(), source.stamp(), source.columns());
                        source
                    }
                    Asked::Sql { query: text } => {
                        let tables = effect
                            .tables
                            .iter()
                            .cloned()
                            .zip(inputs.iter().map(|&input| self.table(input).clone()));
                        let values =
                            effect.values.iter().cloned().zip(scalars.iter().map(|scalar| scalar[0].clone()));
                        let name = prepared.graph.nodes()[*node].name.clone();
                        let time_limit = prepared
                            .owner(*node)
                            .map(|(slot, limits)| (limits.query, limits.refusal(Limit::Query, slot)));
                        let (tables, values) = (tables.collect(), values.collect());
                        let query = Query { name, text, tables, values, time_limit };
                        world.query(effect.owner.as_deref(), query, functions)?
                    }
                    Asked::Save(_) => return Err(unknown()),
                };
                OpenTable::new(source, scan)
            })?,
            ScanOrigin::Filtered { of, predicates } => world
                .filter(self.table(*of).clone(), predicates, functions)
                .and_then(|source| OpenTable::new(source, scan))
                .map_err(|error| {
                    let hint =
                        "a filter sees the table's own columns, and no node that is computed from them";
                    error.context(format!("cannot filter {label}")).hint(hint)
                })?,
            ScanOrigin::Empty(columns) => {
                let fields: Vec<_> = columns.iter().map(|Field { name, ty }| field(name, ty)).collect();
                let empty = RecordBatch::new_empty(Arc::new(Schema::new(fields)));
                OpenTable::new(Arc::new(MemorySource::new(label, vec![empty])?), scan)?
            }
            ScanOrigin::Supplied(_) | ScanOrigin::Spooled => unreachable!("these are opened elsewhere"),
        };
        self.tables[position].get_or_init(|| table.for_use(scan, world));
        Ok(())
    }

    pub(super) fn fetch(
        &self,
        node: NodeId,
        effect: &Effect,
        ty: Option<&Type>,
        scalars: &[&[ArrayRef]],
    ) -> Result<ArrayRef> {
        self.on_behalf(node, effect.retry, || {
            let Asked::Scan(place) = asked(effect, scalars)? else { return Err(unknown()) };
            let (world, owner) = (self.environment.world, effect.owner.as_deref());
            let stamp = self.plan.observes.then(|| world.stamp(owner, &place)).flatten();
            let value = world.value(owner, &place)?;
            self.environment.loaded(Some(node), &world.shown(&place.url), stamp.as_deref(), &[]);
            match value {
                Value::Literal(literal) => literal_array(&literal, ty, false),
                value => ty.map_or_else(|| value.to_array(), |ty| convert(&value.to_array()?, ty, None)),
            }
        })
    }

    /// Does a node's work, and blames the node if the last attempt fails.
    pub(super) fn on_behalf<T>(
        &self,
        node: NodeId,
        retry: Option<Retry>,
        work: impl Fn() -> Result<T>,
    ) -> Result<T> {
        let graph = &self.environment.prepared.graph;
        let (limits, node) = (self.environment.prepared.owner(node), &graph.nodes()[node]);
        let attempts =
            Attempts::new(&node.name, retry, limits.as_ref().map(|(slot, limits)| (*slot, limits)));
        self.retrying(attempts, work).map_err(|error| match error.kind() {
            ErrorKind::Cancelled => error,
            _ => error.at(graph.failure(node, None)),
        })
    }

    /// Tries again after what the world outside could mend: not after a refusal, or a mistake of the module's.
    fn retrying<T>(&self, mut attempts: Attempts<'_>, work: impl Fn() -> Result<T>) -> Result<T> {
        let Environment { world, monitor, .. } = self.environment;
        loop {
            match work() {
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Data) => {
                    world.wait(attempts.next_delay(error, None, monitor)?, monitor)?;
                }
                outcome => return outcome,
            }
        }
    }
}
