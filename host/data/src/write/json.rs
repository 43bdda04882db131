//! Writes one output as a JSON value.

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use ciborium::Value as Cbor;
use wadi_engine::{arrow_error, is_opaque, table_array};
use wadi_graph::plan::Target;
use wadi_graph::{Error, ErrorKind, Result};

use super::pieces::{Encoding, PieceWriter};
use super::{Output, Writer};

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

pub(super) enum Json {
    Value(JsonValue),
    /// A scalar that must read back as it was.
    SavedValue,
    Lines,
}

pub fn json_writer(output: Output, value: JsonValue) -> Box<dyn Writer> {
    PieceWriter::boxed(Json::Value(value), None, output)
}

/// Each row, and `end` after it.
fn rows(batches: Vec<RecordBatch>, form: JsonValue, end: u8) -> Result<Vec<u8>> {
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
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                json.extend(b"null")
            } else {
                encoder.encode(row, &mut json)
            }
            json.push(end);
        }
    }
    Ok(json)
}

/// The value that a [`json_writer`] would write.
pub fn to_json(batches: Vec<RecordBatch>, form: JsonValue) -> Result<serde_json::Value> {
    serde_json::from_slice(&json_text(batches, form)?).map_err(arrow_error)
}

/// The bytes that it would write.
pub fn json_text(batches: Vec<RecordBatch>, form: JsonValue) -> Result<Vec<u8>> {
    let encoding = Json::Value(form);
    Ok([encoding.head(&batches[0]), encoding.rows(batches)?, encoding.punctuation().1.into()].concat())
}

impl Encoding for Json {
    fn head(&self, _: &RecordBatch) -> Vec<u8> {
        if let Self::Value(JsonValue::Column | JsonValue::Table) = self { b"[".into() } else { Vec::new() }
    }

    fn rows(&self, batches: Vec<RecordBatch>) -> Result<Vec<u8>> {
        match self {
            Self::Lines => rows(batches, JsonValue::Table, b'\n'),
            Self::SavedValue => {
                check_spellable(&batches[0]).and_then(|()| rows(batches, JsonValue::Scalar, b'\n'))
            }
            Self::Value(form) => rows(batches, *form, b',').map(|mut json| {
                json.pop();
                json
            }),
        }
    }

    fn punctuation(&self) -> (&'static str, &'static str) {
        if let Self::Value(JsonValue::Column | JsonValue::Table) = self { (",", "]") } else { ("", "") }
    }
}

/// Refuses an opaque value that JSON would change.
fn check_spellable(batch: &RecordBatch) -> Result<()> {
    let Some(cbor) =
        batch.column(0).as_binary_opt::<i32>().filter(|_| is_opaque(batch.schema_ref().field(0)))
    else {
        return Ok(());
    };
    let mut unvisited: Vec<Cbor> = cbor.iter().flatten().flat_map(ciborium::from_reader).collect();
    while let Some(value) = unvisited.pop() {
        match value {
            Cbor::Array(items) => unvisited.extend(items),
            Cbor::Map(entries) if entries.iter().all(|(key, _)| key.is_text()) => {
                unvisited.extend(entries.into_iter().map(|(_, member)| member))
            }
            Cbor::Float(float) if float.is_finite() => {}
            Cbor::Integer(_) | Cbor::Text(_) | Cbor::Bool(_) | Cbor::Null => {}
            _ => {
                let message = "the value has NaN, an infinity, bytes or a key that is not text, which JSON would change";
                return Err(Error::new(ErrorKind::Data, message).hint("save it as .cbor"));
            }
        }
    }
    Ok(())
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
