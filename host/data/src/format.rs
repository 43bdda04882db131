//! Which format a file has, and how it is compressed.

use std::str::FromStr;

use wadi_graph::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Parquet,
    ArrowFile,
    ArrowStream,
    Json,
    JsonLines,
    Xlsx,
    /// A row for each line.
    Text,
    /// The whole file as one value.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

/// What a name such as `csv.gz` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileKind {
    pub format: Format,
    pub compression: Option<Compression>,
}

const FORMATS: [(&str, Format); 15] = [
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("parquet", Format::Parquet),
    ("pq", Format::Parquet),
    ("arrow", Format::ArrowFile),
    ("feather", Format::ArrowFile),
    ("ipc", Format::ArrowFile),
    ("arrows", Format::ArrowStream),
    ("json", Format::Json),
    ("jsonl", Format::JsonLines),
    ("ndjson", Format::JsonLines),
    ("xlsx", Format::Xlsx),
    ("txt", Format::Text),
    ("bin", Format::Bytes),
    ("cbor", Format::Bytes),
];

const COMPRESSIONS: [(&str, Compression); 3] =
    [("gz", Compression::Gzip), ("zst", Compression::Zstd), ("zstd", Compression::Zstd)];

fn named<T: Copy>(known: &[(&str, T)], extension: &str) -> Option<T> {
    known.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|(_, found)| *found)
}

impl From<Format> for FileKind {
    fn from(format: Format) -> Self {
        Self { format, compression: None }
    }
}

impl FileKind {
    /// By the extensions, in any letter case. A format that is given beats them, but not their compression.
    pub fn of(path: &str, given: Option<Self>) -> Result<Self> {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let extensions = name.split_once('.').map_or("", |(_, extensions)| extensions);
        let Some(given) = given else { return extensions.parse() };
        let own = named(&COMPRESSIONS, extensions.rsplit('.').next().unwrap_or_default());
        Self { compression: given.compression.or(own), ..given }.checked()
    }

    pub fn extension(self) -> String {
        let format = FORMATS.iter().find(|(_, format)| *format == self.format).map(|(name, _)| *name);
        let compression =
            COMPRESSIONS.iter().find(|(_, each)| Some(*each) == self.compression).map(|(name, _)| *name);
        format.into_iter().chain(compression).collect::<Vec<_>>().join(".")
    }

    fn checked(self) -> Result<Self> {
        let is_binary =
            matches!(self.format, Format::Parquet | Format::ArrowFile | Format::ArrowStream | Format::Xlsx);
        if is_binary && self.compression.is_some() {
            return Err(Error::new(ErrorKind::Request, format!("`.{}` is not supported", self.extension()))
                .hint("that format is compressed from within, so it needs no .gz or .zst"));
        }
        Ok(self)
    }
}

impl FromStr for FileKind {
    type Err = Error;

    fn from_str(extensions: &str) -> Result<Self> {
        let mut backwards = extensions.rsplit('.').peekable();
        let compression = backwards.peek().and_then(|last| named(&COMPRESSIONS, last));
        let extension = backwards.nth(usize::from(compression.is_some())).unwrap_or_default();
        let format = named(&FORMATS, extension).ok_or_else(|| {
            let known = FORMATS.map(|(known, _)| format!(".{known}")).join(", ");
            let message = match extension {
                "" => "its name has no extension".to_owned(),
                _ => format!("no format has the extension `.{extension}`"),
            };
            Error::new(ErrorKind::Request, message)
                .hint(format!("Wadi knows {known}; name one of them with the option `format`"))
        })?;
        Self { format, compression }.checked()
    }
}
