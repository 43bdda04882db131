//! File formats, in and out.
//!
//! Decoding reads through [`Blob`] and encoding writes to any `Write`, so both work in a browser.
//! Only `local` touches a file system.

mod arrow;
mod blob;
mod csv;
mod format;
#[cfg(not(target_arch = "wasm32"))]
pub mod local;
mod options;
mod parquet;
pub mod write;

use std::sync::Arc;

pub use blob::{Blob, MemoryBlob};
pub use format::Format;
pub use options::ReadOptions;
use wadi_engine::Source;
use wadi_graph::{Error, Result};

/// Reads as much as it takes to know the columns.
pub fn open(blob: Arc<dyn Blob>, options: &ReadOptions) -> Result<Arc<dyn Source>> {
    let open = || -> Result<Arc<dyn Source>> {
        let format = options.format.map_or_else(|| Format::of(blob.name()), Ok)?;
        Ok(match format {
            Format::Csv | Format::Tsv => Arc::new(csv::CsvSource::open(blob.clone(), format, options)?),
            Format::Parquet => Arc::new(parquet::ParquetSource::open(blob.clone())?),
            Format::ArrowFile | Format::ArrowStream => Arc::new(arrow::ArrowSource::open(blob.clone())?),
        })
    };
    open().map_err(|error| unreadable(&*blob, error))
}

/// A change to the file explains whatever else went wrong.
fn unreadable(blob: &dyn Blob, error: Error) -> Error {
    blob.check_unchanged().err().unwrap_or(error).context(format!("cannot read {}", blob.name()))
}

/// Runs one read of a blob, and fails if the bytes have changed since it was opened.
fn pinned<T>(blob: &dyn Blob, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().and_then(|value| blob.check_unchanged().map(|()| value)).map_err(|error| unreadable(blob, error))
}
