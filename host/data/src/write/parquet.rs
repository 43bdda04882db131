//! Writes Parquet, one row group for each morsel.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use wadi_engine::{Append, Sink, arrow_error};
use wadi_graph::Result;

use super::{Output, Writer, lock};

pub(super) struct ParquetWriter {
    /// Until the first batch brings the schema.
    output: Mutex<Option<Output>>,
    compression: Compression,
    columns: Mutex<Option<Arc<ArrowRowGroupWriterFactory>>>,
    file: Mutex<Option<SerializedFileWriter<Output>>>,
}

impl ParquetWriter {
    /// Snappy by default, because every reader has it.
    pub fn new(output: Output, compression: Option<Compression>) -> Self {
        let compression = compression.unwrap_or(Compression::SNAPPY);
        Self {
            compression,
            output: Mutex::new(Some(output)),
            columns: Mutex::default(),
            file: Mutex::default(),
        }
    }

    fn column_writers(&self, schema: SchemaRef) -> Result<Vec<ArrowColumnWriter>, ParquetError> {
        let mut columns = lock(&self.columns);
        if let Some(output) = lock(&self.output).take() {
            let properties = properties(&schema, self.compression);
            let (file, factory) =
                ArrowWriter::try_new(output, schema, Some(properties))?.into_serialized_writer()?;
            (*lock(&self.file), *columns) = (Some(file), Some(Arc::new(factory)));
        }
        let factory =
            columns.as_ref().ok_or_else(|| ParquetError::General("these columns cannot be stored".into()))?;
        // The row group's number matters only to encryption.
        factory.create_column_writers(0)
    }

    fn row_group(&self, batches: &[RecordBatch]) -> Result<Vec<ArrowColumnChunk>, ParquetError> {
        let mut writers = self.column_writers(batches[0].schema())?;
        for batch in batches {
            let mut writers = writers.iter_mut();
            for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                compute_leaves(field, array)?
                    .iter()
                    .zip(&mut writers)
                    .try_for_each(|(leaf, writer)| writer.write(leaf))?;
            }
        }
        writers.into_iter().map(ArrowColumnWriter::close).collect()
    }

    fn with_file(
        &self,
        write: impl FnOnce(&mut SerializedFileWriter<Output>) -> Result<(), ParquetError>,
    ) -> Result<()> {
        write(lock(&self.file).as_mut().expect("encoding a morsel starts the file")).map_err(arrow_error)
    }
}

/// Computed floats seldom repeat, so a dictionary is lost work.
fn properties(schema: &SchemaRef, compression: Compression) -> WriterProperties {
    let floats = schema
        .fields()
        .iter()
        .filter(|field| matches!(field.data_type(), DataType::Float32 | DataType::Float64));
    let properties = WriterProperties::builder().set_compression(compression).set_write_batch_size(8192);
    floats
        .fold(properties, |properties, field| {
            properties.set_column_dictionary_enabled(field.name().as_str().into(), false)
        })
        .build()
}

impl Sink for ParquetWriter {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let chunks = self.row_group(&batches).map_err(arrow_error)?;
        if batches.iter().all(|batch| batch.num_rows() == 0) {
            return Ok(Box::new(|| Ok(())));
        }
        Ok(Box::new(move || {
            self.with_file(|file| {
                let mut group = file.next_row_group()?;
                chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
                group.close().map(drop)
            })
        }))
    }
}

impl Writer for ParquetWriter {
    fn finish(&self) -> Result<()> {
        self.with_file(|file| file.finish().map(drop))
    }
}
