//! An instance's clocks and randomness: real where its node has the grant, and otherwise fixed.

use std::time::{Duration, Instant, SystemTime};

use wadi_graph::{Ambient, Error, ErrorKind, Result};

pub(crate) struct Surroundings {
    granted: Ambient,
    started: Instant,
    fixed_bytes: Option<blake3::OutputReader>,
}

fn undeclared(what: &str, key: &str) -> Error {
    Error::new(ErrorKind::Denied, format!("it asked for {what}, which its node does not declare"))
        .hint(format!("give the node `needs({key})`, in Python `@needs({key}=True)`, and its slot the grant `{key} = true`"))
}

impl Surroundings {
    pub fn new(granted: Ambient) -> Self {
        Self { granted, started: Instant::now(), fixed_bytes: None }
    }

    pub fn since_1970(&self) -> Result<Duration> {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.granted.clock.then(now).ok_or_else(|| undeclared("the time", "clock"))
    }

    /// Stands still without the grant.
    pub fn since_start(&self) -> Duration {
        if self.granted.clock { self.started.elapsed() } else { Duration::ZERO }
    }

    pub fn entropy(&self, bytes: &mut [u8]) -> Result<()> {
        if !self.granted.entropy {
            return Err(undeclared("real randomness", "entropy"));
        }
        getrandom::fill(bytes).map_err(Error::wrap(ErrorKind::Io, "the system has no randomness to give"))
    }

    /// Without the grant, each instance gets the same bytes: language runtimes do not start without some.
    pub fn entropy_or_fixed(&mut self, bytes: &mut [u8]) -> Result<()> {
        if self.granted.entropy {
            return self.entropy(bytes);
        }
        self.fixed_bytes.get_or_insert_with(|| blake3::Hasher::new().finalize_xof()).fill(bytes);
        Ok(())
    }
}
