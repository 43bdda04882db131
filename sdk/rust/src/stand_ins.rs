//! Versions with SIMD of what text nodes call most in Rust's standard library, which is compiled ahead without it.
//!
//! Wadi's builder finds these by their names, and puts them in the place of the library's own.

use std::hint::black_box;
use std::mem::MaybeUninit;

macro_rules! recasing {
    ($($stand_in:ident $original:ident $first_letter:expr;)*) => {$(
        #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
        fn $stand_in(text: &str) -> String {
            recased(text, $first_letter).unwrap_or_else(|| $original(text))
        }

        /// The builder moves the library's own body here. Calling that would link its tables into every module.
        #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
        #[inline(never)]
        fn $original(text: &str) -> String {
            black_box(black_box(None::<fn(&str) -> String>).expect(stringify!($original))(text))
        }
    )*};
}

recasing! {
    wadi_to_lowercase wadi_std_to_lowercase b'A';
    wadi_to_uppercase wadi_std_to_uppercase b'a';
}

#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
fn wadi_memchr_aligned(byte: u8, text: &[u8]) -> Option<usize> {
    memchr::memchr(byte, text)
}

/// Gives the other case to the 26 letters from `first` on. `None` if the text is not ASCII.
#[inline(always)]
fn recased(text: &str, first: u8) -> Option<String> {
    let (from, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    let to = &mut bytes.spare_capacity_mut()[..from.len()];
    let is_ascii = if from.len() >= 16 {
        recase::<16>(from, to, first)
    } else if from.len() >= 8 {
        recase::<8>(from, to, first)
    } else if from.len() >= 4 {
        recase::<4>(from, to, first)
    } else if from.len() >= 2 {
        recase::<2>(from, to, first)
    } else {
        from.is_empty() || recase::<1>(from, to, first)
    };
    // SAFETY: every byte has been written, and is ASCII.
    is_ascii.then(|| unsafe {
        bytes.set_len(from.len());
        String::from_utf8_unchecked(bytes)
    })
}

/// `N` bytes at a time, of which the last may overlap those before. It stops at a byte that is not ASCII.
#[inline(always)]
fn recase<const N: usize>(from: &[u8], to: &mut [MaybeUninit<u8>], first: u8) -> bool {
    let (mut start, last) = (0, from.len() - N);
    while start < last {
        if !recase_piece::<N>(&from[start..], &mut to[start..], first) {
            return false;
        }
        start += N;
    }
    recase_piece::<N>(&from[last..], &mut to[last..], first)
}

#[inline(always)]
fn recase_piece<const N: usize>(from: &[u8], to: &mut [MaybeUninit<u8>], first: u8) -> bool {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let mut words = [[0; 8]; 2];
    words.as_flattened_mut()[..N].copy_from_slice(&from[..N]);
    let words = words.map(u64::from_le_bytes);
    // The top bit of a byte's sum says whether the byte has reached that letter.
    let reached = |word: u64, letter: u8| word.wrapping_add(each(0x80 - letter)) & each(0x80);
    let flipped =
        words.map(|word| (word ^ (reached(word, first) ^ reached(word, first + 26)) >> 2).to_le_bytes());
    to[..N].write_copy_of_slice(&flipped.as_flattened()[..N]);
    (words[0] | words[1]) & each(0x80) == 0
}

#[test]
fn recasing_agrees_with_the_standard_library() {
    let mut random = crate::Rng::new(1);
    for _ in 0..5000 {
        let (len, highest) = (random.integer(0..50), [128, 130][random.integer(0..2) as usize]);
        let text = String::from_iter((0..len).map(|_| char::from(random.integer(0..highest) as u8)));
        assert_eq!(recased(&text, b'A'), text.is_ascii().then(|| text.to_lowercase()));
        assert_eq!(recased(&text, b'a'), text.is_ascii().then(|| text.to_uppercase()));
    }
}
