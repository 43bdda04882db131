//! Times a pass's operations and summarises its values, and tells the monitor when it ends.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use arrow_array::{Array, ArrayRef};
use indexmap::IndexSet;
use wadi_graph::NodeId;
use wadi_graph::plan::{Kind, Pass, Slot};

use super::morsel::Morsel;
use super::pass::{ActivePass, lock};
use crate::summary::{Coverage, Observer};
use crate::{CacheUse, Event, PassReport, StageReport, Summary};

pub(super) struct Watch {
    started: Duration,
    totals: Mutex<Totals>,
    observers: BTreeMap<Slot, Mutex<Watched>>,
}

/// Keeps a stream's first rows until it is known whether there are too many to take them all.
#[derive(Default)]
struct Watched {
    observer: Observer,
    undecided: Vec<ArrayRef>,
    rows: usize,
}

impl Watched {
    const MOST_UNSAMPLED: usize = 16_384;

    fn add(&mut self, array: &ArrayRef, coverage: Coverage) {
        self.rows += array.len();
        self.undecided.push(array.clone());
        if coverage != Coverage::Sample || self.rows > Self::MOST_UNSAMPLED {
            self.decide(coverage);
        }
    }

    fn decide(&mut self, coverage: Coverage) {
        self.undecided.drain(..).for_each(|array| self.observer.add(&array, coverage));
    }

    fn finish(mut self) -> Summary {
        self.decide(Coverage::AllRows);
        self.observer.finish()
    }
}

#[derive(Default)]
struct Totals {
    /// What a hit would save: all but writing, summed over threads.
    work: Duration,
    /// By the operation's position.
    stages: BTreeMap<usize, StageTotals>,
}

#[derive(Default)]
struct StageTotals {
    span: Option<Range<Duration>>,
    work: Duration,
    rows_in: u64,
    rows_out: u64,
    morsels: u64,
    cached_morsels: u64,
}

impl Watch {
    pub fn new(pass: &Pass, started: Duration) -> Self {
        let observers = pass.observed.keys().map(|&slot| (slot, Mutex::default())).collect();
        Self { started, totals: Mutex::default(), observers }
    }

    pub fn work(&self) -> Duration {
        lock(&self.totals).work
    }

    pub fn count_morsel(
        &self,
        position: usize,
        rows_in: usize,
        emitted: Option<&Vec<ArrayRef>>,
        is_cached: bool,
    ) {
        let totals = &mut *lock(&self.totals);
        let stage = totals.stages.entry(position).or_default();
        stage.rows_in += rows_in as u64;
        stage.rows_out += emitted.into_iter().flatten().map(|array| array.len() as u64).sum::<u64>();
        stage.morsels += 1;
        stage.cached_morsels += u64::from(is_cached);
    }

    /// One for each observed slot.
    pub fn summaries(&self) -> Vec<Summary> {
        self.observers.values().map(|observer| std::mem::take(&mut *lock(observer)).finish()).collect()
    }
}

impl ActivePass<'_> {
    /// Counts the time of a step, which reads the source or belongs to the operation at `position`.
    pub(super) fn timed<T>(&self, position: Option<usize>, step: impl FnOnce() -> T) -> T {
        let kind = position.map(|position| &self.pass.operations[position].kind);
        let Some(watch) = self.watch.as_ref().filter(|_| !kind.is_some_and(Kind::is_sink)) else {
            return step();
        };
        let (start, outcome, end) = (self.environment.world.now(), step(), self.environment.world.now());
        let totals = &mut *lock(&watch.totals);
        totals.work += end - start;
        if let Some(position) = position.filter(|_| kind.and_then(Kind::stage).is_some()) {
            let stage = totals.stages.entry(position).or_default();
            stage.work += end - start;
            stage.span =
                Some(stage.span.take().map_or(start..end, |span| span.start.min(start)..span.end.max(end)));
        }
        outcome
    }

    pub(super) fn observe(&self, slots: impl IntoIterator<Item = Slot>, morsel: &Morsel<'_>) {
        let Some(watch) = self.watch.as_ref().filter(|_| self.playback.is_none()) else { return };
        for (slot, observer) in slots.into_iter().filter_map(|slot| watch.observers.get_key_value(&slot)) {
            let coverage = match morsel.index {
                _ if self.plan.is_scalar[self.pass.observed[slot][0]] => Coverage::Scalar,
                0 if morsel.is_last => Coverage::AllRows,
                _ => Coverage::Sample,
            };
            morsel.slots[*slot].iter().for_each(|array| lock(observer).add(array, coverage));
        }
    }

    pub(super) fn announce_nodes(&self, summaries: &[Summary]) {
        let graph = &self.environment.prepared.graph;
        for (nodes, summary) in
            self.pass.observed.values().zip(summaries).filter(|(_, own)| !own.r#type.is_empty())
        {
            for &node in nodes {
                let (name, is_private) = (&graph.nodes()[node].name, graph.is_private(node));
                self.environment.monitor.notify(Event::Node { name, summary, is_private });
            }
        }
    }

    pub(super) fn announce_end(&self, rows: u64, cache: CacheUse) {
        let Some(watch) = self.watch.as_ref().filter(|_| self.plan.observes) else { return };
        let (graph, monitor) = (&self.environment.prepared.graph, self.environment.monitor);
        let names = |nodes: IndexSet<&NodeId>| {
            nodes.into_iter().map(|&node| graph.nodes()[node].name.clone()).collect()
        };
        for (position, totals) in std::mem::take(&mut lock(&watch.totals).stages) {
            let stage = self.pass.operations[position].kind.stage().expect("only stages have totals");
            let StageTotals { span, work, rows_in, rows_out, morsels, cached_morsels } = totals;
            let (slot, nodes) = (graph.slot(stage.module).to_owned(), names(stage.nodes.iter().collect()));
            let span = span.unwrap_or_default();
            monitor.notify(Event::Stage(&StageReport {
                slot,
                nodes,
                span,
                work,
                rows_in,
                rows_out,
                morsels,
                cached_morsels,
            }));
        }
        let (source, span) = (self.pass.label.clone(), watch.started..self.environment.world.now());
        monitor.notify(Event::Pass(&PassReport {
            source,
            nodes: names(self.pass.computed().collect()),
            span,
            rows,
            cache,
        }));
    }
}
