//! Work that a node describes and the host does: scans, queries and saves.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use crate::Result;
use crate::function::{Output, Parameter, Returns, View};
use crate::value::Encode;
use crate::vector::Vector;

macro_rules! place {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $returns:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            url: String,
            options: BTreeMap<String, String>,
        }

        impl $name {
            /// A relative path starts at wadi.toml. The extension picks the format.
            pub fn new(url: impl Into<String>) -> Self {
                Self { url: url.into(), options: BTreeMap::new() }
            }

            /// Sets one of the options that `docs/files.md` lists.
            pub fn option(mut self, key: &str, value: &str) -> Self {
                self.options.insert(key.to_owned(), value.to_owned());
                self
            }

            pub fn url(&self) -> &str {
                &self.url
            }
        }

        impl Output for $name {
            const RETURNS: Returns = $returns;

            fn write(self, vector: &mut Vector) -> Result<()> {
                json!({ $kind: { "url": self.url, "options": self.options } }).to_string().encode(vector)
            }
        }
    };
}

place! {
    /// A table to read. The host reads it, only the columns needed, and only inside the slot's grants.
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
    Scan, "scan", Returns::Deferred
}

place! {
    /// Where to write the node's one [`Relation`], inside the slot's grants. The node's value is then a
    /// record of what was written: `location`, `rows`, `bytes` and `digest`.
    ///
    /// ```
    /// use wadi_sdk::prelude::*;
    ///
    /// #[node]
    /// fn archived(orders: Relation, day: Date) -> Save {
    ///     Save::new(format!("gs://archive/orders/{day}.parquet"))
    /// }
    /// ```
    Save, "save", Returns::Saved
}

/// A query for the host to run. Its tables are the node's [`Relation`]s, and `$name` is the parameter of
/// that name, as a bound value.
///
/// ```
/// use wadi_sdk::prelude::*;
///
/// #[node(extract(customer: i64, total: f64))]
/// fn big_spenders(orders: Relation, least: f64) -> Sql {
///     Sql::new("SELECT customer, sum(amount) AS total FROM orders GROUP BY 1 HAVING sum(amount) >= $least")
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sql(String);

impl Sql {
    pub fn new(query: impl Into<String>) -> Self {
        Self(query.into())
    }

    pub fn query(&self) -> &str {
        &self.0
    }
}

impl Output for Sql {
    const RETURNS: Returns = Returns::Deferred;

    fn write(self, vector: &mut Vector) -> Result<()> {
        json!({ "sql": { "query": self.0 } }).to_string().encode(vector)
    }
}

/// A table that the host queries or saves. Its rows never enter the module.
#[derive(Clone, Copy, Debug)]
pub struct Relation;

impl Parameter<'_> for Relation {
    const VIEW: View = View::Relation;

    fn read(_: &Rc<Vector>, _row: usize) -> Result<Self> {
        Ok(Self)
    }
}
