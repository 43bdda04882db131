//! Which format a file has.

use std::path::Path;
use std::str::FromStr;

use wadi_graph::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Parquet,
    ArrowFile,
    ArrowStream,
}

const EXTENSIONS: [(&str, Format); 8] = [
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("parquet", Format::Parquet),
    ("pq", Format::Parquet),
    ("arrow", Format::ArrowFile),
    ("feather", Format::ArrowFile),
    ("ipc", Format::ArrowFile),
    ("arrows", Format::ArrowStream),
];

impl Format {
    /// By the extension, in any letter case.
    pub fn of(path: &str) -> Result<Self> {
        Path::new(path).extension().unwrap_or_default().to_string_lossy().parse()
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(extension: &str) -> Result<Self> {
        let known = EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
        known.map(|(_, format)| *format).ok_or_else(|| {
            Error::new(ErrorKind::Request, format!("no format has the extension `.{extension}`"))
                .hint(format!("Wadi knows {}", EXTENSIONS.map(|(known, _)| format!(".{known}")).join(", ")))
        })
    }
}
