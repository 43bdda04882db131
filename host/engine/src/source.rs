//! Where a pass's rows come from.

use std::any::Any;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Fields};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::arrow_error;
use crate::values::chunks::Chunks;

/// A table that gives the same rows each time that it is scanned, or fails.
pub trait Source: Any + Send + Sync {
    /// Its path or URL, for messages.
    fn name(&self) -> &str;

    fn columns(&self) -> &[SourceColumn];

    /// Reads the columns at these positions, which ascend. A column with no type of its own is read as
    /// the type that is given, or else as one that fits all its values. It may leave out the parts that
    /// a pruner does not keep.
    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        pruner: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>>;

    /// For columns with no type of their own, one that fits all their values; `None` if there are none.
    fn infer(&self, positions: &[usize]) -> Result<Vec<Option<Type>>> {
        Ok(vec![None; positions.len()])
    }

    /// Whether its rows come in an order that means something.
    fn is_ordered(&self) -> bool {
        true
    }

    /// Roughly how many bytes it takes, which tells a join what to hold in memory.
    fn size(&self) -> Option<u64> {
        None
    }

    /// Which files it was when it was opened, to tell what wrote them.
    fn stamp(&self) -> Option<&str> {
        None
    }

    /// Equal only for sources that give the same rows. `None` unless that is certain, now.
    fn version(&self) -> Option<String> {
        None
    }

    /// How a query would be run.
    fn explain(&self) -> Result<Option<String>> {
        Ok(None)
    }
}

#[derive(Clone, Debug)]
pub struct SourceColumn {
    pub name: String,
    /// `None` in a text format.
    pub data_type: Option<DataType>,
}

impl SourceColumn {
    pub fn of(fields: &Fields) -> Vec<Self> {
        fields
            .iter()
            .map(|field| Self { name: field.name().clone(), data_type: Some(field.data_type().clone()) })
            .collect()
    }
}

pub trait Scanner: Send {
    /// Takes the next `rows` rows, or all that are left. Only this much is serial.
    /// The engine cuts them into batches of `batch_rows`, with no copy if they come that way.
    fn claim(&mut self, rows: usize, batch_rows: usize) -> Result<Claim>;
}

pub struct Claim {
    pub rows: usize,
    pub is_last: bool,
    /// How much of the source has now been claimed, from 0 to 1.
    pub fraction: f64,
    /// Gives the rows in at least one array, even if there are none.
    pub decode: Box<dyn FnOnce() -> Result<Vec<ArrayRef>> + Send>,
}

/// Judges the parts of a table by their least and greatest values.
pub trait Pruner: Send + Sync {
    /// For each part, whether it may have a row that is wanted. `bounds` takes a column's key.
    fn keeps(&self, parts: usize, bounds: &dyn Fn(&str) -> Option<Bounds>) -> Vec<bool>;
}

/// One row for each part, null where it is not known.
pub struct Bounds {
    pub min: ArrayRef,
    pub max: ArrayRef,
}

/// Inside the engine a table is a column of structs, so that every value is an array.
pub fn table_array(batch: RecordBatch) -> ArrayRef {
    Arc::new(StructArray::from(batch))
}

/// Record batches that are in memory.
pub struct MemorySource {
    name: String,
    columns: Vec<SourceColumn>,
    batches: Vec<RecordBatch>,
}

impl MemorySource {
    pub fn new(name: &str, batches: Vec<RecordBatch>) -> Result<Self> {
        let fields = batches.first().map(|batch| batch.schema_ref().fields());
        let Some(fields) =
            fields.filter(|&fields| batches.iter().all(|batch| batch.schema_ref().fields() == fields))
        else {
            return Err(Error::new(
                ErrorKind::Request,
                format!("{name} must be one or more batches of one schema"),
            ));
        };
        Ok(Self { name: name.to_owned(), columns: SourceColumn::of(fields), batches })
    }
}

impl Source for MemorySource {
    fn name(&self) -> &str {
        &self.name
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.batches.iter().map(|batch| 8 * (batch.num_rows() * batch.num_columns()) as u64).sum())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let positions: Vec<_> = columns.iter().map(|(position, _)| *position).collect();
        let projected = self.batches.iter().map(|batch| batch.project(&positions).map(table_array));
        let chunks = Chunks::new(projected.collect::<Result<_, _>>().map_err(arrow_error)?);
        Ok(Box::new(ChunkScanner { chunks: Arc::new(chunks), position: 0 }))
    }
}

pub(crate) struct ChunkScanner {
    pub chunks: Arc<Chunks>,
    pub position: usize,
}

impl Scanner for ChunkScanner {
    fn claim(&mut self, rows: usize, _batch_rows: usize) -> Result<Claim> {
        let (chunks, start, total) = (self.chunks.clone(), self.position, self.chunks.len());
        let rows = rows.min(total - start);
        self.position += rows;
        let fraction = self.position as f64 / total.max(1) as f64;
        Ok(Claim {
            rows,
            is_last: self.position == total,
            fraction,
            decode: Box::new(move || Ok(chunks.slice(start, rows))),
        })
    }
}
