//! The clock and real randomness. A node must declare each with `needs`, and wadi.toml must grant it.

use crate::Timestamp;
#[cfg(target_arch = "wasm32")]
use crate::runtime::ambient as host;

/// For a node with `needs(clock)`.
pub fn now() -> Timestamp {
    Timestamp::from_timestamp_micros(host::now()).expect("a date that chrono can hold")
}

/// Bits from the system's secure source, for a node with `needs(entropy)`. For draws that can be
/// repeated, take an [`Rng`](crate::Rng).
pub fn entropy() -> u64 {
    host::entropy()
}

/// For a module's own tests.
#[cfg(not(target_arch = "wasm32"))]
mod host {
    use std::hash::{BuildHasher, RandomState};

    pub fn now() -> i64 {
        crate::Timestamp::from(std::time::SystemTime::now()).timestamp_micros()
    }

    pub fn entropy() -> u64 {
        RandomState::new().hash_one(())
    }
}
