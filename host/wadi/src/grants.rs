//! Opens the tables that modules ask for, inside their grants.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use wadi_data::{ReadOptions, local};
use wadi_engine::{Deferred, Opener, Source};
use wadi_graph::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct Grants {
    pub root: PathBuf,
    pub read: IndexMap<String, Vec<PathBuf>>,
}

impl Opener for Grants {
    fn open(&self, slot: &str, deferred: Deferred) -> Result<Arc<dyn Source>> {
        let Deferred::Scan { url, options: given } = deferred;
        let mut options = ReadOptions::default();
        given.iter().try_for_each(|(key, value)| options.set(key, value))?;
        // Real paths are compared, part by part, so neither `..`, a symlink nor a longer name gets out.
        let path = real_path(&self.root.join(local::path_of(&url)?));
        let granted =
            self.read.get(slot).into_iter().flatten().filter_map(|grant| real_path(&self.root.join(grant)));
        match path.filter(|path| granted.into_iter().any(|grant| path.starts_with(grant))) {
            Some(path) => local::open(&path, &url, &options),
            // The same words whether or not the file exists.
            None => Err(Error::new(ErrorKind::Denied, format!("it may not read {url}"))
                .hint(format!("if it should, add {url:?} to `read` under [grants.{slot}] in wadi.toml"))),
        }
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
