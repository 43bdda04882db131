//! Takes a morsel through the steps of a pass.

use std::sync::{Arc, Mutex, MutexGuard};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use wadi_graph::plan::{HeldId, HostOp, Kind, Operation, Pass, Plan, ScanOrigin, Source};
use wadi_graph::{Error, ErrorKind, Field, ModuleId, Result};

use super::morsel::{Morsel, Rows};
use super::stage::StageCall;
use super::{Environment, frame, host};
use crate::bind::OpenTable;
use crate::source::{ChunkScanner, ColumnIndex, expect_columns};
use crate::values::chunks::Chunks;
use crate::{Scanner, SourceColumn};

#[derive(Clone, Copy)]
enum Step {
    Claim,
    Decode,
    Operation(usize),
    /// The ordered half of a write.
    Append,
}

/// What an ordered operation remembers from one morsel to the next.
#[derive(Default)]
struct Memory {
    /// The rows held so far, or those that the next windows reach back to.
    arrays: Vec<ArrayRef>,
    /// Bytes held, or rows numbered.
    count: u64,
    data_type: Option<DataType>,
}

#[derive(Default)]
struct Reader {
    table: Option<OpenTable>,
    scanner: Option<Box<dyn Scanner>>,
    rows: u64,
}

pub(super) struct ActivePass<'a> {
    environment: Environment<'a>,
    index: usize,
    pass: &'a Pass,
    steps: Vec<(Step, bool)>,
    /// The held values that it reads, in the order of `pass.reads`.
    held: Vec<Arc<Chunks>>,
    /// One array for each of the pass's loads.
    loaded: Vec<ArrayRef>,
    /// Ordering already keeps two threads from these; the locks prove it to the compiler.
    reader: Mutex<Reader>,
    memories: Vec<Mutex<Memory>>,
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().expect("a panic ends the run")
}

impl<'a> ActivePass<'a> {
    pub fn new(
        environment: Environment<'a>,
        plan: &'a Plan,
        index: usize,
        held: &[Option<Arc<Chunks>>],
        tables: &mut [Option<OpenTable>],
    ) -> Result<Self> {
        let pass = &plan.passes[index];
        let value = |place: HeldId| held[place].as_ref().expect("an earlier pass holds it");
        let mut steps = vec![(Step::Claim, true), (Step::Decode, false)];
        for (position, operation) in pass.operations.iter().enumerate() {
            let is_ordered = matches!(
                operation.kind,
                Kind::Hold { .. } | Kind::Settle { .. } | Kind::Host(HostOp::Frame(..))
            );
            steps.push((Step::Operation(position), is_ordered));
            steps.extend(
                matches!(operation.kind, Kind::Host(HostOp::Write(_))).then_some((Step::Append, true)),
            );
        }
        let table = if let Source::Scan { scan, .. } = pass.source { tables[scan].take() } else { None };
        Ok(Self {
            environment,
            index,
            pass,
            steps,
            held: pass.reads.iter().map(|&place| value(place).clone()).collect(),
            loaded: pass.loads.iter().map(|&(place, _)| value(place).whole()).collect::<Result<_>>()?,
            reader: Mutex::new(Reader { table, ..Reader::default() }),
            memories: pass.operations.iter().map(|_| Mutex::default()).collect(),
        })
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn is_ordered(&self, step: usize) -> bool {
        self.steps[step].1
    }

    pub fn new_morsel(&self, index: usize) -> Morsel<'a> {
        let mut slots = vec![Vec::new(); self.pass.slots];
        self.pass
            .loads
            .iter()
            .zip(&self.loaded)
            .for_each(|(&(_, slot), array)| slots[slot].push(array.clone()));
        let row_sets = vec![Rows::default(); self.pass.row_sets];
        Morsel { index, step: 0, is_last: false, fraction: 0.0, slots, row_sets, claim: None, append: None }
    }

    /// Runs one ordered step, so that the next morsel can have its turn, or all steps up to the next
    /// ordered one. A morsel that is the only one has nobody to wait for.
    pub fn advance(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        loop {
            self.environment.monitor.proceed()?;
            let (step, was_ordered) = self.steps[morsel.step];
            match step {
                Step::Claim => self.claim(morsel)?,
                Step::Decode => self.decode(morsel)?,
                Step::Operation(position) => self.operate(position, morsel)?,
                Step::Append => morsel.append.take().expect("a write comes first")()?,
            }
            morsel.step += 1;
            let is_alone = morsel.index == 0 && morsel.is_last;
            if morsel.step == self.steps() || (!is_alone && (was_ordered || self.is_ordered(morsel.step))) {
                return Ok(());
            }
        }
    }

    /// Passes on what later passes need, and lets go of what they do not.
    pub fn finish(&self, held: &mut [Option<Arc<Chunks>>], tables: &mut [Option<OpenTable>]) {
        for (operation, memory) in self.pass.operations.iter().zip(&self.memories) {
            if let Kind::Hold { held: place, .. } = operation.kind {
                held[place] = Some(Arc::new(Chunks::new(std::mem::take(&mut lock(memory).arrays))));
            }
        }
        self.pass.releases.iter().for_each(|&place| held[place] = None);
        if let Source::Scan { scan, .. } = self.pass.source {
            tables[scan] = lock(&self.reader).table.take();
        }
    }

    fn held(&self, place: HeldId) -> &Arc<Chunks> {
        &self.held[self.pass.reads.binary_search(&place).expect("the pass lists what it reads")]
    }

    fn claim(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        if let Source::Once = self.pass.source {
            morsel.is_last = true;
            morsel.row_sets[0] = Rows { first: None, batches: vec![1] };
            return Ok(());
        }
        let (cutting, reader) = (self.environment.cutting, &mut *lock(&self.reader));
        let scanner = match &mut reader.scanner {
            Some(scanner) => scanner,
            none => none.insert(self.scanner(&mut reader.table)?),
        };
        let claim = scanner.claim(cutting.morsel_rows(morsel.index), cutting.batch_rows.get())?;
        morsel.row_sets[0] = Rows { first: Some(reader.rows), batches: cutting.batches(claim.rows) };
        reader.rows += claim.rows as u64;
        (morsel.is_last, morsel.fraction) = (claim.is_last, claim.fraction);
        morsel.claim = Some(claim);
        Ok(())
    }

    fn scanner(&self, table: &mut Option<OpenTable>) -> Result<Box<dyn Scanner>> {
        let (scan, description, columns) = match &self.pass.source {
            Source::Scan { scan, description, columns } => (*scan, *description, columns),
            Source::Held(place) => {
                return Ok(Box::new(ChunkScanner { chunks: self.held(*place).clone(), position: 0 }));
            }
            Source::Once => unreachable!("it has no rows to claim"),
        };
        // A table stays open from pass to pass, so that each reads the same version of it.
        let OpenTable { source, types } = match (table, description) {
            (Some(table), _) => table,
            (none, description) => {
                none.insert(self.open(scan, description.expect("a supplied table is open"))?)
            }
        };
        let index = ColumnIndex::new(source.columns().iter().map(|column| column.name.as_str()))?;
        let mut positions = match columns {
            Some(names) => names.iter().map(|name| index.find(name)).collect::<Result<_>>()?,
            None => Vec::from_iter(0..types.len()),
        };
        positions.sort_unstable();
        positions.dedup();
        source.scan(
            &positions.into_iter().map(|position| (position, types[position].clone())).collect::<Vec<_>>(),
        )
    }

    fn open(&self, scan: usize, description: HeldId) -> Result<OpenTable> {
        let prepared = self.environment.prepared;
        let scan = &prepared.planned.scans[scan];
        let ScanOrigin::Deferred(node) = scan.origin else { unreachable!("only a node describes a table") };
        let node = &prepared.graph.nodes()[node];
        let slot = prepared.graph.slot(node.module.expect("a node is in a module"));
        let open = || {
            let description = self.held(description).whole()?;
            let Some(json) = description.as_string::<i32>().iter().next().flatten() else {
                return Err(Error::new(
                    ErrorKind::Node,
                    "an argument is null, but its parameter is not an Option",
                ));
            };
            let deferred = serde_json::from_str(json)
                .map_err(Error::wrap(ErrorKind::Module, "it describes no known kind of table"))?;
            OpenTable::new(self.environment.opener.open(slot, deferred)?, scan)
        };
        open().map_err(|error| error.at(prepared.graph.failure(node, None)))
    }

    fn decode(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        let Some(claim) = morsel.claim.take() else { return Ok(()) };
        let chunks = Chunks::new((claim.decode)()?);
        if chunks.len() != claim.rows {
            let message =
                format!("{} gave {} rows where it promised {}", self.pass.label, chunks.len(), claim.rows);
            return Err(Error::new(ErrorKind::Data, message));
        }
        morsel.slots[0] = chunks.cut(0, &morsel.row_sets[0].batches)?;
        Ok(())
    }

    fn operate(&self, position: usize, morsel: &mut Morsel<'a>) -> Result<()> {
        let operation = &self.pass.operations[position];
        let inputs: Vec<&[ArrayRef]> = operation.inputs.iter().map(|&slot| &morsel.slots[slot][..]).collect();
        let rows = &morsel.row_sets[operation.row_set];
        let memory = || lock(&self.memories[position]);
        let outputs = match &operation.kind {
            Kind::Stage(stage) => {
                let Environment { prepared, monitor, .. } = self.environment;
                let ready = prepared.stages[self.index][position].as_ref().expect("each stage is prepared");
                StageCall { graph: &prepared.graph, stage, ready, slots: &morsel.slots, rows, monitor }
                    .run()?
            }
            Kind::Host(HostOp::Write(target)) => {
                let batches = inputs[0].iter().map(|table| RecordBatch::from(table.as_struct())).collect();
                morsel.append = Some(self.environment.sinks[*target].encode(batches)?);
                Vec::new()
            }
            Kind::Host(HostOp::Frame(window, element)) => {
                vec![frame::frame(window, element, inputs[0], &mut memory().arrays)?]
            }
            Kind::Host(op) => vec![host::apply(op, &operation.label, &inputs, rows)?],
            Kind::Replay(place) => vec![self.replay(operation, self.held(*place), rows, morsel.is_last)?],
            Kind::Hold { for_module, .. } => {
                self.hold(operation, inputs[0], *for_module, &mut memory())?;
                Vec::new()
            }
            Kind::Settle { columns, starts } => {
                let (memory, mut arrays) = (&mut *memory(), inputs[0].to_vec());
                check_returned(&arrays, columns, &mut memory.data_type).map_err(|error| {
                    error.context(format!("{} returned the wrong columns", operation.label))
                })?;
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
        };
        operation.outputs.iter().zip(outputs).for_each(|(&slot, output)| morsel.slots[slot] = output);
        operation.frees.iter().for_each(|&slot| morsel.slots[slot].clear());
        Ok(())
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
        memory.arrays.extend_from_slice(arrays);
        let Some(module) = module else { return Ok(()) };
        let prepared = self.environment.prepared;
        memory.count += arrays
            .iter()
            .map(|array| array.to_data().get_slice_memory_size().unwrap_or(0) as u64)
            .sum::<u64>();
        let (limit, slot) = (prepared.modules[module].memory_limit(), prepared.graph.slot(module));
        if memory.count > limit as u64 {
            let message = format!(
                "module `{slot}` takes all of {} at once, which is more than its {} MiB",
                operation.label,
                limit >> 20
            );
            let hint = format!(
                "stream it with `Batch` or `Folded`, or raise `memory` under [limits.{slot}] in wadi.toml"
            );
            return Err(Error::new(ErrorKind::Limit, message).hint(hint));
        }
        Ok(())
    }
}

/// What a node returns has the columns that it promised, and the same ones each time.
fn check_returned(arrays: &[ArrayRef], promised: &[Field], first: &mut Option<DataType>) -> Result<()> {
    if let (None, DataType::Struct(fields)) = (&first, arrays[0].data_type()) {
        expect_columns(
            &SourceColumn::of(fields),
            promised.iter().map(|column| (column.name.as_str(), Some(&column.ty))),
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
