//! A value as the text of one cell.

use arrow_array::Array;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::NullableEncoder;
use arrow_schema::FieldRef;
use wadi_engine::{arrow_error, is_opaque};
use wadi_graph::Result;

use super::json;

/// Nested and opaque values are JSON, which can be read back.
pub enum CellFormatter<'a> {
    Plain(ArrayFormatter<'a>),
    Json(NullableEncoder<'a>, Vec<u8>),
}

impl<'a> CellFormatter<'a> {
    pub fn new(field: &'a FieldRef, array: &'a dyn Array) -> Result<Self> {
        const OPTIONS: FormatOptions<'static> = FormatOptions::new();
        if field.data_type().is_nested() || is_opaque(field) {
            return Ok(Self::Json(json::encoder(field, array)?, Vec::new()));
        }
        ArrayFormatter::try_new(array, &OPTIONS).map(Self::Plain).map_err(arrow_error)
    }

    /// Appends a row that is not null.
    pub fn write(&mut self, row: usize, text: &mut String) -> Result<()> {
        match self {
            Self::Plain(formatter) => formatter.value(row).write(text).map_err(arrow_error),
            Self::Json(encoder, json) => {
                json.clear();
                encoder.encode(row, json);
                text.push_str(&String::from_utf8_lossy(json));
                Ok(())
            }
        }
    }
}
