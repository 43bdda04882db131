//! Files on this machine.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use arrow_array::RecordBatch;
use tempfile::NamedTempFile;
use wadi_engine::{Append, Sink, Source};
use wadi_graph::{Error, ErrorKind, Result};

use crate::write::{Writer, writer};
use crate::{Blob, Format, ReadOptions};

/// The path that a plain path or a `file://` URL names.
pub fn path_of(url: &str) -> Result<&Path> {
    match url.split_once("://") {
        None => Ok(Path::new(url)),
        Some(("file", path)) => Ok(Path::new(path)),
        Some((scheme, _)) => Err(Error::new(
            ErrorKind::Request,
            format!("`{scheme}://` is not supported: only local files are"),
        )),
    }
}

/// `name` is what messages call the file; its extension picks the format.
pub fn open(path: &Path, name: &str, options: &ReadOptions) -> Result<Arc<dyn Source>> {
    let open = || {
        // Before opening, which waits for ever on a pipe with no writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        Ok(LocalFile { name: name.to_owned(), version: version(&file.metadata()?), file })
    };
    let shown = || std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let file = open().map_err(|error| {
        Error::new(ErrorKind::Io, format!("cannot read {}", shown().display())).cause(error)
    })?;
    crate::open(Arc::new(file), options)
}

/// The open handle keeps its bytes if the path is replaced, so only a change in place can reach it.
struct LocalFile {
    name: String,
    file: File,
    version: (u64, Option<SystemTime>),
}

fn version(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

impl Blob for LocalFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.version.0
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(&self.file, buffer, offset);
    }

    fn check_unchanged(&self) -> Result<()> {
        if self.file.metadata().is_ok_and(|metadata| version(&metadata) == self.version) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Io, "it changed during the run").hint("run again once it is written"))
    }
}

/// A file that takes the place of its destination whole, or not at all. Dropping it leaves no trace.
pub struct Replacement {
    temporary: NamedTempFile,
    destination: PathBuf,
}

impl Replacement {
    pub fn new(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        fs::create_dir_all(folder)?;
        // Through a symlink, not over it.
        let destination =
            fs::canonicalize(&path).or_else(|_| fs::canonicalize(folder).map(|folder| folder.join(name)))?;
        let old = fs::metadata(&destination).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it exists, and is not a regular file"));
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if old.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let temporary =
            builder.prefix(".wadi-").suffix(".tmp").tempfile_in(destination.parent().unwrap_or(folder))?;
        old.map(|old| temporary.as_file().set_permissions(old.permissions())).transpose()?;
        Ok(Self { temporary, destination })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.temporary.persist(&self.destination).map(drop).map_err(|error| error.error)
    }
}

/// A table on its way to a file.
pub struct FileSink {
    name: String,
    writer: Box<dyn Writer>,
    replacement: Replacement,
    rows: AtomicU64,
}

/// What a run wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    pub url: String,
    pub rows: u64,
    pub bytes: u64,
}

fn unwritable(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format!("cannot write {name}"))
}

fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

impl FileSink {
    /// Whether `url` names a kind of file that can be written. Touches nothing.
    pub fn check(url: &str) -> Result<(&Path, Format)> {
        path_of(url).and_then(|path| Ok((path, Format::of(url)?))).map_err(unwritable(url))
    }

    pub fn create(url: &str) -> Result<Self> {
        let (path, format) = Self::check(url)?;
        let create = || {
            Replacement::new(path).and_then(|replacement| Ok((replacement.file().try_clone()?, replacement)))
        };
        let (file, replacement) = create().map_err(io_error).map_err(unwritable(url))?;
        Ok(Self {
            name: url.to_owned(),
            writer: writer(format, Box::new(file)),
            replacement,
            rows: AtomicU64::new(0),
        })
    }

    pub fn destination(&self) -> &Path {
        self.replacement.destination()
    }

    /// Puts every file on disk before it moves any into place, since only the first part often fails.
    pub fn commit_all(sinks: Vec<Self>) -> Result<Vec<Written>> {
        let prepare = |sink: &Self| {
            sink.writer.finish()?;
            let file = sink.replacement.file();
            let bytes = file.sync_all().and_then(|()| file.metadata()).map_err(io_error)?.len();
            Ok(Written { url: sink.name.clone(), rows: sink.rows.load(Ordering::Relaxed), bytes })
        };
        let written =
            sinks.iter().map(|sink| prepare(sink).map_err(unwritable(&sink.name))).collect::<Result<_>>()?;
        for sink in sinks {
            sink.replacement.commit().map_err(io_error).map_err(unwritable(&sink.name))?;
        }
        Ok(written)
    }
}

impl Sink for FileSink {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        self.rows.fetch_add(batches.iter().map(|batch| batch.num_rows() as u64).sum(), Ordering::Relaxed);
        let append = self.writer.encode(batches).map_err(unwritable(&self.name))?;
        Ok(Box::new(|| append().map_err(unwritable(&self.name))))
    }
}
