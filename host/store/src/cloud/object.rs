//! Reads an object in ranges, several at a time, and keeps the latest.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use object_store::GetOptions;
use object_store::path::Path as Key;
use tokio::sync::Semaphore;
use wadi_data::Blob;
use wadi_graph::{Error, Result};

use super::task::Task;
use super::{Bucket, entry};
use crate::volume::{Entry, changed};

/// Large enough that a request's delay is a small part of its time.
const PIECE: u64 = 4 << 20;
/// Opening a file reads its start, and may read no more.
const FIRST_PIECE: u64 = 256 << 10;
const PIECES_AHEAD: u64 = 6;
/// Ranges nearer than this cost less as one request.
const GAP: u64 = 16 << 10;
const KEPT_BYTES: u64 = 128 << 20;

/// For the whole process.
static REQUESTS: Semaphore = Semaphore::const_new(32);

pub(super) struct Object {
    bucket: Bucket,
    key: Key,
    entry: Entry,
    name: String,
    pieces: Mutex<Pieces>,
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Pieces {
    /// By their starts. They do not overlap.
    kept: BTreeMap<u64, Piece>,
    bytes: u64,
    clock: u64,
}

struct Piece {
    end: u64,
    fetch: Arc<Task<Result<Bytes>>>,
    /// Whether a reader said that it wants just this, so that nothing after it is guessed at.
    was_announced: bool,
    last_used: u64,
}

impl Object {
    pub fn new(bucket: Bucket, key: Key, entry: Entry, name: &str) -> Self {
        Self { bucket, key, entry, name: name.to_owned(), pieces: Mutex::default(), failure: OnceLock::new() }
    }

    fn pieces(&self) -> MutexGuard<'_, Pieces> {
        self.pieces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts fetching what is not kept of a range.
    fn request(&self, pieces: &mut Pieces, range: Range<u64>, was_announced: bool) {
        let (mut start, last) = (range.start, range.end.min(self.entry.size));
        while start < last {
            pieces.clock += 1;
            if let Some((_, piece)) =
                pieces.kept.range_mut(..=start).next_back().filter(|(_, piece)| piece.end > start)
            {
                (start, piece.last_used) = (piece.end, pieces.clock);
                continue;
            }
            let next_kept = pieces.kept.range(start..).next().map_or(u64::MAX, |(&next, _)| next);
            let end = last.min(start + PIECE).min(next_kept);
            while pieces.bytes + (end - start) > KEPT_BYTES {
                let oldest = pieces
                    .kept
                    .iter()
                    .min_by_key(|(_, piece)| piece.last_used)
                    .map(|(&at, piece)| at..piece.end);
                let oldest = oldest.expect("the bytes are in pieces");
                pieces.kept.remove(&oldest.start);
                pieces.bytes -= oldest.end - oldest.start;
            }
            pieces.kept.insert(
                start,
                Piece {
                    end,
                    fetch: Arc::new(self.fetch(start..end)),
                    was_announced,
                    last_used: pieces.clock,
                },
            );
            pieces.bytes += end - start;
            start = end;
        }
    }

    fn fetch(&self, range: Range<u64>) -> Task<Result<Bytes>> {
        let (client, key, opened) = (self.bucket.client.clone(), self.key.clone(), self.entry.clone());
        Task::start(async move {
            let _turn = REQUESTS.acquire().await;
            let reply = client.store.get_opts(&key, GetOptions::new().with_range(Some(range))).await;
            match reply.map_err(|error| client.explain(error))? {
                reply if entry(&opened.key, &reply.meta) != opened => Err(changed()),
                reply => reply.bytes().await.map_err(|error| client.explain(error)),
            }
        })
    }

    fn bytes_at(&self, offset: u64) -> Result<Bytes> {
        let (start, fetch) = {
            let pieces = &mut *self.pieces();
            let holder = |pieces: &Pieces| {
                let (&start, piece) =
                    pieces.kept.range(..=offset).next_back().filter(|(_, piece)| piece.end > offset)?;
                Some((start, piece.end, piece.was_announced, piece.fetch.clone()))
            };
            let wanted = if holder(pieces).is_some() {
                1
            } else if offset == 0 {
                FIRST_PIECE
            } else {
                PIECE
            };
            self.request(pieces, offset..offset + wanted, false);
            let (start, end, was_announced, fetch) = holder(pieces).expect("it was just requested");
            let follows_another =
                pieces.kept.range(..start).next_back().is_some_and(|(_, before)| before.end == start);
            if follows_another && !was_announced {
                self.request(pieces, end..end + PIECES_AHEAD * PIECE, false);
            }
            (start, fetch)
        };
        let bytes = fetch.wait(&self.bucket.monitor)?.clone().expect("nobody takes it")?;
        Ok(bytes.slice((offset - start) as usize..))
    }
}

impl Blob for Object {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.entry.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if offset >= self.entry.size {
            return Ok(0);
        }
        let bytes = self
            .bytes_at(offset)
            .map_err(|error| io::Error::other(self.failure.get_or_init(|| error).clone()))?;
        bytes.as_ref().read(buffer)
    }

    /// Takes no more than can be kept. The rest is fetched as it is read.
    fn prefetch(&self, ranges: &[Range<u64>]) {
        let mut merged: Vec<Range<u64>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if (last.end..last.end + GAP).contains(&range.start) => last.end = range.end,
                _ => merged.push(range.clone()),
            }
        }
        let (pieces, share) = (&mut *self.pieces(), KEPT_BYTES / 2 / merged.len().max(1) as u64);
        merged.into_iter().for_each(|range| {
            self.request(pieces, range.start..range.end.min(range.start.saturating_add(share)), true)
        });
    }

    fn check_unchanged(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}
