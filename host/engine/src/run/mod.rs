//! Hands out a run's tasks.
//!
//! A pass is a pipeline. Each morsel goes through its steps in turn; most steps take any number of
//! morsels at once, and an *ordered* step takes them one at a time, in row order. Only a few morsels are
//! under way, which is what bounds memory.

mod describe;
mod http;
mod morsel;
mod operate;
mod outside;
mod pass;
mod read;
mod report;
mod stage;
mod store;
mod watch;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

pub use morsel::Cutting;
use morsel::Morsel;
pub(crate) use morsel::Rows;
use pass::ActivePass;
pub use report::Report;
pub(crate) use stage::StageCall;
pub use store::Stores;
use wadi_graph::plan::{Pass, Plan};
use wadi_graph::{Error, ErrorKind, Result};

use crate::cache::passes::{PassMemo, Start};
use crate::cache::tape::Index;
use crate::values::chunks::Chunks;
use crate::{Bindings, Cache, CacheUse, Event, Monitor, OpenTable, Prepared, Sink, World};

/// What a run uses but does not own.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub prepared: &'a Prepared,
    /// One for each target.
    pub sinks: &'a [&'a dyn Sink],
    pub world: &'a dyn World,
    pub stores: &'a Stores,
    pub monitor: &'a Monitor,
    pub cache: Option<&'a dyn Cache>,
    pub cutting: Cutting,
    /// How many morsels may be under way: a few more than there are threads.
    pub morsels: usize,
}

pub struct Run<'a> {
    environment: Environment<'a>,
    plan: &'a Plan,
    held: Vec<Option<Arc<Chunks>>>,
    tables: Arc<[OnceLock<OpenTable>]>,
    /// The passes that are still to start, the next one last.
    unstarted: Vec<usize>,
    memo: Option<PassMemo<'a>>,
    /// `None` once the run is over.
    pass: Option<Arc<ActivePass<'a>>>,
    flow: Flow<'a>,
    /// The failure of the earliest morsel, so that the thread count does not choose the message.
    failure: Option<(usize, Error)>,
    report: Report,
}

/// Where the current pass's morsels are.
#[derive(Default)]
struct Flow<'a> {
    /// For each step, how many morsels have passed it. Kept only for ordered steps.
    turns: Vec<usize>,
    waiting: BTreeMap<usize, Morsel<'a>>,
    running: usize,
    started: usize,
    has_last: bool,
    rows_done: u64,
}

/// Some steps of one morsel. Run it on any thread, then give it back to [`Run::complete`].
pub struct Task<'a> {
    pass: Arc<ActivePass<'a>>,
    morsel: Morsel<'a>,
    first_step: usize,
    result: Result<()>,
}

impl Task<'_> {
    /// A panic, as decoders raise on some damaged files, fails the run and not the thread.
    pub fn run(&mut self) {
        self.result =
            catch_unwind(AssertUnwindSafe(|| self.pass.advance(&mut self.morsel))).unwrap_or_else(|panic| {
                let reason = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                let error = Error::new(ErrorKind::Data, "the host could not go on")
                    .cause(reason.unwrap_or("it panicked"));
                Err(error.hint("an input file may be damaged; if not, this is a fault in Wadi"))
            });
    }
}

impl<'a> Run<'a> {
    pub fn new(environment: Environment<'a>, bindings: Bindings) -> Result<Self> {
        let plan = environment.prepared.plan()?;
        let mut held: Vec<_> = bindings.values.into_iter().map(Some).collect();
        held.resize(plan.held, None);
        for OpenTable { source, .. } in bindings.tables.iter().flatten() {
            environment.loaded(None, source.name(), source.stamp(), source.columns());
        }
        let tables =
            bindings.tables.into_iter().zip(&environment.prepared.planned.scans).map(|(table, scan)| {
                table.map_or_else(OnceLock::new, |table| table.for_use(scan, environment.world).into())
            });
        let (tables, flow) = (tables.collect(), Flow::default());
        let report = Report { failed_targets: vec![false; plan.targets.len()], ..Report::default() };
        let mut run = Self {
            environment,
            plan,
            held,
            tables,
            unstarted: (0..plan.passes.len()).rev().collect(),
            memo: PassMemo::new(environment),
            pass: None,
            flow,
            failure: None,
            report,
        };
        run.start_pass().map(|()| run)
    }

    /// `None` until a task comes back, or for good once [`is_over`](Self::is_over).
    pub fn next_task(&mut self) -> Option<Task<'a>> {
        let index = self.next_morsel()?;
        let pass = self.pass.clone()?;
        let morsel = self.flow.waiting.remove(&index).unwrap_or_else(|| {
            self.flow.started += 1;
            pass.new_morsel(index)
        });
        self.flow.running += 1;
        Some(Task { pass, first_step: morsel.step, morsel, result: Ok(()) })
    }

    pub fn has_task(&self) -> bool {
        self.next_morsel().is_some()
    }

    /// The earliest morsel that can move, or else a new one.
    fn next_morsel(&self) -> Option<usize> {
        let (pass, flow) = (self.pass.as_ref()?, &self.flow);
        let can_move =
            |morsel: &&Morsel<'_>| !pass.is_ordered(morsel.step) || flow.turns[morsel.step] == morsel.index;
        let has_room = flow.running + flow.waiting.len() < self.environment.morsels;
        let can_start = has_room && !flow.has_last && flow.turns[0] == flow.started && self.failure.is_none();
        flow.waiting.values().find(can_move).map(|morsel| morsel.index).or(can_start.then_some(flow.started))
    }

    pub fn complete(&mut self, task: Task<'a>) {
        let Task { pass, morsel, first_step, result } = task;
        self.flow.running -= 1;
        let is_after_failure = self.failure.as_ref().is_some_and(|(index, _)| *index < morsel.index);
        match result {
            _ if is_after_failure => {}
            Err(error) => {
                self.flow.waiting.split_off(&morsel.index);
                self.failure = Some((morsel.index, error));
            }
            Ok(()) => {
                self.flow.turns[first_step..morsel.step].iter_mut().for_each(|turn| *turn += 1);
                self.flow.has_last |= morsel.is_last;
                if morsel.step < pass.steps() {
                    self.flow.waiting.insert(morsel.index, morsel);
                } else {
                    self.report_progress(&pass, &morsel);
                }
            }
        }
        if self.flow.running == 0 && !self.has_task() {
            self.pass = None;
            if self.failure.is_some() {
                return pass.announce_end(self.flow.rows_done, CacheUse::Off);
            }
            self.failure =
                self.end_pass(&pass).and_then(|()| self.start_pass()).err().map(|error| (0, error));
        }
    }

    fn start_pass(&mut self) -> Result<()> {
        while let Some(index) = self.unstarted.pop() {
            let start = self.memo.as_mut().map(|memo| memo.start(index, &self.held, &self.tables));
            let (playback, recording) = match start.unwrap_or(Start::Run(None)) {
                Start::After(earlier) => {
                    self.unstarted.extend([index, earlier]);
                    continue;
                }
                Start::Play(playback) => (Some(playback), None),
                Start::Run(recording) => (None, recording),
            };
            let pass = ActivePass::new(
                self.environment,
                self.plan,
                index,
                &self.held,
                self.tables.clone(),
                playback,
                recording,
            )?;
            self.flow = Flow { turns: vec![0; pass.steps()], ..Flow::default() };
            self.pass = Some(Arc::new(pass));
            break;
        }
        Ok(())
    }

    /// Reports, caches, and lets go of what no later pass needs.
    fn end_pass(&mut self, pass: &ActivePass<'a>) -> Result<()> {
        let (checks, is_whole) = pass.finish(&mut self.held, &mut self.report);
        let (rows, summaries) = match &pass.playback {
            Some(playback) => (playback.index.rows, playback.index.summaries.clone()),
            None => {
                (self.flow.rows_done, pass.watch.as_ref().map(|watch| watch.summaries()).unwrap_or_default())
            }
        };
        if !self.memo.as_ref().is_some_and(|memo| memo.is_late(pass.index)) {
            pass.announce_nodes(&summaries);
            checks
                .iter()
                .for_each(|(check, result)| self.report.judged(self.environment, *check, result.clone()));
        }
        let cache = match (&mut self.memo, &pass.playback) {
            (None, _) => CacheUse::Off,
            (Some(memo), Some(playback)) => memo.played(pass.index, playback, &mut self.held)?,
            (Some(memo), None) => {
                let (checks, work) =
                    (checks.into_iter().map(|(_, result)| result), pass.watch.as_ref().map(|own| own.work()));
                let found = Index {
                    rows,
                    checks: checks.collect(),
                    summaries,
                    work: work.unwrap_or_default(),
                    ..Index::default()
                };
                let recording =
                    pass.recording.as_ref().filter(|_| is_whole && self.report.failures.is_empty());
                memo.ran(pass.index, recording, found, &self.held, &self.tables)
            }
        };
        pass.announce_end(rows, cache);
        let is_unneeded = |place: &&usize| self.memo.as_ref().is_none_or(|memo| !memo.still_needs(**place));
        pass.pass.releases.iter().filter(is_unneeded).for_each(|&place| self.held[place] = None);
        Error::all(self.report.failures.iter().filter(|_| !self.plan.keep_going).cloned())
    }

    fn report_progress(&mut self, active: &ActivePass<'_>, morsel: &Morsel<'_>) {
        self.flow.rows_done += morsel.row_sets[0].rows() as u64;
        if active.pass.reads_rows() && active.playback.is_none() {
            let reads_rows = |passes: &[Pass]| passes.iter().filter(|pass| pass.reads_rows()).count();
            let (pass, passes) =
                (reads_rows(&self.plan.passes[..=active.index]), reads_rows(&self.plan.passes));
            let (source, rows, fraction) = (active.pass.label.as_str(), self.flow.rows_done, morsel.fraction);
            self.environment.monitor.notify(Event::Progress { pass, passes, source, rows, fraction });
        }
    }

    pub fn is_over(&self) -> bool {
        self.pass.is_none()
    }

    /// The outcome, once it is over.
    pub fn finish(self) -> Result<Report> {
        let tables = self.tables.iter().map(|table| table.get().cloned()).collect();
        self.failure.map_or(Ok(Report { tables, ..self.report }), |(_, error)| Err(error))
    }
}
