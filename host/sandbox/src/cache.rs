//! Keeps compiled code and descriptors, by the digest of the component.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wadi_graph::descriptor::Descriptor;
use wasmtime::Engine;
use wasmtime::component::Component;

/// One component's place in the cache. A miss or a failure to store costs only time.
pub(crate) struct Entry {
    folder: PathBuf,
    name: String,
}

impl Entry {
    /// `None` if the folder cannot be made private, since what is in it runs as native code.
    pub fn new(folder: &Path, engine: &Engine, digest: &blake3::Hash) -> Option<Self> {
        fs::create_dir_all(folder).ok()?;
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok()?;
        let mut host = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut host);
        Some(Self { folder: folder.to_owned(), name: format!("{digest}-{:016x}", host.finish()) })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(&self.name).with_extension(extension)
    }

    pub fn load(&self, engine: &Engine) -> Option<(Component, Descriptor)> {
        let descriptor = serde_json::from_slice(&fs::read(self.path("json")).ok()?).ok()?;
        // SAFETY: only this user can write to the folder, and `store` puts a file there whole, from
        // `Component::serialize`, and never changes it.
        let component = unsafe { Component::deserialize_file(engine, self.path("cwasm")) }.ok()?;
        Some((component, descriptor))
    }

    pub fn store(&self, component: &Component, descriptor: &Descriptor) -> io::Result<()> {
        let code = component.serialize().map_err(io::Error::other)?;
        for (extension, bytes) in [("cwasm", code), ("json", serde_json::to_vec(descriptor)?)] {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&bytes)?;
            file.as_file().sync_data()?;
            file.persist(self.path(extension))?;
        }
        Ok(())
    }
}
