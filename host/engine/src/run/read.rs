//! Opens a pass's source, and gives each morsel its rows.

use wadi_graph::plan::{RowKind, Source};
use wadi_graph::{Error, ErrorKind, Result};

use super::morsel::{Cutting, Morsel, Rows};
use super::pass::{ActivePass, lock};
use crate::Scanner;
use crate::names::ColumnIndex;
use crate::source::ChunkScanner;
use crate::values::chunks::Chunks;

#[derive(Default)]
pub(super) struct Reader {
    scanner: Option<Box<dyn Scanner>>,
    rows: u64,
}

impl<'a> ActivePass<'a> {
    /// Leaves the morsel with no batches if what the source rests on has failed.
    pub(super) fn claim(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        morsel.is_last = true;
        if let Some(playback) = &self.playback {
            let morsels = playback.index.morsels.len().max(1);
            (morsel.is_last, morsel.fraction) =
                (morsel.index + 1 == morsels, (morsel.index + 1) as f64 / morsels as f64);
            return Ok(());
        }
        let cutting = match self.pass.source {
            Source::Once => {
                morsel.row_sets[0] = Rows { first: None, batches: vec![1] };
                return Ok(());
            }
            Source::Held(place) | Source::Scan { opened: Some(place), .. } if self.held(place).is_none() => {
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
            none => none.insert(self.scanner()?),
        };
        let claim = scanner.claim(cutting.morsel_rows(reader.rows), cutting.batch_rows.get())?;
        morsel.row_sets[0] = Rows { first: Some(reader.rows), batches: cutting.batches(claim.rows) };
        reader.rows += claim.rows as u64;
        (morsel.is_last, morsel.fraction) = (claim.is_last, claim.fraction);
        morsel.claim = Some(claim);
        Ok(())
    }

    pub(super) fn decode(&self, morsel: &mut Morsel<'a>) -> Result<()> {
        self.observe(self.pass.loads.iter().map(|&(_, slot)| slot).filter(|_| morsel.index == 0), morsel);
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
        self.observe([0], morsel);
        Ok(())
    }

    fn scanner(&self) -> Result<Box<dyn Scanner>> {
        let (scan, columns) = match &self.pass.source {
            Source::Scan { scan, columns, .. } => (*scan, columns),
            Source::Held(place) => {
                return Ok(Box::new(ChunkScanner {
                    chunks: self.held(*place).expect("it was checked").clone(),
                    position: 0,
                }));
            }
            Source::Once => unreachable!("it has no rows to claim"),
        };
        let table = self.table(scan);
        let index = ColumnIndex::new(table.source.columns().iter().map(|column| column.name.as_str()))?;
        // Opening it has refused the absence of any column that has no fill.
        let mut positions = match columns {
            Some(names) => names.iter().filter_map(|name| index.position(name)).collect(),
            None => Vec::from_iter(0..table.types.len()),
        };
        positions.sort_unstable();
        positions.dedup();
        table.scan(&positions, None)
    }
}
