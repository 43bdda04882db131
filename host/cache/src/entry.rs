//! One entry as a file: its frames, a JSON trailer, the trailer's length, and a hash of all that.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use arrow_buffer::{Buffer, MutableBuffer};
use serde::{Deserialize, Serialize};
use wadi_engine::{CacheEntry, Label};
use wadi_graph::Result;

const VERSION: u32 = 1;
const HASH: u64 = blake3::OUT_LEN as u64;
const LENGTH: u64 = size_of::<u32>() as u64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Trailer {
    version: u32,
    /// So that an entry under another's name is not taken for it.
    name: String,
    pub label: Label,
    /// Where each frame ends.
    ends: Vec<u64>,
}

impl Trailer {
    pub fn of(file: &mut File) -> Option<Self> {
        let (end, mut length) =
            (file.seek(SeekFrom::End(-((HASH + LENGTH) as i64))).ok()?, [0; LENGTH as usize]);
        file.read_exact(&mut length).ok()?;
        let length = u64::from(u32::from_le_bytes(length));
        let start = file.seek(SeekFrom::Start(end.checked_sub(length)?)).ok()?;
        let trailer: Self = serde_json::from_reader(io::BufReader::new(file.take(length))).ok()?;
        let fits = trailer.ends.is_sorted() && trailer.ends.last().unwrap_or(&0) == &start;
        (trailer.version == VERSION && fits).then_some(trailer)
    }
}

/// It keeps its file open, so that eviction by another run cannot take it away.
pub(crate) struct Entry {
    file: Mutex<File>,
    ends: Vec<u64>,
}

impl Entry {
    /// Reads all of it first, since damage that showed half-way would fail the run.
    pub fn verified(mut file: File, name: &str) -> Option<Self> {
        let hashed = file.metadata().ok()?.len().checked_sub(HASH)?;
        let (mut hasher, mut hash) = (blake3::Hasher::new(), [0; blake3::OUT_LEN]);
        file.rewind().ok()?;
        hasher.update_reader((&file).take(hashed)).ok()?;
        file.read_exact(&mut hash).ok().filter(|()| hasher.finalize() == hash)?;
        let trailer = Trailer::of(&mut file).filter(|trailer| trailer.name == name)?;
        Some(Self { file: Mutex::new(file), ends: trailer.ends })
    }
}

impl CacheEntry for Entry {
    fn frames(&self) -> usize {
        self.ends.len()
    }

    fn frame(&self, number: usize) -> Result<Buffer> {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut frame = MutableBuffer::from_len_zeroed((self.ends[number] - start) as usize);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut frame))
            .map_err(wadi_data::io_error)?;
        Ok(frame.into())
    }
}

#[derive(Default)]
pub(crate) struct EntryWriter {
    hasher: blake3::Hasher,
    ends: Vec<u64>,
}

impl EntryWriter {
    pub fn bytes(&self) -> u64 {
        self.hasher.count()
    }

    pub fn frames(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, frame: &[u8], out: &mut dyn Write) -> io::Result<()> {
        self.ends.push(self.hasher.update(frame).count());
        out.write_all(frame)
    }

    pub fn finish(mut self, name: &str, label: Label, out: &mut dyn Write) -> io::Result<()> {
        let mut end =
            serde_json::to_vec(&Trailer { version: VERSION, name: name.to_owned(), label, ends: self.ends })?;
        end.extend(u32::try_from(end.len()).map_err(io::Error::other)?.to_le_bytes());
        end.extend(self.hasher.update(&end).finalize().as_bytes());
        out.write_all(&end).and_then(|()| out.flush())
    }
}
