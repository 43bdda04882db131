//! Takes the place of the crate by which linfa's solver could time itself. The real one imports JavaScript,
//! which a module does not have. The solver's timer is off, so none of this is called.

pub use std::time::{Duration, Instant};
