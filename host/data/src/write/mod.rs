//! Writes tables. A morsel is encoded on any thread; only appending it is serial.

mod arrow;
mod csv;
mod json;
mod parquet;
mod pieces;
mod raw;
mod text;

use std::io::Write;
use std::sync::{Mutex, MutexGuard};

pub use json::{JsonValue, json_text, json_writer, to_json};
use pieces::PieceWriter;
pub use text::CellFormatter;
use wadi_engine::Sink;
use wadi_graph::{Error, ErrorKind, Result};

use crate::{FileKind, Format, WriteOptions};

pub type Output = Box<dyn Write + Send>;

pub trait Writer: Sink {
    /// Ends the file and flushes it, once the run has succeeded.
    fn finish(&self) -> Result<()>;
}

/// The kind of file that a path and these options ask for, if one can be written.
pub fn writable(path: &str, options: &WriteOptions) -> Result<FileKind> {
    let kind = FileKind::of(path, options.kind)?;
    let is_delimited = matches!(kind.format, Format::Csv | Format::Tsv);
    let misfit = [
        (kind.format == Format::Xlsx, "xlsx is only read", "write CSV with the option for_spreadsheet=true"),
        (
            options.compression.is_some() && kind.format != Format::Parquet,
            "`compression` is for Parquet",
            "end the name with .gz or .zst",
        ),
        (
            (options.delimiter.is_some() || options.for_spreadsheet) && !is_delimited,
            "`delimiter` and `for_spreadsheet` are for CSV",
            "leave them out",
        ),
    ];
    let misfit = misfit.into_iter().find(|(is_so, ..)| *is_so);
    misfit.map_or(Ok(kind), |(_, message, hint)| Err(Error::new(ErrorKind::Request, message).hint(hint)))
}

/// `kind` is [`writable`]. `is_value` says that the one row of one column is a scalar.
pub fn writer(kind: FileKind, options: &WriteOptions, is_value: bool, output: Output) -> Box<dyn Writer> {
    let FileKind { format, compression } = kind;
    match format {
        Format::Csv | Format::Tsv | Format::Xlsx => {
            let delimiter = options.delimiter.unwrap_or(if format == Format::Tsv { b'\t' } else { b',' });
            PieceWriter::boxed(
                csv::Csv { delimiter, for_spreadsheet: options.for_spreadsheet },
                compression,
                output,
            )
        }
        Format::Json if is_value => PieceWriter::boxed(json::Json::SavedValue, compression, output),
        Format::Json => PieceWriter::boxed(json::Json::Value(JsonValue::Table), compression, output),
        Format::JsonLines => PieceWriter::boxed(json::Json::Lines, compression, output),
        Format::Text | Format::Bytes => PieceWriter::boxed(
            raw::Raw { is_lines: format == Format::Text && !is_value },
            compression,
            output,
        ),
        Format::Parquet => Box::new(parquet::ParquetWriter::new(output, options.compression)),
        Format::ArrowFile | Format::ArrowStream => Box::new(arrow::ArrowWriter::new(output, format)),
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().expect("a panic ends the run")
}
