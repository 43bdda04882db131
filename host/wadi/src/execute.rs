//! Runs one request, and publishes its outputs.

use std::ops::Index;

use indexmap::IndexMap;
use wadi_cache::{CacheSettings, Folder, Session};
use wadi_engine::{
    Artifact, Bindings, Cache, CheckResult, Collect, Environment, Event, Place, Prepared, Report, Run, Saver,
    Sink, Stores, Value, World, Written,
};
use wadi_graph::{Error, NodeId, Result};
use wadi_runs::Uuid;

use crate::request::Destination;
use crate::world::{RunWorld, caller};
use crate::{Driver, Request, threads};

#[derive(Debug, Default)]
pub struct Outputs {
    /// The nodes that were asked for in memory, in that order.
    pub values: IndexMap<String, Value>,
    /// By the request, and then by savers.
    pub written: Vec<Written>,
    /// Every check that saw all its rows, with those that only warn.
    pub checks: Vec<CheckResult>,
    /// What went wrong in a run that [kept going](Request::keep_going).
    pub failures: Vec<Error>,
    /// For each output, file or sink, in the order that they were asked for: whether it was finished.
    pub finished: Vec<bool>,
    /// Its id, if it was [recorded](Request::record).
    pub run: Option<Uuid>,
}

impl Index<&str> for Outputs {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or_else(|| panic!("`{name}` was not asked for in memory, or it failed"))
    }
}

enum Target<'a> {
    Memory(Collect),
    Saver(Box<dyn Saver>, Place),
    Sink(&'a dyn Sink),
}

impl Target<'_> {
    fn sink(&self) -> &dyn Sink {
        match self {
            Self::Memory(collect) => collect,
            Self::Saver(saver, _) => &**saver,
            Self::Sink(sink) => *sink,
        }
    }
}

/// A write that nobody can see yet.
struct Unpublished<'a> {
    /// `None` for one that the request names.
    node: Option<NodeId>,
    place: &'a Place,
    saver: &'a dyn Saver,
    written: Written,
}

impl Driver {
    /// Nothing is published unless every node and check succeeds.
    pub fn execute(&self, request: &Request) -> Result<Outputs> {
        let Some(recording) = &request.recording else { return self.execute_monitored(request) };
        let (id, monitor) = recording.attach(&request.monitor);
        self.execute_monitored(&request.clone().monitor(monitor))
            .map(|outputs| Outputs { run: Some(id), ..outputs })
    }

    fn execute_monitored(&self, request: &Request) -> Result<Outputs> {
        let (graph, world) = (self.graph(), self.world(request));
        let (prepared, bindings) = self.prepare(request, &world, false)?;
        request.monitor.notify(Event::Started { graph, plan: prepared.plan()?, at: world.now() });
        let outcome = self.compute(request, &prepared, bindings, &world);
        let error = outcome
            .as_ref()
            .map_or_else(|error| Some(error.clone()), |done| Error::all(done.failures.clone()).err());
        request.monitor.notify(Event::Finished { graph, error: error.as_ref() });
        outcome
    }

    fn compute(
        &self,
        request: &Request,
        prepared: &Prepared,
        bindings: Bindings,
        world: &RunWorld<'_>,
    ) -> Result<Outputs> {
        let (plan, stores) = (prepared.plan()?, Stores::of(prepared.plan()?));
        let targets = request.targets.iter().zip(&plan.targets).map(|((outputs, destination), planned)| {
            match destination {
                Destination::Memory => Ok(Target::Memory(Collect::default())),
                Destination::Sink(sink) => Ok(Target::Sink(&**sink)),
                Destination::Url(url) => {
                    let (place, is_value) = (
                        request.to_write(url),
                        outputs.len() == 1 && planned.row_set.is_none() && !planned.has_table,
                    );
                    let saver = world.saver_as(&caller(), &place, is_value)?;
                    Ok(Target::Saver(request.one_day.iter().fold(saver, |saver, only| only.of(saver)), place))
                }
            }
        });
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let sinks: Vec<_> = targets.iter().map(Target::sink).collect();
        let Report { checks, failures, failed_targets, unchecked, .. } =
            self.run(request, prepared, bindings, world, &sinks, &stores)?;

        let (mut values, mut writes) = (IndexMap::with_capacity(targets.len()), Vec::new());
        let finished: Vec<_> = failed_targets.into_iter().map(|has_failed| !has_failed).collect();
        for (position, target) in targets.iter().enumerate().filter(|&(position, _)| finished[position]) {
            match target {
                Target::Memory(collect) => {
                    values.insert(
                        request.targets[position].0[0].clone(),
                        collect.take_value(&plan.targets[position]),
                    );
                }
                Target::Saver(saver, place) => {
                    writes.push(Unpublished { node: None, place, saver: &**saver, written: saver.prepare()? })
                }
                Target::Sink(_) => {}
            }
        }
        let saved = stores.prepared().filter(|(node, ..)| !unchecked.contains(node));
        writes.extend(saved.map(|(node, place, written, saver)| Unpublished {
            node: Some(node),
            place,
            saver,
            written: written.clone(),
        }));
        self.publish(&writes, request, world)?;
        let written = writes.into_iter().map(|write| write.written).collect();
        Ok(Outputs { values, written, checks, failures, finished, run: None })
    }

    fn publish(&self, writes: &[Unpublished<'_>], request: &Request, world: &RunWorld<'_>) -> Result<()> {
        writes.iter().try_for_each(|write| write.saver.ready())?;
        request.monitor.proceed()?;
        for (position, Unpublished { node, place, saver, written }) in writes.iter().enumerate() {
            let earlier = writes[..position].iter().map(|earlier| &earlier.written.location);
            saver.commit().map_err(|error| {
                earlier.fold(error, |error, done| error.cause(format!("{done} was written before this")))
            })?;
            if request.is_observed() {
                let stamp = match node.map(|node| &self.graph().nodes()[node]) {
                    Some(node) => world.stamp(self.graph().acting_slot(node), place),
                    None => world.stamp_as(&caller(), &place.url),
                };
                let artifact = Artifact::new(self.graph(), *node, &written.location, stamp.as_deref());
                request.monitor.notify(Event::Save { artifact, written });
            }
        }
        Ok(())
    }

    fn cache<'a>(&'a self, request: &'a Request) -> Option<Session<'a>> {
        let outside = Some(&self.parts.outside).filter(|_| request.caches)?;
        let folder = outside.result_folder.clone().or(outside.grants.cache.as_deref().map(Folder::within))?;
        // Even a key would tell the shared store something of protected data.
        let shared = outside.results.shared.clone().filter(|_| !self.graph().has_private());
        let settings = CacheSettings { shared, ..outside.results };
        Some(Session::new(folder, settings, &outside.grants.root, &outside.storage, &request.monitor))
    }

    pub(crate) fn run(
        &self,
        request: &Request,
        prepared: &Prepared,
        bindings: Bindings,
        world: &RunWorld<'_>,
        sinks: &[&dyn Sink],
        stores: &Stores,
    ) -> Result<Report> {
        let (threads, monitor, cutting) = (request.thread_count(), &request.monitor, request.cutting);
        // The spares keep every thread busy while a morsel waits for its turn at an ordered step.
        let (morsels, session) = (threads.saturating_add(threads.div_ceil(2)), self.cache(request));
        let cache = session.as_ref().map(|session| session as &dyn Cache);
        let environment = Environment { prepared, sinks, world, stores, monitor, cache, cutting, morsels };
        let report = threads::run(Run::new(environment, bindings)?, threads)?;
        monitor.proceed().map(|()| report)
    }
}
