//! When to try again, and when to give up.

use std::time::Duration;

use wadi_graph::{Error, Limit, Limits, Result, Retry};

use crate::{Event, Monitor};

/// The delay stops doubling here, unless it started higher.
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// What a wait counts for at least, so that attempts with no delay cannot go on for ever.
const LEAST_CHARGE: Duration = Duration::from_millis(10);

pub struct Attempts<'a> {
    node: &'a str,
    retry: Retry,
    /// The slot whose timeout bounds all the waits together. The project's own nodes have none.
    owner: Option<(&'a str, &'a Limits)>,
    made: u32,
    waited: Duration,
}

impl<'a> Attempts<'a> {
    pub fn new(node: &'a str, retry: Option<Retry>, owner: Option<(&'a str, &'a Limits)>) -> Self {
        let retry = retry.unwrap_or(Retry { attempts: 1, delay: Duration::ZERO });
        Self { node, retry, owner, made: 0, waited: Duration::ZERO }
    }

    /// How long to wait after a failure that may pass, or else the final error. `asked` is the server's wish.
    pub fn next_delay(
        &mut self,
        error: Error,
        asked: Option<Duration>,
        monitor: &Monitor,
    ) -> Result<Duration> {
        let Retry { attempts, delay: own } = self.retry;
        let delay = own.max(asked.unwrap_or_default());
        self.made += 1;
        self.waited = self.waited.saturating_add(delay.max(LEAST_CHARGE));
        match self.owner {
            _ if attempts == 1 => return Err(error),
            _ if self.made == attempts => {
                return Err(error.context(format!("it gave up after {attempts} attempts")));
            }
            Some((slot, limits)) if self.waited > limits.timeout => {
                let refusal =
                    limits.refusal(Limit::Timeout, slot).context("it would wait too long to try again");
                return Err(refusal.cause(error));
            }
            _ => {}
        }
        monitor.notify(Event::Retry { node: self.node, attempt: self.made, attempts, delay, error: &error });
        self.retry.delay = own.saturating_mul(2).min(LONGEST_DELAY.max(own));
        Ok(delay)
    }
}
