//! A resolved graph, and the plans of the requests that it has seen.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ArrayRef;
use indexmap::IndexMap;
use wadi_engine::{Bindings, Module, Place, Prepared, Stores, read_columns};
use wadi_grants::{Protected, Refusals};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::{Plan, ScanOrigin};
use wadi_graph::{Assembly, Consumers, Error, Graph, ModuleSpec, Purpose, Result, Type};
use wadi_store::Storage;

use crate::request::Destination;
use crate::source::Code;
use crate::world::{Outside, RunWorld, caller};
use crate::{Materializer, Outputs, Recording, Request};

/// Past this the oldest is dropped, so that callers who vary their requests cannot fill memory.
const KEPT: usize = 256;

/// A resolved graph, ready to run. Share it between threads: no state passes from one run to another.
pub struct Driver {
    pub(crate) graph: Arc<Graph>,
    pub(crate) parts: Arc<Parts>,
    pub(crate) assembly: Assembly,
    refusals: Refusals,
    plans: Kept<wadi_graph::Request, Prepared>,
    extended: Kept<Vec<Materializer>, Driver>,
}

/// What a driver shares with those that materializers make from it.
pub(crate) struct Parts {
    pub specs: Vec<ModuleSpec>,
    pub modules: Vec<Arc<dyn Module>>,
    pub code: Vec<Option<Code>>,
    pub protected: Protected,
    pub outside: Outside,
}

struct Kept<K, V>(Mutex<IndexMap<K, Arc<V>, hashbrown::DefaultHashBuilder>>);

impl<K: Hash + Eq, V> Kept<K, V> {
    fn get_or_make(&self, key: K, make: impl FnOnce(&K) -> Result<V>) -> Result<Arc<V>> {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = all().get(&key) {
            return Ok(kept.clone());
        }
        let (made, mut all) = (Arc::new(make(&key)?), all());
        if all.len() == KEPT {
            all.shift_remove_index(0);
        }
        Ok(all.entry(key).or_insert(made).clone())
    }
}

/// A request that is known to fit the graph.
pub struct Checked(Arc<Prepared>);

impl Checked {
    pub fn plan(&self) -> &Plan {
        self.0.plan().expect("it was checked")
    }
}

/// What opening a request's tables showed.
#[derive(Debug, Default)]
pub struct Probed {
    /// Each query that no other reads, and how it would run.
    pub queries: Vec<(String, String)>,
    /// What still cannot be known until rows flow, in words.
    pub deferred_checks: Vec<String>,
}

impl Driver {
    pub(crate) fn new(parts: Arc<Parts>, assembly: Assembly) -> Self {
        let mut graph = Graph::resolve(parts.specs.clone(), &assembly);
        let refusals = parts.outside.grants.refusals(&mut graph, &parts.protected);
        Self {
            graph: Arc::new(graph),
            parts,
            assembly,
            refusals,
            plans: Kept(Mutex::default()),
            extended: Kept(Mutex::default()),
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The component or the source in a slot, and its file's name, which a built component lacks.
    pub fn code(&self, slot: &str) -> Option<(&str, &[u8])> {
        let code = self.parts.code[self.parts.specs.iter().position(|spec| spec.slot == slot)?].as_ref()?;
        Some((&code.name, &code.bytes))
    }

    /// Whether a module with this descriptor could take a slot's place: nothing that is read, or is one of
    /// `outputs`, would break.
    pub fn would_fit(&self, slot: &str, descriptor: Arc<Descriptor>, outputs: &[String]) -> bool {
        let swap = |spec: &ModuleSpec| ModuleSpec {
            descriptor: if spec.slot == slot { &descriptor } else { &spec.descriptor }.clone(),
            ..spec.clone()
        };
        let swapped = Graph::resolve(self.parts.specs.iter().map(swap).collect(), &self.assembly);
        self.graph.diff(&swapped, Consumers::Project(outputs)).breaks.is_empty()
    }

    /// Fails with all that is wrong whatever the request, and with each node that no run could have.
    pub fn validate(&self) -> Result<()> {
        self.refusals.validate(&self.graph)
    }

    pub(crate) fn world<'a>(&'a self, request: &'a Request) -> RunWorld<'a> {
        RunWorld::new(&self.parts.outside, request)
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.parts.outside.storage
    }

    /// All the rows of some columns of a table, each as this type. It is read as the request's own files are.
    pub fn read(&self, request: &Request, url: &str, columns: &[(String, Type)]) -> Result<Vec<ArrayRef>> {
        let place = Place { url: url.to_owned(), options: request.read_options.clone() };
        read_columns(self.world(request).scan_as(&caller(), &place)?, columns)
    }

    /// Finds all that can be known without running a node. It reads the headers of the request's files.
    pub fn check(&self, request: &Request) -> Result<Checked> {
        self.prepare(request, &self.world(request), false).map(|(prepared, _)| Checked(prepared))
    }

    /// Goes further than [`check`](Self::check): it runs the nodes that describe loaders, queries and
    /// savers, and checks those against their grants and their tables' columns. It writes nothing.
    pub fn probe(&self, request: &Request) -> Result<Probed> {
        let request =
            &request.clone().keep_going(true).cache(false).observe(false).record(Recording::default());
        let world = self.world(request);
        let (prepared, bindings) = self.prepare(request, &world, true)?;
        let report = self.run(request, &prepared, bindings, &world, &[], &Stores::of(prepared.plan()?))?;
        Error::all(report.failures)?;
        let mut probed =
            Probed { deferred_checks: prepared.plan()?.deferred_checks.clone(), ..Probed::default() };
        for (scan, table) in prepared.planned.scans.iter().zip(report.tables) {
            if let (0, ScanOrigin::Deferred { .. } | ScanOrigin::Filtered { .. }, Some(table)) =
                (scan.readers, &scan.origin, table)
            {
                probed
                    .queries
                    .extend(table.source.explain()?.map(|plan| (table.source.name().to_owned(), plan)));
            }
        }
        Ok(probed)
    }

    /// Runs a request with these loaders and savers attached. Each saver is an output too.
    pub fn materialize(&self, materializers: &[Materializer], request: &Request) -> Result<Outputs> {
        let extended = self.extended.get_or_make(materializers.to_vec(), |materializers| {
            let mut assembly = self.assembly.clone();
            materializers.iter().try_for_each(|each| each.add_to(&mut assembly.wiring, &self.graph))?;
            Ok(Self::new(self.parts.clone(), assembly))
        })?;
        let saves = |name: &&String| {
            let effect = extended.graph.position(name).and_then(|id| extended.graph.nodes()[id].effect());
            effect.is_some_and(|effect| effect.purpose == Purpose::Save)
        };
        let mut request = request.clone();
        let savers = materializers.iter().map(|each| &each.name).filter(saves);
        request.targets.extend(savers.map(|name| (vec![name.clone()], Destination::Memory)));
        extended.execute(&request)
    }

    pub(crate) fn prepare(
        &self,
        request: &Request,
        world: &RunWorld<'_>,
        only_opens: bool,
    ) -> Result<(Arc<Prepared>, Bindings)> {
        let (key, values) =
            request.open(&self.graph, world).map_err(|error| error.and(self.graph.validate()))?;
        let prepared = self.plans.get_or_make(wadi_graph::Request { only_opens, ..key }, |key| {
            let mut planned = self.graph.plan(key);
            planned.plan = planned.plan.and_then(|plan| self.refusals.admit(&self.graph, plan));
            Prepared::new(self.graph.clone(), self.parts.modules.clone(), planned)
        })?;
        let unwritable =
            request.targets.iter().enumerate().filter_map(|(position, (outputs, destination))| {
                let Destination::Url(url) = destination else { return None };
                let has_own_columns =
                    prepared.planned.plan.as_ref().is_ok_and(|plan| !plan.targets[position].has_table);
                world.vet_as(&caller(), &request.to_write(url), has_own_columns.then_some(outputs)).err()
            });
        let bindings = wadi_engine::check(&prepared.planned, &values);
        Error::all(bindings.as_ref().err().cloned().into_iter().chain(unwritable))?;
        request.check_files_are_read(&self.graph, &prepared.planned, &values)?;
        Ok((prepared, bindings?))
    }
}
