//! The operations that reach outside the run: opening tables, and storing them.

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use arrow_schema::Schema;
use serde_json::json;
use wadi_graph::plan::{HeldId, Kind, Plan, ScanOrigin, Store};
use wadi_graph::{Effect, ErrorKind, Field, Limit, Literal, NodeId, Result, Retry, SAVED, Type};

use super::describe::{Asked, asked, unknown};
use super::pass::ActivePass;
use crate::source::MemorySource;
use crate::values::convert::convert;
use crate::values::literal::literal_array;
use crate::values::types::field;
use crate::{
    Artifact, Attempts, Environment, Event, Functions, OpenTable, Place, Query, Saver, Sink, SourceColumn,
    Spool, Value, Written, copy,
};

/// The savers and spools that a run makes. They outlive it, so that its driver can commit them.
pub struct Stores(Vec<Stored>);

struct Stored {
    held: HeldId,
    /// A saver that has retries is fed from a spool, so that each attempt has all the rows.
    spool: OnceLock<Result<Box<dyn Spool>>>,
    saver: OnceLock<Result<Box<dyn Saver>>>,
    place: OnceLock<Place>,
    written: OnceLock<(NodeId, Written)>,
}

impl Stores {
    pub fn of(plan: &Plan) -> Self {
        let operations = plan.passes.iter().flat_map(|pass| &pass.operations);
        let stored = operations.filter_map(|operation| {
            let Kind::Store { held, .. } = operation.kind else { return None };
            let (spool, saver, place, written) = Default::default();
            Some(Stored { held, spool, saver, place, written })
        });
        Self(stored.collect())
    }

    /// Each saver that has been prepared, with its node.
    pub fn prepared(&self) -> impl Iterator<Item = (NodeId, &Place, &Written, &dyn Saver)> {
        self.0.iter().filter_map(|stored| {
            let (node, written) = stored.written.get()?;
            Some((*node, stored.place.get()?, written, &**stored.saver.get()?.as_ref().ok()?))
        })
    }

    fn get(&self, held: HeldId) -> &Stored {
        self.0.iter().find(|stored| stored.held == held).expect("the plan has it")
    }
}

/// Stands for a thing done, so that what must follow it can wait for a value.
pub(super) fn done() -> ArrayRef {
    Arc::new(NullArray::new(1))
}

fn made<T: ?Sized>(outcome: &Result<Box<T>>) -> Result<&T> {
    outcome.as_deref().map_err(Clone::clone)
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

impl<'a> ActivePass<'a> {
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
                .map_err(|error| error.context(format!("cannot filter {label}")))?,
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

    pub(super) fn vet(&self, node: NodeId, effect: &Effect, scalars: &[&[ArrayRef]]) -> Result<()> {
        self.on_behalf(node, None, || {
            self.environment.world.vet(effect.owner.as_deref(), &destination(effect, scalars)?)
        })
    }

    /// Where a store's rows go. The first morsel to ask makes it.
    pub(super) fn sink(
        &self,
        held: HeldId,
        store: &Store,
        label: &str,
        scalars: &[&[ArrayRef]],
    ) -> Result<&'a dyn Sink> {
        let (world, stored) = (self.environment.world, self.environment.stores.get(held));
        if let Store::Save { node, effect, is_value } = store {
            let place = destination(effect, scalars)?;
            let place = stored.place.get_or_init(|| place);
            if effect.retry.is_none() {
                let saver =
                    || self.on_behalf(*node, None, || world.saver(effect.owner.as_deref(), place, *is_value));
                return Ok(made(stored.saver.get_or_init(saver))?);
            }
        }
        Ok(made(stored.spool.get_or_init(|| world.spool(label)))?)
    }

    /// What is held once a store has all its rows.
    pub(super) fn stored(&self, held: HeldId, store: &Store) -> Result<ArrayRef> {
        let (environment, stored) = (self.environment, self.environment.stores.get(held));
        let spooled = stored.spool.get().map(|spool| made(spool)?.finish()).transpose()?;
        let (node, effect, is_value) = match (store, &spooled) {
            (Store::Save { node, effect, is_value }, _) => (*node, effect, *is_value),
            (Store::Spool(scan), source) => {
                let source = source.clone().expect("a pass has a morsel");
                let table = OpenTable::new(source, &environment.prepared.planned.scans[*scan])?;
                self.tables[*scan].get_or_init(|| table);
                return Ok(done());
            }
        };
        let written = self.on_behalf(node, effect.retry, || {
            let (Some(source), Some(place)) = (&spooled, stored.place.get()) else {
                return made(stored.saver.get().expect("a pass has a morsel"))?.prepare();
            };
            let saver = environment.world.saver(effect.owner.as_deref(), place, is_value)?;
            copy(&**source, &*saver, environment.monitor)?;
            saver.prepare().inspect(|_| _ = stored.saver.set(Ok(saver)))
        })?;
        let Written { location, rows, bytes, digest } = &stored.written.get_or_init(|| (node, written)).1;
        let record = json!({ "location": location, "rows": rows, "bytes": bytes, "digest": digest });
        literal_array(&Literal::Json(record), Some(&SAVED), false)
    }

    /// Does a node's work, and blames the node if the last attempt fails.
    fn on_behalf<T>(&self, node: NodeId, retry: Option<Retry>, work: impl Fn() -> Result<T>) -> Result<T> {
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

fn destination(effect: &Effect, scalars: &[&[ArrayRef]]) -> Result<Place> {
    if let Asked::Save(place) = asked(effect, scalars)? { Ok(place) } else { Err(unknown()) }
}
