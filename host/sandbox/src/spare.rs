//! Keeps the buffers of dropped results for a moment, for the next batch or run to fill.
//!
//! Allocators hand such blocks back to the system, which must then fault them in again.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use arrow_buffer::{Buffer, MutableBuffer};

const LIFETIME: Duration = Duration::from_secs(1);
/// An allocator keeps smaller blocks by itself.
const SMALLEST: usize = 128 << 10;
/// A run has few sizes, so one that is not among the latest is not worth a search.
const SEARCHED: usize = 64;

/// Oldest first.
static SPARES: Mutex<VecDeque<(Instant, MutableBuffer)>> = Mutex::new(VecDeque::new());

fn spares() -> MutexGuard<'static, VecDeque<(Instant, MutableBuffer)>> {
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Lent(MutableBuffer);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        self.0.clear();
        spares().push_back((Instant::now(), std::mem::take(&mut self.0)));
        crate::runtime::wake_clock();
    }
}

/// The pieces end to end, which are `len` bytes in all.
pub(crate) fn joined<'a>(len: usize, pieces: impl Iterator<Item = &'a [u8]>) -> Buffer {
    let spare = (len >= SMALLEST).then(|| {
        let mut spares = spares();
        let fits = |(_, spare): &(_, MutableBuffer)| (len..len + len / 8).contains(&spare.capacity());
        let position = spares.len().checked_sub(1 + spares.iter().rev().take(SEARCHED).position(fits)?)?;
        spares.remove(position)
    });
    let mut buffer = spare.flatten().map_or_else(|| MutableBuffer::with_capacity(len), |(_, spare)| spare);
    pieces.for_each(|piece| buffer.extend_from_slice(piece));
    if len < SMALLEST { buffer.into() } else { bytes::Bytes::from_owner(Lent(buffer)).into() }
}

pub(crate) fn free_old() {
    let mut spares = spares();
    let old = spares.partition_point(|(since, _)| since.elapsed() > LIFETIME);
    spares.drain(..old);
}

pub(crate) fn is_empty() -> bool {
    spares().is_empty()
}
