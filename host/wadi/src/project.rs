//! A folder with a wadi.toml.

use std::fs;
use std::path::{Path, PathBuf};

use wadi_graph::attributes::OneOrMany;
use wadi_graph::{Error, ErrorKind, Limits, Literal, Result, Wiring};
use wadi_hub::{PublicKey, Reference, Trust};
use wadi_manifest::{Backfill, Keep, LOCK_FILE, MANIFEST, Manifest, OWN_FOLDER, Serve};
use wadi_picture::Style;
use wadi_runs::Archive;

use crate::source::is_named;
use crate::{Builder, CacheSettings, Grant, ModuleSource, Recording, Request};

/// The `[nodes]` and `[mount]` tables of a wadi.toml, for [`Builder::wiring`].
pub fn parse_wiring(toml: &str) -> Result<Wiring> {
    Manifest::parse(toml, None).map(|manifest| manifest.wiring)
}

fn trust(manifest: &Manifest, root: &Path) -> Result<Trust> {
    let key = |given: &String| {
        if given.contains("-----BEGIN") {
            return PublicKey::from_pem(given);
        }
        let pem = fs::read_to_string(root.join(given)).map_err(wadi_data::io_error);
        pem.and_then(|pem| PublicKey::from_pem(&pem))
            .map_err(|error| error.context(format!("cannot use {given}")))
    };
    let entries = manifest.trust.iter().map(|(namespace, keys)| {
        let keys = keys
            .iter()
            .map(key)
            .collect::<Result<_>>()
            .map_err(|error| error.context(format!("cannot use a key of {namespace}")))?;
        Ok((Reference::hub(namespace, root)?, keys))
    });
    entries.collect::<Result<_>>().map(Trust)
}

#[derive(Clone, Debug, Default)]
pub struct Project {
    root: PathBuf,
    manifest: Manifest,
    profile: Option<String>,
    trust: Trust,
}

impl Project {
    /// Reads the wadi.toml in `folder`.
    pub fn open(folder: impl AsRef<Path>, profile: Option<&str>) -> Result<Self> {
        let path = folder.as_ref().join(MANIFEST);
        let io_error = |error: std::io::Error| Error::new(ErrorKind::Io, error.to_string());
        let open = || {
            let manifest = Manifest::parse(&fs::read_to_string(&path).map_err(io_error)?, profile)?;
            let root = fs::canonicalize(&folder).map_err(io_error)?;
            Ok(Self { trust: trust(&manifest, &root)?, root, manifest, profile: profile.map(str::to_owned) })
        };
        open().map_err(|error: Error| error.context(format!("cannot use {}", path.display())))
    }

    /// The nearest folder with a wadi.toml, from `folder` upwards.
    pub fn find(folder: &Path) -> Option<&Path> {
        folder.ancestors().find(|folder| folder.join(MANIFEST).exists())
    }

    /// With more settings, spelt as wadi.toml spells them, and laid over its own as a profile is.
    pub fn with(self, settings: serde_json::Value) -> Result<Self> {
        let manifest = self.manifest.with(settings)?;
        Ok(Self { trust: trust(&manifest, &self.root)?, manifest, ..self })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// As the profile leaves it.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// A URL or a path of wadi.toml, as it is from any working folder.
    pub fn url(&self, url: &str) -> String {
        if url.contains("://") || url == "-" {
            url.to_owned()
        } else {
            self.root.join(url).to_string_lossy().into_owned()
        }
    }

    pub fn profile(&self) -> Option<&str> {
        self.profile.as_deref()
    }

    /// The keys of `[trust]`.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// Its run records.
    pub fn runs(&self) -> Archive {
        Archive::new(self.root.join(OWN_FOLDER).join("runs"))
    }

    /// What `[runs]` asks for. With no wadi.toml, nothing.
    pub fn recording(&self) -> Recording {
        let (runs, folder) =
            (self.manifest.runs.clone(), self.root.file_name().map(|name| name.to_string_lossy()));
        Recording {
            job: runs.job.unwrap_or_else(|| folder.as_deref().unwrap_or("wadi").to_owned()),
            profile: self.profile.clone(),
            root: self.root.clone(),
            archive: (folder.is_some() && runs.record != Some(false)).then(|| self.runs()),
            otlp: runs.otlp,
            openlineage: runs
                .openlineage
                .map(|endpoint| (endpoint, runs.namespace.unwrap_or("default".into()))),
            hooks: Vec::new(),
        }
    }

    fn source(&self, source: &str) -> PathBuf {
        if is_named(source) { source.into() } else { self.root.join(source) }
    }

    /// The hubs that it lists, as they are from any working folder.
    pub fn hubs(&self) -> Result<Vec<String>> {
        self.manifest.hubs.iter().flatten().map(|url| Reference::hub(url, &self.root)).collect()
    }

    /// The same project with a module in a slot, and its wadi.toml as that would be. Nothing is written.
    pub fn with_module(&self, slot: &str, source: &str) -> Result<(Self, String)> {
        let text = wadi_manifest::with_module(
            &fs::read_to_string(self.root.join(MANIFEST)).map_err(wadi_data::io_error)?,
            slot,
            source,
        )?;
        Ok((Self { manifest: Manifest::parse(&text, self.profile.as_deref())?, ..self.clone() }, text))
    }

    /// Each slot and its source: a path, or a name.
    pub fn modules(&self) -> impl Iterator<Item = (&str, PathBuf)> {
        self.manifest.modules.iter().map(|(slot, source)| (slot.as_str(), self.source(source)))
    }

    /// What a bare `wadi run` computes.
    pub fn outputs(&self) -> &[String] {
        self.manifest.outputs.as_deref().unwrap_or_default()
    }

    pub fn limits(&self, slot: &str) -> Limits {
        self.manifest.limits.get(slot).map(|given| given.or_defaults()).unwrap_or_default()
    }

    pub(crate) fn wiring(&self) -> &Wiring {
        &self.manifest.wiring
    }

    pub(crate) fn config(&self) -> impl Iterator<Item = (String, Literal)> {
        self.manifest.config.iter().map(|(key, value)| (key.clone(), value.clone().into()))
    }

    /// How pictures colour its tags.
    pub fn styles(&self) -> Result<Vec<Style>> {
        self.manifest.styles.iter().map(|(tag, colour)| Style::new(tag, colour)).collect()
    }

    /// With its lock file, the keys that it trusts and its stores, and no module.
    fn bare(&self) -> Builder {
        let mut builder = Builder::new().root(&self.root);
        builder =
            self.trust.0.iter().fold(builder, |builder, (name, keys)| builder.trust(name, keys.clone()));
        builder.pinning.lockable.extend(self.manifest.all_sources.iter().cloned());
        if self.root.is_absolute() {
            builder = builder.lock_file(self.root.join(LOCK_FILE));
        }
        for (bucket, settings) in &self.manifest.stores {
            builder =
                settings.0.iter().fold(builder, |builder, (key, value)| builder.store(bucket, key, value));
        }
        builder
    }

    /// One module as the project would load it, with none of the others and no wiring.
    pub fn alone(&self, slot: &str, source: impl Into<ModuleSource>) -> Builder {
        self.bare().limits(slot, self.limits(slot)).module(slot, source)
    }

    /// The project's modules, wiring, config, limits and grants. Further calls beat these.
    pub fn builder(&self) -> Builder {
        let mut builder = self.bare().wiring(self.wiring().clone());
        // Each slot keeps its place, and the builder learns all that was swapped out of it.
        for (slot, source) in self.modules() {
            let swapped = self.manifest.swapped.iter().filter(|(own, _)| own == slot);
            let sources = swapped.map(|(_, old)| self.source(old)).chain([source]);
            builder = sources.fold(builder, |builder, source| builder.module(slot, source));
        }
        builder = self.config().fold(builder, |builder, (key, value)| builder.config(key, value));
        builder = self
            .manifest
            .limits
            .keys()
            .fold(builder, |builder, slot| builder.limits(slot, self.limits(slot)));
        for (slot, given) in &self.manifest.grants {
            builder = Grant::listed(given).fold(builder, |builder, grant| builder.grant(slot, grant));
        }
        let flow = &self.manifest.flow;
        builder =
            flow.tags.iter().flat_map(|tags| tags.iter()).fold(builder, |builder, tag| builder.protect(tag));
        builder = flow.keep_swapped_tags.into_iter().fold(builder, Builder::keep_swapped_tags);
        for (name, settings) in &self.manifest.connections {
            builder =
                settings.0.iter().fold(builder, |builder, (key, value)| builder.connection(name, key, value));
        }
        let cache = &self.manifest.cache;
        builder = builder.cache_settings(CacheSettings {
            size: cache.size.map_or(CacheSettings::default().size, |bytes| bytes as u64),
            keeps_all: cache.keep == Some(Keep::All),
            shared: cache.shared.clone(),
        });
        let sql = &self.manifest.sql;
        builder =
            sql.engine.iter().filter(|engine| *engine != "datafusion").fold(builder, Builder::sql_engine);
        sql.memory.map(|bytes| bytes as u64).into_iter().fold(builder, Builder::sql_memory)
    }

    /// Its `from` files, each with the node that it is for, if it is for one.
    pub fn files(&self) -> Vec<(Option<String>, String)> {
        self.manifest.files().map(|(node, url)| (node.map(str::to_owned), self.url(url))).collect()
    }

    /// `[serve]`, with its paths resolved, and the project's outputs unless it names others.
    pub fn serve(&self) -> Serve {
        let own = self.manifest.serve.clone();
        let history = |url: String| if url == Serve::HISTORY_IN_REQUEST { url } else { self.url(&url) };
        Serve {
            outputs: own.outputs.or_else(|| Some(OneOrMany(self.outputs().to_vec()))),
            bundle: own.bundle.map(|url| self.url(&url)),
            history: own.history.map(history),
            ..own
        }
    }

    /// `[backfill]`, with its paths resolved.
    pub fn backfill(&self) -> Backfill {
        let (own, resolved) = (self.manifest.backfill.clone(), |url: String| self.url(&url));
        Backfill { to: own.to.map(resolved), bundle: own.bundle.map(resolved), ..own }
    }

    /// A request for these outputs, with the project's `from` files and read options. A file that is
    /// added to it takes the place of the project's own.
    pub fn request<S: Into<String>>(&self, outputs: impl IntoIterator<Item = S>) -> Request {
        let mut request = Request::new(outputs);
        request.default_files = self.files();
        request.read_options.extend(self.manifest.read.0.clone());
        request
    }
}
