//! SQL: on embedded DataFusion by default, and on a database through ADBC.
//!
//! A query is a [`Source`]. Opening it only plans it. When another query on the same engine reads it,
//! the two become one.

mod background;
mod conform;
mod database;
mod embedded;
mod pinned;
mod query;
mod syntax;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use database::Database;
pub use database::save::Mode;
use embedded::Embedded;
pub use query::for_use;
pub use syntax::views::views;
use wadi_engine::{Functions, Monitor, OpenTable, Query, Saver, Source};
use wadi_graph::{Error, ErrorKind, Result, did_you_mean};
use wadi_store::Settings;

/// What a project says about SQL.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    /// Where a connection's relative paths start.
    pub root: PathBuf,
    pub connections: BTreeMap<String, Settings>,
    /// The connection that runs queries which name none. By default, DataFusion does.
    pub engine: Option<String>,
    /// What DataFusion may hold before it spills.
    pub memory: Option<u64>,
}

/// Fails unless a query's author may read this table of this connection. An empty name is all of them.
pub type MayRead<'a> = &'a (dyn Fn(&str, &str) -> Result<()> + Sync);

/// One run's engines and connections.
pub struct Session {
    setup: Setup,
    threads: usize,
    monitor: Monitor,
    embedded: OnceLock<Result<Arc<Embedded>>>,
    databases: Mutex<BTreeMap<String, Arc<Database>>>,
    names: AtomicUsize,
}

impl Session {
    pub fn new(setup: Setup, threads: usize, monitor: Monitor) -> Self {
        Self {
            setup,
            threads,
            monitor,
            embedded: OnceLock::new(),
            databases: Mutex::default(),
            names: AtomicUsize::new(0),
        }
    }

    pub fn query(
        &self,
        query: Query,
        functions: &Functions,
        may_read: MayRead<'_>,
    ) -> Result<Arc<dyn Source>> {
        background::with_deep_stack(|| Ok(Arc::new(query::open(self, query, functions, may_read)?) as _))
    }

    pub fn filter(
        &self,
        table: OpenTable,
        predicates: &[String],
        functions: &Functions,
    ) -> Result<Arc<dyn Source>> {
        background::with_deep_stack(|| Ok(Arc::new(query::filter(self, table, predicates, functions)?) as _))
    }

    /// `name` may have a schema before a dot.
    pub fn table(&self, connection: &str, name: &str) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(query::table(self, connection, name)?))
    }

    pub fn saver(&self, connection: &str, name: &str, mode: Mode) -> Result<Box<dyn Saver>> {
        database::save::saver(self.database(connection)?, name, mode, self.unique("staged"))
    }

    /// Whether there is such a connection. Does not connect.
    pub fn vet(&self, connection: &str) -> Result<&Settings> {
        self.setup.connections.get(connection).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("there is no connection `{connection}`"))
                .maybe_hint(did_you_mean(connection, self.setup.connections.keys().map(String::as_str)))
                .hint(format!("add [connections.{connection}] to wadi.toml"))
        })
    }

    fn database(&self, connection: &str) -> Result<Arc<Database>> {
        let mut databases = self.databases.lock().unwrap_or_else(PoisonError::into_inner);
        if !databases.contains_key(connection) {
            let opened =
                Database::open(connection, self.vet(connection)?, &self.setup.root, self.monitor.clone());
            let opened =
                opened.map_err(|error| error.context(format!("cannot use the connection `{connection}`")))?;
            databases.insert(connection.to_owned(), Arc::new(opened));
        }
        Ok(databases[connection].clone())
    }

    fn embedded(&self) -> Result<Arc<Embedded>> {
        self.embedded
            .get_or_init(|| {
                Embedded::new(self.setup.memory, self.threads, self.monitor.clone()).map(Arc::new)
            })
            .clone()
    }

    /// A name that needs no quotes, and that nothing else in this run has.
    fn unique(&self, hint: &str) -> String {
        let hint: String = hint.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect();
        format!("wadi{}_{}", self.names.fetch_add(1, Ordering::Relaxed), hint.to_lowercase())
    }
}
