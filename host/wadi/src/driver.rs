//! Runs requests.

use std::collections::HashSet;
use std::ops::Index;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use wadi_data::local::{FileSink, Written};
use wadi_engine::{Bindings, CheckResult, Collect, Environment, Module, Prepared, Report, Run, Sink, Value};
use wadi_graph::plan::Plan;
use wadi_graph::{Error, ErrorKind, Graph, Result};

use crate::grants::Grants;
use crate::request::Place;
use crate::{Request, threads};

/// Past this the oldest plan is dropped, so that callers who vary their requests cannot fill memory.
const KEPT_PLANS: usize = 256;

/// A resolved graph, ready to run. Share it between threads: no state passes from one run to another.
pub struct Driver {
    graph: Arc<Graph>,
    modules: Vec<Arc<dyn Module>>,
    grants: Grants,
    plans: Mutex<IndexMap<wadi_graph::Request, Arc<Prepared>>>,
}

/// A request that is known to fit the graph.
pub struct Checked(Arc<Prepared>);

impl Checked {
    pub fn plan(&self) -> &Plan {
        self.0.plan().expect("it was checked")
    }
}

#[derive(Debug, Default)]
pub struct Outputs {
    /// The nodes that were asked for in memory, in that order.
    pub values: IndexMap<String, Value>,
    pub written: Vec<Written>,
    /// Every check that saw all its rows, with those that only warn.
    pub checks: Vec<CheckResult>,
    /// What went wrong in a run that [kept going](Request::keep_going).
    pub failures: Vec<Error>,
    /// For each output, file or sink, in the order that they were asked for: whether it was finished.
    pub finished: Vec<bool>,
}

impl Index<&str> for Outputs {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or_else(|| panic!("`{name}` was not asked for in memory, or it failed"))
    }
}

enum OpenPlace<'a> {
    Memory(Collect),
    File(FileSink),
    Sink(&'a dyn Sink),
}

impl OpenPlace<'_> {
    fn sink(&self) -> &dyn Sink {
        match self {
            Self::Memory(collect) => collect,
            Self::File(file) => file,
            Self::Sink(sink) => *sink,
        }
    }
}

impl Driver {
    pub(crate) fn new(graph: Arc<Graph>, modules: Vec<Arc<dyn Module>>, grants: Grants) -> Self {
        Self { graph, modules, grants, plans: Mutex::default() }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Finds all that can be known without running a node. It reads the headers of the request's files.
    pub fn check(&self, request: &Request) -> Result<Checked> {
        self.prepare(request).map(|(prepared, _)| Checked(prepared))
    }

    /// If it fails, no file has been changed.
    pub fn execute(&self, request: &Request) -> Result<Outputs> {
        let (prepared, bindings) = self.prepare(request)?;
        let places = open_places(request)?;
        let threads = request.threads.map_or_else(threads::cores, usize::from);
        let environment = Environment {
            prepared: &prepared,
            sinks: &places.iter().map(OpenPlace::sink).collect::<Vec<_>>(),
            opener: &self.grants,
            monitor: &request.monitor,
            cutting: request.cutting,
            // The spares keep every thread busy while a morsel waits for its turn at an ordered step.
            morsels: threads.saturating_add(threads.div_ceil(2)),
        };
        let Report { checks, failures, failed_targets } =
            threads::run(Run::new(environment, bindings)?, threads)?;
        request.monitor.proceed()?;

        let (mut values, mut files) = (IndexMap::new(), Vec::new());
        let finished: Vec<_> = failed_targets.into_iter().map(|has_failed| !has_failed).collect();
        let targets = request.targets.iter().zip(&prepared.plan()?.targets).zip(&finished);
        for (place, (((outputs, _), target), is_finished)) in places.into_iter().zip(targets) {
            match place {
                _ if !is_finished => {}
                OpenPlace::Memory(collect) => {
                    _ = values.insert(outputs[0].clone(), collect.into_value(target))
                }
                OpenPlace::File(file) => files.push(file),
                OpenPlace::Sink(_) => {}
            }
        }
        Ok(Outputs { values, written: FileSink::commit_all(files)?, checks, failures, finished })
    }

    fn prepare(&self, request: &Request) -> Result<(Arc<Prepared>, Bindings)> {
        let (key, values) = request.open().map_err(|error| error.and(self.graph.validate()))?;
        let plans = || self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = plans().get(&key).cloned();
        let prepared = match kept {
            Some(prepared) => prepared,
            None => {
                let prepared =
                    Arc::new(Prepared::new(self.graph.clone(), self.modules.clone(), self.graph.plan(&key))?);
                let mut plans = plans();
                if plans.len() == KEPT_PLANS {
                    plans.shift_remove_index(0);
                }
                plans.entry(key).or_insert(prepared).clone()
            }
        };
        let unwritable = request.targets.iter().filter_map(|(_, place)| match place {
            Place::Url(url) => FileSink::check(url).err(),
            Place::Memory | Place::Sink(_) => None,
        });
        let bindings = wadi_engine::check(&prepared.planned, &values);
        Error::all(bindings.as_ref().err().cloned().into_iter().chain(unwritable))?;
        Ok((prepared, bindings?))
    }
}

fn open_places(request: &Request) -> Result<Vec<OpenPlace<'_>>> {
    let mut destinations = HashSet::new();
    let places = request.targets.iter().map(|(_, place)| match place {
        Place::Memory => Ok(OpenPlace::Memory(Collect::default())),
        Place::Sink(sink) => Ok(OpenPlace::Sink(&**sink)),
        Place::Url(url) => match FileSink::create(url)? {
            file if destinations.insert(file.destination().to_owned()) => Ok(OpenPlace::File(file)),
            _ => Err(Error::new(ErrorKind::Request, format!("two outputs would both be written to {url}"))),
        },
    });
    places.collect()
}
