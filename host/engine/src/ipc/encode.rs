//! Streams that go into a module.

use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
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

fn stream_encoder(schema: &Schema) -> Result<StreamEncoder, ArrowError> {
    // Each run of padding is one more piece to copy, so take the least that the format allows.
    StreamEncoder::try_new_with_options(schema, IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?)
}

/// Encodes columns of fixed types. Their schema is encoded once, with the plan.
pub(crate) struct Encoder {
    pub schema: SchemaRef,
    pub schema_message: Buffer,
    end: Buffer,
    /// Encoders that have written their schema, and so write only batches.
    idle: Mutex<Vec<StreamEncoder>>,
}

impl Encoder {
    /// The columns are named for their positions.
    pub fn new(types: &[Type]) -> Result<Self> {
        let fields = types.iter().enumerate().map(|(position, ty)| field(&position.to_string(), ty));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let pieces = stream_encoder(&schema).and_then(StreamEncoder::finish).map_err(arrow_error)?;
        let mut message = pieces.iter().map(Buffer::as_slice).collect::<Vec<_>>().concat();
        message.truncate(message.len() - END_OF_STREAM.len());
        Ok(Self { schema, schema_message: message.into(), end: END_OF_STREAM.into(), idle: Mutex::default() })
    }

    pub fn encode(&self, columns: Vec<ArrayRef>) -> Result<Pieces> {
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
            return Ok(vec![Vec::from_iter(pieces.map(Buffer::as_slice)).concat().into()]);
        }
        Ok(pieces.cloned().collect())
    }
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
