//! Changes wadi.toml, and keeps its comments and its layout.

use toml_edit::{DocumentMut, table, value};
use wadi_graph::Result;

use crate::invalid;

pub fn with_module(text: &str, slot: &str, source: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error| invalid(format!("{error}")))?;
    let modules = document.entry("modules").or_insert_with(table);
    let kept = modules.get(slot).and_then(|old| old.as_value()).map(|old| old.decor().clone());
    modules[slot] = value(source);
    if let Some((new, kept)) = modules[slot].as_value_mut().zip(kept) {
        *new.decor_mut() = kept;
    }
    Ok(document.to_string())
}
