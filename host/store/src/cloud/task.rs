//! Runs a request in the background, for threads that cannot await.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::task::AbortHandle;
use wadi_engine::Monitor;
use wadi_graph::{Error, ErrorKind, Result};

use crate::PerProcess;

/// How soon a cancelled run stops waiting.
const NAP: Duration = Duration::from_millis(50);

static RUNTIME: PerProcess<Runtime> = PerProcess::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .thread_name("wadi-io")
        .enable_all()
        .build()
        .expect("the system has threads")
});

/// Dropping it gives the request up.
pub(super) struct Task<T> {
    outcome: Arc<(Mutex<Option<T>>, Condvar)>,
    handle: AbortHandle,
}

impl<T: Send + 'static> Task<T> {
    pub fn start(request: impl Future<Output = T> + Send + 'static) -> Self {
        let outcome = Arc::new((Mutex::new(None), Condvar::new()));
        let own = outcome.clone();
        let task = RUNTIME.get().spawn(async move {
            let value = request.await;
            *own.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
            own.1.notify_all();
        });
        Self { outcome, handle: task.abort_handle() }
    }

    /// Holds `Some`, unless that has been taken.
    pub fn wait(&self, monitor: &Monitor) -> Result<MutexGuard<'_, Option<T>>> {
        let mut outcome = self.outcome.0.lock().unwrap_or_else(PoisonError::into_inner);
        while outcome.is_none() {
            monitor.proceed()?;
            if self.handle.is_finished() {
                return Err(Error::new(ErrorKind::Io, "the storage client panicked"));
            }
            outcome = self.outcome.1.wait_timeout(outcome, NAP).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(outcome)
    }

    pub fn finish(self, monitor: &Monitor) -> Result<T> {
        self.wait(monitor).map(|mut outcome| outcome.take().expect("nobody else has it"))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}
