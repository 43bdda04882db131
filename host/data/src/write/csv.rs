//! Writes CSV. Null is nothing at all and the empty string is `""`, so that both survive.

use arrow_array::RecordBatch;
use wadi_graph::Result;

use super::CellFormatter;
use super::pieces::Encoding;

pub(super) struct Csv {
    pub delimiter: u8,
    pub for_spreadsheet: bool,
}

impl Csv {
    /// Quotes the cell that `text` ends with, if it needs that.
    fn quote(&self, text: &mut String, start: usize) {
        if self.for_spreadsheet
            && text[start..].trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        {
            text.insert(start, '\'');
        }
        let cell = &text[start..];
        if cell.trim_ascii().is_empty()
            || cell.bytes().any(|byte| {
                matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'|' | b'\t') || byte == self.delimiter
            })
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
        batch
            .schema_ref()
            .fields()
            .iter()
            .map(name)
            .collect::<Vec<_>>()
            .join(&char::from(self.delimiter).to_string())
            + "\n"
    }

    fn write(&self, batch: &RecordBatch, text: &mut String) -> Result<()> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns.map(|(field, array)| {
            Ok((
                CellFormatter::new(field, array)?,
                array.logical_nulls(),
                field.data_type().is_numeric() && b",;|\t".contains(&self.delimiter),
            ))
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
                text.push(self.delimiter.into());
            }
            // A line of nulls alone would be taken for a gap. `""` is null too, except in a text column.
            if text.len() - line_start == columns.len() {
                // One with no values comes last, since it may be text in the next partition.
                let types = batch.columns().iter().map(|array| array.data_type()).enumerate();
                let marked = types
                    .filter(|(_, ty)| !ty.is_string())
                    .min_by_key(|(_, ty)| ty.is_null())
                    .map(|(column, _)| column);
                marked.into_iter().for_each(|column| text.insert_str(line_start + column, "\"\""));
            }
            text.pop();
            text.push('\n');
        }
        Ok(())
    }
}

impl Encoding for Csv {
    fn head(&self, first: &RecordBatch) -> Vec<u8> {
        // Without the mark, Excel takes UTF-8 for the machine's own encoding.
        (if self.for_spreadsheet { "\u{feff}" } else { "" }.to_owned() + &self.header(first)).into_bytes()
    }

    fn rows(&self, batches: Vec<RecordBatch>) -> Result<Vec<u8>> {
        let mut text = String::new();
        batches.iter().try_for_each(|batch| self.write(batch, &mut text)).map(|()| text.into_bytes())
    }
}
