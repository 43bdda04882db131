//! TOML values as the JSON that the rest of the host takes.

use indexmap::IndexMap;
use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value as Json};
use wadi_attributes::option_text;

pub(crate) fn table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Json>, D::Error> {
    match AsJson.deserialize(deserializer)? {
        Json::Object(table) => Ok(table),
        other => Err(D::Error::custom(format!("expected a table, not {other}"))),
    }
}

pub(crate) fn texts<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<IndexMap<String, String>, D::Error> {
    Ok(table(deserializer)?.into_iter().map(|(key, value)| (key, option_text(&value))).collect())
}

/// Dates and the floats that JSON lacks become text. A large graph's wiring takes a third longer to
/// read by way of `toml::Value`.
struct AsJson;

impl<'de> DeserializeSeed<'de> for AsJson {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for AsJson {
    type Value = Json;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a TOML value")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Json, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Json, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Json, E> {
        Ok(integer.into())
    }

    fn visit_f64<E>(self, float: f64) -> Result<Json, E> {
        Ok(if float.is_finite() { float.into() } else { float.to_string().into() })
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut table = Map::with_capacity(entries.size_hint().unwrap_or(0));
        while let Some(key) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(Self)?;
            // This is how toml hands a date to serde.
            if key == "$__toml_private_datetime" {
                return Ok(value);
            }
            table.insert(key, value);
        }
        Ok(table.into())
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
