//! Rows in and out, as JSON or as an Arrow IPC stream.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, new_empty_array};
use arrow_buffer::Buffer;
use arrow_ipc::writer::StreamEncoder;
use arrow_schema::{ArrowError, DataType};
use bytes::Bytes;
use serde_json::Value as Json;
use wadi::data::write::{JsonValue, json_text};
use wadi::engine::{ColumnIndex, arrow_error, convert, data_type, ipc, json_array, plain_encoding};
use wadi::graph::did_you_mean;
use wadi::{Error, ErrorKind, Result};

use crate::service::Port;

pub(crate) const JSON: &str = "application/json";
pub(crate) const ARROW: &str = "application/vnd.apache.arrow.stream";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Json,
    Arrow,
}

impl Encoding {
    /// The first that a header names.
    pub fn of(header: &str) -> Option<Self> {
        header.split([',', ';']).find_map(|part| {
            [Self::Json, Self::Arrow]
                .into_iter()
                .find(|own| part.trim().eq_ignore_ascii_case(own.media_type()))
        })
    }

    pub fn media_type(self) -> &'static str {
        if self == Self::Json { JSON } else { ARROW }
    }
}

pub(crate) struct Rows {
    /// One for each input.
    pub columns: Vec<ArrayRef>,
    /// Whether it was one object, which is answered with one.
    pub is_object: bool,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Request, message)
}

fn unknown(name: &str, inputs: &[Port]) -> Error {
    invalid(format!("`{name:.80}` is not an input"))
        .maybe_hint(did_you_mean(name, inputs.iter().map(|input| input.name.as_str())))
}

fn unusable(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format!("cannot use the input `{name}`"))
}

fn check_rows(rows: usize, most: usize) -> Result<()> {
    if rows > most {
        Err(Error::new(ErrorKind::Limit, format!("a request may have {most} rows, and this has {rows}")))
    } else {
        Ok(())
    }
}

pub(crate) fn read(body: Bytes, encoding: Encoding, inputs: &[Port], most_rows: usize) -> Result<Rows> {
    let rows = match encoding {
        Encoding::Json => read_json(&body, inputs, most_rows)?,
        Encoding::Arrow => read_arrow(body, inputs, most_rows)?,
    };
    match inputs.iter().zip(&rows.columns).find(|(input, column)| input.is_order && column.null_count() > 0) {
        Some((input, _)) => {
            Err(invalid(format!("the input `{}` orders a window, and has a null", input.name)))
        }
        None => Ok(rows),
    }
}

fn read_json(body: &[u8], inputs: &[Port], most_rows: usize) -> Result<Rows> {
    let json: Json =
        serde_json::from_slice(body).map_err(Error::wrap(ErrorKind::Request, "the body is not JSON"))?;
    let rows = json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    check_rows(rows.len(), most_rows)?;
    let mut cells = vec![Vec::with_capacity(rows.len()); inputs.len()];
    for (number, row) in rows.iter().enumerate() {
        let row = row
            .as_object()
            .ok_or_else(|| invalid("the body must be an object of inputs, or an array of those"))?;
        let values = inputs.iter().map(|input| row.get(&input.name).ok_or(&input.name));
        let lacking =
            values.zip(&mut cells).find_map(|(value, column)| value.map(|value| column.push(value)).err());
        if lacking.is_some() || row.len() > inputs.len() {
            let other = row.keys().find(|name| inputs.iter().all(|input| input.name != **name));
            return Err(other.map_or_else(
                || invalid(format!("row {number} lacks the input `{}`", lacking.map_or("", String::as_str))),
                |name| unknown(name, inputs),
            ));
        }
    }
    let columns = inputs
        .iter()
        .zip(cells)
        .map(|(input, cells)| json_array(&cells, &input.ty).map_err(unusable(&input.name)));
    Ok(Rows { columns: columns.collect::<Result<_>>()?, is_object: json.is_object() })
}

/// Dictionaries and views can stand for far more bytes than were sent.
fn is_bounded(array: &ArrayRef, body: usize) -> bool {
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().lengths().map(|len| len as usize).sum::<usize>() <= body,
        DataType::LargeUtf8 | DataType::LargeBinary => true,
        DataType::LargeList(item) => plain_encoding(item.data_type()) == *item.data_type(),
        other => other.is_primitive() || plain_encoding(other) == *other,
    }
}

fn read_arrow(body: Bytes, inputs: &[Port], most_rows: usize) -> Result<Rows> {
    let size = body.len();
    let batches = ipc::decode_all(&Buffer::from(body)).map_err(|error| {
        invalid("the body is not an uncompressed Arrow IPC stream")
            .cause(error.problems()[0].causes.join(": "))
    })?;
    check_rows(batches.iter().map(RecordBatch::num_rows).sum(), most_rows)?;
    let mut parts = vec![Vec::new(); inputs.len()];
    for batch in &batches {
        let names = || batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        if let Some(name) = names().find(|name| inputs.iter().all(|input| input.name != *name)) {
            return Err(unknown(name, inputs));
        }
        let index = ColumnIndex::new(names())?;
        for (Port { name, ty, .. }, parts) in inputs.iter().zip(&mut parts) {
            let column = batch.column(
                index.position(name).ok_or_else(|| invalid(format!("the input `{name}` is missing")))?,
            );
            if !is_bounded(column, size) {
                return Err(invalid(format!("the input `{name}` is {}", column.data_type()))
                    .hint(format!("cast it to {}", data_type(ty))));
            }
            parts.push(convert(column, ty, Some(0)).map_err(unusable(name))?);
        }
    }
    // One part alone is not copied.
    let whole = |(input, parts): (&Port, &Vec<ArrayRef>)| match &parts[..] {
        [] => Ok(new_empty_array(&data_type(&input.ty))),
        _ => arrow_select::concat::concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))
            .map_err(arrow_error),
    };
    Ok(Rows { columns: inputs.iter().zip(&parts).map(whole).collect::<Result<_>>()?, is_object: false })
}

/// There is at least one batch.
pub(crate) fn write(batches: Vec<RecordBatch>, encoding: Encoding, is_object: bool) -> Result<Bytes> {
    if encoding == Encoding::Json {
        let array = Bytes::from(json_text(batches, JsonValue::Table)?);
        return Ok(if is_object { array.slice(1..array.len() - 1) } else { array });
    }
    // In pieces that share the batches' memory, so that the answer's length is known before it is copied.
    let encode = || {
        let mut encoder = StreamEncoder::try_new(batches[0].schema_ref())?;
        let mut pieces = batches.iter().map(|batch| encoder.encode(batch)).collect::<Result<Vec<_>, _>>()?;
        pieces.push(encoder.finish()?);
        Ok::<_, ArrowError>(Vec::from_iter(pieces.iter().flatten().map(Buffer::as_slice)).concat().into())
    };
    encode().map_err(arrow_error)
}
