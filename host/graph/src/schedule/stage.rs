//! Writes the program that a module runs for one stage.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::lower::values::{Extent, Op, StepOp, ValueId, Values, Yields};
use crate::plan::{Action, Length, Port, Program, Slot, Stage, Step, Stream};
use crate::{Ambient, ModuleId, NodeId, Type};

/// The stage, and the values that come out of it. `read` gives the morsel's slot for an input.
pub(super) fn build(
    values: &Values,
    group: &[ValueId],
    leaving: &HashSet<ValueId>,
    mut read: impl FnMut(ValueId) -> Slot,
) -> (Stage, Vec<ValueId>) {
    let ty = |id: ValueId| values[id].ty.clone().expect("a module's values have types");
    let inside: HashSet<_> = group.iter().copied().collect();
    let arguments = group.iter().flat_map(|&id| values[id].inputs.iter().copied());
    let entering: IndexSet<_> = arguments.filter(|id| !inside.contains(id)).collect();
    let (inputs, constants): (Vec<_>, Vec<_>) =
        entering.iter().partition(|&&id| values[id].extent.row_set().is_some());
    let (states, emitted): (Vec<_>, Vec<_>) =
        group.iter().filter(|id| leaving.contains(*id)).partition(|&&id| step(values, id).action.updates());

    let kept = constants.iter().chain(&emitted).copied().collect();
    let (mut program, slots) = assign_slots(values, group, &entering, &kept);
    let port = |ids: &[ValueId]| match ids {
        &[table] if ty(table) == Type::Table => Port::Table(slots[&table]),
        columns => Port::Columns(columns.iter().map(|id| slots[id]).collect()),
    };
    let (constants, inputs) = (split_into_streams(values, constants), split_into_streams(values, inputs));
    program.constants = constants.iter().map(|ids| port(ids)).collect();
    program.inputs = inputs.iter().map(|ids| port(ids)).collect();
    program.output = (!emitted.is_empty()).then(|| port(&emitted));

    let first = step(values, group[0]);
    program.ambient = if first.action == Action::Call { first.ambient } else { Ambient::default() };
    let length = match first.yields {
        Yields::AnyRows => Length::Any,
        Yields::RowsOf(argument) if values[group[0]].extent == Extent::Whole => {
            Length::Of(read(values[group[0]].inputs[argument]))
        }
        Yields::RowsOf(_) | Yields::Values => Length::OfBatch,
    };
    let stream = |ids: &Vec<ValueId>| Stream {
        slots: ids.iter().map(|&id| read(id)).collect(),
        types: ids.iter().copied().map(ty).collect(),
    };
    let stage = Stage {
        module: first.module,
        program,
        nodes: group.iter().map(|&id| step(values, id).node).collect(),
        streams: constants.iter().chain(&inputs).map(stream).collect(),
        emits: emitted.iter().copied().map(ty).collect(),
        length,
    };
    (stage, [emitted, states].concat())
}

impl Stage {
    /// A stage of one step, which merges each list of states that it is pushed. Those are in slot 0.
    pub fn merging(node: NodeId, module: ModuleId, function: u32, parameter: u32) -> Self {
        let program = Program {
            slots: 2,
            steps: vec![Step { action: Action::Merge, function, parameter, arguments: 1, result: 1 }],
            arguments: vec![0],
            constants: Vec::new(),
            inputs: vec![Port::Columns(vec![0])],
            output: Some(Port::Columns(vec![1])),
            ..Program::default()
        };
        let streams = vec![Stream { slots: vec![0], types: vec![Type::List(Box::new(Type::Bytes))] }];
        Self {
            module,
            program,
            nodes: vec![node],
            streams,
            emits: vec![Type::Bytes],
            length: Length::OfBatch,
        }
    }
}

fn step(values: &Values, id: ValueId) -> &StepOp {
    let Op::Step(step) = &values[id].op else { unreachable!("a stage holds only steps") };
    step
}

/// Columns of one length share a stream. A table or a whole column has its own.
fn split_into_streams(values: &Values, ids: Vec<ValueId>) -> Vec<Vec<ValueId>> {
    let alone = |&id: &ValueId| values[id].extent == Extent::Whole || values[id].ty == Some(Type::Table);
    let (alone, shared): (Vec<_>, Vec<_>) = ids.into_iter().partition(alone);
    (!shared.is_empty()).then_some(shared).into_iter().chain(alone.into_iter().map(|id| vec![id])).collect()
}

/// Gives a result the slot that was freed last, whose buffer is the likeliest to be in cache.
fn assign_slots(
    values: &Values,
    group: &[ValueId],
    entering: &IndexSet<ValueId>,
    kept: &HashSet<ValueId>,
) -> (Program, HashMap<ValueId, u32>) {
    let mut last_readers = HashMap::new();
    for &id in group {
        last_readers.extend(values[id].inputs.iter().map(|&input| (input, id)));
    }
    let mut slots: HashMap<_, _> = entering.iter().copied().zip(0..).collect();
    let mut program = Program { slots: entering.len() as u32, ..Program::default() };
    let mut free = Vec::new();
    for &id in group {
        let inputs = &values[id].inputs;
        for input in inputs {
            program.arguments.push(slots[input]);
            if last_readers.get(input) == Some(&id) && !kept.contains(input) {
                last_readers.remove(input);
                free.push(slots[input]);
            }
        }
        let &StepOp { action, function, parameter, .. } = step(values, id);
        let result = if action.updates() {
            0
        } else {
            free.pop().unwrap_or_else(|| {
                program.slots += 1;
                program.slots - 1
            })
        };
        slots.insert(id, result);
        program.steps.push(Step { action, function, parameter, arguments: inputs.len() as u32, result });
    }
    (program, slots)
}
