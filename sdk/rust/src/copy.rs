//! Short copies. Wasm's own instruction leaves the sandbox, which takes longer than most nodes do.

#[cfg(target_arch = "wasm32")]
use std::arch::wasm32::v128 as Widest;
use std::mem::MaybeUninit;
#[cfg(not(target_arch = "wasm32"))]
use std::primitive::u128 as Widest;

#[inline(always)]
pub(crate) fn append(to: &mut Vec<u8>, bytes: &[u8]) {
    // By value, so that `to` can stay in registers.
    #[cold]
    #[inline(never)]
    fn grown(mut vector: Vec<u8>, more: usize) -> Vec<u8> {
        vector.reserve(more);
        vector
    }
    if to.capacity().wrapping_sub(to.len()) < bytes.len() {
        *to = grown(std::mem::take(to), bytes.len());
    }
    // SAFETY: there is room for the bytes, which are then all written.
    unsafe {
        copy(to.as_mut_ptr().add(to.len()), bytes.as_ptr(), bytes.len());
        to.set_len(to.len().unchecked_add(bytes.len()));
    }
}

/// Wadi's builder finds this by its name, and calls it in the place of every other `memory.copy` of unknown length.
///
/// # Safety
///
/// As for [`std::ptr::copy`].
#[cfg(target_arch = "wasm32")]
#[unsafe(no_mangle)]
unsafe extern "C" fn wadi_copy(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy(to, from, len) }
}

#[inline(always)]
unsafe fn copy(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: `len` is at least the size of each word. A `match` would jump through a table, which is slower.
    unsafe {
        if len < 4 {
            if len >= 2 {
                both_ends::<u16>(to, from, len);
            } else if len > 0 {
                both_ends::<u8>(to, from, len);
            }
        } else if len < 8 {
            both_ends::<u32>(to, from, len);
        } else if len <= 16 {
            both_ends::<u64>(to, from, len);
        } else if len <= 32 {
            both_ends::<Widest>(to, from, len);
        } else {
            to.copy_from(from, len);
        }
    }
}

/// Copies from one to two words' length, as the first word and the last.
#[inline(always)]
unsafe fn both_ends<Word>(to: *mut u8, from: *const u8, len: usize) {
    let last = len.wrapping_sub(size_of::<Word>());
    // SAFETY: both words lie within both buffers. They are read before either is written, so those may overlap.
    unsafe {
        let read = |start| from.add(start).cast::<MaybeUninit<Word>>().read_unaligned();
        let (head, tail) = (read(0), read(last));
        to.cast::<MaybeUninit<Word>>().write_unaligned(head);
        to.add(last).cast::<MaybeUninit<Word>>().write_unaligned(tail);
    }
}

#[test]
fn a_copy_of_any_length_may_overlap() {
    for (len, from, to) in (0..40).flat_map(|len| [(len, 0, 3), (len, 3, 0), (len, 0, 50)]) {
        let mut expected = Vec::from_iter(0..100);
        let mut bytes = expected.clone();
        expected.copy_within(from..from + len, to);
        let start = bytes.as_mut_ptr();
        // SAFETY: both spans lie within the bytes.
        unsafe { copy(start.add(to), start.add(from), len) };
        assert_eq!(bytes, expected);
    }
}
