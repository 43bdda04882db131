//! Declarations that the host carries out: loading, saving and looking up.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{Binding, Bindings};

/// A URL and its options. In any of them, `{name}` stands for that node's value.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Transfer {
    pub url: String,
    pub options: BTreeMap<String, String>,
    /// What a saver writes.
    pub of: Option<Binding>,
}

impl TryFrom<Value> for Transfer {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        let mut table = match json {
            Value::Object(table) => table,
            url => [("url".to_owned(), url)].into_iter().collect(),
        };
        let Some(Value::String(url)) = table.remove("url") else {
            return Err("expected a URL, or a table with a `url`".into());
        };
        let of = table.remove("of").map(Binding::try_from).transpose()?;
        Ok(Self {
            url,
            of,
            options: table.into_iter().map(|(key, value)| (key, option_text(&value))).collect(),
        })
    }
}

/// An option as a command line would spell it: a list has commas between its members.
pub fn option_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(members) => members.iter().map(option_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// For each row, the row of another table that has its key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lookup {
    pub table: Binding,
    /// Each key column of `table`, and the node that it must equal.
    pub on: Bindings,
}
