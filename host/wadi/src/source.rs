//! Where a slot's module comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use etcetera::BaseStrategy;
use wadi_build::{BuildEvent, CrateBuilder};
use wadi_engine::{Module, Runnable};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, ErrorKind, Limit, Limits, Result};
use wadi_sandbox::{Payload, WasmModule};

#[derive(Clone)]
pub enum ModuleSource {
    /// A component; a `.py` or `.sql` file; the folder of a Cargo crate, which is rebuilt when stale; or another project's wadi.toml.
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
    builder(cache, observer)?.component(folder)
}

fn builder<'a>(cache: Option<&'a Path>, observer: &'a dyn Fn(BuildEvent<'_>)) -> Result<CrateBuilder<'a>> {
    let missing =
        || Error::new(ErrorKind::Config, "building needs a cache folder").hint("set WADI_CACHE_DIR");
    Ok(CrateBuilder { cache: cache.ok_or_else(missing)?, observer })
}

/// A `.sql` file, whose nodes the host runs itself.
struct Views {
    descriptor: Arc<Descriptor>,
    digest: String,
    limits: Limits,
}

impl Views {
    fn read(name: &str, bytes: Vec<u8>, limits: Limits) -> Result<Arc<dyn Module>> {
        let text =
            String::from_utf8(bytes).map_err(Error::wrap(ErrorKind::Module, "it is not UTF-8 text"))?;
        let descriptor = crate::sql::views(&text, name)?.into();
        Ok(Arc::new(Self { descriptor, digest: blake3::hash(text.as_bytes()).to_string(), limits }))
    }
}

impl Module for Views {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        self.digest.clone()
    }

    fn limits(&self) -> Limits {
        self.limits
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
        let compiled = cache.map(|cache| cache.join("compiled"));
        let wasm = |bytes: &[u8], payload| -> Result<Arc<dyn Module>> {
            Ok(Arc::new(WasmModule::load_with(slot, bytes, payload, limits, compiled.as_deref())?))
        };
        let file = |path: &Path| {
            let unreadable = |error: std::io::Error| {
                Error::new(ErrorKind::Io, error.to_string()).hint(
                    "a module is a crate's folder, a .py or .sql file, or a .wasm file from `wadi build`",
                )
            };
            if fs::metadata(path).map_err(unreadable)?.len() > limits.size as u64 {
                return Err(limits.refusal(Limit::Size, slot));
            }
            let (name, bytes) =
                (path.file_name().unwrap_or_default().to_string_lossy(), fs::read(path).map_err(unreadable)?);
            match path.extension().map(|extension| extension.to_ascii_lowercase()) {
                Some(extension) if extension == "sql" => Views::read(&name, bytes, limits),
                Some(extension) if extension == "py" => {
                    let interpreter = fs::read(builder(cache, observer)?.python_interpreter()?)
                        .map_err(wadi_data::io_error)?;
                    wasm(&interpreter, Some(Payload { name: name.into_owned(), bytes }))
                }
                _ => wasm(&bytes, None),
            }
        };
        let module = match self {
            Self::Loaded(module) => Ok(module),
            Self::Bytes(bytes) => wasm(&bytes, None),
            Self::Path(path) if path.is_dir() => {
                build_component(&path, cache, observer).and_then(|bytes| wasm(&bytes, None))
            }
            Self::Path(path) => file(&path),
        };
        module.map_err(|error| error.context(format!("cannot load the module `{slot}`{from}")))
    }
}
