//! Temporary files, which have no name and so are gone however the process ends.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;
use tempfile::SpooledTempFile;
use wadi_data::write::{Writer, writer};
use wadi_data::{Format, ReadOptions, WriteOptions, io_error};
use wadi_engine::{Append, Sink, Source, Spool};
use wadi_graph::{Error, Result};

use crate::local::LocalFile;

const IN_MEMORY: usize = 1 << 20;

/// Bytes that are in memory while they are few, and then on disk.
#[derive(Clone)]
pub struct SpillFile(Arc<Mutex<SpooledTempFile>>);

impl Default for SpillFile {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(SpooledTempFile::new(IN_MEMORY))))
    }
}

impl SpillFile {
    fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn copy_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut file = self.file();
        file.rewind()?;
        io::copy(&mut *file, out).map(drop)
    }
}

impl Write for SpillFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

struct TableFile {
    name: String,
    file: File,
    writer: Box<dyn Writer>,
}

/// `name` is what messages call the table.
pub fn spool(name: &str) -> Result<Box<dyn Spool>> {
    let opened = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
    let (output, file) = opened.map_err(io_error).map_err(unkept(name))?;
    let writer = writer(Format::ArrowStream.into(), &WriteOptions::default(), false, Box::new(output));
    Ok(Box::new(TableFile { name: name.to_owned(), file, writer }))
}

fn unkept(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| {
        error
            .context(format!("cannot keep {name} in a temporary file"))
            .hint("TMPDIR says where such files go")
    }
}

impl Sink for TableFile {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let append = self.writer.encode(batches).map_err(unkept(&self.name))?;
        Ok(Box::new(|| append().map_err(unkept(&self.name))))
    }
}

impl Spool for TableFile {
    fn finish(&self) -> Result<Arc<dyn Source>> {
        let file = self.writer.finish().and_then(|()| self.file.try_clone().map_err(io_error));
        let mut options = ReadOptions::default();
        options.kind = Some(Format::ArrowStream.into());
        wadi_data::open(LocalFile::new(file.map_err(unkept(&self.name))?, &self.name)?, &options)
    }
}
