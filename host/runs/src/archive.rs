//! A project's run records: a private folder with a file for each, whose names sort by time.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use uuid::Uuid;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::private_folder;

use crate::line::{Entry, Line, Status};
use crate::{Context, Record};

const EXTENSION: &str = "jsonl";

#[derive(Clone, Debug)]
pub struct Archive(PathBuf);

pub struct RecordFile(BufWriter<File>);

impl RecordFile {
    /// Each pass reaches the file as it ends, so that a run that is killed leaves its record so far.
    pub fn write(&mut self, line: &Line) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, line)?;
        self.0.write_all(b"\n")?;
        if matches!(line.entry, Entry::Started(_) | Entry::Pass(_) | Entry::Finished(_)) {
            self.0.flush()
        } else {
            Ok(())
        }
    }
}

impl Archive {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub fn create(&self, id: Uuid) -> io::Result<RecordFile> {
        if !self.0.exists() {
            private_folder(&self.0)?;
            fs::write(self.0.join(".gitignore"), "*\n")?;
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.write(true).create_new(true).open(self.path_of(id)).map(BufWriter::new).map(RecordFile)
    }

    fn path_of(&self, id: Uuid) -> PathBuf {
        self.0.join(format!("{id}.{EXTENSION}"))
    }

    /// The latest first.
    pub fn ids(&self) -> Vec<Uuid> {
        let id = |file: fs::DirEntry| {
            file.file_name().to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?.parse().ok()
        };
        let mut ids: Vec<Uuid> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(id).collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        ids
    }

    pub fn read(&self, id: Uuid) -> Result<Record> {
        let (path, unreadable) =
            (self.path_of(id), |error: io::Error| Error::new(ErrorKind::Io, error.to_string()));
        let record = fs::read(&path).map_err(unreadable).and_then(|bytes| Record::parse(&bytes));
        record.map_err(|error| error.context(format!("cannot read {}", path.display())))
    }

    /// By the end of its id; or `last`, `last~1` for the one before, and so on.
    pub fn find(&self, name: &str) -> Result<Record> {
        let back = if name == "last" {
            Some(0)
        } else {
            name.strip_prefix("last~").and_then(|back| back.parse().ok())
        };
        let found: Vec<_> = match back {
            Some(back) => self.ids().into_iter().skip(back).take(1).collect(),
            None => self.ids().into_iter().filter(|id| id.to_string().ends_with(name)).collect(),
        };
        let message = match found[..] {
            [id] => return self.read(id),
            [] => format!("there is no run `{name}` in {}", self.0.display()),
            _ => format!("{} runs have an id that ends in `{name}`", found.len()),
        };
        Err(Error::new(ErrorKind::Request, message).hint("`wadi runs` lists them"))
    }

    fn before(&self, record: &Record) -> impl Iterator<Item = Record> {
        self.ids().into_iter().filter(|id| *id < record.header.id).filter_map(|id| self.read(id).ok())
    }

    /// The last earlier run that made the same outputs under the same profile.
    pub fn previous(&self, record: &Record) -> Option<Record> {
        let job = |run: &Record| (run.header.outputs.clone(), run.header.profile.clone());
        self.before(record)
            .find(|earlier| earlier.status() == Status::Succeeded && job(earlier) == job(record))
    }

    pub fn context(&self, record: &Record) -> Context {
        let wanted: Vec<_> = record.loads().filter_map(|artifact| artifact.stamp.as_ref()).collect();
        let (mut makers, mut earlier) = (HashMap::new(), self.before(record));
        while wanted.iter().any(|stamp| !makers.contains_key(*stamp))
            && let Some(run) = earlier.next()
        {
            for stamp in
                run.saves().filter_map(|artifact| artifact.stamp.clone()).filter(|own| wanted.contains(&own))
            {
                makers.entry(stamp).or_insert_with(|| run.short_id());
            }
        }
        Context { previous: self.previous(record), makers }
    }
}
