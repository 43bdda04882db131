//! What has been fetched, in a private folder. A blob is checked against its digest each time that it is read.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use wadi_graph::Result;
use wadi_store::{private_folder, write_unsynced};

use crate::Digest;
use crate::artifact::to_json;

/// With no folder it keeps nothing.
pub(crate) struct Store(Option<PathBuf>);

impl Store {
    pub fn within(cache: Option<&Path>) -> Self {
        Self(cache.map(|cache| cache.join("hub")))
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.as_ref()?.join(name)).ok()
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let Some(folder) = &self.0 else { return Ok(()) };
        private_folder(folder)
            .map_err(wadi_data::io_error)
            .and_then(|()| write_unsynced(&folder.join(name), bytes))
    }

    pub fn blob(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.read(digest.hex()).filter(|bytes| Digest::of(bytes) == *digest)
    }

    pub fn keep_blob(&self, digest: &Digest, bytes: &[u8]) -> Result<()> {
        self.write(digest.hex(), bytes)
    }

    /// What is known about a subject, such as a manifest's signatures.
    pub fn note<T: DeserializeOwned>(&self, subject: &Digest, kind: &str) -> Option<T> {
        serde_json::from_slice(&self.read(&format!("{}.{kind}", subject.hex()))?).ok()
    }

    pub fn keep_note(&self, subject: &Digest, kind: &str, note: &impl Serialize) -> Result<()> {
        self.write(&format!("{}.{kind}", subject.hex()), &to_json(note))
    }
}
