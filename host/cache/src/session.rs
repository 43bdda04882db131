//! One run's use of the cache.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;
use wadi_data::{BlobReader, io_error};
use wadi_engine::{Cache, CacheDraft, CacheEntry, Event, Key, Label, Monitor};
use wadi_graph::{ErrorKind, Result};
use wadi_store::{Access, Storage};

use crate::entry::EntryWriter;
use crate::notes::Notes;
use crate::{CacheSettings, Folder};

/// Making an entry takes some 0.2 ms, whatever its size.
const LEAST_WORK: Duration = Duration::from_millis(5);
/// Encoding, hashing and writing a byte takes about 1.5 ns, and a result may be kept both for its stage and
/// for its pass. At this much work for each byte, the two add under a tenth.
const NANOS_PER_BYTE: u128 = 40;
/// A draft stays in memory up to here, since most are given up.
const IN_MEMORY: usize = 1 << 20;

pub struct Session<'a> {
    folder: Folder,
    settings: CacheSettings,
    storage: &'a Storage,
    access: Access<'a>,
    notes: Mutex<Option<Notes>>,
    /// Since the folder was last shrunk.
    added: AtomicU64,
    is_local_broken: AtomicBool,
    is_shared_broken: AtomicBool,
}

fn name_of(key: &Key) -> String {
    blake3::keyed_hash(key.as_bytes(), env!("WADI_BUILD").as_bytes()).to_string()
}

impl<'a> Session<'a> {
    /// `project` is where a relative `shared` starts, and whose notes explain misses.
    pub fn new(
        folder: Folder,
        settings: CacheSettings,
        project: &'a Path,
        storage: &'a Storage,
        monitor: &'a Monitor,
    ) -> Self {
        let (notes, added, is_local_broken, is_shared_broken) = Default::default();
        let access = Access { root: project, ..Access::unbounded(monitor) };
        Self { folder, settings, storage, access, notes, added, is_local_broken, is_shared_broken }
    }

    /// The first failure is a warning, and after it that part of the cache is left alone.
    fn attempt<T>(&self, is_broken: &AtomicBool, what: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = (!is_broken.load(Relaxed)).then(work)?;
        if let Err(error) = &outcome
            && error.kind() != ErrorKind::Cancelled
            && !is_broken.swap(true, Relaxed)
        {
            self.access.monitor.notify(Event::Warning(&error.clone().context(format!("cannot use {what}"))));
        }
        outcome.ok()
    }

    fn locally<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Option<T> {
        let what = format!("the cache in {}", self.folder.path().display());
        self.attempt(&self.is_local_broken, &what, || work().map_err(io_error))
    }

    fn in_shared<T>(&self, name: &str, work: impl FnOnce(&str) -> Result<T>) -> Option<T> {
        let url = format!("{}/{name}.result", self.settings.shared.as_ref()?.trim_end_matches('/'));
        self.attempt(&self.is_shared_broken, "the shared cache", || work(&url))
    }

    fn download(&self, name: &str) -> Option<()> {
        let blob = self.in_shared(name, |url| self.storage.find(url, self.access))??;
        let mut draft = self.locally(|| self.folder.draft()).filter(|_| blob.size() <= self.settings.size)?;
        self.in_shared(name, |_| io::copy(&mut BlobReader::new(&blob), &mut draft).map_err(io_error))?;
        self.adopt(draft, name).map(drop)
    }

    fn adopt(&self, draft: NamedTempFile, name: &str) -> Option<std::fs::File> {
        let file = self.locally(|| self.folder.adopt(draft, name))?;
        let bytes = file.metadata().ok()?.len();
        if self.added.fetch_add(bytes, Relaxed) + bytes > self.settings.size / 8 {
            self.shrink();
        }
        Some(file)
    }

    fn shrink(&self) {
        if self.added.swap(0, Relaxed) > 0 {
            self.locally(|| self.folder.shrink(self.settings.size));
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.shrink();
        if let Some(notes) = self.notes.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            self.locally(|| notes.save(&self.folder));
        }
    }
}

impl Cache for Session<'_> {
    fn open(&self, key: &Key) -> Option<Box<dyn CacheEntry>> {
        let name = name_of(key);
        let entry = self
            .folder
            .open(&name)
            .or_else(|| self.download(&name).and_then(|()| self.folder.open(&name)))?;
        Some(Box::new(entry))
    }

    fn create(&self) -> Box<dyn CacheDraft + '_> {
        Box::new(Draft {
            session: self,
            writer: EntryWriter::default(),
            unwritten: Vec::new(),
            file: None,
            is_lost: false,
        })
    }

    fn least_work(&self) -> Duration {
        if self.settings.keeps_all { Duration::ZERO } else { LEAST_WORK }
    }

    fn affords(&self, work: Duration, bytes: u64) -> bool {
        bytes <= self.settings.size
            && (self.settings.keeps_all || work.as_nanos() >= NANOS_PER_BYTE * u128::from(bytes))
    }

    fn changes(&self, pass: &str, parts: &[(String, Key)]) -> Option<Vec<String>> {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes.get_or_insert_with(|| Notes::open(&self.folder, self.access.root)).changes(pass, parts)
    }
}

struct Draft<'a> {
    session: &'a Session<'a>,
    writer: EntryWriter,
    /// Its start, until it has a file.
    unwritten: Vec<u8>,
    file: Option<NamedTempFile>,
    is_lost: bool,
}

impl Draft<'_> {
    fn spill(&mut self) -> Option<NamedTempFile> {
        let Self { session, unwritten, .. } = self;
        let new = || {
            session
                .folder
                .draft()
                .and_then(|mut file| file.write_all(&std::mem::take(unwritten)).map(|()| file))
        };
        self.file.take().or_else(|| session.locally(new))
    }
}

impl CacheDraft for Draft<'_> {
    fn push(&mut self, frame: &[u8]) -> usize {
        let (number, bytes) = (self.writer.frames(), self.writer.bytes() + frame.len() as u64);
        self.is_lost |= bytes > self.session.settings.size;
        if !self.is_lost && bytes > IN_MEMORY as u64 {
            self.file = self.spill();
            self.is_lost = self.file.is_none();
        }
        if !self.is_lost {
            let out: &mut dyn Write =
                if let Some(file) = &mut self.file { file } else { &mut self.unwritten };
            self.is_lost = self.session.locally(|| self.writer.push(frame, out)).is_none();
        }
        number
    }

    fn commit(mut self: Box<Self>, key: &Key, label: Label) -> bool {
        let (session, name) = (self.session, name_of(key));
        let Some(mut draft) = (!self.is_lost).then(|| self.spill()).flatten() else { return false };
        let written = session.locally(|| self.writer.finish(&name, label, &mut draft));
        let Some(mut file) = written.and_then(|()| session.adopt(draft, &name)) else { return false };
        session.in_shared(&name, |url| {
            file.rewind().map_err(io_error).and_then(|()| session.storage.put(url, &mut file, session.access))
        });
        true
    }
}
