//! Merges the states of one fold that several runs have made, each of some of the rows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use wadi_graph::plan::Stage;
use wadi_graph::{Definition, Graph, Pin, Result, Type};

use crate::kernels::items::lists;
use crate::kernels::take;
use crate::prepared::PreparedStage;
use crate::run::{Rows, StageCall};
use crate::values::chunks::concat;
use crate::{Keys, Module, Monitor, Value};

/// `parts` are what runs gave for the output `pin`, first to last. There is at least one.
pub fn merge_states(
    graph: &Arc<Graph>,
    modules: &[Arc<dyn Module>],
    pin: Pin<'_>,
    parts: &[ArrayRef],
    monitor: &Monitor,
) -> Result<Value> {
    let id = graph.find(pin.node)?;
    let node = &graph.nodes()[id];
    let (Definition::Call(call), Some(module), Some(parameter)) =
        (&node.definition, node.module, pin.parameter)
    else {
        unreachable!("a run has made this state")
    };
    let stage = Stage::merging(id, module, call.function, parameter as u32);
    let ready = PreparedStage::new(&stage, &*modules[module], graph, graph.handles_private(id))?;
    let merge = |lengths: Vec<usize>, states: ArrayRef| {
        let rows = Rows { first: None, batches: vec![lengths.len()] };
        let slots = [vec![lists(&Type::Bytes, lengths, states, None)?]];
        Ok(StageCall { graph, stage: &stage, ready: &ready, slots: &slots, rows: &rows, monitor }
            .run()?
            .remove(0)
            .remove(0))
    };
    let Some(first) = parts[0].as_struct_opt() else {
        return merge(vec![parts.len()], concat(parts)?).map(Value::Scalar);
    };

    // Each table ends with the row for every other key.
    let known = concat(&Vec::from_iter(parts.iter().map(|part| part.slice(0, part.len() - 1))))?;
    let (states, keys) = known.as_struct().columns().split_last().expect("it has states");
    let numbers = Keys::default().number(keys)?;
    let mut rows = Vec::from_iter(0..numbers.len() as u32);
    rows.sort_by_key(|&row| numbers[row as usize]);
    let (firsts, lengths): (Vec<_>, _) = rows
        .chunk_by(|a, b| numbers[*a as usize] == numbers[*b as usize])
        .map(|own| (own[0], own.len()))
        .unzip();
    let columns =
        keys.iter().map(|key| take(key, firsts.clone())).chain([merge(lengths, take(states, rows)?)]);
    let merged = StructArray::new(first.fields().clone(), columns.collect::<Result<_>>()?, None);
    concat(&[Arc::new(merged), parts[0].slice(first.len() - 1, 1)]).map(Value::from)
}
