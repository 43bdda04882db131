//! What each of a project's keys was last made of, so that a miss can say what changed.
//!
//! They stay in the cache, since a digest of one small value gives that value away.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wadi_engine::Key;
use wadi_store::{private_folder, write_unsynced};

use crate::Folder;

/// Past this many passes, the notes start again.
const MOST: usize = 1000;

pub(crate) struct Notes {
    path: PathBuf,
    /// For each pass, the label and the digest of each part.
    passes: HashMap<String, Vec<(String, String)>>,
    has_changed: bool,
}

impl Notes {
    pub fn open(folder: &Folder, project: &Path) -> Self {
        let name = blake3::hash(project.as_os_str().as_encoded_bytes());
        let path = folder.path().join(format!("{name}.notes"));
        let passes = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self {
            passes: passes.filter(|own: &HashMap<_, _>| own.len() < MOST).unwrap_or_default(),
            path,
            has_changed: false,
        }
    }

    pub fn changes(&mut self, pass: &str, parts: &[(String, Key)]) -> Option<Vec<String>> {
        let parts: Vec<_> =
            parts.iter().map(|(label, digest)| (label.clone(), digest.to_hex()[..16].to_owned())).collect();
        let before = self.passes.insert(pass.to_owned(), parts.clone());
        self.has_changed |= before.as_ref() != Some(&parts);
        let before = before?;
        let mut changed: Vec<_> =
            parts.into_iter().filter(|part| !before.contains(part)).map(|(label, _)| label).collect();
        changed.dedup();
        Some(changed)
    }

    pub fn save(self, folder: &Folder) -> std::io::Result<()> {
        if self.has_changed {
            private_folder(folder.path())?;
            write_unsynced(&self.path, &serde_json::to_vec(&self.passes)?).map_err(std::io::Error::other)?;
        }
        Ok(())
    }
}
