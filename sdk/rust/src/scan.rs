//! A table that the host reads on a module's behalf.

use std::collections::BTreeMap;

use serde_json::json;

use crate::Result;
use crate::function::{Output, Returns};
use crate::value::Encode;
use crate::vector::Vector;

/// A file to read. The host reads it, only the columns needed, and only inside the slot's `read` grant.
///
/// ```
/// use wadi_sdk::prelude::*;
///
/// #[node(extract(spend: f64, signups: f64))]
/// fn marketing(folder: &str) -> Scan {
///     Scan::new(format!("{folder}/marketing.csv")).option("delimiter", ";")
/// }
///
/// assert_eq!(marketing("data").url(), "data/marketing.csv");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    url: String,
    options: BTreeMap<String, String>,
}

impl Scan {
    /// A relative path starts at wadi.toml. The extension picks the format.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), options: BTreeMap::new() }
    }

    /// Sets one of the keys that the `[read]` table of wadi.toml has.
    pub fn option(mut self, key: &str, value: &str) -> Self {
        self.options.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Output for Scan {
    const RETURNS: Returns = Returns::Deferred;

    fn write(self, vector: &mut Vector) -> Result<()> {
        json!({ "scan": { "url": self.url, "options": self.options } }).to_string().encode(vector)
    }
}
