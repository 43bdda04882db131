//! Bytes that can be read at any offset, from any thread.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use wadi_graph::Result;

pub trait Blob: Send + Sync {
    /// Its path or URL.
    fn name(&self) -> &str;

    fn size(&self) -> u64;

    /// As `Read::read`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Says what will soon be read, so that a remote file can fetch just that, all at once.
    fn prefetch(&self, _ranges: &[Range<u64>]) {}

    /// Fails if what was read may not be what was opened, or if it could not be reached.
    fn check_unchanged(&self) -> Result<()>;
}

pub struct MemoryBlob {
    pub name: String,
    pub bytes: Bytes,
}

impl Blob for MemoryBlob {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.get(offset as usize..).unwrap_or_default().read(buffer)
    }

    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }
}

/// A blob with a position of its own.
#[derive(Clone)]
pub struct BlobReader {
    pub blob: Arc<dyn Blob>,
    pub position: u64,
}

impl BlobReader {
    pub fn new(blob: &Arc<dyn Blob>) -> Self {
        Self { blob: blob.clone(), position: 0 }
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.blob.read_at(self.position, buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.blob.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.position)
    }
}

/// Counts the bytes that are read, which is how far a scan has come where rows cannot be counted ahead.
pub(crate) struct Counted {
    blob: Arc<dyn Blob>,
    read: AtomicU64,
}

impl Counted {
    pub fn new(blob: &Arc<dyn Blob>) -> Arc<Self> {
        Arc::new(Self { blob: blob.clone(), read: AtomicU64::new(0) })
    }

    pub fn fraction(&self) -> f64 {
        (self.read.load(Ordering::Relaxed) as f64 / self.size().max(1) as f64).min(1.0)
    }
}

impl Blob for Counted {
    fn name(&self) -> &str {
        self.blob.name()
    }

    fn size(&self) -> u64 {
        self.blob.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.blob
            .read_at(offset, buffer)
            .inspect(|&read| _ = self.read.fetch_add(read as u64, Ordering::Relaxed))
    }

    fn check_unchanged(&self) -> Result<()> {
        self.blob.check_unchanged()
    }
}
