//! The folder of entries. An entry appears by a rename and is never changed, so runs need no lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use wadi_engine::Label;
use wadi_store::{is_private, private_folder};

use crate::entry::{Entry, Trailer};

const EXTENSION: &str = "result";
/// A draft that nobody has written to for this long is that of a run that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);
const DRAFT: &str = ".wadi-draft-";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

pub struct Listed {
    pub name: String,
    pub bytes: u64,
    pub used: SystemTime,
    /// `None` if it is damaged, or from another version.
    pub label: Option<Label>,
}

struct Found {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Folder {
    /// In Wadi's cache folder.
    pub fn within(cache: &Path) -> Self {
        Self(cache.join("results"))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn entry_path(&self, name: &str) -> PathBuf {
        self.0.join(name).with_extension(EXTENSION)
    }

    pub(crate) fn open(&self, name: &str) -> Option<Entry> {
        let path = self.entry_path(name);
        let file = File::open(&path).ok().filter(|file| file.metadata().is_ok_and(|own| is_private(&own)))?;
        _ = file.set_modified(SystemTime::now());
        Entry::verified(file, name).or_else(|| fs::remove_file(path).ok().and(None))
    }

    pub(crate) fn draft(&self) -> io::Result<NamedTempFile> {
        private_folder(&self.0).and_then(|()| NamedTempFile::with_prefix_in(DRAFT, &self.0))
    }

    /// It is not synced: an entry that a crash has torn fails its hash.
    pub(crate) fn adopt(&self, draft: NamedTempFile, name: &str) -> io::Result<File> {
        draft.persist(self.entry_path(name)).map_err(|error| error.error)
    }

    /// Entries and all else, those that were used last first.
    fn files(&self) -> Vec<Found> {
        let found = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some(Found { path: file.path(), bytes: metadata.len(), used: metadata.modified().ok()? })
        };
        let mut files: Vec<_> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(found).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        files
    }

    /// Those that were used last first.
    pub fn list(&self) -> Vec<Listed> {
        let listed = |Found { path, bytes, used }: Found| {
            let label = File::open(&path)
                .ok()
                .and_then(|mut file| Trailer::of(&mut file))
                .map(|trailer| trailer.label);
            Listed {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                bytes,
                used,
                label,
            }
        };
        self.files().into_iter().filter(Found::is_entry).map(listed).collect()
    }

    /// Removes the entries that were used longest ago, until the rest fit. Gives the bytes that it freed.
    pub fn shrink(&self, most_bytes: u64) -> io::Result<u64> {
        let (mut kept, mut freed) = (0, 0);
        for file in self.files() {
            kept += if file.is_entry() { file.bytes } else { 0 };
            let is_draft =
                file.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT));
            let is_abandoned = is_draft && file.used.elapsed().is_ok_and(|idle| idle > ABANDONED);
            if is_abandoned || (file.is_entry() && kept > most_bytes) {
                match fs::remove_file(&file.path) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => freed += file.bytes,
                }
            }
        }
        Ok(freed)
    }
}

impl Found {
    fn is_entry(&self) -> bool {
        self.path.extension().is_some_and(|own| own == EXTENSION)
    }
}

#[test]
fn only_its_own_old_drafts_are_removed() {
    let place = tempfile::tempdir().unwrap();
    let folder = Folder(place.path().join("results"));
    let (draft, other) = (folder.draft().unwrap(), folder.0.join("Makefile"));
    for file in [draft.as_file(), &File::create(&other).unwrap()] {
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    folder.shrink(0).unwrap();
    assert!(other.exists() && !draft.path().exists());
}
