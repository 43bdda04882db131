//! Threads for work that recurses deeply, or that blocks where a run cannot cancel it.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use wadi_engine::Monitor;
use wadi_graph::{Error, ErrorKind, Result};

/// Syntax trees are walked by recursion, with large frames. Only what is touched is ever allocated.
pub(crate) const STACK: usize = 64 << 20;
/// How soon a cancelled run stops waiting.
const NAP: Duration = Duration::from_millis(50);

fn no_thread(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Limit, "cannot start a thread for SQL").cause(error)
}

pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).map_err(no_thread)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Hands over a batch, and says whether anyone still wants them.
pub(crate) type Emit<'a> = &'a (dyn Fn(RecordBatch) -> bool + Sync);

/// The batches of a query that runs on a thread of its own.
pub(crate) struct Batches {
    receiver: Receiver<RecordBatch>,
    thread: Option<JoinHandle<Result<()>>>,
    monitor: Monitor,
    started: Instant,
    time_limit: Option<(Duration, Error)>,
    /// Stops the query when nobody waits for it.
    stop: Option<Box<dyn FnOnce() + Send>>,
}

impl Batches {
    pub fn start(
        monitor: &Monitor,
        run: impl FnOnce(Emit<'_>) -> Result<()> + Send + 'static,
        stop: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let (sender, receiver) = sync_channel(8);
        let thread =
            thread::Builder::new().stack_size(STACK).spawn(move || run(&|batch| sender.send(batch).is_ok()));
        Ok(Self {
            receiver,
            thread: Some(thread.map_err(no_thread)?),
            monitor: monitor.clone(),
            started: Instant::now(),
            time_limit: None,
            stop: Some(Box::new(stop)),
        })
    }

    pub fn within(mut self, time_limit: Option<(Duration, Error)>) -> Self {
        self.time_limit = time_limit;
        self
    }

    fn proceed(&self) -> Result<()> {
        let passed = self.time_limit.as_ref().filter(|(time, _)| self.started.elapsed() > *time);
        passed.map_or_else(|| self.monitor.proceed(), |(_, refusal)| Err(refusal.clone()))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.proceed().map(|()| self.receiver.recv_timeout(NAP)) {
                Err(stopped) => return Some(Err(stopped)),
                Ok(Ok(batch)) => return Some(Ok(batch)),
                Ok(Err(RecvTimeoutError::Timeout)) => {}
                Ok(Err(RecvTimeoutError::Disconnected)) => {
                    let panicked = |_| Err(Error::new(ErrorKind::Data, "the SQL engine panicked"));
                    return self.thread.take()?.join().unwrap_or_else(panicked).err().map(Err);
                }
            }
        }
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        self.stop.take().filter(|_| self.thread.is_some()).into_iter().for_each(|stop| stop());
    }
}
