//! Watching a run, and stopping it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use wadi_graph::{Error, ErrorKind, Graph, NodeId, Result};

use crate::{Event, Level};

type Observer = dyn Fn(Event<'_>) + Send + Sync;

/// Receives a run's events, from any thread. Cancelling one clone cancels every run that has another.
#[derive(Clone, Default)]
pub struct Monitor {
    observer: Option<Arc<Observer>>,
    cancelled: Arc<AtomicBool>,
    speakers: Option<Arc<Speakers>>,
}

/// Whose words a stage's logs are.
pub(crate) struct Speakers {
    pub graph: Arc<Graph>,
    /// The node of each step.
    pub nodes: Vec<NodeId>,
    /// Any step could tell of what another in its instance was given.
    pub is_private: bool,
}

impl Monitor {
    pub fn new(observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }

    /// Shares this one's cancellation, but tells nobody of events.
    pub(crate) fn silenced(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// The same, for the instances of one stage.
    pub(crate) fn of_stage(&self, speakers: &Arc<Speakers>) -> Self {
        Self { speakers: self.observer.as_ref().map(|_| speakers.clone()), ..self.clone() }
    }

    /// Tells `observer` of each event too.
    pub fn and(self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        let first = self.clone();
        let both = move |event: Event<'_>| {
            first.notify(event);
            observer(event);
        };
        Self { observer: Some(Arc::new(both)), ..self }
    }

    /// `step` is the module's word, so it may be out of range.
    pub fn log(&self, slot: &str, step: Option<u32>, level: Level, message: &str) {
        let stage = self.speakers.as_deref();
        let node = stage
            .zip(step)
            .and_then(|(stage, step)| Some(&stage.graph.nodes()[*stage.nodes.get(step as usize)?]));
        let (node, is_private) =
            (node.map(|node| node.name.as_str()), stage.is_some_and(|stage| stage.is_private));
        self.notify(Event::Log { slot, node, level, message, is_private });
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
