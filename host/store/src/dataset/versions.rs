//! Tells whether a table's files are those that an earlier run read or wrote.

use std::sync::Arc;

use wadi_data::BlobReader;
use wadi_engine::{Pruner, Scanner, Source, SourceColumn};
use wadi_graph::{Result, Type};

use crate::volume::{Entry, Volume};

/// Files as they were before any of them was read.
pub(super) struct Versions {
    volume: Arc<dyn Volume>,
    files: Vec<Seen>,
    stamp: String,
}

struct Seen {
    entry: Entry,
    stamp: String,
    /// Of a file that had just changed, whose times are no proof yet.
    content: Option<blake3::Hash>,
}

fn content(volume: &dyn Volume, entry: &Entry) -> Option<blake3::Hash> {
    let file = BlobReader::new(&volume.open(entry, &entry.key).ok()?);
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize())
}

pub(super) fn stamp<'a>(volume: &dyn Volume, entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
    entries.map(|entry| Some(volume.stamp(entry)?.text)).collect::<Option<_>>().map(joined)
}

fn joined(stamps: Vec<String>) -> String {
    blake3::hash(stamps.join("\n").as_bytes()).to_string()
}

impl Versions {
    pub fn of<'a>(volume: &Arc<dyn Volume>, entries: impl Iterator<Item = &'a Entry>) -> Option<Self> {
        let see = |entry: &Entry| {
            let stamp = volume.stamp(entry)?;
            let content = if stamp.is_fresh { Some(content(&**volume, entry)?) } else { None };
            Some(Seen { entry: entry.clone(), stamp: stamp.text, content })
        };
        let files = entries.map(see).collect::<Option<Vec<_>>>()?;
        let stamp = joined(files.iter().map(|file| file.stamp.clone()).collect());
        Some(Self { volume: volume.clone(), files, stamp })
    }

    /// `None` if a file has changed since. One whose times have settled meanwhile is known by those alone,
    /// as the next run will know it.
    fn now(&self) -> Option<String> {
        let mut hasher = blake3::Hasher::new();
        for Seen { entry, stamp, content: seen } in &self.files {
            let now = self.volume.stamp(entry).filter(|now| now.text == *stamp)?;
            if seen.is_some() && content(&*self.volume, entry) != *seen {
                return None;
            }
            hasher
                .update(format!("{:?} {stamp} {:?}\n", entry.key, seen.filter(|_| now.is_fresh)).as_bytes());
        }
        Some(hasher.finalize().to_string())
    }
}

pub(super) struct Versioned {
    pub source: Arc<dyn Source>,
    pub versions: Versions,
    /// All else that decides its rows.
    pub reading: String,
}

impl Source for Versioned {
    fn name(&self) -> &str {
        self.source.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        self.source.columns()
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        pruner: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        self.source.scan(columns, pruner)
    }

    fn infer(&self, positions: &[usize]) -> Result<Vec<Option<Type>>> {
        self.source.infer(positions)
    }

    fn size(&self) -> Option<u64> {
        self.source.size()
    }

    fn stamp(&self) -> Option<&str> {
        Some(&self.versions.stamp)
    }

    fn version(&self) -> Option<String> {
        Some(format!("{} {}", self.versions.now()?, self.reading))
    }
}
