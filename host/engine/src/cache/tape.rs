//! All that a pass gives to the rest of its run, as it is recorded and as it is played back.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrow_array::ArrayRef;
use serde::{Deserialize, Serialize};
use wadi_graph::Result;

use super::{Cache, CacheDraft, CacheEntry, frames};
use crate::{CheckResult, Summary};

/// An entry's last frame. Numbers are those of other frames.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Index {
    pub rows: u64,
    /// For each morsel, the inputs of each operation that writes, by its position.
    pub morsels: Vec<BTreeMap<usize, Vec<usize>>>,
    /// For each operation that holds a value, in order.
    pub held: Vec<HeldValue>,
    /// For each check, in order.
    pub checks: Vec<CheckResult>,
    /// For each observed slot, in order.
    pub summaries: Vec<Summary>,
    pub work: Duration,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HeldValue {
    pub digest: [u8; 32],
    /// `None` if it is cheaper to make again than to keep.
    pub frame: Option<usize>,
}

pub(crate) struct Playback {
    entry: Box<dyn CacheEntry>,
    pub index: Index,
}

impl Playback {
    pub fn of(entry: Box<dyn CacheEntry>) -> Option<Arc<Self>> {
        let index = serde_json::from_slice(&entry.frame(entry.frames().checked_sub(1)?).ok()?).ok()?;
        Some(Arc::new(Self { entry, index }))
    }

    pub fn arrays(&self, frame: usize) -> Result<Vec<ArrayRef>> {
        let arrays = self.entry.frame(frame).and_then(frames::decode);
        arrays.map_err(|error| error.context("cannot read a cached result").hint("run again with --no-cache"))
    }
}

pub(crate) struct Recording<'a> {
    cache: &'a dyn Cache,
    /// The work that a hit would save in earlier passes.
    pub earlier_work: Duration,
    /// `None` once it has been given up.
    pub tape: Mutex<Option<Tape<'a>>>,
}

pub(crate) struct Tape<'a> {
    pub draft: Box<dyn CacheDraft + 'a>,
    pub index: Index,
    pub bytes: u64,
}

impl<'a> Recording<'a> {
    pub fn new(cache: &'a dyn Cache, earlier_work: Duration) -> Self {
        let tape = Tape { draft: cache.create(), index: Index::default(), bytes: 0 };
        Self { cache, earlier_work, tape: Mutex::new(Some(tape)) }
    }

    /// Keeps what an operation is about to write, for as long as that is cheap beside the pass's `work` so far.
    pub fn add(&self, morsel: usize, position: usize, inputs: &[&[ArrayRef]], work: Duration) {
        let tape = || self.tape.lock().unwrap_or_else(PoisonError::into_inner);
        let is_too_dear = |tape: &mut Tape<'_>| {
            tape.bytes += inputs.iter().map(|arrays| frames::size(arrays)).sum::<u64>();
            !self.cache.affords(self.earlier_work + work, tape.bytes)
        };
        if tape().take_if(is_too_dear).is_some() || tape().is_none() {
            return;
        }
        let encoded = inputs.iter().map(|arrays| frames::encode(arrays)).collect::<Result<Vec<_>>>();
        let mut tape = tape();
        let (Some(Tape { draft, index, .. }), Ok(encoded)) = (tape.as_mut(), encoded) else {
            return *tape = None;
        };
        index.morsels.resize_with(index.morsels.len().max(morsel + 1), BTreeMap::new);
        index.morsels[morsel].insert(position, encoded.iter().map(|frame| draft.push(frame)).collect());
    }
}
