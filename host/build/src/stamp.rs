//! Remembers which sources a component was built from, since asking Cargo takes longer than a small run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Stamp {
    sdk: String,
    started: SystemTime,
    sources: Vec<(PathBuf, Option<Version>)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Version {
    size: u64,
    modified: SystemTime,
    /// When the inode last changed. Unlike `modified`, no program can set it back.
    changed: (i64, i64),
}

impl Version {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let changed = (
            std::os::unix::fs::MetadataExt::ctime(&metadata),
            std::os::unix::fs::MetadataExt::ctime_nsec(&metadata),
        );
        #[cfg(not(unix))]
        let changed = (0, 0);
        Some(Self { size: metadata.len(), modified: metadata.modified().ok()?, changed })
    }
}

impl Stamp {
    /// A source that was saved after the build `started` gets no version, so the next run builds again.
    pub fn new(sources: Vec<PathBuf>, started: SystemTime) -> Self {
        let version = |path: &Path| {
            Version::of(path).filter(|version| version.modified < started || path.ends_with("Cargo.lock"))
        };
        let sources =
            sources.into_iter().map(|path| (version(&path), path)).map(|(version, path)| (path, version));
        Self { sdk: crate::sdk::RUST.digest(), started, sources: sources.collect() }
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// A path that is not Unicode gives no stamp, which costs only time.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn is_fresh(&self) -> bool {
        self.sdk == crate::sdk::RUST.digest()
            && self.sources.iter().all(|(path, version)| version.is_some() && Version::of(path) == *version)
    }

    /// Cargo goes by time of modification alone, so it misses a file that an older one has replaced.
    pub fn would_fool_cargo(&self) -> bool {
        self.sources.iter().any(|(path, version)| {
            Version::of(path).is_some_and(|now| Some(&now) != version.as_ref() && now.modified < self.started)
        })
    }
}
