//! Reusing results, at two grains.
//!
//! A *pass* is known by where its values come from, so a hit need not read its source. A costly *stage*
//! is known for each morsel by the bytes that it is sent, so a hit needs no trust in where those came from.

pub(crate) mod frames;
pub(crate) mod passes;
pub(crate) mod signature;
pub(crate) mod stages;
pub(crate) mod tape;

use std::time::Duration;

use arrow_buffer::Buffer;
use serde::{Deserialize, Serialize};
use wadi_graph::Result;

pub type Key = blake3::Hash;

/// Where results are kept. Whatever goes wrong in it costs only time.
pub trait Cache: Sync {
    /// `None` unless it is there, and whole.
    fn open(&self, key: &Key) -> Option<Box<dyn CacheEntry>>;

    fn create(&self) -> Box<dyn CacheDraft + '_>;

    /// Less work than this is not worth an entry.
    fn least_work(&self) -> Duration;

    /// Whether hashing and writing these bytes is cheap beside this work.
    fn affords(&self, work: Duration, bytes: u64) -> bool;

    /// Remembers what a pass's key is made of, and gives the parts that differ from when it last ran.
    fn changes(&self, pass: &str, parts: &[(String, Key)]) -> Option<Vec<String>>;
}

/// Numbered runs of bytes.
pub trait CacheEntry: Send + Sync {
    fn frames(&self) -> usize;

    fn frame(&self, number: usize) -> Result<Buffer>;
}

/// Dropping it leaves no trace.
pub trait CacheDraft: Send {
    /// Gives the frame's number.
    fn push(&mut self, frame: &[u8]) -> usize;

    /// Says whether it was kept.
    fn commit(self: Box<Self>, key: &Key, label: Label) -> bool;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// What it holds, for people.
    pub subject: String,
    /// What it took to compute.
    pub work: Duration,
}
