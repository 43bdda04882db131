//! What one run computes, from what, and where the results go.

use std::num::NonZeroUsize;
use std::sync::Arc;

use wadi_data::{ReadOptions, local};
use wadi_engine::{Cutting, Monitor, Sink, Value};
use wadi_graph::{Error, Result, Role, Supplied};

/// Cloning copies no data.
#[derive(Clone, Default)]
#[must_use]
pub struct Request {
    pub(crate) targets: Vec<(Vec<String>, Place)>,
    values: Vec<(String, Role, Value)>,
    /// Each with the node that it is for, unless its columns are inputs.
    files: Vec<(Option<String>, String)>,
    /// Those of wadi.toml, which give way to the caller's.
    pub(crate) default_files: Vec<(Option<String>, String)>,
    pub(crate) read_options: Vec<(String, String)>,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) cutting: Cutting,
    pub(crate) monitor: Monitor,
    keep_going: bool,
    pub(crate) skip_checks: bool,
}

#[derive(Clone)]
pub(crate) enum Place {
    Memory,
    Url(String),
    Sink(Arc<dyn Sink>),
}

/// Splits `[NODE=]URL`. A path that would be taken for that can be written `./a=b.csv`.
pub fn split_place(text: &str) -> (Option<&str>, &str) {
    let is_name = |name: &str| {
        !name.starts_with('.') && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'))
    };
    text.split_once('=')
        .filter(|(name, _)| is_name(name))
        .map_or((None, text), |(name, url)| (Some(name), url))
}

fn names<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Request {
    /// Asks for these nodes in memory.
    pub fn new<S: Into<String>>(outputs: impl IntoIterator<Item = S>) -> Self {
        Self {
            targets: outputs.into_iter().map(|name| (vec![name.into()], Place::Memory)).collect(),
            ..Self::default()
        }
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

    fn supply(mut self, name: String, role: Role, value: Value) -> Self {
        self.values.push((name, role, value));
        self
    }

    /// A file whose columns are inputs. The extension picks the format.
    pub fn from(mut self, url: impl Into<String>) -> Self {
        self.files.push((None, url.into()));
        self
    }

    /// A file that supplies or overrides one node.
    pub fn node_from(mut self, name: impl Into<String>, url: impl Into<String>) -> Self {
        self.files.push((Some(name.into()), url.into()));
        self
    }

    /// A setting for reading this request's files: see `docs/files.md`.
    pub fn read_option(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.read_options.push((key.into(), value.into()));
        self
    }

    /// Streams these nodes side by side to a file, which is replaced only if the whole run succeeds.
    pub fn to<S: Into<String>>(
        mut self,
        outputs: impl IntoIterator<Item = S>,
        url: impl Into<String>,
    ) -> Self {
        self.targets.push((names(outputs), Place::Url(url.into())));
        self
    }

    /// Streams these nodes side by side to a sink of the caller's own.
    pub fn to_sink<S: Into<String>>(
        mut self,
        outputs: impl IntoIterator<Item = S>,
        sink: Arc<dyn Sink>,
    ) -> Self {
        self.targets.push((names(outputs), Place::Sink(sink)));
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

    pub(crate) fn read_options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        self.read_options.iter().try_for_each(|(key, value)| options.set(key, value)).map(|()| options)
    }

    /// Opens the files, and gives the request as the planner takes it, with its values in the same order.
    pub(crate) fn open(&self) -> Result<(wadi_graph::Request, Vec<Value>)> {
        let options = self.read_options()?;
        let is_replaced = |node: &Option<String>| {
            let by_value = |(name, role, _): &(String, Role, Value)| {
                node.as_ref().map_or(*role == Role::Columns, |node| node == name)
            };
            self.files.iter().any(|(other, _)| other == node) || self.values.iter().any(by_value)
        };
        let files = self.default_files.iter().filter(|(node, _)| !is_replaced(node)).chain(&self.files);
        let files = files.map(|(node, url)| {
            let source = Value::Source(local::open(local::path_of(url)?, url, &options)?);
            Ok(node.clone().map_or_else(|| (url.clone(), Role::Columns), |node| (node, Role::Either)))
                .map(|(name, role)| (name, role, source))
        });

        let (mut supplied, mut values, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for each in self.values.iter().cloned().map(Ok).chain(files) {
            let described = each.and_then(|(name, role, value): (String, Role, Value)| {
                let (value, shape) = value.for_request(&name)?;
                values.push(value);
                supplied.push(Supplied { name, role, shape });
                Ok(())
            });
            errors.extend(described.err());
        }
        let targets = self.targets.iter().map(|(outputs, _)| outputs.clone()).collect();
        let (keep_going, skip_checks) = (self.keep_going, self.skip_checks);
        Error::all(errors)
            .map(|()| (wadi_graph::Request { targets, supplied, keep_going, skip_checks }, values))
    }
}
