//! Writes tables. A morsel is encoded on any thread; only appending it is serial.

mod arrow;
mod csv;
mod json;
mod parquet;
mod text;

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard};

pub use json::{JsonValue, JsonWriter, to_json};
pub use text::CellFormatter;
use wadi_engine::Sink;
use wadi_graph::{Error, ErrorKind, Result};

use crate::Format;

pub type Output = Box<dyn Write + Send>;

pub trait Writer: Sink {
    /// Ends the file and flushes it, once the run has succeeded.
    fn finish(&self) -> Result<()>;
}

pub fn writer(format: Format, output: Output) -> Box<dyn Writer> {
    match format {
        Format::Csv => Box::new(csv::CsvWriter::new(output, b',')),
        Format::Tsv => Box::new(csv::CsvWriter::new(output, b'\t')),
        Format::Parquet => Box::new(parquet::ParquetWriter::new(output)),
        Format::ArrowFile | Format::ArrowStream => Box::new(arrow::ArrowWriter::new(output, format)),
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().expect("a panic ends the run")
}

fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}
