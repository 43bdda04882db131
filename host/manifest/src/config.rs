//! TOML values as the JSON that the rest of the host takes.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};
use toml::Value as Toml;

pub(crate) fn table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Json>, D::Error> {
    toml::Table::deserialize(deserializer).map(object)
}

/// Each value as a command line would spell it.
pub(crate) fn texts<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<IndexMap<String, String>, D::Error> {
    let text = |value: Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(table(deserializer)?.into_iter().map(|(key, value)| (key, text(value))).collect())
}

fn object(table: toml::Table) -> Map<String, Json> {
    table.into_iter().map(|(key, value)| (key, json(value))).collect()
}

fn json(value: Toml) -> Json {
    match value {
        Toml::String(text) => text.into(),
        Toml::Integer(integer) => integer.into(),
        Toml::Float(float) if float.is_finite() => float.into(),
        Toml::Float(float) => float.to_string().into(),
        Toml::Boolean(flag) => flag.into(),
        Toml::Datetime(time) => time.to_string().into(),
        Toml::Array(values) => values.into_iter().map(json).collect(),
        Toml::Table(table) => object(table).into(),
    }
}

pub(crate) fn overlay(base: &mut Map<String, Json>, top: Map<String, Json>) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Json::Object(base)), Json::Object(top)) => overlay(base, top),
            (_, value) => _ = base.insert(key, value),
        }
    }
}
