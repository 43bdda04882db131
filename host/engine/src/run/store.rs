//! The operations that save a table, or spool one for a later pass.

use std::sync::OnceLock;

use arrow_array::ArrayRef;
use serde_json::json;
use wadi_graph::plan::{HeldId, Kind, Plan, Store};
use wadi_graph::{Effect, Literal, NodeId, Result, SAVED};

use super::describe::{Asked, asked, unknown};
use super::outside::done;
use super::pass::ActivePass;
use crate::{OpenTable, Place, Saver, Sink, Spool, Written, copy, literal_array};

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

fn made<T: ?Sized>(outcome: &Result<Box<T>>) -> Result<&T> {
    outcome.as_deref().map_err(Clone::clone)
}

impl<'a> ActivePass<'a> {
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
}

fn destination(effect: &Effect, scalars: &[&[ArrayRef]]) -> Result<Place> {
    if let Asked::Save(place) = asked(effect, scalars)? { Ok(place) } else { Err(unknown()) }
}
