//! What one instance may use.

use std::time::Duration;

use bytesize::ByteSize;
use wadi_graph::{Error, ErrorKind, toml_key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in all of an instance's memories and tables, and in what one call of it returns.
    ///
    /// The default of 1 GiB holds a whole column of 100 million numbers. Each thread has its own
    /// instance, so a run may use this many times over. A Wasm memory ends at 4 GiB.
    pub memory: usize,
    /// Wall-clock time for one call: one batch, or one node that takes whole columns.
    ///
    /// The default of 60 s is far above any batch, and enough to fit most models. It does not bound a
    /// whole run, nor compiling the module.
    pub timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 1 << 30, timeout: Duration::from_secs(60) }
    }
}

impl Limits {
    pub(crate) fn out_of_memory(&self, slot: &str) -> Error {
        Error::new(
            ErrorKind::Limit,
            format!("it went past its memory limit of {}", ByteSize(self.memory as u64)),
        )
        .hint(format!("raise `memory` under [limits.{}] in wadi.toml", toml_key(slot)))
    }

    pub(crate) fn out_of_time(&self, slot: &str) -> Error {
        Error::new(
            ErrorKind::Limit,
            format!("it went past its timeout of {}", humantime::format_duration(self.timeout)),
        )
        .hint(format!("raise `timeout` under [limits.{}] in wadi.toml", toml_key(slot)))
    }
}
