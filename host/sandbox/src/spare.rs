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
/// By then, other work has pushed a buffer out of the processor's caches.
#[cfg(target_arch = "x86_64")]
const COLD_AFTER: Duration = Duration::from_millis(2);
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
    let (append, mut buffer): (fn(&mut _, &[u8]), _) = match spare.flatten() {
        #[cfg(target_arch = "x86_64")]
        Some((since, spare)) if since.elapsed() > COLD_AFTER => (append_past_caches, spare),
        Some((_, spare)) => (MutableBuffer::extend_from_slice, spare),
        None => (MutableBuffer::extend_from_slice, MutableBuffer::with_capacity(len)),
    };
    pieces.for_each(|piece| append(&mut buffer, piece));
    if len < SMALLEST { buffer.into() } else { bytes::Bytes::from_owner(Lent(buffer)).into() }
}

/// A plain copy would first read from memory all that it overwrites.
#[cfg(target_arch = "x86_64")]
fn append_past_caches(buffer: &mut MutableBuffer, bytes: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    const BLOCK: usize = size_of::<__m128i>();
    buffer.reserve(bytes.len());
    let to_boundary = buffer.as_ptr_range().end.align_offset(BLOCK);
    let (head, aligned) = bytes.split_at(to_boundary.min(bytes.len()));
    let (blocks, tail) = aligned.as_chunks::<BLOCK>();
    buffer.extend_from_slice(head);
    // SAFETY: there is room for the blocks, from an aligned address on. The fence ends the writes before any read.
    unsafe {
        let end = buffer.as_mut_ptr().add(buffer.len()).cast::<__m128i>();
        for (position, block) in blocks.iter().enumerate() {
            _mm_stream_si128(end.add(position), _mm_loadu_si128(block.as_ptr().cast()));
        }
        _mm_sfence();
        buffer.set_len(buffer.len() + size_of_val(blocks));
    }
    buffer.extend_from_slice(tail);
}

pub(crate) fn free_old() {
    let mut spares = spares();
    let old = spares.partition_point(|(since, _)| since.elapsed() > LIFETIME);
    spares.drain(..old);
}

pub(crate) fn is_empty() -> bool {
    spares().is_empty()
}

#[cfg(all(test, target_arch = "x86_64"))]
#[test]
fn pieces_of_any_length_are_appended_past_the_caches() {
    let bytes = Vec::from_iter(0..=255);
    for cut in 0..bytes.len() {
        let mut buffer = MutableBuffer::new(0);
        [&bytes[..cut / 2], &bytes[cut / 2..cut], &bytes[cut..]]
            .into_iter()
            .for_each(|piece| append_past_caches(&mut buffer, piece));
        assert_eq!(*buffer, *bytes);
    }
}
