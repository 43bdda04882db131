//! Chooses the modules, their limits and grants, and the config.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use wadi_build::BuildEvent;
use wadi_graph::{Assembly, Error, ErrorKind, Graph, Literal, Result, Wiring, did_you_mean};
use wadi_sandbox::Limits;

use crate::grants::Grants;
use crate::slots::{Loaded, Slots};
use crate::{Driver, ModuleSource, cache_folder};

/// A later call for the same slot or key replaces an earlier one.
#[must_use]
pub struct Builder {
    modules: IndexMap<String, ModuleSource>,
    config: IndexMap<String, Literal>,
    wiring: Wiring,
    limits: IndexMap<String, Limits>,
    grants: Grants,
    cache: Option<PathBuf>,
    on_build: Box<dyn Fn(BuildEvent<'_>) + Send>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            modules: IndexMap::new(),
            config: IndexMap::new(),
            wiring: Wiring::default(),
            limits: IndexMap::new(),
            grants: Grants::default(),
            cache: cache_folder(),
            on_build: Box::new(|_| {}),
        }
    }
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn module(mut self, slot: impl Into<String>, source: impl Into<ModuleSource>) -> Self {
        self.modules.insert(slot.into(), source.into());
        self
    }

    /// A value that is the same for every request.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<Literal>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }

    /// Adds `[nodes]` and `[mount]` tables, as [`parse_wiring`](crate::parse_wiring) reads them.
    pub fn wiring(mut self, wiring: Wiring) -> Self {
        self.wiring.nodes.extend(wiring.nodes);
        self.wiring.mount.extend(wiring.mount);
        self
    }

    pub fn limits(mut self, slot: impl Into<String>, limits: Limits) -> Self {
        self.limits.insert(slot.into(), limits);
        self
    }

    /// Lets a slot scan this file, or any under this folder. Each call adds to the slot's grants.
    pub fn grant_read(mut self, slot: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.grants.read.entry(slot.into()).or_default().push(path.into());
        self
    }

    /// Where the relative paths of grants and of modules' scans start. By default, the working folder.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.grants.root = folder.into();
        self
    }

    /// In place of [`cache_folder`]. With none, components are compiled each time and crates cannot be built.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = folder;
        self
    }

    pub fn on_build(mut self, observer: impl Fn(BuildEvent<'_>) + Send + 'static) -> Self {
        self.on_build = Box::new(observer);
        self
    }

    /// Fails only if a module cannot be loaded. Where modules do not fit together, each request says so,
    /// along with its own problems; so does [`Graph::validate`].
    pub fn build(mut self) -> Result<Driver> {
        let (limits, cache) = (&self.limits, self.cache.as_deref());
        let mut loader = Slots { limits, cache, on_build: &self.on_build, loaded: Loaded::default() };
        let slots = loader.load("", self.modules.into_iter())?;
        let Loaded { specs, modules, projects } = loader.loaded;

        let known = || specs.iter().map(|spec| spec.slot.as_str());
        let named = limits
            .keys()
            .map(|slot| ("limits", slot))
            .chain(self.grants.read.keys().map(|slot| ("grants", slot)));
        Error::all(named.filter(|(_, slot)| known().all(|known| known != *slot)).map(|(what, slot)| {
            let inner = known().find(|known| known.starts_with(&format!("{slot}.")));
            Error::new(ErrorKind::Config, format!("there are {what} for `{slot}`, but no such slot"))
                .maybe_hint(
                    inner.map(|inner| format!("name a slot of that project, as in [{what}.{inner:?}]")),
                )
                .maybe_hint(did_you_mean(slot, known()))
        }))?;
        self.grants.projects = projects;
        let graph = Graph::resolve(specs, &Assembly { slots, wiring: self.wiring, config: self.config });
        Ok(Driver::new(Arc::new(graph), modules, self.grants))
    }
}
