//! File formats, in and out.
//!
//! Decoding reads through [`Blob`] and encoding writes to any `Write`, so both work in a browser.

mod arrow;
mod blob;
mod compression;
mod csv;
mod format;
mod json;
mod options;
mod parquet;
mod raw;
mod text;
pub mod write;
mod xlsx;

use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{Field, Fields};
pub use blob::{Blob, BlobReader, MemoryBlob};
pub use format::{Compression, FileKind, Format};
pub use options::{ReadOptions, WriteOptions};
use wadi_engine::{Source, Value, arrow_error, data_type};
use wadi_graph::{Error, ErrorKind, Result, Type};

/// Reads as much as it takes to know the columns.
pub fn open(blob: Arc<dyn Blob>, options: &ReadOptions) -> Result<Arc<dyn Source>> {
    let open = || -> Result<Arc<dyn Source>> {
        let (kind, own) = (FileKind::of(blob.name(), options.kind)?, blob.clone());
        Ok(match kind.format {
            Format::Csv | Format::Tsv => Arc::new(csv::CsvSource::open(own, kind, options)?),
            Format::Parquet => Arc::new(parquet::ParquetSource::open(own)?),
            Format::ArrowFile | Format::ArrowStream => Arc::new(arrow::ArrowSource::open(own)?),
            Format::Json | Format::JsonLines => Arc::new(json::JsonSource::open(own, kind, options)?),
            Format::Text | Format::Bytes => Arc::new(raw::RawSource::new(own, kind)),
            Format::Xlsx => {
                let sheet =
                    MemoryBlob { name: blob.name().to_owned(), bytes: xlsx::as_csv(&own, options)?.into() };
                let decimal_comma = options.decimal_comma.or(Some(false));
                let options = ReadOptions { delimiter: Some(b','), decimal_comma, ..options.clone() };
                Arc::new(csv::CsvSource::open(Arc::new(sheet), Format::Csv.into(), &options)?)
            }
        })
    };
    pinned(&*blob, open)
}

/// Reads a file that is one value: JSON as a literal, and anything else as a scalar.
pub fn read_value(blob: &Arc<dyn Blob>, options: &ReadOptions) -> Result<Value> {
    pinned(&**blob, || raw::value(blob, FileKind::of(blob.name(), options.kind)?))
}

pub fn io_error(error: std::io::Error) -> Error {
    // A blob that is not a file has its own words for what went wrong.
    error.downcast().unwrap_or_else(|error| Error::new(ErrorKind::Io, error.to_string()))
}

/// Runs one read of a blob. A change to it, or a failure to reach it, explains whatever else went wrong.
fn pinned<T>(blob: &dyn Blob, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = read();
    blob.check_unchanged().and(outcome).map_err(|error| error.context(format!("cannot read {}", blob.name())))
}

/// The positions of a text file's columns, the type that each is read as, and their fields.
pub fn with_types(
    source: &dyn Source,
    columns: &[(usize, Option<Type>)],
) -> Result<(Vec<usize>, Vec<Type>, Fields)> {
    let undeclared: Vec<_> =
        columns.iter().filter(|(_, ty)| ty.is_none()).map(|(position, _)| *position).collect();
    let mut inferred = source.infer(&undeclared)?.into_iter();
    let typed = columns
        .iter()
        .map(|(position, ty)| (*position, ty.clone().or_else(|| inferred.next()?).unwrap_or(Type::Any)));
    let (positions, types): (Vec<_>, Vec<_>) = typed.unzip();
    let field =
        |(&position, ty): (&usize, _)| Field::new(&source.columns()[position].name, data_type(ty), true);
    let fields = positions.iter().zip(&types).map(field).collect();
    Ok((positions, types, fields))
}

fn table_of(fields: &Fields, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, rows).map_err(arrow_error)?))
}
