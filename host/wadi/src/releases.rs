//! Which release each of a hub's modules is: the locked one, or else the latest that fits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use wadi_graph::{Error, ErrorKind, Result};
use wadi_hub::{Client, Reference, Release, Trust, Wanted};
use wadi_manifest::{LOCK_FILE, Locked};

use crate::Project;
use crate::lock::LockFile;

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
    /// The inner projects that are being loaded, outermost first.
    pub within: Vec<Project>,
}

impl Releases {
    /// Until [`leave`](Self::leave), its `[trust]` holds too. Its lock file says what the outer one does not.
    pub fn enter(&mut self, project: &Project) -> Result<()> {
        let lock = LockFile::open(project.root().join(LOCK_FILE))?;
        for source in project.manifest().modules.values() {
            if let Some(locked) = lock.modules().get(source) {
                self.locked.entry(source.clone()).or_insert_with(|| locked.clone());
            }
        }
        self.pinning.lockable.extend(project.manifest().all_sources.iter().cloned());
        self.within.push(project.clone());
        Ok(())
    }

    pub fn leave(&mut self) {
        self.within.pop();
    }

    fn release(&mut self, source: &str, reference: &Reference) -> Result<Release> {
        let release = |Locked { version, digest }: &Locked| {
            Ok::<_, Error>(Release { tag: version.clone(), manifest: digest.clone().try_into()? })
        };
        let (is_lockable, floats) =
            (self.pinning.lockable.contains(source), !matches!(reference.wanted, Wanted::Digest(_)));
        let unlocked = |why: &str| {
            let error = Error::new(ErrorKind::Config, format!("wadi.lock does not have it, and {why}"));
            Err(error.hint("name it in wadi.toml and run `wadi check`, or name it by its digest"))
        };
        match self.locked.get(source).map(release).transpose()? {
            Some(locked) if !locked.fits(&reference.wanted) => {
                Err(Error::new(ErrorKind::Config, "wadi.lock has a release for it that it does not ask for")
                    .hint("delete that entry from wadi.lock"))
            }
            Some(locked) if !self.pinning.updating.remove(source) => Ok(locked),
            None if self.pinning.is_frozen && (is_lockable || floats) => {
                unlocked("--locked allows no change")
            }
            None if self.pinning.is_offline && floats => unlocked("this is offline"),
            locked => self.client.resolve(reference, locked.as_ref()),
        }
    }

    /// Its file's name, and what that holds. A relative folder in the outer project's `source` starts at `root`.
    pub fn fetch(&mut self, source: &str, root: &Path, largest: usize) -> Result<(String, Vec<u8>)> {
        let reference = Reference::parse(source, self.within.last().map_or(root, Project::root))?;
        let release = self.release(source, &reference)?;
        let trusts = Vec::from_iter(self.within.iter().map(Project::trust).chain([&self.pinning.trust]));
        let module = self.client.fetch(&reference, &release, &trusts, largest as u64)?;
        if self.pinning.lockable.contains(source) {
            self.locked.insert(
                source.to_owned(),
                Locked { version: release.tag, digest: release.manifest.to_string() },
            );
        }
        Ok((format!("{}.{}", reference.name(), module.extension), module.bytes))
    }
}
