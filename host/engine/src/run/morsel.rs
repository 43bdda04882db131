//! A run of rows on its way through a pass.

use std::num::NonZeroUsize;

use arrow_array::ArrayRef;

use crate::{Append, Claim};

/// How rows are cut into work. It depends on row numbers alone, never on threads or on how a source
/// stores its rows, so that results cannot.
#[derive(Clone, Copy, Debug)]
pub struct Cutting {
    /// Rows in one call of a module.
    pub batch_rows: NonZeroUsize,
    /// The most batches that one instance sees.
    pub morsel_batches: NonZeroUsize,
}

impl Default for Cutting {
    /// A batch of 8-byte values takes 128 KiB: a stage's live columns stay in cache, and a call's own cost is small.
    /// A morsel of 256K rows makes the cost of a fresh instance vanish, and is a fair Parquet row group.
    fn default() -> Self {
        Self { batch_rows: NonZeroUsize::new(16384).unwrap(), morsel_batches: NonZeroUsize::new(16).unwrap() }
    }
}

impl Cutting {
    /// Each of a fan-out's items is a morsel, with a timeout of its own, until there are so many that
    /// they must be light.
    pub(super) fn for_items(items: usize, usual: Self) -> Self {
        const MORSELS: usize = 1024;
        let rows = NonZeroUsize::new(items.div_ceil(MORSELS)).unwrap_or(NonZeroUsize::MIN);
        if rows < usual.batch_rows {
            Self { batch_rows: rows, morsel_batches: NonZeroUsize::MIN }
        } else {
            usual
        }
    }

    /// Each of the first morsels is as large as all before it, so that a small input with slow nodes still reaches
    /// several cores.
    pub(super) fn morsel_rows(&self, rows_before: u64) -> usize {
        /// For fewer rows, a thread and an instance would cost more than quick nodes do.
        const FIRST: usize = 4096;
        let (batch, batches) = (self.batch_rows.get(), self.morsel_batches.get());
        usize::try_from(rows_before)
            .unwrap_or(usize::MAX)
            .clamp(FIRST.min(batch), batch.saturating_mul(batches))
    }

    /// The lengths of the batches of `rows` rows. No rows make one empty batch, which carries the schema.
    pub(super) fn batches(&self, rows: usize) -> Vec<usize> {
        let size = self.batch_rows.get();
        (0..rows.max(1)).step_by(size).map(|start| size.min(rows - start)).collect()
    }
}

pub(super) struct Morsel<'a> {
    pub index: usize,
    /// The next step of the pass.
    pub step: usize,
    pub is_last: bool,
    pub fraction: f64,
    /// One array for each batch of the value's row set; just one for a held value.
    pub slots: Vec<Vec<ArrayRef>>,
    pub row_sets: Vec<Rows>,
    /// What a step has left for the next one.
    pub claim: Option<Claim>,
    pub append: Option<Append<'a>>,
}

/// The part of a row set that a morsel has.
#[derive(Clone, Default)]
pub(crate) struct Rows {
    /// `None` in the pass of scalars, which has no rows to speak of.
    pub first: Option<u64>,
    pub batches: Vec<usize>,
}

impl Rows {
    pub fn rows(&self) -> usize {
        self.batches.iter().sum()
    }

    /// The number of a batch's first row.
    pub fn start_of(&self, batch: usize) -> Option<u64> {
        self.first.map(|first| first + self.batches[..batch].iter().sum::<usize>() as u64)
    }
}
