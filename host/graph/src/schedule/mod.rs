//! Arranges values into passes.
//!
//! A value's *level* counts the gathers upstream of it. For each level, one pass computes the scalars
//! and whole columns, and then one pass for each source streams all that is gathered or written there.
//! A streaming value that two passes need is computed in both, so memory does not grow with the rows.

mod pass;
mod stage;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::lower::values::{Extent, Op, ValueId, Values};
use crate::plan::{HeldId, HostOp, Kind, Pass, Source};

/// All that can be reached from `roots`, each after its inputs. Going depth first keeps a value near
/// its readers, so that few are alive at once. An edge that closes a cycle is ignored.
pub(crate) fn postorder<I: IntoIterator<Item = usize>>(
    roots: impl IntoIterator<Item = usize>,
    inputs: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut seen, mut order, mut stack) = (HashSet::new(), Vec::new(), Vec::new());
    for root in roots {
        stack.extend(seen.insert(root).then(|| (root, inputs(root).into_iter())));
        while let Some((id, unvisited)) = stack.last_mut() {
            match unvisited.find(|&input| seen.insert(input)) {
                Some(input) => stack.push((input, inputs(input).into_iter())),
                None => {
                    order.push(*id);
                    stack.pop();
                }
            }
        }
    }
    order
}

/// Gives each value that outlives a pass its place.
pub(super) struct Held<'a> {
    values: &'a Values,
    places: HashMap<ValueId, HeldId>,
    bindings: usize,
}

impl Held<'_> {
    fn place(&mut self, value: ValueId) -> HeldId {
        if let Op::Binding(binding) = self.values[value].op {
            return binding;
        }
        let next = self.bindings + self.places.len();
        *self.places.entry(value).or_insert(next)
    }
}

/// The passes, and how many values they hold.
pub(crate) fn schedule(values: &Values, writes: &[ValueId], bindings: usize) -> (Vec<Pass>, usize) {
    let order = postorder(writes.iter().copied(), |id| values[id].inputs.iter().copied());
    let streams = |id: ValueId| matches!(values[id].extent, Extent::Rows(_));
    let mut levels = vec![0; values.all.len()];
    let mut sources: Vec<Option<ValueId>> = vec![None; values.all.len()];
    // A pass is keyed by its level and its source. That with no source sorts first.
    let mut ends: BTreeMap<(usize, Option<ValueId>), Vec<ValueId>> = BTreeMap::new();
    let mut last_levels: HashMap<ValueId, usize> = HashMap::new();
    let mut streamed_writes = Vec::new();
    for &id in &order {
        let value = &values[id];
        let level = value.inputs.iter().map(|&input| levels[input]).max().unwrap_or(0);
        let source = value.inputs.iter().find_map(|&input| sources[input]).or(streams(id).then_some(id));
        if let Some(source) = source {
            let last = last_levels.entry(source).or_default();
            *last = level.max(*last);
        }
        levels[id] = level + usize::from(matches!(value.op, Op::Gather { .. }));
        sources[id] = source.filter(|_| streams(id));
        match (&value.op, source) {
            (Op::Binding(_), _) => {}
            (Op::Host(HostOp::Write(_)), Some(source)) => streamed_writes.push((source, id)),
            _ if !streams(id) => ends.entry((level, source)).or_default().push(id),
            _ => {}
        }
    }
    // Writing waits for a source's last pass, where it shares most with other work.
    for (source, write) in streamed_writes {
        ends.entry((last_levels[&source], Some(source))).or_default().push(write);
    }

    // Later passes come first, so that each knows which of its values they hold.
    let mut held = Held { values, places: HashMap::new(), bindings };
    let mut passes = Vec::new();
    for ((_, source), ends) in ends.into_iter().rev() {
        let members = match source {
            None => ends,
            Some(_) => {
                postorder(ends, |id| values[id].inputs.iter().copied().filter(|&input| streams(input)))
            }
        };
        passes.push(pass::build(values, source, &members, &mut held));
    }
    let mut needed_later = HashSet::new();
    for pass in &mut passes {
        pass.reads = reads(pass).collect::<BTreeSet<_>>().into_iter().collect();
        pass.releases = pass.reads.iter().copied().filter(|&place| needed_later.insert(place)).collect();
    }
    passes.reverse();
    (passes, bindings + held.places.len())
}

fn reads(pass: &Pass) -> impl Iterator<Item = HeldId> {
    let source = match pass.source {
        Source::Held(place) => Some(place),
        Source::Scan { description, .. } => description,
        Source::Once => None,
    };
    let replayed = pass.operations.iter().filter_map(|operation| match operation.kind {
        Kind::Replay(place) => Some(place),
        _ => None,
    });
    pass.loads.iter().map(|&(place, _)| place).chain(source).chain(replayed)
}
