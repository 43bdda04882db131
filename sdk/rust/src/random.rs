//! Randomness that a seed repeats.

use std::ops::Range;

use crate::Result;
use crate::value::{Decode, Type, Value};
use crate::vector::Vector;

/// A node's draws for one row. They depend on the input `seed`, the node's name and the row's number, and
/// on nothing else. They are not fit for secrets.
///
/// ```
/// use wadi_sdk::prelude::*;
///
/// #[node]
/// fn is_train(_id: i64, mut rng: Rng) -> bool {
///     rng.uniform() < 0.8
/// }
///
/// assert_eq!(is_train(1, Rng::new(7)), is_train(1, Rng::new(7)));
/// ```
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    pub fn new(state: u64) -> Self {
        Self(state)
    }

    /// SplitMix64. Use one of these to seed a generator of the `rand` crate.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// At least 0, and below 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// With mean 0 and deviation 1.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// Panics if the range is empty.
    pub fn integer(&mut self, range: Range<i64>) -> i64 {
        assert!(!range.is_empty(), "{range:?} has no integer to draw");
        let offset = (u128::from(self.next_u64()) * u128::from(range.end.abs_diff(range.start))) >> 64;
        range.start.wrapping_add_unsigned(offset as u64)
    }
}

impl Value for Rng {
    const TYPE: Type = Type::U64;
    const PLAIN_WIDTH: usize = size_of::<u64>();

    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> Self {
        Self(u64::from_bytes(bytes))
    }
}

impl Decode<'_> for Rng {
    #[inline]
    fn decode(vector: &Vector, row: usize) -> Result<Self> {
        u64::decode(vector, row).map(Self)
    }
}
