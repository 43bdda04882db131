//! Writes an object in parts. Nobody sees it until the last request joins them.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use object_store::MultipartUpload;
use wadi_engine::Monitor;
use wadi_graph::Result;

use super::Bucket;
use super::task::Task;
use crate::volume::Draft;

/// S3 takes 10,000 parts, so they double in size after each 2,000. That allows some 500 GB.
const FIRST_PART: usize = 8 << 20;
const PARTS_OF_A_SIZE: usize = 2_000;
const PARTS_AT_ONCE: usize = 4;
/// Giving up on a server that has gone away must not take long.
const ABORT_TIME: Duration = Duration::from_secs(3);

pub(super) struct Upload {
    bucket: Bucket,
    state: Mutex<State>,
}

struct State {
    parts: Option<Box<dyn MultipartUpload>>,
    unsent: Vec<u8>,
    sending: VecDeque<Task<object_store::Result<()>>>,
    sent: usize,
}

impl Upload {
    pub fn new(bucket: Bucket, parts: Box<dyn MultipartUpload>) -> Self {
        Self {
            bucket,
            state: Mutex::new(State {
                parts: Some(parts),
                unsent: Vec::new(),
                sending: VecDeque::new(),
                sent: 0,
            }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends what is unsent, then waits until only so many parts are under way.
    fn send(&self, state: &mut State, under_way: usize) -> Result<()> {
        if !state.unsent.is_empty() {
            let part = state
                .parts
                .as_mut()
                .expect("it is not committed yet")
                .put_part(std::mem::take(&mut state.unsent).into());
            state.sending.push_back(Task::start(part));
            state.sent += 1;
        }
        let oldest = state.sending.drain(..state.sending.len().saturating_sub(under_way));
        oldest.into_iter().try_for_each(|part| {
            part.finish(&self.bucket.monitor)?.map_err(|error| self.bucket.client.explain(error))
        })
    }
}

impl Draft for Upload {
    fn append(&self, mut bytes: &[u8]) -> Result<()> {
        let state = &mut *self.state();
        loop {
            let room = (FIRST_PART << (state.sent / PARTS_OF_A_SIZE).min(8)) - state.unsent.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            state.unsent.extend_from_slice(now);
            if now.len() < room {
                return Ok(());
            }
            self.send(state, PARTS_AT_ONCE)?;
            bytes = later;
        }
    }

    fn prepare(&self) -> Result<()> {
        self.send(&mut self.state(), 0)
    }

    fn commit(&self) -> Result<()> {
        let mut parts = self.state().parts.take().expect("it is not committed yet");
        // Once it is asked for, only the answer says whether the object was replaced.
        let joined = Task::start(async move { parts.complete().await }).finish(&Monitor::default())?;
        joined.map(drop).map_err(|error| self.bucket.client.explain(error))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let state = &mut *self.state();
        state.sending.clear();
        if let Some(mut parts) = state.parts.take() {
            _ = Task::start(async move { tokio::time::timeout(ABORT_TIME, parts.abort()).await })
                .finish(&Monitor::default());
        }
    }
}
