//! What one slot's module may use. `docs/security.md` says what these do not cover.

use std::time::Duration;

use bytesize::ByteSize;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, toml_key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Bytes in all of an instance's memories and tables, and in what one call of it returns.
    ///
    /// The default of 1 GiB holds a whole column of 100 million numbers. Each thread has its own
    /// instance, so a run may use this many times over. A Wasm memory ends at 4 GiB.
    pub memory: usize,
    /// Wall-clock time for one call, sleeps included: one batch, or one node that takes whole columns.
    /// Also for one HTTP request, and for all the waits between a node's attempts.
    ///
    /// The default of 60 s is far above any batch, and enough to fit most models. It does not bound a
    /// whole run.
    pub timeout: Duration,
    /// Bytes that one instance emits, or that a morsel's HTTP replies take. The default of 4 GiB is 16 KiB
    /// for each row of a morsel, which holds an embedding of 4,096 dimensions.
    pub output: usize,
    /// Bytes that one instance logs; 64 KiB by default. Past it, lines are dropped and the run goes on.
    pub log: usize,
    /// WASI handles that an instance holds at once. An interpreter needs under ten; the default is 1,024.
    pub handles: usize,
    /// Bytes that `describe` returns. The default of 16 MiB holds some 50,000 documented functions.
    pub descriptor: usize,
    /// Items in one fan-out, all of which are held in memory; a million by default.
    pub fan_out: usize,
    /// Bytes in the component or the source. The default of 256 MiB is ten Python interpreters.
    pub size: usize,
    /// Time to compile the component. The default of 5 minutes is 20 times what Python takes on two cores.
    pub compile: Duration,
    /// Wall-clock time for one of its queries, from the start to the last row; an hour by default.
    pub query: Duration,
    /// HTTP requests under way at once, over all of a driver's runs; 8 by default.
    pub requests: usize,
    /// Bytes in one HTTP reply; 16 MiB by default.
    pub reply: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 1 << 30,
            timeout: Duration::from_secs(60),
            output: usize::try_from(4u64 << 30).unwrap_or(usize::MAX),
            log: 64 << 10,
            handles: 1024,
            descriptor: 16 << 20,
            fan_out: 1_000_000,
            size: 256 << 20,
            compile: Duration::from_secs(300),
            query: Duration::from_secs(3600),
            requests: 8,
            reply: 16 << 20,
        }
    }
}

/// A limit that a module can go past.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Memory,
    Timeout,
    Output,
    Handles,
    Descriptor,
    FanOut,
    Size,
    Compile,
    Query,
    Reply,
}

impl Limits {
    pub fn refusal(&self, limit: Limit, slot: &str) -> Error {
        let (bytes, time) = (|bytes: usize| ByteSize(bytes as u64).to_string(), humantime::format_duration);
        let (key, what, value) = match limit {
            Limit::Memory => ("memory", "memory limit", bytes(self.memory)),
            Limit::Timeout => ("timeout", "timeout", time(self.timeout).to_string()),
            Limit::Output => ("output", "output limit", bytes(self.output)),
            Limit::Handles => ("handles", "limit", format!("{} handles", self.handles)),
            Limit::Descriptor => ("descriptor", "descriptor limit", bytes(self.descriptor)),
            Limit::FanOut => ("fan_out", "fan-out limit", format!("{} items", self.fan_out)),
            Limit::Size => ("size", "size limit", bytes(self.size)),
            Limit::Compile => ("compile", "compile time", time(self.compile).to_string()),
            Limit::Query => ("query", "query time", time(self.query).to_string()),
            Limit::Reply => ("reply", "reply limit", bytes(self.reply)),
        };
        Error::new(ErrorKind::Limit, format!("it went past its {what} of {value}"))
            .hint(format!("raise `{key}` under [limits.{}] in wadi.toml", toml_key(slot)))
    }
}
