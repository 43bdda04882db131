//! Runs a stage's steps over its slots.

use std::rc::Rc;

use super::wire::{Action, Port, Program, Step};
use super::{host, ipc};
use crate::call::{Arguments, Call, Failure, LANES};
use crate::fold::{Accumulator, Running, States};
use crate::function::{Function, View};
use crate::selection::Selection;
use crate::value::Type;
use crate::vector::Vector;

pub(super) struct Stage {
    functions: Vec<&'static Function>,
    program: Program,
    slots: Vec<Rc<Vector>>,
    /// For each slot, the type that its first reader takes: that of what the host puts there.
    incoming: Vec<Option<Type>>,
    /// A step writes here, and then swaps with its result's slot, so that buffers are reused.
    spare: Rc<Vector>,
    selection: Selection,
    /// One for each updating step, with that step's position.
    running: Vec<(u32, Box<dyn Running>)>,
}

impl Stage {
    pub(super) fn open(
        functions: Vec<&'static Function>,
        program: Program,
        constants: Vec<Vec<Vec<u8>>>,
    ) -> Self {
        let mut incoming = vec![None; program.slots as usize];
        let mut running = Vec::new();
        let mut arguments = program.arguments.iter();
        for (position, step) in (0..).zip(&program.steps) {
            let function = functions[step.function as usize];
            let mut reads = |ty| {
                let slot = *arguments.next().expect("an argument for each parameter");
                incoming[slot as usize].get_or_insert(ty);
            };
            match step.action {
                Action::Call => function.parameters.iter().for_each(|(_, view)| reads(view.vector_type())),
                Action::Merge => reads(Type::List(&Type::Bytes)),
                Action::Update | Action::UpdateGroups => {
                    let accumulator = accumulator(function, step);
                    let group = (step.action == Action::UpdateGroups).then_some(&Type::U32);
                    group.into_iter().chain(accumulator.columns).copied().for_each(reads);
                    running.push((position, (accumulator.start)()));
                }
            }
        }
        let mut slots: Vec<_> = (0..program.slots).map(|_| Rc::default()).collect();
        receive(&program.constants, constants, &incoming, &mut slots);
        for vector in slots.iter_mut().filter_map(Rc::get_mut) {
            // The vectorised loop reads a scalar as it reads a column: a block at a time.
            if vector.len == 1 && vector.ty.width() > 0 {
                vector.values = vector.values[..vector.ty.width()].repeat(LANES);
            }
        }
        Self {
            functions,
            program,
            slots,
            incoming,
            spare: Rc::default(),
            selection: Selection::default(),
            running,
        }
    }

    pub(super) fn push(&mut self, rows: usize, inputs: Vec<Vec<Vec<u8>>>) -> Result<(), Failure> {
        receive(&self.program.inputs, inputs, &self.incoming, &mut self.slots);
        let mut unread = self.program.arguments.as_slice();
        let mut running = self.running.iter_mut().map(|(_, running)| running);
        for (position, step) in (0..).zip(&self.program.steps) {
            host::enter(position);
            let function = self.functions[step.function as usize];
            let positions = unread.split_off(..step.arguments as usize).expect("the step's arguments");
            let arguments = Arguments { slots: &self.slots, positions };
            let mut next_running = || running.next().expect("an accumulator for each updating step");
            let run = match step.action {
                Action::Call => function.call,
                Action::Merge => accumulator(function, step).merge,
                Action::Update => {
                    next_running().update(arguments, rows, &mut self.selection)?;
                    continue;
                }
                Action::UpdateGroups => {
                    next_running().update_groups(arguments, rows, &mut self.selection)?;
                    continue;
                }
            };
            let result = Rc::make_mut(&mut self.spare);
            wadi_dispatch(Call { arguments, rows, result, selection: &mut self.selection }, run)?;
            result.settle_nulls();
            std::mem::swap(&mut self.spare, &mut self.slots[step.result as usize]);
        }
        match &self.program.output {
            Some(Port::Table(slot)) => host::emit(&[&self.slots[*slot as usize].values]),
            Some(Port::Columns(slots)) => {
                let columns: Vec<&Vector> = slots.iter().map(|&slot| &*self.slots[slot as usize]).collect();
                ipc::write(&self.program.output_schema, &columns, host::emit);
            }
            None => {}
        }
        Ok(())
    }

    pub(super) fn finish(&self) -> Result<Vec<States>, Failure> {
        let states = self.running.iter().map(|(position, running)| {
            host::enter(*position);
            Ok(running.states()?)
        });
        states.collect()
    }
}

/// Wadi's builder finds this by its name, and gives it a direct call for each node.
#[unsafe(no_mangle)]
#[inline(never)]
fn wadi_dispatch(call: Call<'_>, run: fn(Call<'_>) -> Result<(), Failure>) -> Result<(), Failure> {
    run(call)
}

fn accumulator(function: &Function, step: &Step) -> Accumulator {
    match function.parameters[step.parameter as usize].1 {
        View::Folded(accumulator) => accumulator,
        _ => unreachable!("the host folds only folded parameters"),
    }
}

fn receive(ports: &[Port], streams: Vec<Vec<Vec<u8>>>, types: &[Option<Type>], slots: &mut [Rc<Vector>]) {
    for (port, stream) in ports.iter().zip(streams) {
        match port {
            Port::Table(slot) => {
                let table = Rc::make_mut(&mut slots[*slot as usize]);
                table.reset(Type::Table, 1);
                table.values = stream.concat();
            }
            Port::Columns(columns) => {
                let mut reader = ipc::Reader::new(stream);
                for &slot in columns {
                    let vector = Rc::make_mut(&mut slots[slot as usize]);
                    vector.reset(types[slot as usize].expect("a step reads each input"), 0);
                    reader.read(vector);
                }
            }
        }
    }
}
