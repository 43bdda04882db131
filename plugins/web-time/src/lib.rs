//! Takes the place of the crate by which libraries read the time in a browser. The real one imports JavaScript,
//! which a component does not have. linfa's timer is off and nothing writes a workbook, so none of this is called.

pub use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
