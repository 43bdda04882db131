//! Watching a run, and stopping it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use wadi_graph::{Error, ErrorKind, Result};

use crate::CheckResult;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A morsel has been through a pass. Passes are counted from 1, and only those that read rows.
    Progress { pass: usize, passes: usize, source: &'a str, rows: u64, fraction: f64 },
    /// A module's own words, which are not to be trusted.
    Log { slot: &'a str, level: Level, message: &'a str },
    /// A check has seen all its rows, and passed or failed.
    Check(&'a CheckResult),
    /// This attempt, counted from 1, has failed. Another follows after the delay.
    Retry { node: &'a str, attempt: u32, attempts: u32, delay: Duration, error: &'a Error },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

type Observer = dyn Fn(Event<'_>) + Send + Sync;

/// Receives a run's events, from any thread. Cancelling one clone cancels every run that has another.
#[derive(Clone, Default)]
pub struct Monitor {
    observer: Option<Arc<Observer>>,
    cancelled: Arc<AtomicBool>,
}

impl Monitor {
    pub fn new(observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }

    /// Shares this one's cancellation, but tells nobody of events.
    pub(crate) fn silenced(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    pub fn notify(&self, event: Event<'_>) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the run is cancelled.
    pub fn proceed(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the run was cancelled"));
        }
        Ok(())
    }
}
