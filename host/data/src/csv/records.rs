//! Finds where each record ends, and splits one into fields.

use csv_core::{ReadFieldResult, ReaderBuilder};
use memchr::{memchr, memchr_iter, memchr3};
use wadi_graph::{Error, ErrorKind, Result};

use super::marks::{STRETCH, marks};
use crate::text::{Span, Text};

#[derive(Clone, Copy)]
pub(super) struct Separator {
    pub byte: u8,
    /// Whether a space after it is part of it.
    pub is_spaced: bool,
}

impl Separator {
    /// How many bytes at the start of a later field are the separator's.
    #[inline]
    fn padding(self, field: &[u8]) -> usize {
        usize::from(self.is_spaced && field.first() == Some(&b' '))
    }
}

pub(super) struct Records {
    pub text: Text,
    pub separator: Separator,
    /// How many blank lines stood before the last record, or the end.
    pub blank_lines: u64,
    /// So that CRLF counts as one line break.
    after_cr: bool,
}

impl Records {
    pub fn new(text: Text, separator: Separator) -> Self {
        Self { text, separator, blank_lines: 0, after_cr: false }
    }

    pub fn next(&mut self) -> Result<Option<Span>> {
        let expected_line = self.text.line;
        loop {
            let text = &mut self.text;
            match text.unread().first().copied() {
                Some(b'\r' | b'\n') => self.pass_line_break(),
                None if !text.extend()? => {
                    // The text is given one more line break than the file has.
                    self.blank_lines = (text.line - expected_line).saturating_sub(1);
                    return Ok(None);
                }
                None => {}
                Some(_) => match record_length(text.unread(), self.separator) {
                    Some((length, inner_breaks)) => {
                        let span =
                            Span { start: text.position, end: text.position + length, line: text.line };
                        self.blank_lines = text.line - expected_line;
                        (text.position, text.line, self.after_cr) =
                            (span.end, text.line + inner_breaks, false);
                        self.pass_line_break();
                        return Ok(Some(span));
                    }
                    None if text.extend()? => {}
                    None => {
                        let message = format!("line {} opens a quote that is not closed", text.line);
                        return Err(Error::new(ErrorKind::Data, message));
                    }
                },
            }
        }
    }

    /// Does what `next` would, until there are `most` records or one is more than a line of values with no quote.
    pub fn extend_plain(&mut self, records: &mut Vec<Span>, most: usize) {
        let first = self.text.position;
        for (stretch, start) in self.text.bytes[first..].as_chunks().0.iter().zip((first..).step_by(STRETCH))
        {
            let mut found = marks(stretch, *b"\n\r\"");
            while found != 0 {
                let end = start + found.trailing_zeros() as usize;
                found &= found - 1;
                let (span, byte) =
                    (Span { start: self.text.position, end, line: self.text.line }, self.text.bytes[end]);
                let ends_crlf = self.after_cr && byte == b'\n' && span.start == end;
                if !ends_crlf {
                    if byte == b'"' || records.len() == most || self.is_empty(span) {
                        return;
                    }
                    records.push(span);
                    self.text.line += 1;
                }
                (self.text.position, self.after_cr) = (end + 1, byte == b'\r');
            }
        }
    }

    fn pass_line_break(&mut self) {
        let is_cr = self.text.unread()[0] == b'\r';
        self.text.line += u64::from(is_cr || !self.after_cr);
        self.text.position += 1;
        self.after_cr = is_cr;
    }

    #[inline]
    fn is_empty(&self, span: Span) -> bool {
        let is_filler = |byte: &u8| *byte == self.separator.byte || byte.is_ascii_whitespace();
        self.text.bytes[span.start..span.end].iter().all(is_filler)
    }

    /// How many fields a record has, if it has only separators and space.
    pub fn empty_width(&self, span: Span) -> Option<usize> {
        let bytes = &self.text.bytes[span.start..span.end];
        self.is_empty(span).then(|| memchr_iter(self.separator.byte, bytes).count() + 1)
    }
}

/// With the line breaks inside its quotes. `None` if it does not end in these bytes.
fn record_length(bytes: &[u8], separator: Separator) -> Option<(usize, u64)> {
    let mut at = 0;
    loop {
        let found = at + memchr3(b'"', b'\n', b'\r', &bytes[at..])?;
        if bytes[found] != b'"' {
            return Some((found, if at == 0 { 0 } else { memchr_iter(b'\n', &bytes[..at]).count() as u64 }));
        }
        at = found + 1;
        // Only at the start of a field does a quote open anything.
        let mut is_open = match bytes[..found] {
            [] => true,
            [.., before, b' '] if separator.is_spaced => before == separator.byte,
            [.., before] => before == separator.byte,
        };
        while is_open {
            at += memchr(b'"', &bytes[at..])? + 1;
            is_open = *bytes.get(at)? == b'"';
            at += usize::from(is_open);
        }
    }
}

/// Where a field lies in its block. `""` has a value; nothing at all is `None`.
pub(super) type Field = Option<(u32, u32)>;

pub(super) struct Fields {
    separator: Separator,
    /// Slow to build, and most files need none.
    parser: Option<csv_core::Reader>,
    unquoted: Vec<u8>,
}

impl Fields {
    pub fn new(separator: Separator) -> Self {
        Self { separator, parser: None, unquoted: Vec::new() }
    }

    /// Takes quotes off in place.
    pub fn split(&mut self, bytes: &mut [u8], span: Span, fields: &mut Vec<Field>) {
        let field = |start: usize, end: usize, is_quoted: bool| {
            (is_quoted || start < end).then_some(((span.start + start) as u32, (span.start + end) as u32))
        };
        let (separator, record, mut start) = (self.separator, &mut bytes[span.start..span.end], 0);
        fields.clear();
        if memchr(b'"', record).is_none() {
            for end in memchr_iter(separator.byte, record) {
                let next = end + 1 + separator.padding(&record[end + 1..]);
                fields.push(field(std::mem::replace(&mut start, next), end, false));
            }
            return fields.push(field(start, record.len(), false));
        }

        let parser =
            self.parser.get_or_insert_with(|| ReaderBuilder::new().delimiter(separator.byte).build());
        parser.reset();
        self.unquoted.clear();
        self.unquoted.resize(record.len() + 1, b' ');
        let (mut read, mut written, mut is_quoted) = (0, 0, record[0] == b'"');
        loop {
            let (result, taken, given) = parser.read_field(&record[read..], &mut self.unquoted[written..]);
            (read, written) = (read + taken, written + given);
            match result {
                ReadFieldResult::Field { .. } => {
                    fields.push(field(std::mem::replace(&mut start, written), written, is_quoted));
                    read += separator.padding(&record[read..]);
                    is_quoted = record.get(read) == Some(&b'"');
                }
                ReadFieldResult::End => return record.copy_from_slice(&self.unquoted[..record.len()]),
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            }
        }
    }
}
