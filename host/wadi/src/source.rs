//! Where a slot's module comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use etcetera::BaseStrategy;
use wadi_build::{BuildEvent, CrateBuilder};
use wadi_engine::{Module, Runnable};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_sandbox::{Limits, WasmModule};

#[derive(Clone)]
pub enum ModuleSource {
    /// A component; a `.sql` file; the folder of a Cargo crate, which is rebuilt when stale; or another project's wadi.toml.
    Path(PathBuf),
    /// A component.
    Bytes(Vec<u8>),
    /// A module that is loaded already, with limits of its own.
    Loaded(Arc<dyn Module>),
}

impl<P: AsRef<Path>> From<P> for ModuleSource {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

/// `WADI_CACHE_DIR`, or else `wadi` in the user's cache folder. All that is in it can be made again.
pub fn cache_folder() -> Option<PathBuf> {
    let given = env::var_os("WADI_CACHE_DIR").and_then(|folder| std::path::absolute(folder).ok());
    given.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("wadi")))
}

/// Builds the crate in `folder` into a component, unless that has been done since it last changed.
pub fn build_component(
    folder: &Path,
    cache: Option<&Path>,
    observer: &dyn Fn(BuildEvent<'_>),
) -> Result<Vec<u8>> {
    if !folder.join("Cargo.toml").is_file() {
        return Err(Error::new(ErrorKind::Module, format!("{} has no Cargo.toml", folder.display())));
    }
    let cache = cache.ok_or_else(|| {
        Error::new(ErrorKind::Config, "building needs a cache folder").hint("set WADI_CACHE_DIR")
    })?;
    CrateBuilder { cache, observer }.component(folder)
}

/// A `.sql` file, whose nodes the host runs itself.
struct Views {
    descriptor: Arc<Descriptor>,
    digest: String,
}

impl Views {
    fn read(path: &Path) -> Result<Arc<dyn Module>> {
        let text = fs::read_to_string(path).map_err(wadi_data::io_error)?;
        let descriptor =
            crate::sql::views(&text, &path.file_name().unwrap_or_default().to_string_lossy())?.into();
        Ok(Arc::new(Self { descriptor, digest: blake3::hash(text.as_bytes()).to_string() }))
    }
}

impl Module for Views {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        self.digest.clone()
    }

    fn memory_limit(&self) -> usize {
        0
    }

    fn prepare(&self, _: &Program, _: &[u8]) -> Box<dyn Runnable> {
        unreachable!("a view is never called")
    }
}

impl ModuleSource {
    pub(crate) fn load(
        self,
        slot: &str,
        limits: Limits,
        cache: Option<&Path>,
        observer: &dyn Fn(BuildEvent<'_>),
    ) -> Result<Arc<dyn Module>> {
        let from =
            if let Self::Path(path) = &self { format!(" from {}", path.display()) } else { String::new() };
        let bytes = match self {
            Self::Loaded(module) => return Ok(module),
            Self::Path(path)
                if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) =>
            {
                return Views::read(&path)
                    .map_err(|error| error.context(format!("cannot load the module `{slot}`{from}")));
            }
            Self::Bytes(bytes) => Ok(bytes),
            Self::Path(path) if path.is_dir() => build_component(&path, cache, observer),
            Self::Path(path) => fs::read(&path).map_err(|error| {
                Error::new(ErrorKind::Io, error.to_string())
                    .hint("a module is a crate's folder, a .sql file, or a .wasm file from `wadi build`")
            }),
        };
        let compiled = cache.map(|cache| cache.join("compiled"));
        match bytes.and_then(|bytes| WasmModule::load(slot, &bytes, limits, compiled.as_deref())) {
            Ok(module) => Ok(Arc::new(module)),
            Err(error) => Err(error.context(format!("cannot load the module `{slot}`{from}"))),
        }
    }
}
