//! Keeps copies off `rep movsb`.
//!
//! glibc gives that instruction every copy of over 2 KiB, and on AMD's Zen it is several times slower when
//! the two ends are aligned differently. Those of a Parquet page always are, which made copying a third of
//! the time to write one. glibc's own setting for this can only be given before the process starts.

use std::ffi::c_void;

/// glibc copies this much with vector moves on every processor.
const PIECE: usize = 2048;
/// Past the cache's size, glibc has a better way than either.
const LARGEST: usize = 1 << 20;

/// # Safety
///
/// As for C's `memcpy`, whose place it takes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void {
    // SAFETY: the caller's promise covers each of these.
    unsafe {
        if (PIECE + 1..LARGEST).contains(&len) {
            in_pieces(to, from, len)
        } else {
            libc::memmove(to, from, len)
        }
    }
}

#[cold]
unsafe fn in_pieces(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void {
    for start in (0..len).step_by(PIECE) {
        // SAFETY: the piece lies within both buffers.
        unsafe { libc::memmove(to.add(start), from.add(start), PIECE.min(len - start)) };
    }
    to
}
