//! Builds Rust crates into modules, and starts new projects.
//!
//! Building runs the crate's build scripts and macros with no sandbox, as `cargo build` does.

mod cargo;
mod python;
mod rewrite;
mod scaffold;
mod sdk;
mod stamp;
mod toolchain;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use scaffold::new_project;
pub use sdk::plugin_crate;
use stamp::Stamp;
pub use toolchain::{Toolchain, succeeds};
use wadi_graph::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug)]
pub enum BuildEvent<'a> {
    /// What is being done now, in a line.
    Status(&'a str),
    /// The compiler's warnings.
    Warnings(&'a str),
}

pub struct CrateBuilder<'a> {
    /// Holds the toolchain, the target folder that all modules share, and the built components.
    pub cache: &'a Path,
    pub observer: &'a dyn Fn(BuildEvent<'_>),
}

fn io_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::new(ErrorKind::Io, format!("cannot use {}", path.display())).cause(error)
}

impl CrateBuilder<'_> {
    /// The component for the crate in `folder`. If no source has changed, Cargo is not even started.
    pub fn component(&self, folder: &Path) -> Result<Vec<u8>> {
        let folder = fs::canonicalize(folder).map_err(io_error(folder))?;
        let key = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
        let built = self.cache.join("built").join(&key[..32]);
        let (component_path, stamp_path) = (built.with_extension("wasm"), built.with_extension("json"));
        let fresh =
            || Stamp::read(&stamp_path).filter(Stamp::is_fresh).and_then(|_| fs::read(&component_path).ok());
        if let Some(component) = fresh() {
            return Ok(component);
        }

        // Cargo's own lock ends before the artifact is read, and another build could replace it by then.
        let _lock = self.lock("build")?;
        if let Some(component) = fresh() {
            return Ok(component);
        }
        sdk::refresh_near(&folder)?;
        let toolchain = Toolchain::provide(self.cache, self.observer)?;
        (self.observer)(BuildEvent::Status(&format!("building {}", folder.display())));
        let cargo =
            cargo::Cargo { toolchain: &toolchain, folder: &folder, target: self.cache.join("target") };
        let distrust = Stamp::read(&stamp_path).is_some_and(|stamp| stamp.would_fool_cargo());
        let started = SystemTime::now();
        let artifact = cargo.build(distrust, self.observer)?;
        let component = componentize(&artifact.module)?;
        _ = fs::remove_file(&stamp_path);
        write_unsynced(&component_path, &component)?;
        write_unsynced(&stamp_path, &Stamp::new(artifact.sources, started).to_json())?;
        Ok(component)
    }

    /// Waits until no other process has the lock of this name.
    pub fn lock(&self, name: &str) -> Result<File> {
        let path = self.cache.join(name).with_extension("lock");
        let lock =
            fs::create_dir_all(self.cache).and_then(|()| File::create(&path)).map_err(io_error(&path))?;
        if lock.try_lock().is_err() {
            (self.observer)(BuildEvent::Status("waiting for another build"));
            lock.lock().map_err(io_error(&path))?;
        }
        Ok(lock)
    }
}

fn componentize(path: &Path) -> Result<Vec<u8>> {
    let module = fs::read(path).map_err(io_error(path))?;
    let module = rewrite::rewritten(&module)
        .map_err(Error::wrap(ErrorKind::Module, "Cargo made a .wasm file that cannot be read"))?;
    // The sandbox validates it anyway.
    let component = wit_component::ComponentEncoder::default()
        .validate(false)
        .module(&module)
        .and_then(|mut encoder| encoder.encode());
    component.map_err(|error| {
        Error::new(ErrorKind::Module, "the crate does not make a component")
            .cause(format!("{error:#}"))
            .hint("a dependency may need JavaScript or an operating system, and a module has neither")
    })
}

fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().map_or_else(PathBuf::new, Path::to_owned);
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(io_error(path))
}
