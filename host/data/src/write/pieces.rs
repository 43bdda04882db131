//! Writes a format whose morsels can be encoded and compressed apart, and then joined.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use wadi_engine::{Append, Sink};
use wadi_graph::Result;

use super::{Output, Writer, lock};
use crate::compression::compress;
use crate::{Compression, io_error};

pub(super) trait Encoding: Send + Sync {
    /// What stands before any rows.
    fn head(&self, _first: &RecordBatch) -> Vec<u8> {
        Vec::new()
    }

    fn rows(&self, batches: Vec<RecordBatch>) -> Result<Vec<u8>>;

    /// What stands between two morsels' rows, and what ends the file.
    fn punctuation(&self) -> (&'static str, &'static str) {
        ("", "")
    }
}

pub(super) struct PieceWriter<E> {
    encoding: E,
    compression: Option<Compression>,
    state: Mutex<State>,
}

struct State {
    output: Output,
    has_head: bool,
    has_rows: bool,
}

impl<E: Encoding + 'static> PieceWriter<E> {
    pub fn boxed(encoding: E, compression: Option<Compression>, output: Output) -> Box<dyn Writer> {
        Box::new(Self {
            encoding,
            compression,
            state: Mutex::new(State { output, has_head: false, has_rows: false }),
        })
    }

    fn put(&self, output: &mut Output, piece: Vec<u8>) -> Result<()> {
        compress(piece, self.compression).and_then(|piece| output.write_all(&piece)).map_err(io_error)
    }
}

impl<E: Encoding + 'static> Sink for PieceWriter<E> {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let (head, rows) = (self.encoding.head(&batches[0]), self.encoding.rows(batches)?);
        let rows =
            (!rows.is_empty()).then(|| compress(rows, self.compression)).transpose().map_err(io_error)?;
        Ok(Box::new(move || {
            let State { output, has_head, has_rows } = &mut *lock(&self.state);
            if !std::mem::replace(has_head, true) {
                self.put(output, head)?;
            }
            let (Some(rows), (between, _)) = (rows, self.encoding.punctuation()) else { return Ok(()) };
            if std::mem::replace(has_rows, true) && !between.is_empty() {
                self.put(output, between.into())?;
            }
            output.write_all(&rows).map_err(io_error)
        }))
    }
}

impl<E: Encoding + 'static> Writer for PieceWriter<E> {
    fn finish(&self) -> Result<()> {
        let (output, (_, end)) = (&mut lock(&self.state).output, self.encoding.punctuation());
        if !end.is_empty() {
            self.put(output, end.into())?;
        }
        output.flush().map_err(io_error)
    }
}
