//! Opens the tables that modules ask for, inside their grants.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use wadi_data::{ReadOptions, local};
use wadi_engine::{Deferred, Monitor, Opener, Source};
use wadi_graph::{Error, ErrorKind, Result, toml_key};

#[derive(Default)]
pub(crate) struct Grants {
    pub root: PathBuf,
    pub read: IndexMap<String, Vec<PathBuf>>,
    /// The folder of each inner project, where its modules' relative paths start.
    pub projects: IndexMap<String, PathBuf>,
}

impl Opener for Grants {
    fn open(&self, slot: &str, deferred: Deferred) -> Result<Arc<dyn Source>> {
        let Deferred::Scan { url, options: given } = deferred;
        let mut options = ReadOptions::default();
        given.iter().try_for_each(|(key, value)| options.set(key, value))?;
        // Real paths are compared, part by part, so neither `..`, a symlink nor a longer name gets out.
        let inner = slot.rsplit_once('.').and_then(|(project, _)| self.projects.get(project));
        let path = real_path(&inner.unwrap_or(&self.root).join(local::path_of(&url)?));
        let granted =
            self.read.get(slot).into_iter().flatten().filter_map(|grant| real_path(&self.root.join(grant)));
        match path.filter(|path| granted.into_iter().any(|grant| path.starts_with(grant))) {
            Some(path) => local::open(&path, &url, &options),
            // The same words whether or not the file exists.
            None => {
                let wanted = inner.map_or(PathBuf::from(&url), |folder| folder.join(&url));
                Err(Error::new(ErrorKind::Denied, format!("it may not read {url}")).hint(format!(
                    "if it should, add {wanted:?} to `read` under [grants.{}] in wadi.toml",
                    toml_key(slot)
                )))
            }
        }
    }

    fn wait(&self, delay: Duration, monitor: &Monitor) -> Result<()> {
        /// How soon a cancelled run stops waiting.
        const NAP: Duration = Duration::from_millis(20);
        let started = Instant::now();
        while let Some(left) = delay.checked_sub(started.elapsed()) {
            monitor.proceed()?;
            std::thread::sleep(left.min(NAP));
        }
        Ok(())
    }
}

/// The path with every link resolved. It need not exist, so that a missing file can be called missing.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let missing = path.strip_prefix(existing).ok()?;
    let real = fs::canonicalize(existing).ok()?;
    missing
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| real.components().chain(missing.components()).collect())
}
