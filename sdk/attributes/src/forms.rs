//! Attributes that have a short spelling and a long one.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Bindings;

/// Picking the form by hand keeps an error inside it, which an untagged enum would swallow.
fn read<T: DeserializeOwned, E: Error>(json: Value) -> Result<T, E> {
    serde_json::from_value(json).map_err(E::custom)
}

#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for OneOrMany<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            many @ Value::Array(_) => read(many).map(Self),
            one => Ok(Self(vec![read(one)?])),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a tag is a name alone, or has a string or a list of strings")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Tag {
    /// False takes the tag away.
    Flag(bool),
    Values(OneOrMany<String>),
}

impl Tag {
    pub fn values(&self) -> &[String] {
        match self {
            Self::Flag(_) => &[],
            Self::Values(values) => values,
        }
    }
}

/// A promise that a returned column or table has one row for each row of an input.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "write `per_row` or `per_row = parameter`")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum PerRow {
    Promised(bool),
    Of(String),
}

impl Default for PerRow {
    fn default() -> Self {
        Self::Promised(false)
    }
}

/// The nodes that one function makes.
#[derive(Clone, Debug, PartialEq)]
pub enum Each {
    /// Shared, since there may be very many.
    Nodes(Arc<IndexMap<String, Bindings>>),
    /// The config key that holds them.
    Config(String),
}

impl<'de> Deserialize<'de> for Each {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::Nodes(Arc::default()))
    }
}

/// It may have very many entries, so it is not read by way of a `Value`.
impl<'de> Visitor<'de> for Each {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a table of nodes, or one with the key `config`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut nodes = IndexMap::with_capacity(entries.size_hint().unwrap_or(0));
        while let Some(name) = entries.next_key::<String>()? {
            let bindings = match name.as_str() {
                "config" => match (entries.next_value()?, nodes.len() + entries.size_hint().unwrap_or(0)) {
                    (Value::String(key), 0) => return Ok(Self::Config(key)),
                    (other, _) => read(other)?,
                },
                _ => entries.next_value()?,
            };
            nodes.insert(name, bindings);
        }
        Ok(Self::Nodes(nodes.into()))
    }
}

/// The columns or fields that are nodes too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extract {
    /// Every declared one, under its own name.
    pub all: bool,
    pub nodes: IndexMap<String, Extraction>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Extraction {
    pub from: Option<String>,
    pub r#type: Option<String>,
    /// The value of every row if the column is absent. It may be null.
    #[serde(deserialize_with = "given")]
    pub fill: Option<Value>,
}

fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl<'de> Deserialize<'de> for Extract {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let extraction = |(name, json)| {
            let extraction = match json {
                Value::Bool(true) => Extraction::default(),
                Value::String(ty) => Extraction { r#type: Some(ty), ..Extraction::default() },
                long => read(long)?,
            };
            Ok((name, extraction))
        };
        let nodes = match Value::deserialize(deserializer)? {
            Value::Bool(all) => return Ok(Self { all, ..Self::default() }),
            Value::Object(nodes) => nodes.into_iter().map(extraction).collect::<Result<_, _>>()?,
            names => {
                let OneOrMany(names) = read(names)?;
                names.into_iter().map(|name| (name, Extraction::default())).collect()
            }
        };
        Ok(Self { all: false, nodes })
    }
}
