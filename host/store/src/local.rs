//! Files on this machine, and the standard streams.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::NamedTempFile;
use wadi_data::{Blob, io_error};
use wadi_graph::{Error, ErrorKind, Result};

use crate::volume::{Draft, Entry, Stamp, Volume, changed, join};
use crate::{Location, SpillFile};

/// Deeper than this, a folder is taken for a loop of links.
const DEEPEST: usize = 32;

pub(crate) struct Disk {
    pub within: Option<Vec<Location>>,
}

impl Disk {
    /// A link under a granted folder may lead out of it.
    fn allowed<'a>(&self, key: &'a str) -> Result<&'a Path> {
        let location = Location::Local(key.into());
        if self.within.as_ref().is_some_and(|grants| !grants.iter().any(|grant| grant.covers(&location))) {
            return Err(Error::new(ErrorKind::Denied, format!("{key} leads outside what is granted")));
        }
        Ok(Path::new(if key.is_empty() { "." } else { key }))
    }
}

fn entry(key: String, metadata: &Metadata) -> Entry {
    Entry { key, size: metadata.len(), version: format!("{:?}", metadata.modified().ok()) }
}

fn unless_absent<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome.map(Some).map_err(io_error),
    }
}

impl Volume for Disk {
    fn find(&self, key: &str) -> Result<Option<Entry>> {
        match unless_absent(fs::metadata(self.allowed(key)?))? {
            Some(file) if file.is_file() => Ok(Some(entry(key.to_owned(), &file))),
            // Opening a pipe that has no writer would wait for ever.
            Some(other) if !other.is_dir() => Err(Error::new(ErrorKind::Io, "it is not a regular file")
                .hint("to read a pipe, make it stdin and name `-`")),
            _ => Ok(None),
        }
    }

    fn list(&self, folder: &str, depth: usize) -> Result<Vec<Entry>> {
        let (mut files, mut unlisted) = (Vec::new(), vec![(folder.to_owned(), 1)]);
        while let Some((folder, level)) = unlisted.pop() {
            if level > DEEPEST {
                return Err(Error::new(
                    ErrorKind::Limit,
                    format!("{folder} is more than {DEEPEST} folders down"),
                ));
            }
            for child in unless_absent(fs::read_dir(self.allowed(&folder)?))?.into_iter().flatten() {
                let child = child.map_err(io_error)?;
                let key = join(&folder, &child.file_name().to_string_lossy());
                match fs::metadata(child.path()) {
                    // Hidden folders are large, and hold no data.
                    _ if child.file_name().as_encoded_bytes().starts_with(b".") => {}
                    Ok(inner) if inner.is_dir() => {
                        unlisted.extend((level < depth).then_some((key, level + 1)))
                    }
                    Ok(file) => files.extend(file.is_file().then(|| entry(key, &file))),
                    Err(_) if child.path().symlink_metadata().is_err() => {}
                    Err(error) => return Err(io_error(error).context(format!("cannot list {key}"))),
                }
            }
        }
        Ok(files)
    }

    fn open(&self, listed: &Entry, name: &str) -> Result<Arc<dyn Blob>> {
        let file = LocalFile::new(File::open(self.allowed(&listed.key)?).map_err(io_error)?, name)?;
        if (file.opened.size, &file.opened.version) == (listed.size, &listed.version) {
            Ok(file)
        } else {
            Err(changed())
        }
    }

    /// A program can set a file's mtime back, but not its ctime.
    #[cfg(unix)]
    fn stamp(&self, listed: &Entry) -> Option<Stamp> {
        use std::os::unix::fs::MetadataExt;
        use std::time::{Duration, SystemTime};
        let file = fs::metadata(&listed.key).ok().filter(|now| entry(listed.key.clone(), now) == *listed)?;
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        // File times move in ticks of the kernel's clock, or on older file systems in steps of up to 2 s.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 50 });
        Some(Stamp {
            text: format!("{} {} {} {} {changed:?}", file.dev(), file.ino(), listed.size, listed.version),
            is_fresh: SystemTime::now() < SystemTime::UNIX_EPOCH + changed + tick,
        })
    }

    #[cfg(not(unix))]
    fn stamp(&self, _: &Entry) -> Option<Stamp> {
        None
    }

    fn create(&self, key: &str) -> Result<Arc<dyn Draft>> {
        Ok(Arc::new(FileDraft(Mutex::new(Some(Replacement::new(self.allowed(key)?).map_err(io_error)?)))))
    }

    fn scratch(&self, folder: &str) -> Result<tempfile::TempDir> {
        let folder = self.allowed(folder)?;
        fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().prefix(".wadi-").tempdir_in(folder))
            .map_err(io_error)
    }

    fn adopt(&self, file: &Path, key: &str) -> Result<()> {
        let to = self.allowed(key)?;
        File::open(file)
            .and_then(|file| file.sync_all())
            .and_then(|()| fs::rename(file, to))
            .map_err(io_error)
    }

    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        let (from, to) = (self.allowed(&from.key)?, self.allowed(to)?);
        to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to)).map_err(io_error)
    }

    fn remove(&self, key: &str) -> Result<()> {
        unless_absent(fs::remove_file(self.allowed(key)?)).map(drop)
    }

    fn describe(&self, key: &str) -> String {
        std::path::absolute(key).map_or_else(|_| key.to_owned(), |path| path.display().to_string())
    }
}

/// The open handle keeps its bytes if the path is replaced, so only a change in place can reach it.
pub(crate) struct LocalFile {
    file: File,
    opened: Entry,
}

impl LocalFile {
    pub fn new(file: File, name: &str) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { opened: entry(name.to_owned(), &file.metadata().map_err(io_error)?), file }))
    }
}

impl Blob for LocalFile {
    fn name(&self) -> &str {
        &self.opened.key
    }

    fn size(&self) -> u64 {
        self.opened.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(&self.file, buffer, offset);
    }

    fn check_unchanged(&self) -> Result<()> {
        let now = self.file.metadata().map(|now| entry(self.opened.key.clone(), &now));
        if now.is_ok_and(|now| now == self.opened) { Ok(()) } else { Err(changed()) }
    }
}

/// All of it, on disk, since a run may read it more than once.
pub(crate) fn stdin() -> Result<Arc<dyn Blob>> {
    static KEPT: Mutex<Option<Arc<dyn Blob>>> = Mutex::new(None);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(blob) = &*kept {
        return Ok(blob.clone());
    }
    let copied =
        tempfile::tempfile().and_then(|mut file| io::copy(&mut io::stdin().lock(), &mut file).map(|_| file));
    let file = copied.map_err(Error::wrap(ErrorKind::Io, "cannot keep stdin in a temporary file"))?;
    Ok(kept.insert(LocalFile::new(file, "stdin")?).clone())
}

/// Prints nothing until it is committed.
pub(crate) fn stdout() -> Arc<dyn Draft> {
    Arc::new(SpillFile::default())
}

impl Draft for SpillFile {
    fn append(&self, bytes: &[u8]) -> Result<()> {
        self.clone().write_all(bytes).map_err(io_error)
    }

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        crate::to_stdout(|out| self.copy_to(out))
    }
}

/// Has the disk start on what was just written, so that the sync at the end has little to wait for.
fn start_writeback(mut file: &File, written: usize) {
    const STRETCH: u64 = 8 << 20;
    let end = io::Seek::stream_position(&mut file).unwrap_or(0);
    #[cfg(target_os = "linux")]
    if end / STRETCH > end.saturating_sub(written as u64) / STRETCH {
        let (descriptor, whole) = (std::os::fd::AsRawFd::as_raw_fd(file), (end - end % STRETCH) as i64);
        // SAFETY: the descriptor is open, and the call takes no pointer. It is only a hint, so it may fail.
        unsafe { libc::sync_file_range(descriptor, 0, whole, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

struct FileDraft(Mutex<Option<Replacement>>);

impl FileDraft {
    fn with(&self, work: impl FnOnce(&mut Option<Replacement>) -> Option<io::Result<()>>) -> Result<()> {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .expect("it is not committed yet")
            .map_err(io_error)
    }
}

impl Draft for FileDraft {
    fn append(&self, bytes: &[u8]) -> Result<()> {
        self.with(|draft| {
            let mut file = draft.as_ref()?.file();
            Some(file.write_all(bytes).map(|()| start_writeback(file, bytes.len())))
        })
    }

    fn prepare(&self) -> Result<()> {
        self.with(|draft| Some(draft.as_ref()?.file().sync_all()))
    }

    fn commit(&self) -> Result<()> {
        self.with(|draft| Some(draft.take()?.commit()))
    }
}

/// Replaces the file whole, or not at all.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let written =
        Replacement::new(path).and_then(|file| file.file().write_all(contents).and_then(|()| file.commit()));
    written.map_err(Error::wrap(ErrorKind::Io, format!("cannot write {}", path.display())))
}

/// The same for a private file that is checked when it is read, and so need not survive a crash.
pub fn write_unsynced(path: &Path, contents: &[u8]) -> Result<()> {
    let file = NamedTempFile::new_in(path.parent().unwrap_or(path));
    let written =
        file.and_then(|mut file| file.write_all(contents).and_then(|()| Ok(file.persist(path).map(drop)?)));
    written.map_err(Error::wrap(ErrorKind::Io, format!("cannot write {}", path.display())))
}

/// A file that takes the place of its destination whole, or not at all. Dropping it leaves no trace.
struct Replacement {
    temporary: NamedTempFile,
    destination: PathBuf,
}

impl Replacement {
    pub fn new(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        fs::create_dir_all(folder)?;
        // Through a symlink, not over it.
        let destination =
            fs::canonicalize(&path).or_else(|_| fs::canonicalize(folder).map(|folder| folder.join(name)))?;
        let old = fs::metadata(&destination).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it exists, and is not a regular file"));
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if old.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let temporary =
            builder.prefix(".wadi-").suffix(".tmp").tempfile_in(destination.parent().unwrap_or(folder))?;
        old.map(|old| temporary.as_file().set_permissions(old.permissions())).transpose()?;
        Ok(Self { temporary, destination })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.temporary.persist(&self.destination).map(drop).map_err(|error| error.error)
    }
}
