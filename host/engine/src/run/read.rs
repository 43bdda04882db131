//! Opens a pass's source, and gives each morsel its rows.

use std::time::Duration;

use arrow_array::cast::AsArray;
use wadi_graph::plan::{HeldId, RowKind, ScanOrigin, Source};
use wadi_graph::{Definition, Error, ErrorKind, Result, Retry};

use super::morsel::{Cutting, Morsel, Rows};
use super::pass::{ActivePass, lock};
use crate::bind::OpenTable;
use crate::source::{ChunkScanner, ColumnIndex};
use crate::values::chunks::Chunks;
use crate::{Event, Scanner};

/// The delay between attempts stops doubling here, unless it started higher.
const LONGEST_DELAY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Reader {
    pub table: Option<OpenTable>,
    scanner: Option<Box<dyn Scanner>>,
    rows: u64,
}

impl Reader {
    pub fn of(table: Option<OpenTable>) -> Self {
        Self { table, ..Self::default() }
    }
}

impl<'a> ActivePass<'a> {
    /// Leaves the morsel with no batches if what the source rests on has failed.
    pub(super) fn claim(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        morsel.is_last = true;
        let cutting = match self.pass.source {
            Source::Once => {
                morsel.row_sets[0] = Rows { first: None, batches: vec![1] };
                return Ok(());
            }
            Source::Held(place) | Source::Scan { description: Some(place), .. }
                if self.held(place).is_none() =>
            {
                return Ok(());
            }
            Source::Held(place) if self.pass.kind == RowKind::Items => {
                Cutting::for_items(self.held(place).map_or(0, |items| items.len()), self.environment.cutting)
            }
            _ => self.environment.cutting,
        };
        let reader = &mut *lock(&self.reader);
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

    pub(super) fn decode(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        let Some(claim) = morsel.claim.take() else { return Ok(()) };
        let batches = std::mem::take(&mut morsel.row_sets[0].batches);
        let chunks = Chunks::new((claim.decode)()?);
        if chunks.len() != claim.rows {
            let message =
                format!("{} gave {} rows where it promised {}", self.pass.label, chunks.len(), claim.rows);
            return Err(Error::new(ErrorKind::Data, message));
        }
        morsel.slots[0] = chunks.cut(0, &batches)?;
        morsel.row_sets[0].batches = batches;
        Ok(())
    }

    fn scanner(&self, table: &mut Option<OpenTable>) -> Result<Box<dyn Scanner>> {
        let (scan, description, columns) = match &self.pass.source {
            Source::Scan { scan, description, columns } => (*scan, *description, columns),
            Source::Held(place) => {
                return Ok(Box::new(ChunkScanner {
                    chunks: self.held(*place).expect("it was checked").clone(),
                    position: 0,
                }));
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
        // Opening it has refused the absence of any column that has no fill.
        let mut positions = match columns {
            Some(names) => names.iter().filter_map(|name| index.position(name)).collect(),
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
            let description = self.held(description).expect("it was checked").whole()?;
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
        let retry = if let Definition::Call(call) = &node.definition { call.retry } else { None };
        self.retrying(&node.name, retry, open).map_err(|error| match error.kind() {
            ErrorKind::Cancelled => error,
            _ => error.at(prepared.graph.failure(node, None)),
        })
    }

    /// Tries again after what the world outside could mend: not after a refusal, or a mistake of the module's.
    fn retrying<T>(&self, node: &str, retry: Option<Retry>, work: impl Fn() -> Result<T>) -> Result<T> {
        let Some(Retry { attempts, mut delay }) = retry else { return work() };
        for attempt in 1..attempts {
            match work() {
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Data) => {
                    self.environment.monitor.notify(Event::Retry {
                        node,
                        attempt,
                        attempts,
                        delay,
                        error: &error,
                    });
                    self.environment.opener.wait(delay, self.environment.monitor)?;
                    delay = delay.saturating_mul(2).min(LONGEST_DELAY.max(delay));
                }
                outcome => return outcome,
            }
        }
        work().map_err(|error| error.context(format!("it gave up after {attempts} attempts")))
    }
}
