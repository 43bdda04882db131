//! Spells a stage's program in the contract's types.

use wadi_graph::plan::{Action, Port, Program, Step};

use crate::wit::stage as wire;

pub(crate) fn to_wire(program: &Program, output_schema: &[u8]) -> wire::Program {
    wire::Program {
        slots: program.slots,
        steps: program.steps.iter().map(step).collect(),
        arguments: program.arguments.clone(),
        constants: program.constants.iter().map(port).collect(),
        inputs: program.inputs.iter().map(port).collect(),
        output: program.output.as_ref().map(port),
        output_schema: output_schema.to_vec(),
    }
}

fn step(&Step { action, function, parameter, arguments, result }: &Step) -> wire::Step {
    let action = match action {
        Action::Call => wire::Action::Call,
        Action::Update => wire::Action::Update,
        Action::UpdateGroups => wire::Action::UpdateGroups,
        Action::Merge => wire::Action::Merge,
    };
    wire::Step { action, function, parameter, arguments, result }
}

fn port(port: &Port) -> wire::Port {
    match port {
        Port::Columns(slots) => wire::Port::Columns(slots.clone()),
        Port::Table(slot) => wire::Port::Table(*slot),
    }
}
