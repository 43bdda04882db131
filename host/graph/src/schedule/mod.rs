//! Arranges values into passes.
//!
//! A value's *level* counts the gathers upstream of it. For each level, one pass computes the scalars
//! and whole columns, and then one pass for each source streams all that is gathered or written there.
//! A streaming value that two passes need is computed in both, so memory does not grow with the rows.
//! What a node makes of a fan-out's items is held instead, and so is what could come out differently.

mod pass;
mod stage;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use crate::lower::values::{Extent, Op, ValueId, Values, Yields};
use crate::plan::{Action, HeldId, Kind, Pass, RowKind, Source};

/// All that can be reached from `roots`, each after its inputs. Going depth first keeps a value near
/// its readers, so that few are alive at once. An edge that closes a cycle is ignored.
pub(crate) fn postorder<I: IntoIterator<Item = usize>>(
    roots: impl IntoIterator<Item = usize>,
    inputs: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut seen, mut order, mut stack) = (FixedBitSet::new(), Vec::new(), Vec::new());
    let mut is_new = |id: usize| {
        seen.grow((id + 1).next_power_of_two());
        !seen.put(id)
    };
    for root in roots {
        stack.extend(is_new(root).then(|| (root, inputs(root).into_iter())));
        while let Some((id, unvisited)) = stack.last_mut() {
            match unvisited.find(|&input| is_new(input)) {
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

/// The values that a run is for.
pub(crate) struct Ends {
    pub writes: Vec<ValueId>,
    /// Each check, and the value that it is about.
    pub checked: Vec<(ValueId, ValueId)>,
}

/// A pass's level and source. That with no source sorts first.
type PassKey = (usize, Option<ValueId>);

fn streams(values: &Values, id: ValueId) -> bool {
    matches!(values[id].extent, Extent::Rows(_))
}

/// The values at which each pass ends.
fn sort_into_passes(values: &Values, roots: &Ends) -> BTreeMap<PassKey, Vec<ValueId>> {
    let checks = roots.checked.iter().map(|(check, _)| check);
    let order = postorder(roots.writes.iter().chain(checks).copied(), |id| values[id].inputs.iter().copied());
    let streams = |id: ValueId| streams(values, id);
    let mut levels = vec![0; values.all.len()];
    let mut sources: Vec<Option<ValueId>> = vec![None; values.all.len()];
    let mut ends: BTreeMap<PassKey, Vec<ValueId>> = BTreeMap::new();
    let mut last_levels: HashMap<ValueId, usize> = HashMap::new();
    for &id in &order {
        let value = &values[id];
        let level = value.inputs.iter().map(|&input| levels[input]).max().unwrap_or(0);
        let source = value.inputs.iter().find_map(|&input| sources[input]).or(streams(id).then_some(id));
        if let Some(source) = source {
            let last = last_levels.entry(source).or_default();
            *last = level.max(*last);
        }
        levels[id] = level + usize::from(value.op.ends_pass());
        sources[id] = source.filter(|_| streams(id));
        if !streams(id) && !matches!(value.op, Op::Binding(_)) {
            ends.entry((level, source)).or_default().push(id);
        }
    }
    // Writing waits for a source's last pass, where it shares most with other work.
    let last_pass = |id: ValueId| sources[id].map(|source| (last_levels[&source], Some(source)));
    roots.writes.iter().for_each(|&write| {
        last_pass(write).into_iter().for_each(|key| ends.entry(key).or_default().push(write))
    });

    // A check joins the first pass that has its value anyway, and goes ahead of that value's readers.
    let mut passes_with: HashMap<ValueId, Vec<PassKey>> =
        roots.checked.iter().map(|&(_, subject)| (subject, Vec::new())).collect();
    for (&key, ends) in ends.iter().filter(|((_, source), _)| source.is_some() && !roots.checked.is_empty()) {
        let members = postorder(ends.iter().copied(), |id| {
            values[id].inputs.iter().copied().filter(|&input| streams(input))
        });
        members.iter().for_each(|member| _ = passes_with.get_mut(member).map(|passes| passes.push(key)));
    }
    let mut checks: BTreeMap<PassKey, Vec<ValueId>> = BTreeMap::new();
    for &(check, subject) in &roots.checked {
        let fits = |&&(level, source): &&PassKey| level >= levels[check] && source == sources[check];
        let key = passes_with[&subject].iter().find(fits).copied().or(last_pass(check));
        key.into_iter().for_each(|key| checks.entry(key).or_default().push(check));
    }
    checks.into_iter().for_each(|(key, checks)| _ = ends.entry(key).or_default().splice(..0, checks));
    ends
}

/// What one pass does.
pub(super) struct Members {
    pub source: Option<ValueId>,
    /// In dependency order.
    pub all: Vec<ValueId>,
    /// Those of them that an earlier pass made and holds.
    pub recalled: HashSet<ValueId>,
}

/// The passes, and how many values they hold.
pub(crate) fn schedule(values: &Values, ends: &Ends, bindings: usize, fuses: bool) -> (Vec<Pass>, usize) {
    let (mut all_members, mut kept) = (Vec::new(), HashSet::new());
    for ((_, source), ends) in sort_into_passes(values, ends) {
        let Some(source) = source else {
            all_members.push(Members { source, all: ends, recalled: HashSet::new() });
            continue;
        };
        let all = postorder([source].into_iter().chain(ends), |id| {
            let is_recalled = kept.contains(&id);
            values[id].inputs.iter().copied().filter(move |&input| !is_recalled && streams(values, input))
        });
        let recalled = all.iter().copied().filter(|id| kept.contains(id)).collect();
        let is_call = |op: &Op| matches!(op, Op::Step(step) if step.action == Action::Call && step.yields == Yields::Values);
        let is_kept = |op: &Op| match op {
            Op::Step(_) => is_call(op) && (op.is_impure() || values.kind(source) == RowKind::Items),
            _ => op.is_impure(),
        };
        kept.extend(
            all.iter()
                .copied()
                .filter(|&id| is_kept(&values[id].op) && values[id].extent == values[source].extent),
        );
        all_members.push(Members { source: Some(source), all, recalled });
    }

    // Later passes come first, so that each knows which of its values they hold.
    let mut held = Held { values, places: HashMap::new(), bindings };
    let mut passes: Vec<_> =
        all_members.iter().rev().map(|members| pass::build(values, members, &mut held, fuses)).collect();
    let mut needed_later = HashSet::new();
    for pass in &mut passes {
        pass.reads = reads(pass).collect::<BTreeSet<_>>().into_iter().collect();
        pass.releases = pass.reads.iter().copied().filter(|&place| needed_later.insert(place)).collect();
    }
    passes.reverse();
    let mut seen = HashSet::new();
    for pass in &mut passes {
        pass.observed.values_mut().for_each(|nodes| nodes.retain(|&node| seen.insert(node)));
        pass.observed.retain(|_, nodes| !nodes.is_empty());
    }
    (passes, bindings + held.places.len())
}

fn reads(pass: &Pass) -> impl Iterator<Item = HeldId> {
    let source = match pass.source {
        Source::Held(place) => Some(place),
        Source::Scan { opened, .. } => opened,
        Source::Once => None,
    };
    let replayed = pass.operations.iter().filter_map(|operation| match operation.kind {
        Kind::Replay(place) => Some(place),
        _ => None,
    });
    pass.loads.iter().map(|&(place, _)| place).chain(source).chain(replayed)
}
