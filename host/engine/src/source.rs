//! Where a pass's rows come from.

use std::any::Any;
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Fields};
use heck::ToSnakeCase;
use wadi_graph::{Error, ErrorKind, Result, Type, did_you_mean};

use crate::arrow_error;
use crate::values::chunks::Chunks;
use crate::values::convert::check_convertible;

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

/// The name by which nodes know a column: `Month of absence` is `month_of_absence`.
pub fn column_key(name: &str) -> Cow<'_, str> {
    if name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') {
        return name.into();
    }
    Some(name.to_snake_case()).filter(|key| !key.is_empty()).map_or(name.into(), Cow::Owned)
}

/// Finds a table's columns by name or by key.
pub struct ColumnIndex<'a> {
    names: Vec<&'a str>,
    positions: HashMap<Cow<'a, str>, usize>,
}

impl<'a> ColumnIndex<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (names, mut positions) = (Vec::from_iter(names), HashMap::new());
        for (position, name) in names.iter().enumerate() {
            if let Some(earlier) = positions.insert(column_key(name), position) {
                let message =
                    format!("the columns `{}` and `{name}` are both `{}`", names[earlier], column_key(name));
                return Err(Error::new(ErrorKind::Data, message).hint("rename one of them"));
            }
        }
        Ok(Self { names, positions })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&column_key(name)).copied()
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            const SHOWN: usize = 30;
            let more = if self.names.len() > SHOWN { ", ..." } else { "" };
            Error::new(ErrorKind::Data, format!("it has no column `{name}`"))
                .maybe_hint(did_you_mean(name, self.positions.keys().map(Cow::as_ref)))
                .hint(format!(
                    "its columns are: {}{more}",
                    self.names[..self.names.len().min(SHOWN)].join(", ")
                ))
        })
    }
}

/// Checks a table's columns against all that a run will ask of them, and gives the type to read each as.
/// One that is not required only says how to read text.
pub(crate) fn expect_columns<'a>(
    columns: &[SourceColumn],
    expects: impl IntoIterator<Item = (&'a str, Option<&'a Type>, bool)>,
) -> Result<Vec<Option<Type>>> {
    let index = ColumnIndex::new(columns.iter().map(|column| column.name.as_str()))?;
    let mut types: Vec<Option<Type>> = vec![None; columns.len()];
    let mut errors: Vec<Error> = Vec::new();
    for (name, ty, is_required) in expects {
        let checked = index.find(name).and_then(|position| {
            let Some(ty) = ty else { return Ok(()) };
            // The narrowest type serves every reader.
            if types[position].as_ref().is_none_or(|other| ty.widens_to(other)) {
                types[position] = Some(ty.clone());
            }
            let Some(found) = &columns[position].data_type else { return Ok(()) };
            check_convertible(found, ty)
                .map_err(|error| error.context(format!("its column `{name}` has the wrong type")))
        });
        errors.extend(checked.err().filter(|error| is_required && !errors.contains(error)));
    }
    Error::all(errors).map(|()| types)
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
