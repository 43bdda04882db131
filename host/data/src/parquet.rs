//! Reads Parquet. Any range of rows can be decoded on its own, so nothing is serial.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use wadi_engine::{
    Bounds, Claim, Pruner, Scanner, Source, SourceColumn, arrow_error, column_key, table_array,
};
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

/// Enough for most footers, in one request.
const FOOTER_BYTES: u64 = 64 << 10;

pub(crate) struct ParquetSource {
    reader: BlobReader,
    metadata: ArrowReaderMetadata,
    columns: Vec<SourceColumn>,
}

impl ParquetSource {
    pub fn open(blob: Arc<dyn Blob>) -> Result<Self> {
        blob.prefetch(std::slice::from_ref(&(blob.size().saturating_sub(FOOTER_BYTES)..blob.size())));
        let reader = BlobReader::new(&blob);
        let metadata = ArrowReaderMetadata::load(&reader, Default::default())
            .map_err(Error::wrap(ErrorKind::Data, "it is not a whole Parquet file"))?;
        Ok(Self { columns: SourceColumn::of(metadata.schema().fields()), reader, metadata })
    }

    fn bounds(&self, key: &str) -> Option<Bounds> {
        let (schema, groups) = (self.metadata.schema(), self.metadata.metadata().row_groups());
        // Statistics leave NaN out, and SQL counts it as the greatest number.
        let field = schema
            .fields()
            .iter()
            .find(|field| column_key(field.name()) == key && !field.data_type().is_floating())?;
        let statistics =
            StatisticsConverter::try_new(field.name(), schema, self.metadata.parquet_schema()).ok()?;
        Some(Bounds {
            min: statistics.row_group_mins(groups).ok()?,
            max: statistics.row_group_maxes(groups).ok()?,
        })
    }
}

impl Source for ParquetSource {
    fn name(&self) -> &str {
        self.reader.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.reader.blob.size())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        pruner: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let all = self.metadata.metadata().row_groups();
        let keeps = pruner.map(|pruner| pruner.keeps(all.len(), &|key| self.bounds(key)));
        let groups: Vec<_> =
            (0..all.len()).filter(|&group| keeps.as_ref().is_none_or(|keeps| keeps[group])).collect();
        let mut starts = vec![0usize];
        for &group in &groups {
            let end = usize::try_from(all[group].num_rows())
                .ok()
                .and_then(|rows| starts[starts.len() - 1].checked_add(rows));
            starts.push(end.ok_or_else(|| arrow_error("a row group has an impossible length"))?);
        }
        let mask = ProjectionMask::roots(
            self.metadata.parquet_schema(),
            columns.iter().map(|(position, _)| *position),
        );
        let scan =
            Scan { reader: self.reader.clone(), metadata: self.metadata.clone(), mask, groups, starts };
        Ok(Box::new(ParquetScanner { scan: Arc::new(scan), position: 0, prefetched: 0 }))
    }
}

struct Scan {
    reader: BlobReader,
    metadata: ArrowReaderMetadata,
    mask: ProjectionMask,
    /// The row groups that are read.
    groups: Vec<usize>,
    /// The first row of each of them, and then the number of rows.
    starts: Vec<usize>,
}

struct ParquetScanner {
    scan: Arc<Scan>,
    position: usize,
    /// How many of the groups the blob has been told of.
    prefetched: usize,
}

impl Scanner for ParquetScanner {
    fn claim(&mut self, rows: usize, batch_rows: usize) -> Result<Claim> {
        let (scan, total) = (self.scan.clone(), self.scan.starts[self.scan.groups.len()]);
        let range = self.position..total.min(self.position + rows);
        self.position = range.end;
        // The next claim's too, so that fetching overlaps decoding.
        let ahead = scan.spanned(&(range.start..total.min(range.end + rows))).end.max(self.prefetched);
        scan.prefetch(std::mem::replace(&mut self.prefetched, ahead)..ahead);
        Ok(Claim {
            rows: range.len(),
            is_last: range.end == total,
            fraction: range.end as f64 / total.max(1) as f64,
            decode: Box::new(move || pinned(&*scan.reader.blob, || scan.read(range, batch_rows))),
        })
    }
}

impl Scan {
    /// Which of `groups` have these rows.
    fn spanned(&self, rows: &Range<usize>) -> Range<usize> {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        first..self.starts.partition_point(|&start| start < rows.end).max(first)
    }

    fn prefetch(&self, groups: Range<usize>) {
        let chunks = self.groups[groups]
            .iter()
            .flat_map(|&group| self.metadata.metadata().row_group(group).columns().iter().enumerate());
        let ranges = chunks.filter(|(leaf, _)| self.mask.leaf_included(*leaf)).filter_map(|(_, chunk)| {
            let start =
                u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset())).ok()?;
            Some(start..start.checked_add_signed(chunk.compressed_size())?)
        });
        self.reader.blob.prefetch(&ranges.collect::<Vec<_>>());
    }

    fn read(&self, rows: Range<usize>, batch_rows: usize) -> Result<Vec<ArrayRef>> {
        let groups = self.spanned(&rows);
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.reader.clone(), self.metadata.clone())
                .with_projection(self.mask.clone())
                .with_offset(rows.start - self.starts[groups.start])
                .with_row_groups(self.groups[groups].to_vec())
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
