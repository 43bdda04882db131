//! Which release each of a hub's modules is: the locked one, or else the latest that fits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use wadi_graph::{Error, ErrorKind, Result};
use wadi_hub::{Client, Module, Reference, Release, Trust};
use wadi_manifest::Locked;

/// What a project says about its modules from hubs.
#[derive(Clone, Default)]
pub(crate) struct Pinning {
    pub trust: Trust,
    /// The sources that wadi.toml names. One that only a flag names is not locked.
    pub lockable: BTreeSet<String>,
    /// The sources to resolve again.
    pub updating: BTreeSet<String>,
    /// Whether the lock file must stay as it is.
    pub is_frozen: bool,
    pub is_offline: bool,
}

pub(crate) struct Releases {
    pub client: Client,
    pub pinning: Pinning,
    pub locked: BTreeMap<String, Locked>,
}

impl Releases {
    /// A relative folder in `source` starts at `root`.
    pub fn fetch(&mut self, source: &str, root: &Path, largest: usize) -> Result<(String, Module)> {
        let (reference, is_lockable) =
            (Reference::parse(source, root)?, self.pinning.lockable.contains(source));
        let release = |Locked { version, digest }: &Locked| {
            Ok::<_, Error>(Release { tag: version.clone(), manifest: digest.clone().try_into()? })
        };
        let release = match self.locked.get(source).map(release).transpose()? {
            Some(locked) if !self.pinning.updating.remove(source) => locked,
            None if is_lockable && self.pinning.is_frozen => {
                return Err(Error::new(
                    ErrorKind::Config,
                    "wadi.lock does not have it, and --locked allows no change",
                ));
            }
            locked => self.client.resolve(&reference, locked.as_ref())?,
        };
        let module = self.client.fetch(&reference, &release, &self.pinning.trust, largest as u64)?;
        if is_lockable {
            self.locked.insert(
                source.to_owned(),
                Locked { version: release.tag, digest: release.manifest.to_string() },
            );
        }
        Ok((format!("{}.{}", reference.name(), module.extension), module))
    }
}
