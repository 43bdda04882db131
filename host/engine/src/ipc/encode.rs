//! Streams that go into a module.

use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, downcast_primitive_array};
use arrow_buffer::Buffer;
use arrow_ipc::MetadataVersion;
use arrow_ipc::writer::{IpcWriteOptions, StreamEncoder};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use wadi_graph::{Result, Type};

use super::scrub::scrubbed;
use super::{END_OF_STREAM, Pieces};
use crate::arrow_error;
use crate::values::convert::plain;
use crate::values::types::field;

/// Each piece takes a call into the module for its memory, which costs more than copying a stream this small.
const JOINED_BYTES: usize = 2048;
/// Each run of padding is one more piece to copy, so this is the least that the format allows.
const ALIGNMENT: usize = 8;

fn stream_encoder(schema: &Schema) -> Result<StreamEncoder, ArrowError> {
    StreamEncoder::try_new_with_options(
        schema,
        IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?,
    )
}

/// Encodes columns of fixed types. Their schema is encoded once, with the plan.
pub(crate) struct Encoder {
    pub schema: SchemaRef,
    pub schema_message: Buffer,
    end: Buffer,
    /// Encoders that have written their schema, and so write only batches.
    idle: Mutex<Vec<StreamEncoder>>,
    /// All that comes before the values of one row of numbers, which is what a service sends for each request.
    head_of_one_row: OnceLock<Vec<u8>>,
}

impl Encoder {
    /// The columns are named for their positions.
    pub fn new(types: &[Type]) -> Result<Self> {
        let fields = types.iter().enumerate().map(|(position, ty)| field(&position.to_string(), ty));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let pieces = stream_encoder(&schema).and_then(StreamEncoder::finish).map_err(arrow_error)?;
        let stream = joined(&pieces);
        let schema_message = stream.slice_with_length(0, stream.len() - END_OF_STREAM.len());
        let (idle, head_of_one_row) = Default::default();
        Ok(Self { schema, schema_message, end: END_OF_STREAM.into(), idle, head_of_one_row })
    }

    pub fn encode(&self, columns: Vec<ArrayRef>) -> Result<Pieces> {
        let Some(tail) = tail_of_one_row(&columns) else { return self.encode_batch(columns) };
        if let Some(head) = self.head_of_one_row.get() {
            return Ok(vec![[&head[..], &tail].concat().into()]);
        }
        let stream = joined(&self.encode_batch(columns)?);
        _ = stream.strip_suffix(&tail[..]).map(|head| self.head_of_one_row.set(head.to_vec()));
        Ok(vec![stream])
    }

    fn encode_batch(&self, columns: Vec<ArrayRef>) -> Result<Pieces> {
        let idle = || self.idle.lock().expect("no panic while locked");
        let columns = columns.into_iter().map(scrubbed).collect::<Result<_, _>>();
        let batch = columns
            .and_then(|columns| RecordBatch::try_new(self.schema.clone(), columns))
            .map_err(arrow_error)?;
        let reused = idle().pop();
        let schema = reused.is_some().then(|| self.schema_message.clone());
        let mut encoder = reused.map_or_else(|| stream_encoder(&self.schema), Ok).map_err(arrow_error)?;
        let pieces = encoder.encode(&batch).map_err(arrow_error)?;
        idle().push(encoder);
        let pieces = schema.iter().chain(&pieces).chain([&self.end]).filter(|piece| !piece.is_empty());
        if pieces.clone().map(Buffer::len).sum::<usize>() <= JOINED_BYTES {
            return Ok(vec![joined(pieces)]);
        }
        Ok(pieces.cloned().collect())
    }
}

pub(crate) fn joined<'a>(pieces: impl IntoIterator<Item = &'a Buffer>) -> Buffer {
    Vec::from_iter(pieces.into_iter().map(Buffer::as_slice)).concat().into()
}

/// The body and the end of a stream, if these are one row of fixed-width values with no null.
fn tail_of_one_row(columns: &[ArrayRef]) -> Option<Vec<u8>> {
    columns.iter().all(|column| column.len() == 1 && column.null_count() == 0).then_some(())?;
    let mut tail = Vec::with_capacity(ALIGNMENT * (columns.len() + 1));
    for column in columns {
        downcast_primitive_array!(column => tail.extend_from_slice(column.values().inner()), _ => return None);
        tail.resize(tail.len().next_multiple_of(ALIGNMENT), 0);
    }
    tail.extend(END_OF_STREAM);
    Some(tail)
}

pub(crate) fn encode_table(table: &ArrayRef) -> Result<Pieces> {
    let batch = RecordBatch::from(plain(table)?.as_struct());
    let columns = batch.columns().iter().cloned().map(scrubbed).collect::<Result<_, _>>();
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let batch = columns
        .and_then(|columns| RecordBatch::try_new_with_options(batch.schema(), columns, &rows))
        .map_err(arrow_error)?;
    let mut encoder = stream_encoder(batch.schema_ref()).map_err(arrow_error)?;
    let pieces = encoder.encode(&batch).map_err(arrow_error)?;
    Ok([pieces, encoder.finish().map_err(arrow_error)?].concat())
}

#[test]
fn one_row_has_the_same_bytes_by_either_way() {
    use arrow_array::{Float64Array, Int8Array};

    let encoder = Encoder::new(&[Type::I8, Type::F64]).unwrap();
    for (small, float) in [(Some(1), 0.5), (Some(-2), f64::MAX), (None, 3.0), (Some(4), 0.0)] {
        let small = Int8Array::from(vec![Some(9), small, Some(9)]).slice(1, 1);
        let row: Vec<ArrayRef> = vec![Arc::new(small), Arc::new(Float64Array::from(vec![float]))];
        assert_eq!(encoder.encode(row.clone()).unwrap(), encoder.encode_batch(row).unwrap());
    }
    assert!(encoder.head_of_one_row.get().is_some());
}
