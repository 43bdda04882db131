//! Keeps compiled code and descriptors, by the digest of the component.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use wadi_graph::descriptor::Descriptor;
use wadi_store::{is_private, private_folder};
use wasmtime::Engine;
use wasmtime::component::Component;

/// A miss or a failure to store costs only time.
pub(crate) struct Cache {
    folder: PathBuf,
    /// Tells this build of the compiler, on this processor, from others.
    host: u64,
}

impl Cache {
    /// `None` if the folder cannot be made private: what is in it runs as native code.
    pub fn open(folder: &Path, engine: &Engine) -> Option<Self> {
        private_folder(folder).ok()?;
        let mut host = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut host);
        Some(Self { folder: folder.to_owned(), host: host.finish() })
    }

    fn path(&self, digest: &blake3::Hash, extension: &str) -> PathBuf {
        self.folder.join(format!("{digest}-{:016x}.{extension}", self.host))
    }

    /// Judges the file that was opened, which may be older than the folder's mode.
    fn read(&self, digest: &blake3::Hash, extension: &str) -> Option<File> {
        File::open(self.path(digest, extension))
            .ok()
            .filter(|file| file.metadata().is_ok_and(|own| is_private(&own)))
    }

    fn write(&self, digest: &blake3::Hash, extension: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(self.path(digest, extension)).map(drop).map_err(Into::into)
    }

    pub fn code(&self, engine: &Engine, digest: &blake3::Hash) -> Option<Component> {
        self.read(digest, "cwasm")?;
        // SAFETY: only this user can write to the file or its folder, and `store_code` puts a file there
        // whole, from `Component::serialize`, and never changes it.
        unsafe { Component::deserialize_file(engine, self.path(digest, "cwasm")) }.ok()
    }

    pub fn store_code(&self, digest: &blake3::Hash, code: &Component) -> io::Result<()> {
        self.write(digest, "cwasm", &code.serialize().map_err(io::Error::other)?)
    }

    pub fn descriptor(&self, digest: &blake3::Hash) -> Option<Descriptor> {
        serde_json::from_str(&io::read_to_string(self.read(digest, "json")?).ok()?).ok()
    }

    pub fn store_descriptor(&self, digest: &blake3::Hash, descriptor: &Descriptor) -> io::Result<()> {
        self.write(digest, "json", &serde_json::to_vec(descriptor)?)
    }
}
