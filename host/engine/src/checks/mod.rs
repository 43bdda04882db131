//! Runs checks as the data streams: any thread judges a morsel, and the tallies are added in row order.

mod rows;
mod tally;

use arrow_array::{Array, ArrayRef, new_empty_array};
use serde::{Deserialize, Serialize};
pub use tally::Tally;
use wadi_graph::plan::PlannedCheck;
use wadi_graph::{Error, ErrorKind, Graph, Result, Rule, Type};

use crate::kernels::keys::Keys;
use crate::values::types::data_type;

/// What one check found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub node: String,
    /// As `wadi ls` shows it.
    pub rule: String,
    pub warn: bool,
    /// `None` if it passed.
    pub failure: Option<String>,
    pub rows: u64,
    /// How many rows break the rule; for a share, how many are null or NaN.
    pub failing_rows: u64,
    /// The first few of those.
    pub samples: Vec<Sample>,
    /// Whether the samples and the failure may tell of data that is downstream of a protected tag.
    pub is_private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// `None` for a scalar.
    pub row: Option<u64>,
    pub value: String,
}

impl CheckResult {
    /// `None` if it passed.
    pub fn error(&self) -> Option<Error> {
        let error = Error::new(ErrorKind::Check, format!("`{}` fails the check `{}`", self.node, self.rule));
        let sample = |Sample { row, value }: &Sample| match (row, value.as_str()) {
            (Some(row), "") => format!("row {row}"),
            (Some(row), value) => format!("row {row}: {value}"),
            (None, value) => format!("its value: {value}"),
        };
        let samples = self.samples.iter().filter(|each| each.row.is_some() || !each.value.is_empty());
        Some(samples.map(sample).fold(error.cause(self.failure.as_ref()?), Error::cause))
    }
}

/// One morsel's tally. The first input is judged, and a second gives the samples.
/// `seen` is for a check of uniqueness, which must see the morsels in order.
pub(crate) fn judge(
    rule: &Rule,
    inputs: &[&[ArrayRef]],
    first_row: Option<u64>,
    seen: &mut Keys,
) -> Result<Tally> {
    let mut tally = Tally::default();
    let shown = inputs.get(1).or(inputs.first().filter(|_| !matches!(rule, Rule::Holds(_))));
    for (batch, array) in inputs[0].iter().enumerate() {
        match rule {
            Rule::Mean(_) | Rule::StdDev(_) => tally.add_numbers(&rows::numbers(array)?),
            _ => match rows::failing(rule, array, seen)? {
                Ok(failing) => tally.add_failing(&failing, shown.map(|shown| &shown[batch]), first_row),
                Err(reason) => tally.misfit = Some(reason),
            },
        }
        tally.rows += array.len() as u64;
    }
    Ok(tally)
}

/// Refuses a check that could never run, such as a range of text on numbers.
pub(crate) fn validate(graph: &Graph, planned: &PlannedCheck) -> Result<()> {
    let (rule, node) = (&planned.check.rule, &graph.nodes()[planned.node].name);
    let Some(ty) = planned.ty.as_ref().filter(|ty| **ty != Type::Table && !matches!(rule, Rule::Holds(_)))
    else {
        return Ok(());
    };
    let judged = judge(rule, &[&[new_empty_array(&data_type(ty))]], None, &mut Keys::default());
    judged.map(drop).map_err(|error| error.context(format!("cannot use the check `{rule}` of `{node}`")))
}
