//! Orders one pass's values into operations, fusing each module's steps into stages.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;

use super::{Held, Members, stage};
use crate::ModuleId;
use crate::lower::values::{Extent, Op, ValueId, Values, Yields};
use crate::plan::{HostOp, Kind, Operation, Pass, RowKind, RowSetId, Slot, Source};

pub(super) fn build(values: &Values, members: &Members, held: &mut Held<'_>, fuses: bool) -> Pass {
    let source = members.source;
    let mut readers: HashMap<ValueId, Vec<ValueId>> =
        members.all.iter().map(|&id| (id, Vec::new())).collect();
    for &id in members.all.iter().filter(|id| !members.recalled.contains(*id)) {
        values
            .read_inputs(id)
            .iter()
            .for_each(|input| _ = readers.get_mut(input).map(|readers| readers.push(id)));
    }
    let mut builder = Builder {
        values,
        held,
        slots: IndexSet::from([source]),
        row_sets: IndexSet::from([source.and_then(|source| values[source].extent.row_set())]),
        loads: Vec::new(),
        operations: Vec::new(),
    };
    let pass_source = source.map_or(Source::Once, |source| builder.source(source, &readers[&source]));
    for group in fuse(values, members, fuses).into_iter().filter(|group| Some(group[0]) != source) {
        builder.group(&group, &readers, members.recalled.contains(&group[0]));
    }
    let Builder { slots, row_sets, loads, mut operations, .. } = builder;
    let mut read_later = HashSet::new();
    for operation in operations.iter_mut().rev() {
        let touched = operation.inputs.iter().chain(&operation.outputs).copied();
        operation.frees = touched.filter(|&slot| read_later.insert(slot)).collect();
    }
    let label = row_sets[0].map(|rows| values.row_sets[rows].label.clone()).unwrap_or_default();
    let nodes =
        |(slot, value): (Slot, &Option<ValueId>)| Some((slot, values.observed.get(&(*value)?)?.clone()));
    Pass {
        observed: slots.iter().enumerate().filter_map(nodes).collect(),
        source: pass_source,
        label,
        kind: source.map_or(RowKind::Plain, |source| values.kind(source)),
        loads,
        operations,
        slots: slots.len(),
        row_sets: row_sets.len(),
        reads: Vec::new(),
        releases: Vec::new(),
    }
}

/// Groups steps that can share a call; any other value is a group of one.
///
/// The host's work goes first, to free as many steps as it can. A stage then takes every step of its
/// module and row set that is or becomes ready. So no path leaves a stage and comes back to it.
fn fuse(values: &Values, members: &Members, fuses: bool) -> Vec<Vec<ValueId>> {
    let Members { all: members, recalled, .. } = members;
    type Queue = Option<(ModuleId, Option<RowSetId>)>;
    let queue_of = |position: usize| match &values[members[position]].op {
        Op::Step(step)
            if fuses
                && step.yields == Yields::Values
                && !step.is_cached_apart
                && !values[members[position]].op.is_impure()
                && !recalled.contains(&members[position]) =>
        {
            Some((step.module, values[members[position]].extent.row_set()))
        }
        _ => None,
    };
    let positions: HashMap<_, _> = members.iter().enumerate().map(|(position, &id)| (id, position)).collect();
    let mut dependents = vec![Vec::new(); members.len()];
    let mut waiting = vec![0; members.len()];
    let mut ready: HashMap<Queue, BTreeSet<usize>> = HashMap::new();
    for (position, &id) in members.iter().enumerate() {
        for &input in values[id].inputs.iter().filter_map(|input| positions.get(input)) {
            dependents[input].push(position);
            waiting[position] += 1;
        }
        if waiting[position] == 0 {
            ready.entry(queue_of(position)).or_default().insert(position);
        }
    }

    let mut groups = Vec::new();
    loop {
        let heads = ready
            .iter()
            .filter_map(|(queue, positions)| Some((queue.is_some(), *positions.first()?, *queue)));
        let Some((fuses, _, queue)) = heads.min() else { return groups };
        let mut group = Vec::new();
        while (fuses || group.is_empty())
            && let Some(position) = ready.get_mut(&queue).and_then(BTreeSet::pop_first)
        {
            group.push(members[position]);
            for &dependent in &dependents[position] {
                waiting[dependent] -= 1;
                if waiting[dependent] == 0 {
                    ready.entry(queue_of(dependent)).or_default().insert(dependent);
                }
            }
        }
        ready.retain(|_, positions| !positions.is_empty());
        groups.push(group);
    }
}

struct Builder<'a, 'h> {
    values: &'a Values,
    held: &'a mut Held<'h>,
    /// The value in each slot. The first is the source's.
    slots: IndexSet<Option<ValueId>>,
    row_sets: IndexSet<Option<RowSetId>>,
    loads: Vec<(usize, Slot)>,
    operations: Vec<Operation>,
}

impl Builder<'_, '_> {
    fn source(&mut self, source: ValueId, readers: &[ValueId]) -> Source {
        let from = self.values[source].inputs.first().map(|&input| self.held.place(input));
        let Op::Scan(scan) = self.values[source].op else {
            return Source::Held(from.expect("a replay has an input"));
        };
        let column = |&reader: &ValueId| match &self.values[reader].op {
            Op::Host(HostOp::Field(name)) => Some(name.clone()),
            _ => None,
        };
        Source::Scan { scan, opened: from, columns: readers.iter().map(column).collect() }
    }

    fn group(&mut self, group: &[ValueId], readers: &HashMap<ValueId, Vec<ValueId>>, is_recalled: bool) {
        let (id, value) = (group[0], &self.values[group[0]]);
        let (kind, inputs, outputs) = match &value.op {
            _ if is_recalled => (Kind::Replay(self.held.place(id)), Vec::new(), vec![id]),
            Op::Reduce(merge) => {
                let kind = Kind::Reduce {
                    held: self.held.place(id),
                    merge: crate::plan::Stage::merging(
                        merge.node,
                        merge.module,
                        merge.function,
                        merge.parameter,
                    ),
                };
                (kind, self.read_all(id), Vec::new())
            }
            Op::Step(_) => {
                let inside: HashSet<_> = group.iter().copied().collect();
                let held = &self.held.places;
                let leaves =
                    |id| held.contains_key(id) || readers[id].iter().any(|reader| !inside.contains(reader));
                let leaving: HashSet<_> = group.iter().filter(|id| leaves(*id)).copied().collect();
                let (stage, outputs) = stage::build(self.values, group, &leaving, |id| self.read(id));
                let inputs = stage.streams.iter().flat_map(|stream| stream.slots.iter().copied()).collect();
                (Kind::Stage(stage), inputs, outputs)
            }
            Op::Gather { for_module } => (
                Kind::Hold { held: self.held.place(id), for_module: *for_module },
                self.read_all(id),
                Vec::new(),
            ),
            Op::Store(store) => (
                Kind::Store { held: self.held.place(id), store: store.clone() },
                self.read_all(id),
                Vec::new(),
            ),
            Op::Replay => (Kind::Replay(self.held.place(value.inputs[0])), Vec::new(), vec![id]),
            Op::Settle { columns } => {
                let is_new = value.extent != self.values[value.inputs[0]].extent;
                let starts = is_new.then(|| self.row_set(value.extent));
                (Kind::Settle { columns: columns.clone(), starts }, self.read_all(id), vec![id])
            }
            Op::Host(op) => (Kind::Host(op.clone()), self.read_all(id), vec![id]),
            Op::Binding(_) | Op::Scan(_) => unreachable!("these are loaded, or are the source"),
        };
        // What gathers runs along the rows of what it gathers.
        let along = if value.op.ends_pass() { value.inputs[0] } else { id };
        let row_set = self.row_set(self.values[along].extent);
        let slots: Vec<_> = outputs.iter().map(|&output| self.slots.insert_full(Some(output)).0).collect();
        let label = value.label.clone();
        self.operations.push(Operation {
            kind,
            label,
            row_set,
            inputs,
            outputs: slots.clone(),
            frees: Vec::new(),
        });
        for (output, slot) in outputs.into_iter().zip(slots) {
            if let Some(&held) = self.held.places.get(&output).filter(|_| !is_recalled) {
                let (kind, label) =
                    (Kind::Hold { held, for_module: None }, self.values[output].label.clone());
                self.operations.push(Operation {
                    kind,
                    label,
                    row_set,
                    inputs: vec![slot],
                    outputs: vec![],
                    frees: vec![],
                });
            }
        }
    }

    fn row_set(&mut self, extent: Extent) -> usize {
        extent.row_set().map_or(0, |rows| self.row_sets.insert_full(Some(rows)).0)
    }

    fn read_all(&mut self, id: ValueId) -> Vec<Slot> {
        self.values.read_inputs(id).iter().map(|&input| self.read(input)).collect()
    }

    /// A value that this pass has not made is one that an earlier pass holds.
    fn read(&mut self, id: ValueId) -> Slot {
        let (slot, is_new) = self.slots.insert_full(Some(id));
        if is_new {
            self.loads.push((self.held.place(id), slot));
        }
        slot
    }
}
