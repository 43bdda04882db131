//! What a disk and a bucket have in common. A key is a path with `/` between its parts.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use wadi_data::Blob;
use wadi_graph::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub key: String,
    pub size: u64,
    /// Changes when the contents do.
    pub version: String,
}

/// Tells a file from every other, and from itself after any change.
pub(crate) struct Stamp {
    pub text: String,
    /// Whether it changed so lately that one more change could get the same time.
    pub is_fresh: bool,
}

pub(crate) trait Volume: Send + Sync {
    /// `None` if no file has this key.
    fn find(&self, key: &str) -> Result<Option<Entry>>;

    /// The files under a folder, at most `depth` parts down, in any order.
    fn list(&self, folder: &str, depth: usize) -> Result<Vec<Entry>>;

    /// Reading fails if the file is no longer the entry's version.
    fn open(&self, entry: &Entry, name: &str) -> Result<Arc<dyn Blob>>;

    /// `None` if the file is no longer the entry's version, or if nothing can be trusted to tell.
    fn stamp(&self, entry: &Entry) -> Option<Stamp>;

    fn create(&self, key: &str) -> Result<Arc<dyn Draft>>;

    /// A local folder for files that [`adopt`](Self::adopt) will put under this one.
    fn scratch(&self, folder: &str) -> Result<tempfile::TempDir>;

    fn adopt(&self, file: &Path, key: &str) -> Result<()>;

    /// Replaces `to` in one step. Afterwards `from` is gone.
    fn rename(&self, from: &Entry, to: &str) -> Result<()>;

    /// A file that is not there is no error.
    fn remove(&self, key: &str) -> Result<()>;

    /// A key as a person would write it.
    fn describe(&self, key: &str) -> String;
}

/// A file that takes the place of its destination whole, or not at all. Dropping it leaves no trace.
pub(crate) trait Draft: Send + Sync {
    fn append(&self, bytes: &[u8]) -> Result<()>;

    /// Does all that can fail, short of publishing.
    fn prepare(&self) -> Result<()>;

    fn commit(&self) -> Result<()>;
}

pub(crate) struct DraftWriter(pub Arc<dyn Draft>);

impl Write for DraftWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.append(bytes).map(|()| bytes.len()).map_err(std::io::Error::other)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub(crate) fn put(volume: &dyn Volume, bytes: &mut dyn std::io::Read, key: &str) -> Result<()> {
    let draft = volume.create(key)?;
    std::io::copy(bytes, &mut DraftWriter(draft.clone())).map_err(wadi_data::io_error)?;
    draft.prepare().and_then(|()| draft.commit())
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}

pub(crate) fn missing(volume: &dyn Volume, key: &str) -> Error {
    Error::new(ErrorKind::Io, format!("there is no such file: {}", volume.describe(key)))
}

pub(crate) fn changed() -> Error {
    Error::new(ErrorKind::Io, "it changed during the run").hint("run again once it is written")
}
