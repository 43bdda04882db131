//! Runs one stage over one morsel, in a fresh instance.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use wadi_graph::plan::{Length, Stage};
use wadi_graph::{Error, ErrorKind, Graph, Result, Type};

use super::morsel::Rows;
use crate::ipc::{self, Expected, Pieces};
use crate::kernels::views::compact;
use crate::prepared::PreparedStage;
use crate::values::chunks::concat;
use crate::{Fault, FaultRow, Instance, Key, Monitor, States, table_array};

/// A batch of more bytes than this is pushed in parts. It would otherwise miss the caches, have the system find fresh
/// memory for the instance, and with long enough rows go past the memory limit.
const LARGEST_PUSH: usize = 4 << 20;
const PART_BYTES: usize = 1 << 20;
/// Each piece of a stream has a cost of its own, so a part of very many columns is larger.
const PART_BYTES_FOR_EACH_PIECE: usize = 8 << 10;

/// The rows of a batch that go in one call.
#[derive(Clone)]
struct Part {
    batch: usize,
    rows: Range<usize>,
}

pub(crate) struct StageCall<'a> {
    pub graph: &'a Graph,
    pub stage: &'a Stage,
    pub ready: &'a PreparedStage,
    pub slots: &'a [Vec<ArrayRef>],
    pub rows: &'a Rows,
    pub monitor: &'a Monitor,
}

fn states_array((bytes, lengths): States) -> Result<ArrayRef> {
    let total: u64 = lengths.iter().copied().map(u64::from).sum();
    if total != bytes.len() as u64 || i32::try_from(total).is_err() {
        return Err(Error::new(
            ErrorKind::Module,
            "its states do not match their lengths, or take over 2 GiB",
        ));
    }
    let offsets = OffsetBuffer::from_lengths(lengths.into_iter().map(|length| length as usize));
    Ok(Arc::new(BinaryArray::new(offsets, bytes.into(), None)))
}

impl StageCall<'_> {
    /// The emitted columns, then the states.
    pub fn run(&self) -> Result<Vec<Vec<ArrayRef>>> {
        let mut instance = self
            .open(&self.monitor.of_stage(&self.ready.speakers))
            .map_err(|fault| self.blame(fault, None))?;
        let mut outputs = vec![Vec::with_capacity(self.rows.batches.len()); self.stage.emits.len()];
        for whole in self.batches() {
            match self.push_batch(&mut *instance, whole) {
                Ok(arrays) => outputs.iter_mut().zip(arrays).for_each(|(output, array)| output.push(array)),
                Err((fault, part)) => {
                    drop(instance);
                    return Err(self.blame(*fault, Some(part)));
                }
            }
        }
        let folds = self.folds();
        if folds > 0 {
            let states = instance.finish().map_err(|fault| self.blame(fault, None))?;
            if states.len() != folds {
                let error = Error::new(
                    ErrorKind::Module,
                    format!("it gave the states of {} folds, not {folds}", states.len()),
                );
                return Err(self.blame(error.into(), None));
            }
            for states in states {
                outputs.push(vec![states_array(states).map_err(|error| self.blame(error.into(), None))?]);
            }
        }
        Ok(outputs)
    }

    /// Of every byte that the instance would be sent. An instance that is pure can know nothing else.
    pub fn digest(&self, signature: &Key) -> Result<Key> {
        let mut hasher = blake3::Hasher::new_keyed(signature.as_bytes());
        let mut add = |rows: usize, streams: Vec<Pieces>| {
            hasher.update(&(rows as u64).to_le_bytes());
            streams.iter().flatten().for_each(|piece| _ = hasher.update(piece));
        };
        add(self.rows.batches.len(), self.constants()?);
        for whole in self.batches() {
            add(whole.rows.len(), self.inputs(&whole)?);
        }
        Ok(hasher.finalize())
    }

    fn batches(&self) -> impl Iterator<Item = Part> {
        self.rows.batches.iter().enumerate().map(|(batch, &rows)| Part { batch, rows: 0..rows })
    }

    fn folds(&self) -> usize {
        self.stage.program.steps.iter().filter(|step| step.action.updates()).count()
    }

    /// `None` to push all the rows at once. A table or a fold could tell where it was cut, and windows share
    /// their values, so that each part might have them all.
    fn part_rows(&self, inputs: &[Pieces], rows: usize) -> Option<usize> {
        let pieces = inputs.iter().flatten();
        let bytes =
            Some(pieces.clone().map(Buffer::len).sum::<usize>()).filter(|&bytes| bytes > LARGEST_PUSH)?;
        let mut types =
            self.stage.streams[self.stage.program.constants.len()..].iter().flat_map(|own| &own.types);
        let is_by_row = self.stage.length == Length::OfBatch
            && self.folds() == 0
            && self.ready.output.is_some()
            && !types.any(|ty| matches!(ty, Type::Table | Type::Window(_)));
        let parts = bytes.div_ceil(PART_BYTES.max(PART_BYTES_FOR_EACH_PIECE * pieces.count()));
        (is_by_row && rows > 1).then(|| rows.div_ceil(parts))
    }

    /// A fault comes with the part that it is in.
    fn push_batch(
        &self,
        instance: &mut dyn Instance,
        whole: Part,
    ) -> Result<Vec<ArrayRef>, (Box<Fault>, Part)> {
        let mut push = |part: &Part, inputs: Result<Vec<Pieces>>| {
            let rows = part.rows.len();
            let stream = inputs.map_err(Fault::from).and_then(|inputs| instance.push(rows as u32, &inputs));
            let arrays = stream.and_then(|stream| Ok(self.emitted(stream, rows)?));
            arrays.map_err(|fault| (Box::new(fault), part.clone()))
        };
        let (inputs, rows) = (self.inputs(&whole), whole.rows.len());
        let Some(step) = inputs.as_ref().ok().and_then(|inputs| self.part_rows(inputs, rows)) else {
            return push(&whole, inputs);
        };
        drop(inputs);
        let mut columns = vec![Vec::new(); self.stage.emits.len()];
        for start in (0..rows).step_by(step) {
            let part = Part { rows: start..rows.min(start + step), ..whole };
            let arrays = push(&part, self.inputs(&part))?;
            columns.iter_mut().zip(arrays).for_each(|(column, array)| column.push(array));
        }
        let joined = columns.iter().map(|parts| concat(parts)).collect::<Result<_>>();
        joined.map_err(|error| (Box::new(error.into()), whole))
    }

    fn constants(&self) -> Result<Vec<Pieces>> {
        self.encode(0..self.stage.program.constants.len(), |arrays| arrays[0].clone())
    }

    fn inputs(&self, Part { batch, rows }: &Part) -> Result<Vec<Pieces>> {
        self.encode(self.stage.program.constants.len()..self.stage.streams.len(), |arrays| {
            let array = &arrays[*batch];
            if rows.len() == array.len() { array.clone() } else { array.slice(rows.start, rows.len()) }
        })
    }

    fn open(&self, monitor: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        self.ready.runnable.open(&self.constants()?, monitor)
    }

    fn encode(&self, streams: Range<usize>, pick: impl Fn(&[ArrayRef]) -> ArrayRef) -> Result<Vec<Pieces>> {
        let encode = |position: usize| {
            let arrays: Vec<_> =
                self.stage.streams[position].slots.iter().map(|&slot| pick(&self.slots[slot])).collect();
            match &self.ready.encoders[position] {
                Some(encoder) => encoder.encode(arrays.into_iter().map(compact).collect::<Result<_>>()?),
                None => ipc::encode_table(&arrays[0]),
            }
        };
        streams.map(encode).collect()
    }

    fn emitted(&self, stream: Option<Buffer>, pushed: usize) -> Result<Vec<ArrayRef>> {
        if self.stage.emits.is_empty() {
            return Ok(Vec::new());
        }
        let stream = stream.ok_or_else(|| Error::new(ErrorKind::Module, "the module emitted nothing"))?;
        let expected = self
            .ready
            .output
            .as_ref()
            .map(|output| Expected::Columns { schema: &output.schema, message: &output.schema_message });
        let batch = ipc::decode(&stream, expected.unwrap_or(Expected::AnyTable))?;
        let wanted = match self.stage.length {
            Length::OfBatch => pushed,
            Length::Of(slot) => self.slots[slot][0].len(),
            Length::Any => batch.num_rows(),
        };
        if batch.num_rows() != wanted {
            let message =
                format!("it must return one row for each of {wanted}, but it returned {}", batch.num_rows());
            return Err(Error::new(ErrorKind::Node, message));
        }
        Ok(if expected.is_some() { batch.into_parts().1 } else { vec![table_array(batch)] })
    }

    /// Names the node, the row and the source line.
    fn blame(&self, fault: Fault, part: Option<Part>) -> Error {
        let only_step = (self.stage.nodes.len() == 1).then_some(0);
        let node = fault.step.or(only_step).and_then(|step| self.stage.nodes.get(step as usize));
        let (Some(&node), false) = (node, fault.error.kind() == ErrorKind::Cancelled) else {
            return match fault.error.kind() {
                ErrorKind::Cancelled => fault.error,
                _ => fault.error.context(format!("module `{}` failed", self.graph.slot(self.stage.module))),
            };
        };
        let row = part.and_then(|part| {
            let start = self.rows.start_of(part.batch)? + part.rows.start as u64;
            let row = match fault.row {
                FaultRow::Known(row) => Some(row as usize).filter(|&row| row < part.rows.len()),
                FaultRow::Replayable => self.first_trapping_row(&part, fault.step),
                FaultRow::Unknown => None,
            };
            Some(start + row? as u64)
        });
        let mut failure = self.graph.failure(&self.graph.nodes()[node], row);
        let mut error = fault.error;
        // A panic inside a library is best placed at the node that called it.
        match fault.location {
            Some(location) if location.starts_with('/') => {
                error = error.cause(format!("raised at {location}"))
            }
            Some(location) => failure.location = location,
            None => {}
        }
        error.at(failure)
    }

    /// Finds the shortest start of the part on which the same step traps. A node can only read its
    /// inputs, so running it again is safe, and the loops that do not fail need not count rows.
    fn first_trapping_row(&self, part: &Part, step: Option<u32>) -> Option<usize> {
        let monitor = self.monitor.silenced();
        let traps = |rows: usize| {
            let start = Part { rows: part.rows.start..part.rows.start + rows, ..*part };
            let pushed = self
                .open(&monitor)
                .and_then(|mut instance| instance.push(rows as u32, &self.inputs(&start)?));
            pushed.is_err_and(|fault| fault.step == step)
        };
        let lengths = Vec::from_iter(0..=part.rows.len());
        let shortest = lengths.partition_point(|&rows| !traps(rows));
        // If it traps on no rows, or only after earlier batches, no row is at fault.
        lengths.get(shortest)?.checked_sub(1)
    }
}
