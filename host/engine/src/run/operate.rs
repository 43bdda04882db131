//! Runs one operation on one morsel.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use wadi_graph::plan::{HostOp, Kind, Operation, Plan, RowKind, Stage};
use wadi_graph::{Error, ErrorKind, Field, Limit, ModuleId, Result, Rule, toml_key};

use super::morsel::{Morsel, Rows};
use super::outside::done;
use super::pass::{ActivePass, lock};
use super::stage::StageCall;
use crate::cache::frames;
use crate::checks::{Tally, judge};
use crate::kernels::draws::draws;
use crate::kernels::frame::{Frame, Framer};
use crate::kernels::keys::Keys;
use crate::kernels::lookup::{Index, pick};
use crate::kernels::reduce::Reducer;
use crate::kernels::{columns, groups, items, pins, views};
use crate::names::expect_columns;
use crate::values::chunks::Chunks;
use crate::values::convert::convert;
use crate::{SourceColumn, arrow_error};

/// What an operation remembers from one morsel to the next. Each uses one or two of these.
#[derive(Default)]
pub(super) struct Memory {
    pub held: Vec<ArrayRef>,
    pub tally: Tally,
    /// Bytes held, or rows numbered.
    count: u64,
    data_type: Option<DataType>,
    keys: Keys,
    framer: Framer,
    reducer: Reducer,
}

/// How an operation shares morsels between threads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turns {
    AnyOrder,
    InOrder,
    /// In any order, and then with a part that it leaves for the morsel's turn.
    Appends,
}

pub(super) fn turns(kind: &Kind, plan: &Plan) -> Turns {
    match kind {
        Kind::Host(HostOp::Check(check)) if plan.checks[*check].check.rule == Rule::Unique => Turns::InOrder,
        Kind::Host(HostOp::Write(_) | HostOp::Check(_)) | Kind::Store { .. } => Turns::Appends,
        Kind::Hold { .. } | Kind::Reduce { .. } | Kind::Settle { .. } => Turns::InOrder,
        Kind::Host(HostOp::Frame { .. } | HostOp::Number | HostOp::NewKeys) => Turns::InOrder,
        Kind::Stage(_) | Kind::Host(_) | Kind::Replay(_) => Turns::AnyOrder,
    }
}

impl<'a> ActivePass<'a> {
    pub(super) fn memory(&self, position: usize) -> &Arc<std::sync::Mutex<Memory>> {
        self.memories[position].as_ref().expect("an operation that takes turns has memory")
    }

    /// What goes into the operation's output slots.
    pub(super) fn operate(&self, position: usize, morsel: &mut Morsel<'a>) -> Result<Vec<Vec<ArrayRef>>> {
        let operation = &self.pass.operations[position];
        let inputs: Vec<&[ArrayRef]> = operation.inputs.iter().map(|&slot| &morsel.slots[slot][..]).collect();
        let rows = &morsel.row_sets[operation.row_set];
        let memory = || lock(self.memory(position));
        let unusable = |error: Error| error.context(format!("cannot use {}", operation.label));
        let batches = || inputs[0].iter().map(|table| RecordBatch::from(table.as_struct())).collect();
        if let Some((recording, watch)) =
            self.recording.as_ref().zip(self.watch.as_ref()).filter(|_| operation.kind.is_sink())
        {
            recording.add(morsel.index, position, &inputs, watch.work());
        }
        Ok(match &operation.kind {
            Kind::Stage(stage) => self.call(position, stage, &morsel.slots, rows)?,
            Kind::Host(HostOp::Write(target)) => {
                morsel.append = Some(self.environment.sinks[*target].encode(batches())?);
                Vec::new()
            }
            Kind::Store { held, store } => {
                morsel.append =
                    Some(self.sink(*held, store, &operation.label, &inputs[1..])?.encode(batches())?);
                Vec::new()
            }
            Kind::Host(HostOp::Open(scan)) => {
                self.open(*scan, &operation.label, &inputs).map(|()| vec![vec![done()]])?
            }
            Kind::Host(HostOp::Vet(node, effect)) => {
                self.vet(*node, effect, &inputs).map(|()| vec![vec![done()]])?
            }
            Kind::Host(HostOp::Fetch(node, effect, ty)) => {
                vec![vec![self.fetch(*node, effect, ty.as_ref(), &inputs)?]]
            }
            Kind::Host(HostOp::Http(node, retry)) => vec![self.send(*node, *retry, inputs[0], rows)?],
            Kind::Host(op @ HostOp::Flatten(Some(module))) => {
                let prepared = self.environment.prepared;
                let limits = prepared.modules[*module].limits();
                if items::count(&inputs[0][0]) > limits.fan_out {
                    return Err(unusable(limits.refusal(Limit::FanOut, prepared.graph.slot(*module))));
                }
                vec![apply(op, &inputs, rows).map_err(unusable)?]
            }
            Kind::Host(HostOp::Match) => vec![self.matches(position, &inputs).map_err(unusable)?],
            Kind::Host(HostOp::Check(check)) => {
                match &self.plan.checks[*check].check.rule {
                    Rule::Unique => {
                        let Memory { keys, tally, .. } = &mut *memory();
                        tally.add(judge(&Rule::Unique, &inputs, rows.first, keys).map_err(unusable)?);
                    }
                    rule => {
                        let tally =
                            judge(rule, &inputs, rows.first, &mut Keys::default()).map_err(unusable)?;
                        let memory = self.memory(position).clone();
                        morsel.append = Some(Box::new(move || {
                            lock(&memory).tally.add(tally);
                            Ok(())
                        }));
                    }
                }
                Vec::new()
            }
            Kind::Host(HostOp::Frame { element, settings, sorts, is_order_typed }) => {
                let (first_row, is_last) = (rows.first.unwrap_or(0), morsel.is_last);
                let frame = Frame {
                    element,
                    settings,
                    inputs: &inputs,
                    sorts: *sorts,
                    is_order_typed: *is_order_typed,
                    first_row,
                    is_last,
                };
                vec![memory().framer.frame(&frame).map_err(unusable)?]
            }
            Kind::Host(HostOp::Number) => {
                vec![groups::number(inputs[0], &mut memory().keys).map_err(unusable)?]
            }
            Kind::Host(HostOp::NewKeys) => {
                vec![vec![pins::new_keys(inputs[0], &mut memory().keys).map_err(unusable)?]]
            }
            Kind::Host(HostOp::Recall) => {
                let table = self.environment.prepared.recalled.of(&inputs[0][0]).map_err(unusable)?;
                let views =
                    |batch: usize| table.views(&Vec::from_iter(inputs[1..].iter().map(|key| &key[batch])));
                vec![(0..inputs[1].len()).map(views).collect::<Result<_>>().map_err(unusable)?]
            }
            Kind::Host(op) => vec![apply(op, &inputs, rows).map_err(unusable)?],
            Kind::Replay(place) => {
                vec![self.replay(
                    operation,
                    self.held(*place).expect("it was checked"),
                    rows,
                    morsel.is_last,
                )?]
            }
            Kind::Hold { for_module, .. } => {
                self.hold(operation, inputs[0], *for_module, &mut memory())?;
                Vec::new()
            }
            Kind::Reduce { merge, .. } => {
                let Memory { reducer, held, .. } = &mut *memory();
                reducer.add(&inputs[0][0], &inputs[1][0]).map_err(unusable)?;
                if morsel.is_last || reducer.is_due() {
                    let groups =
                        Rows { first: None, batches: self.environment.cutting.batches(reducer.groups()) };
                    *held = reducer.merge(&groups.batches, |lists| {
                        Ok(self.call(position, merge, &[lists], &groups)?.remove(0))
                    })?;
                }
                Vec::new()
            }
            Kind::Settle { columns, starts } => {
                let (memory, mut arrays) = (&mut *memory(), inputs[0].to_vec());
                check_returned(&arrays, columns, &mut memory.data_type)
                    .map_err(|error| error.context(format!("{} has the wrong columns", operation.label)))?;
                if let Some(row_set) = *starts {
                    let chunks = Chunks::new(arrays);
                    let rows = Rows {
                        first: Some(memory.count),
                        batches: self.environment.cutting.batches(chunks.len()),
                    };
                    memory.count += chunks.len() as u64;
                    arrays = chunks.cut(0, &rows.batches)?;
                    morsel.row_sets[row_set] = rows;
                }
                vec![arrays]
            }
        })
    }

    fn call(
        &self,
        position: usize,
        stage: &Stage,
        slots: &[Vec<ArrayRef>],
        rows: &Rows,
    ) -> Result<Vec<Vec<ArrayRef>>> {
        let (prepared, monitor) = (self.environment.prepared, self.environment.monitor);
        let ready = prepared.stages[self.index][position].as_ref().expect("each stage is prepared");
        let unnumbered = (self.pass.kind == RowKind::Groups).then(|| Rows { first: None, ..rows.clone() });
        let call = StageCall {
            graph: &prepared.graph,
            stage,
            ready,
            slots,
            rows: unnumbered.as_ref().unwrap_or(rows),
            monitor,
        };
        let cached = self
            .environment
            .cache
            .and_then(|cache| Some((cache, prepared.signature(self.index).stages[position].as_ref()?)));
        let (outputs, is_cached) = match cached {
            Some((cache, signature)) => {
                self.stage_memos[position].run(&call, signature, cache, self.environment.world)?
            }
            None => (call.run()?, false),
        };
        if let Some(watch) = &self.watch {
            watch.count_morsel(
                position,
                rows.rows(),
                outputs.first().filter(|_| !stage.emits.is_empty()),
                is_cached,
            );
        }
        Ok(outputs)
    }

    fn matches(&self, position: usize, inputs: &[&[ArrayRef]]) -> Result<Vec<ArrayRef>> {
        let (whole, wanted) = inputs.split_at(inputs.len() / 2);
        let batch = |columns: &[&[ArrayRef]], batch: usize| -> Vec<_> {
            columns.iter().map(|column| column[batch].clone()).collect()
        };
        let index = self.indexes[&position].get_or_init(|| Index::of(&batch(whole, 0), &batch(wanted, 0)));
        let index = index.as_ref().map_err(Clone::clone)?;
        (0..wanted[0].len()).map(|number| index.find(&batch(wanted, number))).collect()
    }

    fn replay(
        &self,
        operation: &Operation,
        column: &Chunks,
        rows: &Rows,
        is_last: bool,
    ) -> Result<Vec<ArrayRef>> {
        let start = rows.first.unwrap_or_default() as usize;
        let end = start + rows.rows();
        if end > column.len() || (is_last && end < column.len()) {
            let count = if is_last { end.to_string() } else { format!("at least {end}") };
            let message =
                format!("{} has {} rows, but it goes with {count} rows", operation.label, column.len());
            return Err(Error::new(ErrorKind::Data, message)
                .cause(format!("those rows come from {}", self.pass.label)));
        }
        column.cut(start, &rows.batches)
    }

    fn hold(
        &self,
        operation: &Operation,
        arrays: &[ArrayRef],
        module: Option<ModuleId>,
        memory: &mut Memory,
    ) -> Result<()> {
        memory.held.extend_from_slice(arrays);
        let Some(module) = module else { return Ok(()) };
        let prepared = self.environment.prepared;
        memory.count += frames::size(arrays);
        let (limit, slot) = (prepared.modules[module].limits().memory, prepared.graph.slot(module));
        if memory.count > limit as u64 {
            let message = format!(
                "module `{slot}` takes all of {} at once, which is more than its {} MiB",
                operation.label,
                limit >> 20
            );
            let hint = format!(
                "stream it with `Batch` or `Folded`, or raise `memory` under [limits.{}] in wadi.toml",
                toml_key(slot)
            );
            return Err(Error::new(ErrorKind::Limit, message).hint(hint));
        }
        Ok(())
    }
}

/// The operations that remember nothing.
fn apply(op: &HostOp, inputs: &[&[ArrayRef]], rows: &Rows) -> Result<Vec<ArrayRef>> {
    let whole = |position: usize| &inputs[position][0];
    Ok(match op {
        HostOp::Field(name) => columns::extract(name, inputs[0], inputs.get(1).map(|fill| &fill[0]))?,
        HostOp::Convert(ty) => {
            let batches = inputs[0].iter().enumerate();
            batches.map(|(batch, array)| convert(array, ty, rows.start_of(batch))).collect::<Result<_>>()?
        }
        HostOp::Count => {
            let counts = inputs[0].iter().map(|flags| arrow_cast::cast(flags, &DataType::UInt8));
            counts.collect::<Result<_, _>>().map_err(arrow_error)?
        }
        HostOp::Repeat => columns::repeat(whole(0), &rows.batches)?,
        HostOp::Assemble(parts) => columns::assemble(parts, inputs, &rows.batches)?,
        HostOp::Pack { element, keys } => columns::pack(element, keys.as_deref(), inputs, &rows.batches)?,
        HostOp::Listify(element) => vec![items::lists(element, [whole(0).len()], whole(0).clone(), None)?],
        HostOp::Draws(node) => {
            let batches = inputs[0].iter().enumerate();
            batches.map(|(batch, seeds)| draws(node, seeds, rows.start_of(batch).unwrap_or(0))).collect()
        }
        HostOp::Flatten(_) => vec![items::flatten(whole(0))?],
        HostOp::Spread => vec![items::spread(whole(0), whole(1))?],
        HostOp::Regroup(element) => vec![items::regroup(element, whole(0), whole(1))?],
        HostOp::Group => groups::group(inputs)?,
        HostOp::Pin(positions) => vec![pins::table(positions, whole(0), whole(1), whole(2))?],
        HostOp::Members => groups::members(inputs),
        HostOp::Land => groups::land(whole(0), inputs[1])?,
        HostOp::View => views::of_states(inputs[0], inputs.get(1).copied())?,
        HostOp::Pick { without } => {
            inputs[1].iter().map(|matches| pick(whole(0), matches, without)).collect::<Result<_>>()?
        }
        HostOp::Frame { .. }
        | HostOp::Number
        | HostOp::NewKeys
        | HostOp::Recall
        | HostOp::Check(_)
        | HostOp::Write(_)
        | HostOp::Match => {
            unreachable!("these remember")
        }
        HostOp::Open(_) | HostOp::Fetch(..) | HostOp::Vet(..) | HostOp::Http(..) => {
            unreachable!("these reach outside")
        }
    })
}

/// What a node returns has the columns that it promised, and the same ones each time.
fn check_returned(arrays: &[ArrayRef], promised: &[Field], first: &mut Option<DataType>) -> Result<()> {
    if let (None, DataType::Struct(fields)) = (&first, arrays[0].data_type()) {
        expect_columns(
            &SourceColumn::of(fields),
            promised.iter().map(|column| (column.name.as_str(), Some(&column.ty), true)),
        )?;
    }
    let first = first.get_or_insert_with(|| arrays[0].data_type().clone());
    match arrays.iter().find(|array| array.data_type() != first) {
        Some(other) => Err(Error::new(
            ErrorKind::Node,
            format!("one batch is {first}, and another is {}", other.data_type()),
        )),
        None => Ok(()),
    }
}
