//! Takes a morsel through the steps of a pass.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use arrow_array::ArrayRef;
use wadi_graph::plan::{HeldId, HostOp, Kind, Pass, Plan, PlannedCheck};
use wadi_graph::{Error, ErrorKind, Result};

use super::morsel::{Morsel, Rows};
use super::operate::{Memory, Turns, turns};
use super::read::Reader;
use super::watch::Watch;
use super::{Environment, Report};
use crate::cache::stages::StageMemo;
use crate::cache::tape::{Playback, Recording};
use crate::kernels::lookup::Index;
use crate::values::chunks::Chunks;
use crate::{CheckResult, OpenTable};

#[derive(Clone, Copy)]
enum Step {
    Claim,
    Decode,
    Operation(usize),
    /// The ordered half of this operation.
    Append(usize),
}

/// The earliest morsel on which the source (`None`) or an operation gave nothing, and its error if the
/// fault was its own. Only a run that keeps going has any.
type Stops = BTreeMap<Option<usize>, (usize, Option<Error>)>;

pub(super) struct ActivePass<'a> {
    pub environment: Environment<'a>,
    pub plan: &'a Plan,
    pub index: usize,
    pub pass: &'a Pass,
    steps: Vec<(Step, bool)>,
    /// The held values that it reads, in the order of `pass.reads`. One that failed is absent.
    held: Vec<Option<Arc<Chunks>>>,
    /// One array for each of the pass's loads.
    loaded: Vec<Option<ArrayRef>>,
    /// Ordering already keeps two threads from these; the locks prove it to the compiler.
    pub reader: Mutex<Reader>,
    pub memories: Vec<Option<Arc<Mutex<Memory>>>>,
    pub tables: Arc<[OnceLock<OpenTable>]>,
    /// For each lookup, by its operation.
    pub indexes: BTreeMap<usize, OnceLock<Result<Index>>>,
    stops: Mutex<Stops>,
    /// If the run is observed or cached.
    pub watch: Option<Watch>,
    /// With one, only the operations that write are run.
    pub playback: Option<Arc<Playback>>,
    pub recording: Option<Recording<'a>>,
    /// For each operation, if the run is cached.
    pub stage_memos: Vec<StageMemo>,
}

pub(super) fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().expect("a panic ends the run")
}

impl<'a> ActivePass<'a> {
    pub fn new(
        environment: Environment<'a>,
        plan: &'a Plan,
        index: usize,
        held: &[Option<Arc<Chunks>>],
        tables: Arc<[OnceLock<OpenTable>]>,
        playback: Option<Arc<Playback>>,
        recording: Option<Recording<'a>>,
    ) -> Result<Self> {
        let pass = &plan.passes[index];
        let (mut steps, mut memories) = (vec![(Step::Claim, true), (Step::Decode, false)], Vec::new());
        for (position, operation) in pass.operations.iter().enumerate() {
            let turns = turns(&operation.kind, plan);
            if playback.is_none() || operation.kind.is_sink() {
                steps.push((Step::Operation(position), turns == Turns::InOrder));
                steps.extend((turns == Turns::Appends).then_some((Step::Append(position), true)));
            }
            let remembers = turns != Turns::AnyOrder && !operation.kind.is_sink();
            memories.push(remembers.then(Arc::default));
        }
        let lookups = pass
            .operations
            .iter()
            .enumerate()
            .filter(|(_, each)| matches!(each.kind, Kind::Host(HostOp::Match)));
        let whole = |place: HeldId| {
            held[place].as_ref().filter(|_| playback.is_none()).map(|chunks| chunks.whole()).transpose()
        };
        let is_cached = environment.cache.is_some();
        Ok(Self {
            environment,
            plan,
            index,
            pass,
            steps,
            held: pass.reads.iter().map(|&place| held[place].clone()).collect(),
            loaded: pass.loads.iter().map(|&(place, _)| whole(place)).collect::<Result<_>>()?,
            reader: Mutex::default(),
            tables,
            indexes: lookups.map(|(position, _)| (position, OnceLock::new())).collect(),
            memories,
            stops: Mutex::default(),
            watch: (plan.observes || is_cached).then(|| Watch::new(pass, environment.world.now())),
            stage_memos: pass.operations.iter().filter(|_| is_cached).map(|_| StageMemo::default()).collect(),
            playback,
            recording,
        })
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn is_ordered(&self, step: usize) -> bool {
        self.steps[step].1
    }

    pub fn held(&self, place: HeldId) -> Option<&Arc<Chunks>> {
        self.held[self.pass.reads.binary_search(&place).expect("the pass lists what it reads")].as_ref()
    }

    pub fn new_morsel(&self, index: usize) -> Morsel<'a> {
        let mut slots = vec![Vec::new(); self.pass.slots];
        self.pass
            .loads
            .iter()
            .zip(&self.loaded)
            .for_each(|(&(_, slot), array)| slots[slot].extend(array.clone()));
        let row_sets = vec![Rows::default(); self.pass.row_sets];
        Morsel { index, step: 0, is_last: false, fraction: 0.0, slots, row_sets, claim: None, append: None }
    }

    /// Runs one ordered step, so that the next morsel can have its turn, or all steps up to the next
    /// ordered one. A morsel that is the only one has nobody to wait for.
    pub fn advance(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        loop {
            self.environment.monitor.proceed()?;
            let (step, was_ordered) = self.steps[morsel.step];
            let (owner, outcome) = match step {
                Step::Claim if self.has_stopped(None, morsel) => {
                    morsel.is_last = true;
                    (None, Ok(()))
                }
                Step::Claim => (None, self.timed(None, || self.claim(morsel))),
                Step::Decode => (None, self.timed(None, || self.decode(morsel))),
                Step::Operation(position) => {
                    (Some(position), self.timed(Some(position), || self.fill_outputs(position, morsel)))
                }
                Step::Append(position) => {
                    (Some(position), morsel.append.take().map_or(Ok(()), |append| append()))
                }
            };
            match outcome {
                Err(error) if self.plan.keep_going && error.kind() != ErrorKind::Cancelled => {
                    self.stop(owner, morsel, Some(error));
                }
                outcome => outcome?,
            }
            morsel.step += 1;
            let is_alone = morsel.index == 0 && morsel.is_last;
            if morsel.step == self.steps() || (!is_alone && (was_ordered || self.is_ordered(morsel.step))) {
                return Ok(());
            }
        }
    }

    /// A slot with no arrays, or a row set with no batches, is one that a failure has left empty.
    fn fill_outputs(&self, position: usize, morsel: &mut Morsel<'a>) -> Result<()> {
        let operation = &self.pass.operations[position];
        if let Some(playback) = &self.playback {
            for (&slot, &frame) in
                operation.inputs.iter().zip(&playback.index.morsels[morsel.index][&position])
            {
                morsel.slots[slot] = playback.arrays(frame)?;
            }
        }
        let is_cut_off = || match operation.kind {
            Kind::Replay(place) if self.held(place).is_none() => true,
            Kind::Replay(_) | Kind::Host(HostOp::Repeat)
                if morsel.row_sets[operation.row_set].batches.is_empty() =>
            {
                true
            }
            _ => operation.inputs.iter().any(|&slot| morsel.slots[slot].is_empty()),
        };
        if self.plan.keep_going && (is_cut_off() || self.has_stopped(Some(position), morsel)) {
            self.stop(Some(position), morsel, None);
        } else {
            let outputs = self.operate(position, morsel)?;
            operation.outputs.iter().zip(outputs).for_each(|(&slot, output)| morsel.slots[slot] = output);
            self.observe(operation.outputs.iter().copied(), morsel);
        }
        operation.frees.iter().for_each(|&slot| morsel.slots[slot].clear());
        Ok(())
    }

    fn has_stopped(&self, owner: Option<usize>, morsel: &Morsel<'_>) -> bool {
        self.plan.keep_going && lock(&self.stops).get(&owner).is_some_and(|(index, _)| *index < morsel.index)
    }

    /// Keeps the earliest, so that the thread count does not choose what is reported.
    fn stop(&self, owner: Option<usize>, morsel: &Morsel<'_>, error: Option<Error>) {
        let mut stops = lock(&self.stops);
        if stops.get(&owner).is_none_or(|(index, _)| morsel.index < *index) {
            stops.insert(owner, (morsel.index, error));
        }
    }

    /// Passes on what later passes need. Gives each check's position in the plan's and its result, and
    /// says whether every operation had all its rows.
    pub fn finish(
        &self,
        held: &mut [Option<Arc<Chunks>>],
        report: &mut Report,
    ) -> (Vec<(usize, CheckResult)>, bool) {
        let (stops, mut checks) = (std::mem::take(&mut *lock(&self.stops)), Vec::new());
        let mut played = self.playback.iter().flat_map(|playback| &playback.index.checks);
        let graph = &self.environment.prepared.graph;
        for (position, operation) in self.pass.operations.iter().enumerate() {
            match (&operation.kind, stops.contains_key(&Some(position))) {
                (Kind::Host(HostOp::Write(target)), true) => report.failed_targets[*target] = true,
                (Kind::Host(HostOp::Check(check)), true) => {
                    report.unjudged(self.environment.prepared, *check)
                }
                (&Kind::Host(HostOp::Check(number)), false) => {
                    let PlannedCheck { node, check, .. } = &self.plan.checks[number];
                    let tally = std::mem::take(&mut lock(self.memory(position)).tally);
                    let judge =
                        || tally.verdict(&graph.nodes()[*node].name, check, graph.handles_private(*node));
                    checks.push((number, played.next().cloned().unwrap_or_else(judge)));
                }
                (Kind::Hold { held: place, .. } | Kind::Reduce { held: place, .. }, false)
                    if self.playback.is_none() =>
                {
                    held[*place] =
                        Some(Arc::new(Chunks::new(std::mem::take(&mut lock(self.memory(position)).held))));
                }
                (Kind::Store { held: place, store }, false) => match self.stored(*place, store) {
                    Ok(outcome) => held[*place] = Some(Arc::new(Chunks::new(vec![outcome]))),
                    Err(error) => report.fail(error),
                },
                _ => {}
            }
        }
        let is_whole = stops.is_empty();
        stops.into_values().filter_map(|(_, error)| error).for_each(|error| report.fail(error));
        (checks, is_whole)
    }
}
