//! What a run needs from outside: tables, queries, and places to write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::ArrayRef;
use serde::Deserialize;
use wadi_graph::{Error, Limits, Result, Retry};

use crate::{Functions, Monitor, OpenTable, Sink, Source, Value};

/// `slot` is the one whose grants bound the work. `None` is the project itself, which needs none.
pub trait World: Sync {
    fn scan(&self, slot: Option<&str>, place: &Place) -> Result<Arc<dyn Source>>;

    /// A whole file, as a literal or as a scalar of bytes.
    fn value(&self, slot: Option<&str>, place: &Place) -> Result<Value>;

    fn query(&self, slot: Option<&str>, query: Query, functions: &Functions) -> Result<Arc<dyn Source>>;

    /// The rows for which each of these SQL predicates holds, in their order.
    fn filter(
        &self,
        table: OpenTable,
        predicates: &[String],
        functions: &Functions,
    ) -> Result<Arc<dyn Source>>;

    /// The same table, made to give the same rows each time that it is used so.
    fn for_use(&self, source: Arc<dyn Source>, usage: Usage) -> Arc<dyn Source>;

    /// Whether a saver could be made. Touches nothing.
    fn vet(&self, slot: Option<&str>, place: &Place) -> Result<()>;

    /// `is_value` says that its one row of one column is a scalar.
    fn saver(&self, slot: Option<&str>, place: &Place, is_value: bool) -> Result<Box<dyn Saver>>;

    fn http(&self, exchange: Exchange<'_>) -> Sent;

    fn spool(&self, name: &str) -> Result<Box<dyn Spool>>;

    /// What [`Source::stamp`] would be for this place, now.
    fn stamp(&self, slot: Option<&str>, place: &Place) -> Option<String>;

    /// A URL as messages and records may show it.
    fn shown(&self, url: &str) -> String;

    /// The time since the run was asked for.
    fn now(&self) -> Duration;

    /// Waits before another attempt, unless the run is cancelled meanwhile.
    fn wait(&self, delay: Duration, monitor: &Monitor) -> Result<()>;
}

/// A URL, and how to read or write it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub url: String,
    #[serde(default)]
    pub options: BTreeMap<String, String>,
}

/// As a module describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub query: Vec<(String, String)>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
    /// Statuses outside 200 to 299 that are answers too.
    #[serde(default)]
    pub accept: Vec<u16>,
}

pub struct HttpResponse {
    pub status: u16,
    pub body: String,
}

/// One batch of a node's requests.
pub struct Exchange<'a> {
    pub slot: &'a str,
    pub node: &'a str,
    pub limits: Limits,
    pub retry: Option<Retry>,
    /// The most bytes that the responses may take together.
    pub room: usize,
    pub requests: Vec<HttpRequest>,
}

/// A response for each request, or an error and the position of the request that it is about.
pub type Sent = Result<Vec<HttpResponse>, (Option<usize>, Error)>;

pub struct Query {
    /// The node's.
    pub name: String,
    pub text: String,
    pub tables: Vec<(String, OpenTable)>,
    /// Scalars, which the text names as `$name`.
    pub values: Vec<(String, ArrayRef)>,
    /// How long a module's query may run, and the error past that.
    pub time_limit: Option<(Duration, Error)>,
}

/// How a run uses a query, which decides whether its rows must be kept.
#[derive(Clone, Copy)]
pub struct Usage {
    /// How many passes stream it.
    pub passes: usize,
    /// How many other queries read it.
    pub readers: usize,
}

/// A write in three steps, so that one that fails leaves every other output as it was.
pub trait Saver: Sink {
    /// Ends the file, once it has all its rows. Nobody can see it yet.
    fn prepare(&self) -> Result<Written>;

    /// Does all else that can fail, once nothing more will be read. Nobody can see it yet.
    fn ready(&self) -> Result<()> {
        Ok(())
    }

    /// Publishes it. Dropping a saver before this leaves no trace.
    fn commit(&self) -> Result<()>;
}

/// What a saver wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    pub location: String,
    pub rows: u64,
    pub bytes: u64,
    /// Of the bytes, as [`digest_text`] spells it.
    pub digest: String,
}

/// A temporary table.
pub trait Spool: Sink {
    /// The rows that it was given.
    fn finish(&self) -> Result<Arc<dyn Source>>;
}

/// A BLAKE3 hash as people and stored files see it.
pub fn digest_text(hash: impl std::fmt::Display) -> String {
    format!("blake3:{hash}")
}
