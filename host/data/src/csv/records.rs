//! Splits text into records, keeping what csv-core drops: blank lines, and which empty fields had quotes.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use csv_core::{ReadFieldResult, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;
use wadi_graph::{Error, ErrorKind, Result};

use crate::Blob;
use crate::blob::BlobReader;

/// Past this a record is taken for a quote that was never closed, before it swallows the whole file.
const LONGEST_RECORD: usize = 64 << 20;

#[derive(Clone, Default)]
pub(super) struct Record {
    bytes: Vec<u8>,
    /// Where each field ends, and whether it has a value. `""` has one; nothing at all does not.
    fields: Vec<(usize, bool)>,
    /// Where it starts, counted from 1.
    pub line: u64,
    pub blank_lines_before: u64,
}

impl Record {
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    pub fn field(&self, position: usize) -> Option<&[u8]> {
        let &(end, has_value) = self.fields.get(position)?;
        has_value.then(|| &self.bytes[position.checked_sub(1).map_or(0, |before| self.fields[before].0)..end])
    }

    /// Each field without the space around it; empty where it has no value or is not text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|position| {
            self.field(position).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default().trim()
        })
    }

    /// Whether it has only separators and space.
    pub fn is_empty(&self) -> bool {
        (0..self.width()).all(|position| {
            self.field(position).is_none_or(|bytes| !bytes.is_empty() && bytes.trim_ascii().is_empty())
        })
    }
}

pub(super) struct Records {
    text: Box<dyn BufRead + Send>,
    parser: csv_core::Reader,
    line: u64,
    /// So that CRLF counts as one line break, even across two records.
    after_cr: bool,
}

impl Records {
    pub fn new(blob: &Arc<dyn Blob>, delimiter: u8) -> Self {
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(BlobReader::new(blob));
        // With a last line break, a record that is still open at the end can only be inside quotes.
        let text = Box::new(BufReader::with_capacity(64 << 10, text.chain(&b"\n"[..])));
        Self { text, parser: ReaderBuilder::new().delimiter(delimiter).build(), line: 1, after_cr: false }
    }

    /// False at the end of the text.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        let expected_line = self.line;
        if !self.skip_line_breaks()? {
            return Ok(false);
        }
        (record.line, record.blank_lines_before) = (self.line, self.line - expected_line);
        record.fields.clear();
        let (mut len, mut start, mut quoted, mut any_quoted) = (0, 0, false, false);
        loop {
            let text = self.text.fill_buf().map_err(io_error)?;
            if text.is_empty() || len > LONGEST_RECORD {
                let message = format!(
                    "line {} opens a quote that is not closed, or starts a record of over 64 MiB",
                    record.line
                );
                return Err(Error::new(ErrorKind::Data, message));
            }
            let mut used = 0;
            while used < text.len() {
                if len == record.bytes.len() {
                    record.bytes.resize(2 * len + 256, 0);
                }
                quoted |= len == start && text[used] == b'"';
                let (result, read, written) = self.parser.read_field(&text[used..], &mut record.bytes[len..]);
                used += read;
                len += written;
                let ReadFieldResult::Field { record_end } = result else { continue };
                record.fields.push((len, quoted || len > start));
                any_quoted |= quoted;
                (start, quoted) = (len, false);
                if record_end {
                    self.after_cr = text[used - 1] == b'\r';
                    let inner_breaks = if any_quoted {
                        record.bytes[..len].iter().filter(|&&byte| byte == b'\n').count()
                    } else {
                        0
                    };
                    self.line += 1 + inner_breaks as u64;
                    self.text.consume(used);
                    return Ok(true);
                }
            }
            self.text.consume(used);
        }
    }

    /// False if nothing else follows.
    fn skip_line_breaks(&mut self) -> Result<bool> {
        loop {
            match self.text.fill_buf().map_err(io_error)?.first() {
                Some(&byte @ (b'\r' | b'\n')) => {
                    self.line += u64::from(byte == b'\r' || !self.after_cr);
                    self.after_cr = byte == b'\r';
                    self.text.consume(1);
                }
                next => return Ok(next.is_some()),
            }
        }
    }
}

fn io_error(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}
