//! What a check has seen so far, and its verdict.

use arrow_array::{ArrayRef, Float64Array};
use arrow_buffer::BooleanBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use serde::{Deserialize, Serialize};
use wadi_graph::attributes::Bounds;
use wadi_graph::{Check, Result, Rule};

use super::{CheckResult, Sample};
use crate::kernels::spread::Spread;

const SAMPLES: usize = 5;
const LONGEST_SAMPLE: usize = 80;

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub(super) rows: u64,
    /// Why no row could pass.
    pub(super) misfit: Option<String>,
    failing: u64,
    samples: Vec<Sample>,
    spread: Spread,
}

impl Tally {
    /// Of some rows, whose numbers are not known. For `holds`, the verdicts come before the values.
    pub fn of(rule: &Rule, arrays: &[ArrayRef]) -> Result<Self> {
        super::judge(
            rule,
            &Vec::from_iter(arrays.iter().map(std::slice::from_ref)),
            None,
            &mut Default::default(),
        )
    }

    pub(super) fn add_failing(
        &mut self,
        failing: &BooleanBuffer,
        shown: Option<&ArrayRef>,
        first_row: Option<u64>,
    ) {
        self.failing += failing.count_set_bits() as u64;
        for row in failing.set_indices().take(SAMPLES - self.samples.len()) {
            let formatter = shown.and_then(|shown| {
                ArrayFormatter::try_new(shown, &FormatOptions::new().with_null("null")).ok()
            });
            let text =
                formatter.and_then(|formatter| formatter.value(row).try_to_string().ok()).unwrap_or_default();
            let value = text
                .char_indices()
                .nth(LONGEST_SAMPLE)
                .map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]));
            self.samples.push(Sample { row: first_row.map(|first| first + self.rows + row as u64), value });
        }
    }

    pub(super) fn add_numbers(&mut self, numbers: &Float64Array) {
        self.spread.add(Spread::of(numbers));
    }

    pub fn add(&mut self, later: Self) {
        self.rows += later.rows;
        self.failing += later.failing;
        self.misfit = self.misfit.take().or(later.misfit);
        self.samples.extend(later.samples.into_iter().take(SAMPLES - self.samples.len()));
        self.spread.add(later.spread);
    }

    /// With too few values for a statistic, there is nothing to break its bounds.
    pub fn verdict(self, node: &str, check: &Check, is_private: bool) -> CheckResult {
        let Self { rows, failing, spread: Spread { count, mean, squares }, .. } = self;
        let share = |limit: f64, what: &str| {
            let share = failing as f64 / rows as f64;
            (share > limit).then(|| format!("{failing} of {rows} rows are {what}, a share of {share}"))
        };
        let bounded = |bounds: &Bounds<f64>, what: &str, value: f64| {
            let is_within =
                bounds.each().all(|(_, limit, holds)| value.partial_cmp(limit).is_some_and(holds));
            (!is_within).then(|| format!("the {what} of its {count} values is {value}"))
        };
        let failure = self.misfit.or_else(|| match &check.rule {
            Rule::NullShare(limit) => share(*limit, "null"),
            Rule::NanShare(limit) => share(*limit, "NaN"),
            Rule::Mean(bounds) => bounded(bounds, "mean", mean).filter(|_| count > 0.0),
            Rule::StdDev(bounds) => {
                bounded(bounds, "deviation", (squares / (count - 1.0)).sqrt()).filter(|_| count > 1.0)
            }
            Rule::Unique => (failing > 0).then(|| format!("{failing} of {rows} rows repeat an earlier one")),
            _ => (failing > 0).then(|| format!("{failing} of {rows} rows fail")),
        });
        let (node, rule) = (node.to_owned(), check.rule.to_string());
        CheckResult {
            node,
            rule,
            warn: check.warn,
            failure,
            rows,
            failing_rows: failing,
            samples: self.samples,
            is_private,
        }
    }
}
