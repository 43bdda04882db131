//! Reads Parquet. Any range of rows can be decoded on its own, so nothing is serial.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use wadi_engine::{Claim, Scanner, Source, SourceColumn, arrow_error, table_array};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::blob::BlobReader;
use crate::{Blob, pinned};

impl Length for BlobReader {
    fn len(&self) -> u64 {
        self.blob.size()
    }
}

impl ChunkReader for BlobReader {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes, ParquetError> {
        if position.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub(crate) struct ParquetSource {
    file: Arc<File>,
    columns: Vec<SourceColumn>,
}

struct File {
    reader: BlobReader,
    metadata: ArrowReaderMetadata,
    /// The first row of each row group, and then the number of rows.
    starts: Vec<usize>,
}

impl ParquetSource {
    pub fn open(blob: Arc<dyn Blob>) -> Result<Self> {
        let reader = BlobReader::new(&blob);
        let metadata = ArrowReaderMetadata::load(&reader, Default::default())
            .map_err(Error::wrap(ErrorKind::Data, "it is not a whole Parquet file"))?;
        let mut starts = vec![0usize];
        for group in metadata.metadata().row_groups() {
            let end = usize::try_from(group.num_rows())
                .ok()
                .and_then(|rows| starts[starts.len() - 1].checked_add(rows));
            starts.push(end.ok_or_else(|| arrow_error("a row group has an impossible length"))?);
        }
        Ok(Self {
            columns: SourceColumn::of(metadata.schema().fields()),
            file: Arc::new(File { reader, metadata, starts }),
        })
    }
}

impl Source for ParquetSource {
    fn name(&self) -> &str {
        self.file.reader.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn scan(&self, columns: &[(usize, Option<Type>)]) -> Result<Box<dyn Scanner>> {
        let mask = ProjectionMask::roots(
            self.file.metadata.parquet_schema(),
            columns.iter().map(|(position, _)| *position),
        );
        Ok(Box::new(ParquetScanner { file: self.file.clone(), mask, position: 0 }))
    }
}

struct ParquetScanner {
    file: Arc<File>,
    mask: ProjectionMask,
    position: usize,
}

impl Scanner for ParquetScanner {
    fn claim(&mut self, rows: usize, batch_rows: usize) -> Result<Claim> {
        let (file, mask, total) =
            (self.file.clone(), self.mask.clone(), self.file.starts[self.file.starts.len() - 1]);
        let range = self.position..total.min(self.position + rows);
        self.position = range.end;
        Ok(Claim {
            rows: range.len(),
            is_last: range.end == total,
            fraction: range.end as f64 / total.max(1) as f64,
            decode: Box::new(move || pinned(&*file.reader.blob, || file.read(range, mask, batch_rows))),
        })
    }
}

impl File {
    fn read(
        &self,
        rows: std::ops::Range<usize>,
        mask: ProjectionMask,
        batch_rows: usize,
    ) -> Result<Vec<ArrayRef>> {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        let groups = first..self.starts.partition_point(|&start| start < rows.end);
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.reader.clone(), self.metadata.clone())
                .with_projection(mask)
                .with_row_groups(groups.collect())
                .with_offset(rows.start - self.starts[first])
                .with_limit(rows.len())
                .with_batch_size(batch_rows)
                .build()
                .map_err(arrow_error)?;
        if rows.is_empty() {
            return Ok(vec![table_array(RecordBatch::new_empty(reader.schema()))]);
        }
        let batches: Vec<_> =
            reader.map(|batch| batch.map(table_array)).collect::<Result<_, _>>().map_err(arrow_error)?;
        if batches.is_empty() { Err(arrow_error("a row group is missing its rows")) } else { Ok(batches) }
    }
}
