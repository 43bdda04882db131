//! Counts and times, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

const BOUNDS: [f64; 10] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 10.0];

/// Of requests to `/run`, and of swaps.
#[derive(Default)]
pub(crate) struct Metrics {
    by_status: BTreeMap<u16, u64>,
    within_bound: [u64; BOUNDS.len()],
    seconds: f64,
    pub swaps: u64,
    pub failed_swaps: u64,
}

impl Metrics {
    pub fn count(&mut self, status: u16, took: Duration) {
        *self.by_status.entry(status).or_default() += 1;
        self.seconds += took.as_secs_f64();
        BOUNDS
            .iter()
            .zip(&mut self.within_bound)
            .for_each(|(&bound, count)| *count += u64::from(took.as_secs_f64() <= bound));
    }

    pub fn text(&self, under_way: usize) -> String {
        let (mut text, all) = (String::new(), self.by_status.values().sum::<u64>());
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
            _ = writeln!(text, "# HELP wadi_{name} {help}\n# TYPE wadi_{name} {kind}");
            samples.iter().for_each(|(suffix, value)| _ = writeln!(text, "wadi_{name}{suffix} {value}"));
        };
        let statuses =
            self.by_status.iter().map(|(status, &count)| (format!("{{status=\"{status}\"}}"), count as f64));
        family("requests_total", "counter", "Requests to /run that were answered.", statuses.collect());
        let buckets = BOUNDS.iter().map(f64::to_string).zip(self.within_bound).chain([("+Inf".into(), all)]);
        let buckets = buckets.map(|(bound, count)| (format!("_bucket{{le=\"{bound}\"}}"), count as f64));
        let totals = [("_sum".into(), self.seconds), ("_count".into(), all as f64)];
        family(
            "request_seconds",
            "histogram",
            "From a request's head to its answer.",
            buckets.chain(totals).collect(),
        );
        family(
            "requests_under_way",
            "gauge",
            "Requests that are running or waiting.",
            vec![(String::new(), under_way as f64)],
        );
        let swaps = [("done", self.swaps), ("refused", self.failed_swaps)]
            .map(|(outcome, count)| (format!("{{outcome=\"{outcome}\"}}"), count as f64));
        family("swaps_total", "counter", "Times that the project was loaded again.", swaps.into());
        text
    }
}
