//! Where a slot's module comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use wadi_build::{BuildEvent, CrateBuilder};
use wadi_engine::{Module, Runnable};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, ErrorKind, Graph, Limit, Limits, Result};
use wadi_hub::Reference;
use wadi_sandbox::{Payload, WasmModule};

#[derive(Clone)]
pub enum ModuleSource {
    /// A component; a `.py` or `.sql` file; the folder of a Cargo crate, which is rebuilt when stale; or another project's wadi.toml.
    /// Or else a name: a hub's `oci://` reference, or `wadi:NAME` for one of Wadi's own modules.
    Path(PathBuf),
    /// A component.
    Bytes(Vec<u8>),
    /// What a `.py` or `.sql` file of this name would hold.
    Text { name: String, text: String },
    /// A module that is loaded already, with limits of its own.
    Loaded(Arc<dyn Module>),
}

impl<P: AsRef<Path>> From<P> for ModuleSource {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

const OWN: &str = "wadi:";

/// Whether a source is a name, and not a path.
pub fn is_named(source: &str) -> bool {
    Reference::is_one(source) || source.starts_with(OWN)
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
    fn read(name: &str, bytes: &[u8], limits: Limits) -> Result<Arc<dyn Module>> {
        let text = str::from_utf8(bytes).map_err(Error::wrap(ErrorKind::Module, "it is not UTF-8 text"))?;
        let descriptor = crate::sql::views(text, name)?.into();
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

/// All that it takes to load a module, on any machine.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Code<Bytes = Arc<Vec<u8>>> {
    /// Of its file. The extension says what it is.
    pub name: String,
    pub bytes: Bytes,
    /// The component that runs Python source.
    pub interpreter: Option<Bytes>,
}

fn is_in(language: &str, name: &str) -> bool {
    Path::new(name).extension().is_some_and(|own| own.eq_ignore_ascii_case(language))
}

impl<Bytes> Code<Bytes> {
    pub fn map<Other>(self, mut change: impl FnMut(Bytes) -> Result<Other>) -> Result<Code<Other>> {
        Ok(Code {
            name: self.name,
            bytes: change(self.bytes)?,
            interpreter: self.interpreter.map(change).transpose()?,
        })
    }
}

impl Code {
    pub fn load(&self, slot: &str, limits: Limits, cache: Option<&Path>) -> Result<Arc<dyn Module>> {
        if is_in("sql", &self.name) {
            return Views::read(&self.name, &self.bytes, limits);
        }
        let payload = self
            .interpreter
            .as_ref()
            .map(|_| Payload { name: self.name.clone(), bytes: self.bytes.to_vec() });
        let (component, compiled) =
            (self.interpreter.as_ref().unwrap_or(&self.bytes), cache.map(|cache| cache.join("compiled")));
        Ok(Arc::new(WasmModule::load_with(slot, component, payload, limits, compiled.as_deref())?))
    }
}

/// Turns sources into code.
#[derive(Clone, Copy)]
pub(crate) struct Loader<'a> {
    pub cache: Option<&'a Path>,
    pub observer: &'a dyn Fn(BuildEvent<'_>),
}

impl Loader<'_> {
    /// A crate is built.
    pub fn read(self, path: &Path, slot: &str, limits: Limits) -> Result<Code> {
        let own = path.to_str().and_then(|source| source.strip_prefix(OWN));
        let own = own
            .map(|name| wadi_build::plugin_crate(builder(self.cache, self.observer)?.cache, name))
            .transpose()?;
        let path = own.as_deref().unwrap_or(path);
        if path.is_dir() {
            return self.code(String::new(), build_component(path, self.cache, self.observer)?);
        }
        let unreadable = |error: std::io::Error| {
            Error::new(ErrorKind::Io, error.to_string())
                .hint("a module is a crate's folder, a .py or .sql file, a .wasm file from `wadi build`, or an oci:// reference")
        };
        if fs::metadata(path).map_err(unreadable)?.len() > limits.size as u64 {
            return Err(limits.refusal(Limit::Size, slot));
        }
        self.code(
            path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            fs::read(path).map_err(unreadable)?,
        )
    }

    pub fn code(self, name: String, bytes: Vec<u8>) -> Result<Code> {
        let interpreter = || {
            fs::read(builder(self.cache, self.observer)?.python_interpreter()?).map_err(wadi_data::io_error)
        };
        Ok(Code {
            interpreter: is_in("py", &name).then(interpreter).transpose()?.map(Arc::new),
            name,
            bytes: Arc::new(bytes),
        })
    }
}

/// A module as it would be published, and its descriptor. It is known to load.
pub fn module_to_publish(
    path: &Path,
    observer: &dyn Fn(BuildEvent<'_>),
) -> Result<(wadi_hub::Module, Arc<Descriptor>)> {
    let (cache, limits) = (cache_folder(), Limits::default());
    let code = Loader { cache: cache.as_deref(), observer }.read(path, "module", limits)?;
    let descriptor = code.load("module", limits, cache.as_deref())?.descriptor().clone();
    Graph::of_module(descriptor.clone()).validate_functions()?;
    let extension = code.name.rsplit('.').next().unwrap_or_default();
    Ok((wadi_hub::Module::of(extension, Arc::unwrap_or_clone(code.bytes)), descriptor))
}
