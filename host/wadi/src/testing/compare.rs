//! Compares an output with what a test expects, both as JSON.

use arrow_schema::DataType;
use serde_json::Value as Json;
use wadi_engine::column_key;
use wadi_graph::Graph;

const SHOWN: usize = 5;

/// TOML reads `svm.score = 1` as a table `svm`. This gives each node in such a table under its whole name.
pub(super) fn by_node(graph: &Graph, name: &str, value: &Json) -> Vec<(String, Json)> {
    let is_node = |key: &String| graph.find(&format!("{name}.{key}")).is_ok();
    match value
        .as_object()
        .filter(|table| !table.is_empty() && (graph.find(name).is_err() || table.keys().all(is_node)))
    {
        Some(table) => {
            table.iter().flat_map(|(key, value)| by_node(graph, &format!("{name}.{key}"), value)).collect()
        }
        None => vec![(name.to_owned(), value.clone())],
    }
}

/// How far a float may be off, and the type of what is compared, since JSON does not tell a decimal from one.
#[derive(Clone, Copy)]
pub(super) struct Tolerance<'a>(pub f64, pub &'a DataType);

impl<'a> Tolerance<'a> {
    fn of_field(self, name: &str) -> Self {
        let DataType::Struct(fields) = self.element() else { return self };
        fields.find(name).map_or(self, |(_, field)| Self(self.0, field.data_type()))
    }

    fn element(self) -> &'a DataType {
        let inner = |ty: &&'a DataType| {
            if let DataType::List(element) = ty { Some(element.data_type()) } else { None }
        };
        std::iter::successors(Some(self.1), inner).last().unwrap_or(self.1)
    }
}

/// In words. A scalar may be expected as a column that repeats it, which is how a table holds one.
pub(super) fn differences(
    found: &Json,
    expected: &Json,
    has_rows: bool,
    tolerance: Tolerance<'_>,
) -> Vec<String> {
    let (found_rows, expected_rows) = match (found, expected) {
        _ if matches(found, expected, tolerance) => return Vec::new(),
        (Json::Array(found), Json::Array(expected)) if has_rows => (found, expected),
        (_, Json::Array(rows))
            if !has_rows && rows.first().is_some_and(|row| !found.is_array() || row.is_array()) =>
        {
            let differing = rows.iter().find(|row| !matches(found, row, tolerance));
            return differing.map(|row| format!("expected {row}, found {found}")).into_iter().collect();
        }
        (Json::Array(rows), _) if has_rows => {
            return vec![format!("expected the one value {expected}, found {} rows", rows.len())];
        }
        _ => return vec![format!("expected {expected}, found {found}")],
    };
    if found_rows.len() != expected_rows.len() {
        return vec![format!("expected {} rows, found {}", expected_rows.len(), found_rows.len())];
    }
    let pairs = found_rows.iter().zip(expected_rows).enumerate();
    let differing: Vec<_> =
        pairs.filter(|(_, (found, expected))| !matches(found, expected, tolerance)).collect();
    let shown = differing
        .iter()
        .take(SHOWN)
        .map(|(row, (found, expected))| format!("row {row}: expected {expected}, found {found}"));
    [format!("{} of {} rows differ", differing.len(), found_rows.len())].into_iter().chain(shown).collect()
}

/// A row or a record may have fields that are not expected. Only floats have a tolerance.
fn matches(found: &Json, expected: &Json, tolerance: Tolerance<'_>) -> bool {
    match (found, expected) {
        (_, Json::Object(table)) if table.is_empty() => found.is_null(),
        (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => {
            let allowed = if tolerance.element().is_floating() { tolerance.0 } else { 0.0 };
            let is_near = |(a, b): (f64, f64)| (a - b).abs() <= allowed * b.abs().max(1.0);
            a.as_f64().zip(b.as_f64()).is_some_and(is_near)
                && a.as_i128().is_none_or(|a| Some(a) == b.as_f64().map(|b| b as i128))
        }
        (Json::String(found), Json::String(expected)) if matches!(expected.as_str(), "inf" | "-inf") => {
            found == expected || *found == expected.replace("inf", "Infinity")
        }
        (Json::Array(found), Json::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| matches(a, b, tolerance))
        }
        (Json::Object(found), Json::Object(expected)) => expected.iter().all(|(key, expected)| {
            let by_key = || found.iter().find(|(other, _)| column_key(other) == column_key(key));
            let found = found.get_key_value(key).or_else(by_key);
            found.is_some_and(|(name, found)| matches(found, expected, tolerance.of_field(name)))
        }),
        _ => found == expected,
    }
}
