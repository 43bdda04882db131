//! Streams that come out of a module. Nothing in one is believed until it is checked.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::{Message, MetadataVersion};
use arrow_schema::{ArrowError, Field, SchemaRef};
use wadi_graph::{Error, ErrorKind, Result};

use super::END_OF_STREAM;
use crate::values::types::plain_encoding;

/// A column of nulls, or a table with no columns, has rows but no bytes. This bounds what those cost.
const ROWS_WITHOUT_BYTES: usize = 1 << 24;

#[derive(Clone, Copy)]
pub enum Expected<'a> {
    /// These types, whatever their names. A stream that starts with `message` needs no parsing of them.
    Columns {
        schema: &'a SchemaRef,
        message: &'a [u8],
    },
    AnyTable,
}

fn malformed(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Module, "the module's output is not valid").cause(reason)
}

/// The one batch of a stream, fully validated. Its arrays share the stream's memory.
pub fn decode(stream: &Buffer, expected: Expected<'_>) -> Result<RecordBatch> {
    let (schema, schema_end) = match expected {
        Expected::Columns { schema, message } if stream.starts_with(message) => {
            (schema.clone(), message.len())
        }
        _ => read_schema(stream, expected)?,
    };
    let (message, body_start) = read_message(stream, schema_end)?;
    let header =
        message.header_as_record_batch().ok_or_else(|| malformed("a record batch must follow the schema"))?;
    let body_end = usize::try_from(message.bodyLength()).ok().and_then(|len| body_start.checked_add(len));
    let Some(body_end) = body_end.filter(|&end| stream.get(end..) == Some(&END_OF_STREAM)) else {
        return Err(malformed("the stream must end after one batch"));
    };
    let body = stream.slice_with_length(body_start, body_end - body_start);
    check_lengths(header, body.len())?;
    let read = || {
        arrow_ipc::reader::read_record_batch(
            &body,
            header,
            schema,
            &HashMap::new(),
            None,
            &MetadataVersion::V5,
        )
    };
    without_panic(read)
}

/// Every batch of a stream from any other stranger, after the same checks of its lengths.
pub fn decode_all(stream: &Buffer) -> Result<Vec<RecordBatch>> {
    let (mut start, mut batches) = (0, Vec::new());
    while !matches!(stream.get(start..), Some(rest) if rest.is_empty() || rest == END_OF_STREAM) {
        let (message, body_start) = read_message(stream, start)?;
        let end = usize::try_from(message.bodyLength()).ok().and_then(|len| body_start.checked_add(len));
        start = end.filter(|&end| end <= stream.len()).ok_or_else(|| malformed("a message is cut short"))?;
        let header =
            message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
        header.map(|header| check_lengths(header, start - body_start)).transpose()?;
    }
    let (mut decoder, mut unread) = (StreamDecoder::new(), stream.clone());
    while let Some(batch) = without_panic(|| decoder.decode(&mut unread))? {
        batches.push(batch);
    }
    Ok(batches)
}

/// arrow-rs asserts, where it might return an error, on some buffers that are too short for their rows.
fn without_panic<T>(read: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read))
        .map_err(|_| malformed("a buffer is too short"))?
        .map_err(malformed)
}

/// The message that starts at `start`, and where its header ends.
fn read_message(stream: &[u8], start: usize) -> Result<(Message<'_>, usize)> {
    let header = stream[start..]
        .strip_prefix(&[0xff; 4])
        .and_then(<[u8]>::split_first_chunk)
        .and_then(|(len, rest)| rest.get(..u32::from_le_bytes(*len) as usize));
    let header = header.ok_or_else(|| malformed("a message is cut short"))?;
    // The verifier also bounds how deeply a schema nests.
    Ok((arrow_ipc::root_as_message(header).map_err(malformed)?, start + 8 + header.len()))
}

fn read_schema(stream: &[u8], expected: Expected<'_>) -> Result<(SchemaRef, usize)> {
    let (message, end) = read_message(stream, 0)?;
    let header =
        message.header_as_schema().ok_or_else(|| malformed("the stream must start with a schema"))?;
    let found = arrow_ipc::convert::try_fb_to_schema(header).map_err(malformed)?;
    let Expected::Columns { schema, .. } = expected else {
        // An encoding that is not plain can stand for far more bytes than were sent.
        let is_plain = |field: &Field| plain_encoding(field.data_type()) == *field.data_type();
        return match found.fields().iter().find(|field| !is_plain(field)) {
            Some(field) => Err(malformed(format!("the column `{}` is {}", field.name(), field.data_type()))
                .hint(format!("cast it to {}", plain_encoding(field.data_type())))),
            None => Ok((Arc::new(found), end)),
        };
    };
    if found.fields().len() != schema.fields().len() {
        return Err(malformed(format!(
            "it has {} columns, not {}",
            found.fields().len(),
            schema.fields().len()
        )));
    }
    for (found, wanted) in found.fields().iter().zip(schema.fields()) {
        if !found.data_type().equals_datatype(wanted.data_type()) {
            return Err(malformed(format!(
                "it has {} where {} was declared",
                found.data_type(),
                wanted.data_type()
            )));
        }
    }
    Ok((schema.clone(), end))
}

/// Checks each length against the bytes that are present, before anything is allocated for it.
fn check_lengths(header: arrow_ipc::RecordBatch<'_>, body: usize) -> Result<()> {
    if header.compression().is_some() {
        return Err(malformed("it is compressed"));
    }
    let mut used = 0;
    for buffer in
        header.buffers().into_iter().flatten().filter(|buffer| (buffer.offset(), buffer.length()) != (0, 0))
    {
        let end = buffer.offset().checked_add(buffer.length());
        used = end
            .filter(|&end| used <= buffer.offset() && buffer.offset() <= end && end <= body as i64)
            .ok_or_else(|| malformed("a buffer overlaps another, or lies outside the body"))?;
    }
    let most_rows = body.saturating_mul(8).max(ROWS_WITHOUT_BYTES) as i64;
    let nodes = header.nodes().into_iter().flatten().map(|node| (node.length(), node.null_count()));
    if !nodes
        .chain([(header.length(), 0)])
        .all(|(rows, nulls)| (0..=most_rows).contains(&rows) && (0..=rows).contains(&nulls))
    {
        return Err(malformed("a column claims more rows or nulls than it can have"));
    }
    Ok(())
}
