//! Writes CSV. Null is nothing at all and the empty string is `""`, so that both survive.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use wadi_engine::{Append, Sink};
use wadi_graph::Result;

use super::{CellFormatter, Output, Writer, io_error, lock};

pub(super) struct CsvWriter {
    delimiter: char,
    /// With whether it has its header.
    output: Mutex<(Output, bool)>,
}

impl CsvWriter {
    pub fn new(output: Output, delimiter: u8) -> Self {
        Self { delimiter: delimiter.into(), output: Mutex::new((output, false)) }
    }

    /// Quotes the cell that `text` ends with, if it needs that.
    fn quote(&self, text: &mut String, start: usize) {
        let cell = &text[start..];
        if cell.trim_ascii().is_empty()
            || cell.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'|' | b'\t'))
        {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            text.replace_range(start.., &quoted);
        }
    }

    fn header(&self, batch: &RecordBatch) -> String {
        let name = |field: &arrow_schema::FieldRef| {
            let mut name = field.name().clone();
            self.quote(&mut name, 0);
            name
        };
        batch.schema_ref().fields().iter().map(name).collect::<Vec<_>>().join(&self.delimiter.to_string())
            + "\n"
    }

    fn rows(&self, batch: &RecordBatch, text: &mut String) -> Result<()> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns.map(|(field, array)| {
            Ok((CellFormatter::new(field, array)?, array.logical_nulls(), field.data_type().is_numeric()))
        });
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let line_start = text.len();
            for (formatter, nulls, is_number) in &mut columns {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    let start = text.len();
                    formatter.write(row, text)?;
                    if !*is_number {
                        self.quote(text, start);
                    }
                }
                text.push(self.delimiter);
            }
            // A line of nulls alone would be taken for a gap. `""` is null too, except in a text column.
            if text.len() - line_start == columns.len() {
                let is_text = |array: &&arrow_array::ArrayRef| array.data_type().is_string();
                let marked = batch.columns().iter().position(|array| !is_text(&array));
                marked.into_iter().for_each(|column| text.insert_str(line_start + column, "\"\""));
            }
            text.pop();
            text.push('\n');
        }
        Ok(())
    }
}

impl Sink for CsvWriter {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let (header, mut text) = (self.header(&batches[0]), String::new());
        batches.iter().try_for_each(|batch| self.rows(batch, &mut text))?;
        Ok(Box::new(move || {
            let (output, has_header) = &mut *lock(&self.output);
            if !std::mem::replace(has_header, true) {
                output.write_all(header.as_bytes()).map_err(io_error)?;
            }
            output.write_all(text.as_bytes()).map_err(io_error)
        }))
    }
}

impl Writer for CsvWriter {
    fn finish(&self) -> Result<()> {
        lock(&self.output).0.flush().map_err(io_error)
    }
}
