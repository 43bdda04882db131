//! What a node can say beyond its name, parameters and types.
//!
//! The `#[node]` macro, a module's descriptor and wadi.toml all read these types, so they cannot
//! disagree on a spelling.

mod binding;
mod check;
mod forms;
mod needs;
mod outside;
#[cfg(feature = "schema")]
mod schema;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

pub use binding::{Binding, Bindings};
pub use check::{Bounds, Check};
pub use forms::{Each, Extract, Extraction, OneOrMany, PerRow, Tag};
use indexmap::IndexMap;
pub use needs::Needs;
pub use outside::{Lookup, Transfer, option_text};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The version of the document's form. A new attribute does not change it.
const VERSION: u32 = 1;

/// Config keys, each with a value or a list of values.
pub type Conditions = Map<String, Value>;

/// The attributes that change what a node means. A host that does not know one refuses the module.
/// `docs/attributes.md` describes each.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Attributes {
    // A declaration has one of these in place of a function.
    pub r#use: Option<String>,
    pub alias: Option<Binding>,
    pub assemble: Option<Binding>,
    pub input: Option<String>,
    pub mount: Option<Box<Mount>>,
    pub lookup: Option<Box<Lookup>>,
    pub load: Option<Box<Transfer>>,
    pub load_value: Option<Box<Transfer>>,
    pub save: Option<Box<Transfer>>,

    pub doc: Option<String>,
    pub tag: BTreeMap<String, Tag>,
    /// Columns and the names of their types.
    pub schema: IndexMap<String, String>,
    pub check: OneOrMany<Check>,

    pub bind: Bindings,
    pub default: Map<String, Value>,
    pub window: Option<Box<Window>>,
    pub by: Option<Binding>,
    pub r#where: Option<Binding>,
    pub per_row: PerRow,
    pub fan_out: bool,
    pub collect: OneOrMany<String>,
    pub retry: Option<Retry>,
    /// For a parameter that takes a table, the only columns that it is given.
    pub columns: IndexMap<String, OneOrMany<String>>,
    /// The parameter that takes seeded randomness.
    pub draws: Option<String>,
    /// Whether it returns a request, for the host to send.
    pub http: bool,
    pub needs: Option<Box<Needs>>,
    /// Whether its results are always or never kept. By default they are if they are costly.
    pub cache: Option<bool>,

    pub when: Conditions,
    pub unless: Conditions,
    pub each: Option<Each>,
    pub extract: Extract,
    pub template: bool,
    pub subgraph: Option<String>,
    pub before: OneOrMany<String>,
    pub after: OneOrMany<String>,
    pub replace: bool,
}

/// The rows that a node's `Window` parameters see.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Window {
    pub rows: Option<Binding>,
    pub duration: Option<Binding>,
    pub lag: Option<Binding>,
    pub min: Option<Binding>,
    pub order: Option<Binding>,
    /// A promise that each key's rows already ascend in `order`, which lets them stream.
    pub sorted: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Retry {
    /// The first one included.
    pub attempts: NonZeroU32,
    /// Before the second attempt. It doubles each time.
    pub delay: Option<String>,
}

/// Modules or subgraphs under a namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Mount {
    pub of: OneOrMany<String>,
    pub bind: Bindings,
    pub config: Map<String, Value>,
    /// A config key. There is one mount for each of its entries.
    pub each: Option<String>,
    pub when: Conditions,
    pub unless: Conditions,
    pub tag: BTreeMap<String, Tag>,
    pub nodes: IndexMap<String, Attributes>,
    pub mount: IndexMap<String, Mount>,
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

    /// How many of the attributes that stand in for a function it has.
    pub fn bodies(&self) -> usize {
        let (used, input, mount) = (self.r#use.is_some(), self.input.is_some(), self.mount.is_some());
        let others =
            [used, input, mount, self.alias.is_some(), self.assemble.is_some(), self.lookup.is_some()];
        let transfers = [&self.load, &self.load_value, &self.save].map(Option::is_some);
        others.into_iter().chain(transfers).filter(|&is_given| is_given).count()
    }

    /// Whether it has an attribute that [`reads`](Self::reads) looks in.
    pub fn has_reads(&self) -> bool {
        let own = [&self.alias, &self.assemble, &self.by, &self.r#where];
        own.into_iter().any(Option::is_some) || self.window.is_some() || !self.check.is_empty()
    }

    /// What its attributes read, as against its parameters.
    pub fn reads(&mut self) -> impl Iterator<Item = &mut Binding> {
        let window = self.window.as_deref_mut().into_iter().flat_map(|window| {
            [&mut window.rows, &mut window.duration, &mut window.lag, &mut window.min, &mut window.order]
        });
        let checks = self.check.iter_mut().map(|check| &mut check.holds);
        let own = [&mut self.alias, &mut self.assemble, &mut self.by, &mut self.r#where];
        own.into_iter().chain(window).chain(checks).flatten()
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
