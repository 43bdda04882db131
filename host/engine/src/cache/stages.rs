//! Reuses what a costly stage made of one morsel.
//!
//! Looking one up means hashing its inputs, which would cost more than most stages do. So an entry under the
//! stage's bare signature says that it has been costly before.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::ArrayRef;
use wadi_graph::Result;

use super::signature::StageSignature;
use super::{Cache, Key, Label, frames};
use crate::World;
use crate::run::StageCall;

/// For one stage, in one pass.
#[derive(Default)]
pub(crate) struct StageMemo {
    was_costly: OnceLock<bool>,
    is_noted: AtomicBool,
}

type Outputs = Vec<Vec<ArrayRef>>;

fn recall(cache: &dyn Cache, key: &Key) -> Option<Outputs> {
    let entry = cache.open(key)?;
    (0..entry.frames()).map(|number| entry.frame(number).and_then(frames::decode).ok()).collect()
}

impl StageMemo {
    /// The outputs, and whether they came from the cache.
    pub fn run(
        &self,
        call: &StageCall<'_>,
        signature: &StageSignature,
        cache: &dyn Cache,
        world: &dyn World,
    ) -> Result<(Outputs, bool)> {
        let was_costly = *self.was_costly.get_or_init(|| cache.open(&signature.key).is_some());
        let key = was_costly.then(|| call.digest(&signature.key).ok()).flatten();
        if let Some(outputs) = key.and_then(|key| recall(cache, &key)) {
            return Ok((outputs, true));
        }
        let (started, outputs) = (world.now(), call.run()?);
        let work = world.now() - started;
        let inputs =
            call.stage.streams.iter().flat_map(|stream| &stream.slots).map(|&slot| &call.slots[slot]);
        let bytes = || inputs.chain(&outputs).map(|arrays| frames::size(arrays)).sum();
        if signature.is_always_kept || (work >= cache.least_work() && cache.affords(work, bytes())) {
            let label = Label { subject: signature.subject.clone(), work };
            let is_stored =
                store(cache, key.or_else(|| call.digest(&signature.key).ok()), &outputs, label.clone());
            if is_stored == Some(true) && !was_costly && !self.is_noted.swap(true, Ordering::Relaxed) {
                cache.create().commit(&signature.key, Label { work: Default::default(), ..label });
            }
        }
        Ok((outputs, false))
    }
}

fn store(cache: &dyn Cache, key: Option<Key>, outputs: &Outputs, label: Label) -> Option<bool> {
    let mut draft = cache.create();
    for output in outputs {
        draft.push(&frames::encode(output).ok()?);
    }
    Some(draft.commit(&key?, label))
}
