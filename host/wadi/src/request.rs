//! What one run computes, from what, and where the results go.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use wadi_engine::{Cutting, Monitor, Place, Sink, Value};
use wadi_graph::{Checking, Filter, Pin, Role};

use crate::backfill::OneDay;
use crate::{Recording, threads};

/// Cloning copies no data.
#[derive(Clone, Default)]
#[must_use]
pub struct Request {
    pub(crate) targets: Vec<(Vec<String>, Destination)>,
    pub(crate) values: Vec<(String, Role, Value)>,
    /// Each with the node that it is for, unless its columns are inputs.
    pub(crate) files: Vec<(Option<String>, String)>,
    /// Those of wadi.toml, which give way to the caller's.
    pub(crate) default_files: Vec<(Option<String>, String)>,
    pub(crate) read_options: BTreeMap<String, String>,
    write_options: BTreeMap<String, String>,
    pub(crate) filters: Vec<Filter>,
    threads: Option<NonZeroUsize>,
    pub(crate) cutting: Cutting,
    pub(crate) monitor: Monitor,
    pub(crate) keep_going: bool,
    pub(crate) checks: Checking,
    pub(crate) caches: bool,
    observes: bool,
    pub(crate) recording: Option<Arc<Recording>>,
    pub(crate) one_day: Option<OneDay>,
}

#[derive(Clone)]
pub(crate) enum Destination {
    Memory,
    Url(String),
    Sink(Arc<dyn Sink>),
}

fn names<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Request {
    /// Asks for these nodes in memory.
    pub fn new<S: Into<String>>(outputs: impl IntoIterator<Item = S>) -> Self {
        outputs.into_iter().fold(Self::default(), Self::output)
    }

    /// Asks for one more.
    pub fn output(mut self, name: impl Into<String>) -> Self {
        self.targets.push((vec![name.into()], Destination::Memory));
        self
    }

    /// A value for a name that no node produces. All input columns have the same rows.
    pub fn input(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.supply(name.into(), Role::Input, value.into())
    }

    /// A table whose columns are inputs, by their names in snake_case. Unused columns are fine.
    pub fn columns(self, table: impl Into<Value>) -> Self {
        self.supply("the supplied table".into(), Role::Columns, table.into())
    }

    /// A value in place of a node's own. Nothing that only the node needed is run or required.
    pub fn override_node(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.supply(name.into(), Role::Override, value.into())
    }

    pub(crate) fn supplies(&self, node: &str) -> bool {
        self.values.iter().any(|(name, ..)| name == node)
            || self.files.iter().any(|(name, _)| name.as_deref() == Some(node))
    }

    pub(crate) fn pins(&self) -> Vec<Pin<'_>> {
        let values = self.values.iter().filter(|(_, role, _)| *role != Role::Columns).map(|(name, ..)| name);
        values.chain(self.files.iter().flat_map(|(node, _)| node)).map(|name| Pin::parse(name)).collect()
    }

    pub(crate) fn supply(mut self, name: String, role: Role, value: Value) -> Self {
        self.values.push((name, role, value));
        self
    }

    /// A file, a folder, a glob or a database's table, whose columns are inputs.
    pub fn from(mut self, url: impl Into<String>) -> Self {
        self.files.push((None, url.into()));
        self
    }

    /// A file that supplies or overrides one node.
    pub fn node_from(mut self, name: impl Into<String>, url: impl Into<String>) -> Self {
        self.files.push((Some(name.into()), url.into()));
        self
    }

    /// Files that supply a node, or with `None` inputs, only if nothing else in the request does.
    pub fn default_files(mut self, files: Vec<(Option<String>, String)>) -> Self {
        self.default_files = files;
        self
    }

    /// A setting for reading this request's files: see `docs/files.md`.
    pub fn read_option(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.read_options.insert(key.into(), value.into());
        self
    }

    /// A setting for writing this request's files and tables.
    pub fn write_option(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.write_options.insert(key.into(), value.into());
        self
    }

    /// Keeps only the rows for which an SQL predicate holds: of a file, a loader or a query, or with no
    /// node of the table whose columns are inputs.
    pub fn filter(mut self, node: Option<&str>, predicate: impl Into<String>) -> Self {
        self.filters.push(Filter { node: node.map(str::to_owned), predicate: predicate.into() });
        self
    }

    /// Streams these nodes side by side to a file or a table, which is replaced only if the whole run succeeds.
    pub fn to<S: Into<String>>(
        mut self,
        outputs: impl IntoIterator<Item = S>,
        url: impl Into<String>,
    ) -> Self {
        self.targets.push((names(outputs), Destination::Url(url.into())));
        self
    }

    /// Streams these nodes side by side to a sink of the caller's own.
    pub fn to_sink<S: Into<String>>(
        mut self,
        outputs: impl IntoIterator<Item = S>,
        sink: Arc<dyn Sink>,
    ) -> Self {
        self.targets.push((names(outputs), Destination::Sink(sink)));
        self
    }

    /// By default, one for each core. It changes no result.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Smaller batches suit very long rows. A float fold's last bits may change with this.
    pub fn cutting(mut self, cutting: Cutting) -> Self {
        self.cutting = cutting;
        self
    }

    pub fn monitor(mut self, monitor: Monitor) -> Self {
        self.monitor = monitor;
        self
    }

    /// Lets a failure stop only what depends on it. The run then succeeds, and says what failed in
    /// [`Outputs::failures`](crate::Outputs::failures). It is slower, since each node is called alone.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.keep_going = keep_going;
        self
    }

    pub fn checks(mut self, checks: Checking) -> Self {
        self.checks = checks;
        self
    }

    /// Reuses results from the driver's cache, and keeps costly ones there. It changes no result.
    pub fn cache(mut self, caches: bool) -> Self {
        self.caches = caches;
        self
    }

    /// Times the run and summarises its values, so that the monitor gets every kind of [`Event`](crate::Event).
    pub fn observe(mut self, observes: bool) -> Self {
        self.observes = observes;
        self
    }

    /// Observes the run, and sends its lines where the recording says.
    pub fn record(mut self, recording: Recording) -> Self {
        self.recording = recording.goes_anywhere().then(|| Arc::new(recording));
        self
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.observes || self.recording.is_some()
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.map_or_else(threads::cores, usize::from)
    }

    pub(crate) fn to_write(&self, url: &str) -> Place {
        Place { url: url.to_owned(), options: self.write_options.clone() }
    }
}
