//! Reads CSV as people save it. Splitting is serial; reading cells as their types is not.

mod cells;
mod layout;
mod records;
mod rows;

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{Field, Fields};
use cells::{CellReader, as_text};
use layout::{DecimalMark, Layout};
use rows::{Cells, Rows};
use wadi_engine::{Claim, Scanner, Source, SourceColumn, TextFormat, arrow_error, data_type};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::blob::Counted;
use crate::{Blob, Format, ReadOptions, pinned};

const INFERENCE_BATCH: usize = 4096;

fn not_utf8(line: u64) -> Error {
    Error::new(ErrorKind::Data, format!("line {line} is not UTF-8 text")).hint("save the file as UTF-8")
}

pub(crate) struct CsvSource {
    blob: Arc<dyn Blob>,
    layout: Layout,
    options: ReadOptions,
    columns: Vec<SourceColumn>,
    inferred: Vec<OnceLock<Type>>,
}

impl CsvSource {
    pub fn open(blob: Arc<dyn Blob>, format: Format, options: &ReadOptions) -> Result<Self> {
        let layout = Layout::of(&blob, format, options)?;
        let columns =
            layout.names.iter().map(|name| SourceColumn { name: name.clone(), data_type: None }).collect();
        Ok(Self {
            blob,
            inferred: vec![OnceLock::new(); layout.names.len()],
            layout,
            options: options.clone(),
            columns,
        })
    }

    fn cell_reader(&self, position: usize) -> CellReader {
        let mark = self.layout.decimal_marks[position];
        let format = TextFormat {
            decimal_comma: mark == DecimalMark::Comma,
            date_format: self.options.date_format.clone(),
        };
        CellReader { name: self.layout.names[position].clone(), mark, format }
    }

    /// Reads the whole file, since its last row may be the first with a fraction.
    fn infer(&self, positions: &[usize]) -> Result<()> {
        let mut rows = Rows::new(&self.blob, &self.layout, positions.to_vec(), self.options.keep_empty_rows)?;
        let mut columns: Vec<_> =
            positions.iter().map(|&position| (self.cell_reader(position), None)).collect();
        while !rows.is_done() && columns.iter().any(|(_, ty)| *ty != Some(Type::String)) {
            let cells = rows.read(INFERENCE_BATCH)?;
            for ((reader, ty), column) in columns.iter_mut().zip(cells.columns) {
                *ty = reader.infer(&as_text(column, &cells.lines)?, ty.take());
            }
        }
        for (&position, (_, ty)) in positions.iter().zip(columns) {
            self.inferred[position].get_or_init(|| ty.unwrap_or(Type::String));
        }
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

    fn scan(&self, columns: &[(usize, Option<Type>)]) -> Result<Box<dyn Scanner>> {
        let known = |(position, ty): &(usize, Option<Type>)| {
            ty.clone().or_else(|| self.inferred[*position].get().cloned())
        };
        let unknown: Vec<_> =
            columns.iter().filter(|column| known(column).is_none()).map(|(position, _)| *position).collect();
        let blob = Counted::new(&self.blob);
        let rows = pinned(&*self.blob, || {
            if !unknown.is_empty() {
                self.infer(&unknown)?;
            }
            let positions = columns.iter().map(|(position, _)| *position).collect();
            Rows::new(&(blob.clone() as _), &self.layout, positions, self.options.keep_empty_rows)
        })?;
        let columns: Vec<_> = columns
            .iter()
            .map(|column| (self.cell_reader(column.0), known(column).expect("inferred")))
            .collect();
        let fields =
            columns.iter().map(|(reader, ty)| Field::new(&reader.name, data_type(ty), true)).collect();
        Ok(Box::new(CsvScanner { rows, decoder: Arc::new(Decoder { blob, columns, fields }) }))
    }
}

struct CsvScanner {
    rows: Rows,
    decoder: Arc<Decoder>,
}

struct Decoder {
    blob: Arc<Counted>,
    columns: Vec<(CellReader, Type)>,
    fields: Fields,
}

impl Scanner for CsvScanner {
    fn claim(&mut self, wanted: usize, batch_rows: usize) -> Result<Claim> {
        let (decoder, mut batches, mut rows) = (self.decoder.clone(), Vec::new(), 0);
        while batches.is_empty() || (rows < wanted && !self.rows.is_done()) {
            let cells = pinned(&*decoder.blob, || self.rows.read(batch_rows.min(wanted - rows)))?;
            rows += cells.lines.len();
            batches.push(cells);
        }
        Ok(Claim {
            rows,
            is_last: self.rows.is_done(),
            fraction: decoder.blob.fraction(),
            decode: Box::new(move || {
                pinned(&*decoder.blob, || batches.into_iter().map(|cells| decoder.decode(cells)).collect())
            }),
        })
    }
}

impl Decoder {
    fn decode(&self, Cells { columns, lines }: Cells) -> Result<ArrayRef> {
        let arrays = columns
            .into_iter()
            .zip(&self.columns)
            .map(|(cells, (reader, ty))| reader.read(as_text(cells, &lines)?, ty, &lines));
        let table = StructArray::try_new_with_length(
            self.fields.clone(),
            arrays.collect::<Result<_>>()?,
            None,
            lines.len(),
        );
        Ok(Arc::new(table.map_err(arrow_error)?))
    }
}
