//! A text file in blocks of whole records. Finding where records end is serial; reading them is not.

use std::io::Read;
use std::sync::Arc;

use arrow_array::ArrayRef;
use encoding_rs_io::DecodeReaderBytesBuilder;
use wadi_engine::{Claim, Scanner};
use wadi_graph::{Error, ErrorKind, Result};

use crate::blob::{BlobReader, Counted};
use crate::compression::decompress;
use crate::{Blob, Compression, io_error, pinned};

/// Past this a record is taken for a quote that was never closed, before it swallows the whole file.
const LONGEST_RECORD: usize = 64 << 20;
/// Arrow's offsets end at 2 GiB.
const LARGEST_BLOCK: usize = 1 << 30;
const READ_BYTES: usize = 64 << 10;

pub(crate) fn not_utf8(line: u64) -> Error {
    Error::new(ErrorKind::Data, format!("line {line} is not UTF-8 text")).hint("save the file as UTF-8")
}

/// A file's bytes, decompressed, as UTF-8 with no byte-order mark.
pub(crate) fn reader(
    blob: &Arc<dyn Blob>,
    compression: Option<Compression>,
) -> Result<impl Read + Send + use<>> {
    let bytes = decompress(BlobReader::new(blob), compression).map_err(io_error)?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// Where a record lies in its block.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
    /// Where it starts, counted from 1.
    pub line: u64,
}

pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub records: Vec<Span>,
}

/// The text ends with a line break, whether or not the file does.
pub(crate) struct Text {
    reader: Box<dyn Read + Send>,
    pub bytes: Vec<u8>,
    pub position: usize,
    pub line: u64,
}

impl Text {
    pub fn new(blob: &Arc<dyn Blob>, compression: Option<Compression>) -> Result<Self> {
        let reader = Box::new(reader(blob, compression)?.chain(&b"\n"[..]));
        Ok(Self { reader, bytes: Vec::new(), position: 0, line: 1 })
    }

    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.position..]
    }

    /// Reads at least as much again as is unread, so that searching it afresh stays linear. False at the end.
    pub fn extend(&mut self) -> Result<bool> {
        let refuse = |what: &str| Err(Error::new(ErrorKind::Limit, format!("line {} {what}", self.line)));
        if self.unread().len() > LONGEST_RECORD {
            return refuse("opens a quote that is not closed, or starts a record of over 64 MiB");
        }
        if self.bytes.len() > LARGEST_BLOCK {
            return refuse("ends a batch of rows of over 1 GiB");
        }
        let wanted = self.unread().len().max(READ_BYTES);
        self.bytes.reserve(wanted);
        Ok((&mut self.reader).take(wanted as u64).read_to_end(&mut self.bytes).map_err(io_error)? > 0)
    }

    /// Takes all before `end`. Positions then count from there.
    pub fn take(&mut self, end: usize) -> Vec<u8> {
        let mut rest = Vec::with_capacity(self.bytes.len());
        rest.extend_from_slice(&self.bytes[end..]);
        self.position -= end;
        self.bytes.truncate(end);
        std::mem::replace(&mut self.bytes, rest)
    }
}

pub(crate) trait Splitter: Send {
    /// The next `rows` records, or all that are left.
    fn block(&mut self, rows: usize) -> Result<Block>;

    fn is_done(&self) -> bool;
}

pub(crate) fn scanner<S: Splitter + 'static>(
    blob: &Arc<dyn Blob>,
    split: impl FnOnce(&Arc<dyn Blob>) -> Result<S>,
    decode: impl Fn(Block) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Box<dyn Scanner>> {
    let blob = Counted::new(blob);
    let splitter = pinned(&*blob, || split(&(blob.clone() as _)))?;
    Ok(Box::new(TextScanner { blob, splitter, decode: Arc::new(decode) }))
}

struct TextScanner<S> {
    blob: Arc<Counted>,
    splitter: S,
    decode: Arc<dyn Fn(Block) -> Result<ArrayRef> + Send + Sync>,
}

impl<S: Splitter> Scanner for TextScanner<S> {
    fn claim(&mut self, wanted: usize, batch_rows: usize) -> Result<Claim> {
        let (blob, decode, mut blocks, mut rows) = (self.blob.clone(), self.decode.clone(), Vec::new(), 0);
        pinned(&*blob, || {
            while blocks.is_empty() || (rows < wanted && !self.splitter.is_done()) {
                let block = self.splitter.block(batch_rows.min(wanted - rows))?;
                rows += block.records.len();
                blocks.push(block);
            }
            Ok(())
        })?;
        Ok(Claim {
            rows,
            is_last: self.splitter.is_done(),
            fraction: blob.fraction(),
            decode: Box::new(move || pinned(&*blob, || blocks.into_iter().map(&*decode).collect())),
        })
    }
}
