//! What a node can say beyond its name, parameters and types.
//!
//! The `#[node]` macro and the host both read these types, so they cannot disagree on a spelling.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

/// The version of the document's form. A new attribute does not change it.
const VERSION: u32 = 1;

/// The attributes that change what a node means. A host that does not know one refuses the module.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attributes {
    pub tag: BTreeMap<String, Tag>,
    /// Values for parameters that nothing else supplies.
    pub default: BTreeMap<String, Value>,
    /// The nodes that a `Folded` parameter reads, where that is not just the one with its name.
    pub over: BTreeMap<String, OneOrMany>,
    pub window: Option<Window>,
    pub per_row: PerRow,
    /// Whether each declared column of the returned table is a node too.
    pub extract: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a tag is a name alone, or has a string or a list of strings")]
pub enum Tag {
    Flag(bool),
    Values(OneOrMany),
}

impl Tag {
    pub fn values(&self) -> &[String] {
        match self {
            Self::Flag(_) => &[],
            Self::Values(values) => values.as_slice(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a name or a list of names")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

/// The rows that a node's `Window` parameters see.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// This row and up to `rows - 1` before it.
    pub rows: NonZeroU32,
}

/// A promise that a returned column or table has one row for each row of an input.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "write `per_row` or `per_row = parameter`")]
pub enum PerRow {
    Promised(bool),
    Of(String),
}

impl Default for PerRow {
    fn default() -> Self {
        Self::Promised(false)
    }
}

/// Other top-level keys are advisory: a host that does not know one ignores it.
#[derive(Deserialize)]
struct Document {
    version: u32,
    #[serde(default)]
    required: Value,
}

impl Attributes {
    /// Wraps attributes in the document that a descriptor carries.
    pub fn document(required: &Value) -> String {
        json!({ "version": VERSION, "required": required }).to_string()
    }

    pub fn from_document(document: &str) -> Result<Self, serde_json::Error> {
        if document.is_empty() {
            return Ok(Self::default());
        }
        let Document { version, required } = serde_json::from_str(document)?;
        if version != VERSION {
            return Err(serde::de::Error::custom(format!("version {version} is not known")));
        }
        Ok(serde_json::from_value::<Option<Self>>(required)?.unwrap_or_default())
    }

    /// The parameters that these attributes speak of.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        let per_row = match &self.per_row {
            PerRow::Of(parameter) => Some(parameter),
            PerRow::Promised(_) => None,
        };
        self.default.keys().chain(self.over.keys()).chain(per_row).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_required_attribute_is_refused_and_an_advisory_one_ignored() {
        let error = Attributes::from_document(r#"{"version":1,"required":{"gpu":true}}"#).unwrap_err();
        assert!(error.to_string().contains("unknown field `gpu`"), "{error}");
        let advisory = Attributes::from_document(r#"{"version":1,"colour":"red"}"#).unwrap();
        assert_eq!(advisory, Attributes::default());
    }

    #[test]
    fn a_later_version_is_refused() {
        let error = Attributes::from_document(r#"{"version":2}"#).unwrap_err();
        assert_eq!(error.to_string(), "version 2 is not known");
    }
}
