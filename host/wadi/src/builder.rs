//! Chooses the modules, their limits and grants, and the config.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use wadi_build::BuildEvent;
use wadi_cache::{CacheSettings, Folder};
use wadi_engine::{NativeFunction, NativeModule};
use wadi_grants::{ALWAYS_PROTECTED, Protected};
use wadi_graph::{Assembly, Error, ErrorKind, Limits, Literal, Result, TagFilter, Wiring, did_you_mean};

use wadi_hub::{Client, PublicKey, Reference};
use wadi_manifest::MANIFEST;
use wadi_store::Storage;

use crate::driver::Parts;
use crate::lock::LockFile;
use crate::releases::{Pinning, Releases};
use crate::slots::{Loaded, Slots};
use crate::source::Loader;
use crate::world::Outside;
use crate::{Driver, Grant, ModuleSource, cache_folder};

/// A later call for the same slot or key replaces an earlier one.
#[must_use]
pub struct Builder {
    modules: IndexMap<String, ModuleSource>,
    /// The earlier sources of each slot that has had several.
    swapped: IndexMap<String, Vec<ModuleSource>>,
    keep_swapped_tags: bool,
    lock_file: Option<PathBuf>,
    pub(crate) pinning: Pinning,
    protected: Vec<TagFilter>,
    config: IndexMap<String, Literal>,
    wiring: Wiring,
    limits: IndexMap<String, Limits>,
    outside: Outside,
    cache: Option<PathBuf>,
    on_build: Box<dyn Fn(BuildEvent<'_>) + Send>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            modules: IndexMap::new(),
            swapped: IndexMap::new(),
            keep_swapped_tags: true,
            lock_file: None,
            pinning: Pinning::default(),
            protected: vec![ALWAYS_PROTECTED.into()],
            config: IndexMap::new(),
            wiring: Wiring::default(),
            limits: IndexMap::new(),
            outside: Outside::default(),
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
        let slot = slot.into();
        if let Some(old) = self.modules.insert(slot.clone(), source.into()) {
            self.swapped.entry(slot).or_default().push(old);
        }
        self
    }

    /// Puts the program's own functions in a slot. They run with no sandbox.
    pub fn functions(self, slot: impl Into<String>, functions: Vec<NativeFunction>) -> Result<Self> {
        Ok(self.module(slot, ModuleSource::Loaded(Arc::new(NativeModule::new(functions)?))))
    }

    /// A value that is the same for every request.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<Literal>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }

    /// Adds `[nodes]` and `[mount]` tables, as [`parse_wiring`](crate::parse_wiring) reads them.
    pub fn wiring(mut self, wiring: Wiring) -> Self {
        self.wiring.extend(wiring);
        self
    }

    pub fn limits(mut self, slot: impl Into<String>, limits: Limits) -> Self {
        self.limits.insert(slot.into(), limits);
        self
    }

    /// Each call adds to the slot's grants.
    pub fn grant(mut self, slot: impl Into<String>, grant: Grant) -> Self {
        self.outside.grants.given.entry(slot.into()).or_default().push(grant);
        self
    }

    /// Lets a slot read this file, or any under this folder or URL.
    pub fn grant_read(self, slot: impl Into<String>, place: impl AsRef<Path>) -> Self {
        self.grant(slot, Grant::Read(place.as_ref().to_string_lossy().into_owned()))
    }

    /// The same for what its savers write.
    pub fn grant_write(self, slot: impl Into<String>, place: impl AsRef<Path>) -> Self {
        self.grant(slot, Grant::Write(place.as_ref().to_string_lossy().into_owned()))
    }

    /// One more tag, beside `pii`, whose data may not reach a module that has a way out: `KEY` or `KEY=VALUE`.
    pub fn protect(mut self, tag: &str) -> Self {
        self.protected.push(tag.into());
        self
    }

    /// By default a slot's module is still loaded after another has taken its place, if any slot has a
    /// way out, so that its protected tags still hold.
    pub fn keep_swapped_tags(mut self, keep: bool) -> Self {
        self.keep_swapped_tags = keep;
        self
    }

    /// Where to keep the releases that a project uses, and the protected tags that its modules declare.
    pub fn lock_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.lock_file = Some(path.into());
        self
    }

    /// Lets these keys sign for a hub, a team or a module, such as `oci://HOST/TEAM`. After any call of this, a
    /// module that no call covers is refused. With no keys, its modules need no signature.
    pub fn trust(mut self, namespace: impl Into<String>, keys: Vec<PublicKey>) -> Self {
        self.pinning.trust.0.insert(namespace.into(), keys);
        self
    }

    /// Fails where the lock file would change.
    pub fn locked(mut self, is_locked: bool) -> Self {
        self.pinning.is_frozen = is_locked;
        self
    }

    /// Takes hubs' modules from the cache alone.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.pinning.is_offline = is_offline;
        self
    }

    /// Resolves this source again, though it is locked.
    pub fn updating(mut self, source: impl Into<String>) -> Self {
        self.pinning.updating.insert(source.into());
        self
    }

    /// A client with this builder's cache and stores.
    pub fn hub_client(&self) -> Client {
        let mut storage = Storage::default();
        storage.settings.clone_from(&self.outside.storage.settings);
        Client::new(self.cache.as_deref(), storage, self.pinning.is_offline)
    }

    /// One setting of `scheme://bucket`, or with `scheme://` of all that cloud's buckets: see `docs/storage.md`.
    pub fn store(mut self, bucket: &str, key: impl Into<String>, value: impl Into<String>) -> Self {
        let bucket = if bucket.ends_with("://") { bucket } else { bucket.trim_end_matches('/') };
        self.outside.storage.settings.entry(bucket.to_owned()).or_default().insert(key.into(), value.into());
        self
    }

    /// One setting of a database's connection: see `docs/sql.md`.
    pub fn connection(
        mut self,
        name: impl Into<String>,
        key: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        self.outside.sql.connections.entry(name.into()).or_default().insert(key.into(), value.into());
        self
    }

    /// The connection that runs SQL nodes, in place of DataFusion.
    pub fn sql_engine(mut self, connection: impl Into<String>) -> Self {
        self.outside.sql.engine = Some(connection.into());
        self
    }

    /// What DataFusion may hold in one run before it spills to disk. By default, 2 GiB.
    pub fn sql_memory(mut self, bytes: u64) -> Self {
        self.outside.sql.memory = Some(bytes);
        self
    }

    /// Where the relative paths of grants, loaders, savers and connections start. By default, the working folder.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.outside.grants.root = folder.into();
        self.outside.sql.root.clone_from(&self.outside.grants.root);
        self
    }

    /// In place of [`cache_folder`]. With none, components are compiled each time crates cannot be built and no result is kept.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = folder;
        self
    }

    /// For the requests that [use the cache](crate::Request::cache).
    pub fn cache_settings(mut self, settings: CacheSettings) -> Self {
        self.outside.results = settings;
        self
    }

    /// Where results are kept, in place of a folder in the [cache](Self::cache).
    pub fn result_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.outside.result_folder = Some(Folder::at(folder.into()));
        self
    }

    pub fn on_build(mut self, observer: impl Fn(BuildEvent<'_>) + Send + 'static) -> Self {
        self.on_build = Box::new(observer);
        self
    }

    /// Fails only if a module cannot be loaded, or a grant or a limit names nothing. Where modules do not fit together, each request says so,
    /// along with its own problems; so does [`Graph::validate`](crate::Graph::validate).
    pub fn build(self) -> Result<Driver> {
        let (is_frozen, (driver, lock)) = (self.pinning.is_frozen, self.try_out()?);
        match lock {
            Some(lock) if is_frozen && lock.has_changed() => Err(Error::new(
                ErrorKind::Config,
                "wadi.lock lacks a module's tag or an inner project's release, and --locked allows no change",
            )),
            lock => lock.as_ref().map_or(Ok(()), LockFile::write).map(|()| driver),
        }
    }

    /// As [`build`](Self::build), but the lock file is left for the caller to write.
    pub fn try_out(mut self) -> Result<(Driver, Option<LockFile>)> {
        let mut lock = self.lock_file.take().map(LockFile::open).transpose()?;
        let locked = lock.as_ref().map(|lock| lock.modules().clone()).unwrap_or_default();
        let releases = RefCell::new(Releases {
            client: self.hub_client(),
            pinning: self.pinning,
            locked,
            within: Vec::new(),
        });
        let (limits, root) = (&self.limits, &self.outside.grants.root);
        let loader = Loader { cache: self.cache.as_deref(), observer: &self.on_build };
        let mut loader = Slots { limits, loader, root, releases: &releases, loaded: Loaded::default() };
        let slots = loader.load("", self.modules.into_iter())?;
        let assembly = Assembly { slots, wiring: self.wiring, config: self.config };
        self.outside.grants.validate()?;
        let grants = &self.outside.grants;
        self.swapped.retain(|_, _| self.keep_swapped_tags);
        let earlier = if grants.may_have_way_out() {
            loader.earlier_graphs(&assembly, &self.swapped)?
        } else {
            Vec::new()
        };
        let with_marks = |tag: TagFilter| {
            let kept = lock.iter().flat_map(|lock| lock.marks(&tag, &assembly.wiring, grants));
            let marks = earlier.iter().flat_map(|graph| grants.marks(graph, &tag)).chain(kept).collect();
            (tag, marks)
        };
        let protected: Protected = self.protected.into_iter().map(with_marks).collect();
        let Loaded { specs, modules, code, projects } = loader.loaded;

        let known = || specs.iter().map(|spec| spec.slot.as_str());
        let named = limits.keys().map(|slot| ("limits", slot)).chain(
            self.outside
                .grants
                .given
                .keys()
                .filter(|slot| !projects.contains_key(*slot))
                .map(|slot| ("grants", slot)),
        );
        Error::all(named.filter(|(_, slot)| known().all(|known| known != *slot)).map(|(what, slot)| {
            let inner = known().find(|known| known.starts_with(&format!("{slot}.")));
            Error::new(ErrorKind::Config, format!("there are {what} for `{slot}`, but no such slot"))
                .maybe_hint(
                    inner.map(|inner| format!("name a slot of that project, as in [{what}.{inner:?}]")),
                )
                .maybe_hint(did_you_mean(slot, known()))
        }))?;
        (self.outside.grants.projects, self.outside.grants.cache) = (projects, self.cache);
        let parts = Arc::new(Parts { specs, modules, code, protected, outside: self.outside });
        let (driver, grants) = (Driver::new(parts.clone(), assembly), &parts.outside.grants);
        grants.validate_names(driver.graph(), &parts.protected)?;
        if let Some(lock) = &mut lock {
            let tags: Vec<_> = parts.protected.iter().map(|(tag, _)| tag).collect();
            lock.learn(earlier.iter().chain([driver.graph()]), &tags, &driver.assembly.wiring, grants);
            let Releases { mut locked, pinning, .. } = releases.into_inner();
            // An entry goes once its module has another range in wadi.toml, unless it may be an inner project's.
            let keeps_all = pinning.is_frozen || pinning.lockable.iter().any(|own| own.ends_with(MANIFEST));
            let repository =
                |source: &str| Reference::parse(source, Path::new("")).ok().map(|own| own.location());
            let is_replaced =
                |source: &str| pinning.lockable.iter().any(|other| repository(other) == repository(source));
            locked.retain(|source, _| keeps_all || pinning.lockable.contains(source) || !is_replaced(source));
            lock.set_modules(locked);
        }
        Ok((driver, lock))
    }
}
