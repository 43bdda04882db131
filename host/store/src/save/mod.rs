//! Savers: one file, or a folder of partitions.

mod partitions;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
pub(crate) use partitions::Partitions;
pub use partitions::partition_columns;
use wadi_data::write::{Output, Writer, writer};
use wadi_data::{FileKind, WriteOptions};
use wadi_engine::{Append, Saver, Sink, Written, digest_text};
use wadi_graph::{Error, Result};

use crate::volume::{Draft, DraftWriter};

pub(crate) fn unwritable(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format!("cannot write {name}"))
}

/// Each call waits on storage, so several go at once.
pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    const THREADS: usize = 8;
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(&work))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The hash of all that passes through.
struct Hashed {
    output: Output,
    hasher: Arc<Mutex<blake3::Hasher>>,
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.output.write(bytes)?;
        self.hasher.lock().unwrap_or_else(PoisonError::into_inner).update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Encodes a table, and counts what it writes.
struct Encoder {
    writer: Box<dyn Writer>,
    hasher: Arc<Mutex<blake3::Hasher>>,
    rows: AtomicU64,
}

impl Encoder {
    fn new(output: Output, kind: FileKind, options: &WriteOptions, is_value: bool) -> Self {
        let hasher = Arc::<Mutex<_>>::default();
        let writer = writer(kind, options, is_value, Box::new(Hashed { output, hasher: hasher.clone() }));
        Self { writer, hasher, rows: AtomicU64::new(0) }
    }

    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        self.rows.fetch_add(batches.iter().map(|batch| batch.num_rows() as u64).sum(), Ordering::Relaxed);
        self.writer.encode(batches)
    }

    fn finish(&self, location: &str) -> Result<Written> {
        self.writer.finish()?;
        let (hasher, rows) =
            (self.hasher.lock().unwrap_or_else(PoisonError::into_inner), self.rows.load(Ordering::Relaxed));
        Ok(Written {
            location: location.to_owned(),
            rows,
            bytes: hasher.count(),
            digest: digest_text(hasher.finalize()),
        })
    }
}

pub(crate) struct FileSaver {
    name: String,
    encoder: Encoder,
    draft: Arc<dyn Draft>,
}

impl FileSaver {
    pub fn new(
        name: &str,
        draft: Arc<dyn Draft>,
        kind: FileKind,
        options: &WriteOptions,
        is_value: bool,
    ) -> Self {
        let encoder = Encoder::new(Box::new(DraftWriter(draft.clone())), kind, options, is_value);
        Self { name: name.to_owned(), encoder, draft }
    }
}

/// A saver that only counts and hashes its rows, as an Arrow stream.
pub fn tally(name: &str) -> Box<dyn Saver> {
    struct Nowhere;

    impl Draft for Nowhere {
        fn append(&self, _: &[u8]) -> Result<()> {
            Ok(())
        }

        fn prepare(&self) -> Result<()> {
            Ok(())
        }

        fn commit(&self) -> Result<()> {
            Ok(())
        }
    }

    Box::new(FileSaver::new(
        name,
        Arc::new(Nowhere),
        wadi_data::Format::ArrowStream.into(),
        &WriteOptions::default(),
        false,
    ))
}

impl Sink for FileSaver {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let append = self.encoder.encode(batches).map_err(unwritable(&self.name))?;
        Ok(Box::new(|| append().map_err(unwritable(&self.name))))
    }
}

impl Saver for FileSaver {
    fn prepare(&self) -> Result<Written> {
        let written =
            self.encoder.finish(&self.name).and_then(|written| self.draft.prepare().map(|()| written));
        written.map_err(unwritable(&self.name))
    }

    fn commit(&self) -> Result<()> {
        self.draft.commit().map_err(unwritable(&self.name))
    }
}
