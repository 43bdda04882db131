//! Changes wadi.toml, and keeps its comments and its layout.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};
use wadi_graph::Result;

use crate::invalid;

pub fn with_module(text: &str, slot: &str, source: &str) -> Result<String> {
    edited(text, &["modules", slot], Some(source.into()))
}

/// `value` is TOML, or else a string. `None` removes the key.
pub fn with_value(text: &str, keys: &[&str], value: Option<&str>) -> Result<String> {
    edited(text, keys, value.map(|value| value.parse().unwrap_or_else(|_| value.into())))
}

fn edited(text: &str, keys: &[&str], value: Option<Value>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error| invalid(format!("{error}")))?;
    let (last, outer) = keys.split_last().ok_or_else(|| invalid("no key is named".into()))?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in outer {
        let mut new = Table::new();
        new.set_implicit(true);
        let inner = table.entry(key).or_insert(Item::Table(new)).as_table_like_mut();
        table = inner.ok_or_else(|| invalid(format!("`{key}` is not a table")))?;
    }
    match (value, table.get_mut(last).and_then(Item::as_value_mut)) {
        (Some(mut new), Some(old)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (Some(new), None) => _ = table.insert(last, Item::Value(new)),
        (None, _) => _ = table.remove(last),
    }
    Ok(document.to_string())
}
