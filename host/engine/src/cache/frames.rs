//! A value as bytes: an IPC stream of one column, with a batch for each of its arrays.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Field, Schema};
use wadi_graph::Result;

use crate::arrow_error;

pub(crate) fn size(arrays: &[ArrayRef]) -> u64 {
    arrays.iter().map(|array| array.to_data().get_slice_memory_size().unwrap_or(0) as u64).sum()
}

/// There is at least one array.
pub fn encode(arrays: &[ArrayRef]) -> Result<Vec<u8>> {
    let schema = Arc::new(Schema::new(vec![Field::new("value", arrays[0].data_type().clone(), true)]));
    let write = || -> Result<_, ArrowError> {
        let mut writer =
            StreamWriter::try_new(Vec::with_capacity(size(arrays) as usize + 1024 * arrays.len()), &schema)?;
        for array in arrays {
            writer.write(&RecordBatch::try_new(schema.clone(), vec![array.clone()])?)?;
        }
        writer.into_inner()
    };
    write().map_err(arrow_error)
}

pub fn decode(mut frame: Buffer) -> Result<Vec<ArrayRef>> {
    let (mut decoder, mut arrays) = (StreamDecoder::new(), Vec::new());
    while let Some(batch) = decoder.decode(&mut frame).map_err(arrow_error)? {
        arrays.extend(batch.columns().first().cloned());
    }
    if arrays.is_empty() { Err(arrow_error("it holds no value")) } else { Ok(arrays) }
}
