//! Where a target's rows go.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use wadi_graph::Result;
use wadi_graph::plan::Target;

use crate::Value;

/// The part of a write that must happen in row order.
pub type Append<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// A sink must publish nothing until its owner knows that the run succeeded.
pub trait Sink: Send + Sync {
    /// Called for each morsel, at least once, in parallel and in any order. There is at least one
    /// batch, and all batches of a run have one schema.
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>>;
}

/// Keeps the batches, without copying them.
#[derive(Default)]
pub struct Collect(Mutex<Vec<RecordBatch>>);

impl Sink for Collect {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        Ok(Box::new(move || {
            self.0.lock().expect("no panic while appending").extend(batches);
            Ok(())
        }))
    }
}

impl Collect {
    /// The batches so far, which leaves it empty.
    pub fn take(&self) -> Vec<RecordBatch> {
        std::mem::take(&mut self.0.lock().expect("no panic while appending"))
    }

    /// What was written to a target of one output.
    pub fn take_value(&self, target: &Target) -> Value {
        let batches = self.take();
        match target.row_set {
            _ if target.has_table => Value::Table(batches),
            Some(_) => Value::Column(batches.iter().map(|batch| batch.column(0).clone()).collect()),
            None => Value::Scalar(batches[0].column(0).clone()),
        }
    }
}
