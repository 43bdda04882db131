//! Writes one column as it is, so that a module can make a format of its own.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use wadi_engine::{arrow_error, is_opaque, plain};
use wadi_graph::{Error, ErrorKind, Result};

use super::pieces::Encoding;

pub(super) struct Raw {
    /// Whether each row is a line of text.
    pub is_lines: bool,
}

impl Encoding for Raw {
    fn rows(&self, batches: Vec<RecordBatch>) -> Result<Vec<u8>> {
        let wrong = |message: &str| Err(Error::new(ErrorKind::Data, message));
        let mut bytes = Vec::new();
        for batch in batches {
            let [column] = batch.columns() else { return wrong("this format holds one column") };
            let column = plain(column)?;
            let is_bytes = *column.data_type() == DataType::Binary
                && !(self.is_lines && is_opaque(batch.schema_ref().field(0)));
            if !is_bytes && *column.data_type() != DataType::Utf8 {
                return wrong(&format!(
                    "this format holds text or bytes, but the column is {}",
                    column.data_type()
                ));
            }
            for row in arrow_cast::cast(&column, &DataType::Binary).map_err(arrow_error)?.as_binary::<i32>() {
                match row {
                    None => return wrong("a row is null"),
                    Some(line) if self.is_lines && line.contains(&b'\n') => {
                        return wrong("a row has a line break in it");
                    }
                    Some(row) => bytes.extend_from_slice(row),
                }
                bytes.extend(self.is_lines.then_some(b'\n'));
            }
        }
        Ok(bytes)
    }
}
