//! Scans what can be read only from start to end.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use wadi_graph::Result;

use crate::{Claim, Scanner, table_array};

/// Batches of any length, of one schema.
pub struct StreamScanner<I, F> {
    batches: I,
    fraction: F,
    unclaimed: RecordBatch,
}

impl<I, F> StreamScanner<I, F> {
    /// `fraction` says how far the batches have come, from 0 to 1.
    pub fn new(schema: SchemaRef, batches: I, fraction: F) -> Self {
        Self { batches, fraction, unclaimed: RecordBatch::new_empty(schema) }
    }
}

impl<I: Iterator<Item = Result<RecordBatch>> + Send, F: Fn() -> f64 + Send> Scanner for StreamScanner<I, F> {
    fn claim(&mut self, wanted: usize, _batch_rows: usize) -> Result<Claim> {
        let (mut arrays, mut rows) = (Vec::new(), 0);
        let is_last = loop {
            let taken = self.unclaimed.num_rows().min(wanted - rows);
            arrays.push(table_array(self.unclaimed.slice(0, taken)));
            self.unclaimed = self.unclaimed.slice(taken, self.unclaimed.num_rows() - taken);
            rows += taken;
            if self.unclaimed.num_rows() > 0 {
                break false;
            }
            match self.batches.next().transpose()? {
                Some(batch) => self.unclaimed = batch,
                None => break true,
            }
        };
        Ok(Claim { rows, is_last, fraction: (self.fraction)(), decode: Box::new(|| Ok(arrays)) })
    }
}
