//! What a node's values must be like.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::Binding;

/// Each key that is given is a check of its own. `docs/checks.md` has their rules for null and NaN.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Check {
    pub range: Option<Bounds<Value>>,
    pub values: Option<Vec<Value>>,
    pub r#type: Option<String>,
    pub null_share: Option<f64>,
    pub nan_share: Option<f64>,
    pub unique: bool,
    pub mean: Option<Bounds<f64>>,
    pub std_dev: Option<Bounds<f64>>,
    pub schema: IndexMap<String, String>,
    /// A node of bools.
    pub holds: Option<Binding>,
    pub warn: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with some of min, above, max and below")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Bounds<T> {
    pub min: Option<T>,
    pub above: Option<T>,
    pub max: Option<T>,
    pub below: Option<T>,
}

impl<T> Bounds<T> {
    /// Each bound that is given: its sign, its value, and whether an ordering against it is within it.
    pub fn each(&self) -> impl Iterator<Item = (&'static str, &T, fn(std::cmp::Ordering) -> bool)> {
        use std::cmp::Ordering;
        let tests = [Ordering::is_ge, Ordering::is_gt, Ordering::is_le, Ordering::is_lt];
        let bounds = [(">=", &self.min), (">", &self.above), ("<=", &self.max), ("<", &self.below)];
        bounds.into_iter().zip(tests).filter_map(|((sign, bound), test)| Some((sign, bound.as_ref()?, test)))
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Bounds<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bounds: Vec<_> = self.each().map(|(sign, bound, _)| format!("{sign} {bound}")).collect();
        f.write_str(&bounds.join(" and "))
    }
}
