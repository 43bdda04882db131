//! A driver as bytes, from which another process makes its like with no project, hub or toolchain.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wadi_cache::CacheSettings;
use wadi_engine::{Module, digest_text};
use wadi_grants::{Grants, Protected};
use wadi_graph::{Assembly, Error, ErrorKind, Limits, Result};
use wadi_store::Settings;

use crate::driver::Parts;
use crate::slots::Loaded;
use crate::source::Code;
use crate::world::Outside;
use crate::{Driver, cache_folder};

/// It is for the same release of Wadi, and is trusted as wadi.toml is. A secret is in it only if a setting spells one out.
pub struct Snapshot {
    /// The wiring, config, limits, grants and settings.
    pub description: String,
    /// The modules' code, by digest.
    pub blobs: BTreeMap<String, Arc<Vec<u8>>>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    release: String,
    modules: Vec<(String, Limits, Option<Code<String>>)>,
    assembly: Assembly,
    protected: Protected,
    grants: Grants,
    stores: BTreeMap<String, Settings>,
    sql: crate::sql::Setup,
    results: CacheSettings,
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

impl Driver {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let (Parts { specs, modules, code, protected, outside }, mut blobs) = (&*self.parts, BTreeMap::new());
        let mut keep = |bytes: Arc<Vec<u8>>| {
            let digest = digest_text(blake3::hash(&bytes));
            blobs.insert(digest.clone(), bytes);
            Ok(digest)
        };
        let modules = specs.iter().zip(modules).zip(code).map(|((spec, module), code)| {
            Ok((
                spec.slot.clone(),
                module.limits(),
                code.clone().map(|code| code.map(&mut keep)).transpose()?,
            ))
        });
        let description = Description {
            release: RELEASE.into(),
            modules: modules.collect::<Result<_>>()?,
            assembly: self.assembly.clone(),
            protected: protected.clone(),
            grants: outside.grants.clone(),
            stores: outside.storage.settings.clone(),
            sql: outside.sql.clone(),
            results: outside.results.clone(),
        };
        let description = serde_json::to_string(&description)
            .map_err(Error::wrap(ErrorKind::Config, "cannot describe the driver"))?;
        Ok(Snapshot { description, blobs })
    }

    /// `loaded` has the modules that a snapshot cannot hold, by slot: native ones, and those that were given loaded.
    pub fn restore(
        Snapshot { description, blobs }: &Snapshot,
        loaded: &BTreeMap<String, Arc<dyn Module>>,
    ) -> Result<Self> {
        let foreign = || {
            Error::new(ErrorKind::Config, format!("the driver was not made by Wadi {RELEASE}"))
                .hint("install one release everywhere")
        };
        let description =
            serde_json::from_str(description).ok().filter(|own: &Description| own.release == RELEASE);
        let Description { modules, assembly, protected, grants, stores, sql, results, .. } =
            description.ok_or_else(foreign)?;
        let (cache, mut all) = (cache_folder(), Loaded::default());
        for (slot, limits, code) in modules {
            let lacking =
                || Error::new(ErrorKind::Module, format!("the code of the module `{slot}` is missing"));
            let code = code
                .map(|code| code.map(|digest| blobs.get(&digest).cloned().ok_or_else(lacking)))
                .transpose()?;
            let module = match &code {
                Some(code) => code.load(&slot, limits, cache.as_deref())?,
                None => loaded.get(&slot).cloned().ok_or_else(lacking)?,
            };
            all.push(slot, module, code);
        }
        let mut outside = Outside { grants: Grants { cache, ..grants }, sql, results, ..Outside::default() };
        outside.storage.settings = stores;
        let Loaded { specs, modules, code, .. } = all;
        Ok(Self::new(Arc::new(Parts { specs, modules, code, protected, outside }), assembly))
    }
}
