//! Writes one output as a JSON value.

use std::sync::{Arc, LazyLock, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use wadi_engine::{Append, Sink, arrow_error, is_opaque, table_array};
use wadi_graph::Result;
use wadi_graph::plan::Target;

use super::{Output, Writer, io_error, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonValue {
    /// The one value of the one column.
    Scalar,
    /// An array of the one column's values.
    Column,
    /// An array with an object for each row.
    Table,
}

impl JsonValue {
    /// The form of a target of one output.
    pub fn of(target: &Target) -> Self {
        match target.row_set {
            _ if target.has_table => Self::Table,
            Some(_) => Self::Column,
            None => Self::Scalar,
        }
    }
}

pub struct JsonWriter {
    value: JsonValue,
    /// With whether it has a row.
    output: Mutex<(Output, bool)>,
}

impl JsonWriter {
    pub fn new(output: Output, value: JsonValue) -> Self {
        Self { value, output: Mutex::new((output, false)) }
    }
}

/// Each row, after a comma.
fn rows(batches: Vec<RecordBatch>, form: JsonValue) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    for batch in batches {
        let (field, array) = match form {
            JsonValue::Table => {
                (Arc::new(Field::new_struct("", batch.schema().fields().clone(), false)), table_array(batch))
            }
            JsonValue::Scalar | JsonValue::Column => {
                (batch.schema().fields()[0].clone(), batch.column(0).clone())
            }
        };
        let (mut encoder, nulls) = (encoder(&field, &array)?, array.logical_nulls());
        for row in 0..array.len() {
            json.push(b',');
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                json.extend(b"null")
            } else {
                encoder.encode(row, &mut json)
            }
        }
    }
    Ok(json)
}

/// The value that a [`JsonWriter`] would write.
pub fn to_json(batches: Vec<RecordBatch>, form: JsonValue) -> Result<serde_json::Value> {
    let rows = rows(batches, form)?;
    let rows = rows.get(1..).unwrap_or_default();
    let (open, close): (&[u8], &[u8]) = if form == JsonValue::Scalar { (b"", b"") } else { (b"[", b"]") };
    serde_json::from_slice(&[open, rows, close].concat()).map_err(arrow_error)
}

impl Sink for JsonWriter {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let json = rows(batches, self.value)?;
        Ok(Box::new(move || {
            let (output, has_row) = &mut *lock(&self.output);
            let Some((comma, rows)) = json.split_first() else { return Ok(()) };
            let before = match (std::mem::replace(has_row, true), self.value) {
                (true, _) => std::slice::from_ref(comma),
                (false, JsonValue::Scalar) => b"",
                (false, _) => b"[",
            };
            output.write_all(before).and_then(|()| output.write_all(rows)).map_err(io_error)
        }))
    }
}

impl Writer for JsonWriter {
    fn finish(&self) -> Result<()> {
        let (output, has_row) = &mut *lock(&self.output);
        let end = if self.value == JsonValue::Scalar {
            ""
        } else if *has_row {
            "]"
        } else {
            "[]"
        };
        output.write_all(end.as_bytes()).and_then(|()| output.flush()).map_err(io_error)
    }
}

pub(super) fn encoder<'a>(field: &'a FieldRef, array: &'a dyn Array) -> Result<NullableEncoder<'a>> {
    static OPTIONS: LazyLock<EncoderOptions> = LazyLock::new(|| {
        EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Special))
    });
    make_encoder(field, array, &OPTIONS).map_err(arrow_error)
}

/// arrow-json would write NaN as null, and an opaque value as hex.
#[derive(Debug)]
struct Special;

struct With<F>(F);

impl<F: FnMut(usize, &mut Vec<u8>)> Encoder for With<F> {
    fn encode(&mut self, row: usize, json: &mut Vec<u8>) {
        (self.0)(row, json);
    }
}

impl EncoderFactory for Special {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            DataType::Float32 => Box::new(With(|row, json: &mut _| {
                float(array.as_primitive::<Float32Type>().value(row), json)
            })),
            DataType::Float64 => Box::new(With(|row, json: &mut _| {
                float(array.as_primitive::<Float64Type>().value(row), json)
            })),
            DataType::Binary if is_opaque(field) => {
                Box::new(With(|row, json: &mut _| opaque(array.as_binary::<i32>().value(row), json)))
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

fn float<F: Into<f64> + Copy + serde::Serialize>(value: F, json: &mut Vec<u8>) {
    match value.into() {
        f64::INFINITY => json.extend(b"\"Infinity\""),
        f64::NEG_INFINITY => json.extend(b"\"-Infinity\""),
        wide if wide.is_nan() => json.extend(b"\"NaN\""),
        _ => serde_json::to_writer(json, &value).expect("a finite float is JSON"),
    }
}

/// CBOR that JSON cannot spell, such as a map with lists for keys, is given in hex.
fn opaque(cbor: &[u8], json: &mut Vec<u8>) {
    let spelt = ciborium::from_reader::<ciborium::Value, _>(cbor)
        .ok()
        .and_then(|value| serde_json::to_vec(&value).ok());
    json.extend(spelt.unwrap_or_else(|| {
        format!("\"{}\"", cbor.iter().map(|byte| format!("{byte:02x}")).collect::<String>()).into_bytes()
    }));
}
