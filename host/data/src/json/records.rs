//! Finds the rows of JSON text: objects one after another, or in one array.

use memchr::memchr_iter;
use serde::de::IgnoredAny;
use wadi_graph::{Error, ErrorKind, Result};

use crate::text::{Block, Span, Splitter, Text};

pub(super) struct Records {
    text: Text,
    pub is_array: bool,
    is_done: bool,
}

impl Records {
    pub fn new(text: Text) -> Result<Self> {
        let mut records = Self { text, is_array: false, is_done: false };
        records.is_array = records.peek()? == Some(b'[');
        records.text.position += usize::from(records.is_array);
        records.find_next(true).map(|()| records)
    }

    fn wrong(&self, what: &str) -> Error {
        Error::new(ErrorKind::Data, format!("line {}: {what}", self.text.line))
    }

    fn pass(&mut self, length: usize) {
        self.text.line += memchr_iter(b'\n', &self.text.unread()[..length]).count() as u64;
        self.text.position += length;
    }

    /// The next byte that is not space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.pass(self.text.unread().len() - self.text.unread().trim_ascii_start().len());
            if !self.text.unread().is_empty() || !self.text.extend()? {
                return Ok(self.text.unread().first().copied());
            }
        }
    }

    /// Goes to the start of a row, or to the end.
    fn find_next(&mut self, is_first: bool) -> Result<()> {
        let next = self.peek()?;
        self.is_done = next == self.is_array.then_some(b']');
        match next {
            _ if !self.is_array => {}
            Some(b']') => {
                self.pass(1);
                self.peek()?.map_or(Ok(()), |_| Err(self.wrong("more follows the array of rows")))?;
            }
            Some(_) if is_first => {}
            Some(b',') => self.pass(1),
            Some(_) => return Err(self.wrong("a comma is missing between two rows")),
            None => return Err(self.wrong("the array of rows is not closed, so the file may be cut short")),
        }
        if self.is_done || self.peek()? == Some(b'{') {
            return Ok(());
        }
        Err(self
            .wrong("a row must be an object")
            .hint("a table is an array of objects, or an object on each line"))
    }

    fn next(&mut self) -> Result<Span> {
        loop {
            let mut values =
                serde_json::Deserializer::from_slice(self.text.unread()).into_iter::<IgnoredAny>();
            let (outcome, length) = (values.next().transpose(), values.byte_offset());
            match outcome {
                Ok(_) => {
                    let span = Span {
                        start: self.text.position,
                        end: self.text.position + length,
                        line: self.text.line,
                    };
                    self.pass(length);
                    return self.find_next(false).map(|()| span);
                }
                // A number that the block cuts in two is not called an early end, so look at where it failed.
                Err(error) if self.is_at_end(&error) && self.text.extend()? => {}
                Err(error) if error.is_eof() => {
                    return Err(self.wrong("the row is not closed, so the file may be cut short"));
                }
                Err(error) => {
                    let reason = error.to_string();
                    self.text.line += error.line() as u64 - 1;
                    return Err(self
                        .wrong("it is not JSON")
                        .cause(reason.split(" at line").next().unwrap_or_default()));
                }
            }
        }
    }

    fn is_at_end(&self, error: &serde_json::Error) -> bool {
        let lines = || self.text.unread().split(|&byte| byte == b'\n');
        error.is_eof()
            || (error.line(), Some(error.column())) >= (lines().count(), lines().next_back().map(<[u8]>::len))
    }
}

impl Splitter for Records {
    fn block(&mut self, rows: usize) -> Result<Block> {
        let mut records = Vec::new();
        while records.len() < rows && !self.is_done {
            records.push(self.next()?);
        }
        Ok(Block { bytes: self.text.take(self.text.position), records })
    }

    fn is_done(&self) -> bool {
        self.is_done
    }
}
