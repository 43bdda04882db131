//! Settings for what a file cannot say about itself.

use parquet::basic::Compression;
use wadi_graph::{Error, ErrorKind, Result, did_you_mean};

use crate::FileKind;

const READ_KEYS: &[&str] =
    &["format", "delimiter", "header_line", "decimal", "date_format", "empty_rows", "total_row", "sheet"];
const WRITE_KEYS: &[&str] = &["format", "delimiter", "compression", "for_spreadsheet", "partition_by"];

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub kind: Option<FileKind>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) header_line: Option<u64>,
    pub(crate) decimal_comma: Option<bool>,
    pub(crate) date_format: Option<String>,
    pub(crate) keep_empty_rows: Option<bool>,
    pub(crate) keep_total_row: Option<bool>,
    pub(crate) sheet: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub kind: Option<FileKind>,
    /// The columns whose values name folders.
    pub partition_by: Vec<String>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) compression: Option<Compression>,
    pub(crate) for_spreadsheet: bool,
}

fn invalid(key: &str, takes: &str, value: &str) -> Error {
    Error::new(ErrorKind::Config, format!("the option `{key}` takes {takes}, not `{value}`"))
}

fn unknown(purpose: &str, key: &str, known: &[&str]) -> Error {
    Error::new(ErrorKind::Config, format!("there is no {purpose} option `{key}`"))
        .maybe_hint(did_you_mean(key, known.iter().copied()))
        .hint(format!("there are: {}", known.join(", ")))
}

fn delimiter(value: &str) -> Result<u8> {
    match value.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(invalid("delimiter", "one ASCII character, or `tab`", value)),
    }
}

impl ReadOptions {
    pub fn of<'a>(options: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Self> {
        let mut read = Self::default();
        for (key, value) in options {
            match (key.as_str(), value.as_str()) {
                ("format", _) => read.kind = Some(value.parse()?),
                ("delimiter", _) => read.delimiter = Some(delimiter(value)?),
                ("header_line", _) => {
                    read.header_line = Some(value.parse().map_err(|_| invalid(key, "a line number", value))?)
                }
                ("decimal", "." | ",") => read.decimal_comma = Some(value == ","),
                ("decimal", _) => return Err(invalid(key, "`.` or `,`", value)),
                ("date_format", _) => read.date_format = Some(value.clone()),
                ("empty_rows", "keep" | "skip") => read.keep_empty_rows = Some(value == "keep"),
                ("total_row", "keep" | "skip") => read.keep_total_row = Some(value == "keep"),
                ("empty_rows" | "total_row", _) => return Err(invalid(key, "`keep` or `skip`", value)),
                ("sheet", _) => read.sheet = Some(value.clone()),
                _ => return Err(unknown("read", key, READ_KEYS)),
            }
        }
        Ok(read)
    }
}

impl WriteOptions {
    pub fn of<'a>(options: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Self> {
        let mut write = Self::default();
        for (key, value) in options {
            match (key.as_str(), value.as_str()) {
                ("format", _) => write.kind = Some(value.parse()?),
                ("delimiter", _) => write.delimiter = Some(delimiter(value)?),
                ("compression", "none") => write.compression = Some(Compression::UNCOMPRESSED),
                ("compression", "snappy") => write.compression = Some(Compression::SNAPPY),
                ("compression", "lz4") => write.compression = Some(Compression::LZ4_RAW),
                ("compression", "gzip") => write.compression = Some(Compression::GZIP(Default::default())),
                ("compression", "zstd") => write.compression = Some(Compression::ZSTD(Default::default())),
                ("compression", _) => return Err(invalid(key, "none, snappy, lz4, gzip or zstd", value)),
                ("for_spreadsheet", _) => {
                    write.for_spreadsheet = value.parse().map_err(|_| invalid(key, "true or false", value))?
                }
                ("partition_by", _) => {
                    write.partition_by = value.split(',').map(|name| name.trim().to_owned()).collect()
                }
                _ => return Err(unknown("write", key, WRITE_KEYS)),
            }
        }
        Ok(write)
    }
}

/// A hint that says how to give a read option.
pub(crate) fn set_it(setting: &str) -> String {
    format!(
        "--read-option {setting}, or the same key under [read] in wadi.toml; for a loader, among its own options"
    )
}
