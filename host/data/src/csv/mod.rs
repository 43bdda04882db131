//! Reads CSV as people save it.

mod cells;
mod grid;
mod layout;
mod marks;
mod records;
mod rows;

use std::sync::{Arc, OnceLock};

use cells::CellReader;
use grid::Grid;
use layout::{DecimalMark, Layout};
use rows::Rows;
use wadi_engine::{Pruner, Scanner, Source, SourceColumn, TextFormat};
use wadi_graph::{Result, Type};

use crate::text::{Splitter, Text, scanner};
use crate::{Blob, FileKind, ReadOptions, pinned, table_of, with_types};

const INFERENCE_BATCH: usize = 4096;

pub(crate) struct CsvSource {
    blob: Arc<dyn Blob>,
    kind: FileKind,
    layout: Arc<Layout>,
    options: ReadOptions,
    columns: Vec<SourceColumn>,
    inferred: Vec<OnceLock<Option<Type>>>,
}

impl CsvSource {
    pub fn open(blob: Arc<dyn Blob>, kind: FileKind, options: &ReadOptions) -> Result<Self> {
        let layout = Arc::new(Layout::of(&blob, kind, options)?);
        let columns =
            layout.names.iter().map(|name| SourceColumn { name: name.clone(), data_type: None }).collect();
        let inferred = vec![OnceLock::new(); layout.names.len()];
        Ok(Self { blob, kind, inferred, layout, options: options.clone(), columns })
    }

    fn rows(&self, blob: &Arc<dyn Blob>) -> Result<Rows> {
        Rows::new(Text::new(blob, self.kind.compression)?, &self.layout, &self.options)
    }

    fn cell_reader(&self, position: usize) -> CellReader {
        let mark = self.layout.decimal_marks[position];
        let format = TextFormat {
            decimal_comma: matches!(mark, DecimalMark::Comma | DecimalMark::Doubtful),
            date_format: self.options.date_format.clone(),
        };
        CellReader { name: self.layout.names[position].clone(), mark, format }
    }

    /// Reads the whole file, since its last row may be the first with a fraction.
    fn read_for_types(&self, positions: &[usize]) -> Result<()> {
        let mut rows = self.rows(&self.blob)?;
        let mut columns: Vec<_> =
            positions.iter().map(|&position| (self.cell_reader(position), None)).collect();
        while !rows.is_done() && columns.iter().any(|(_, ty)| *ty != Some(Type::String)) {
            let grid = Grid::of(rows.block(INFERENCE_BATCH)?, &self.layout, positions)?;
            for (column, (reader, ty)) in columns.iter_mut().enumerate() {
                *ty = reader.infer(grid.column(column), ty.take());
            }
        }
        positions.iter().zip(columns).for_each(|(&position, (_, ty))| _ = self.inferred[position].set(ty));
        Ok(())
    }
}

impl Source for CsvSource {
    fn name(&self) -> &str {
        self.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.blob.size())
    }

    fn infer(&self, positions: &[usize]) -> Result<Vec<Option<Type>>> {
        let unknown: Vec<_> =
            positions.iter().copied().filter(|&position| self.inferred[position].get().is_none()).collect();
        if !unknown.is_empty() {
            pinned(&*self.blob, || self.read_for_types(&unknown))?;
        }
        Ok(positions.iter().map(|&position| self.inferred[position].get().cloned().flatten()).collect())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let (positions, types, fields) = with_types(self, columns)?;
        let readers: Vec<_> =
            positions.iter().map(|&position| self.cell_reader(position)).zip(types).collect();
        let layout = self.layout.clone();
        let decode = move |block| {
            let grid = Grid::of(block, &layout, &positions)?;
            let read = |(column, (reader, ty)): (usize, &(CellReader, Type))| {
                reader.read(grid.column(column), ty, &grid.records)
            };
            table_of(
                &fields,
                readers.iter().enumerate().map(read).collect::<Result<_>>()?,
                grid.records.len(),
            )
        };
        scanner(&self.blob, |blob| self.rows(blob), decode)
    }
}
