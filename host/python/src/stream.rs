//! A run on a thread of its own, whose rows Python takes as they come.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use wadi::engine::{Append, Sink};
use wadi::{Error, ErrorKind, Monitor, Result};

use crate::arrow::Batches;
use crate::driver::Driver;
use crate::errors::Raised;
use crate::request::Request;
use crate::waiting::{STACK, receive};

type Morsel = Result<Vec<RecordBatch>>;

struct Sender(SyncSender<Morsel>);

impl Sink for Sender {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        Ok(Box::new(|| {
            self.0.send(Ok(batches)).map_err(|_| Error::new(ErrorKind::Cancelled, "nobody reads the stream"))
        }))
    }
}

/// Dropping it stops the run.
#[pyclass(frozen, module = "wadi._native")]
pub struct Stream {
    morsels: Mutex<Receiver<Morsel>>,
    monitor: Monitor,
    raised: Raised,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(driver: &Driver, request: &Request, outputs: Vec<String>) -> PyResult<Self> {
        let ((sender, morsels), driver) = (sync_channel(1), driver.driver.clone());
        let asked = request.request.clone().to_sink(outputs, Arc::new(Sender(sender.clone())));
        std::thread::Builder::new().stack_size(STACK).spawn(move || {
            // The end of the channel would say that the run had succeeded.
            let panicked = |_| Err(Error::new(ErrorKind::Data, "the run panicked, which is a fault in Wadi"));
            let outcome = catch_unwind(AssertUnwindSafe(|| driver.execute(&asked))).unwrap_or_else(panicked);
            outcome.map_err(|error| sender.send(Err(error)))
        })?;
        Ok(Self {
            morsels: Mutex::new(morsels),
            monitor: request.monitor.clone(),
            raised: request.raised.clone(),
        })
    }

    /// `None` once the run has succeeded.
    fn next(&self, py: Python<'_>) -> PyResult<Option<Batches>> {
        Ok(self.raised.or(receive(py, &self.morsels, &self.monitor)?.transpose())?.map(Batches::of))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}
