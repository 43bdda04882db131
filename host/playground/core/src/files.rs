//! The files that the page has put here, as all of the world that a run can reach.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::RecordBatch;
use bytes::Bytes;
use wadi_data::write::{Writer, writable, writer};
use wadi_data::{Blob, MemoryBlob, ReadOptions, WriteOptions};
use wadi_engine::{
    Append, Collect, Exchange, Functions, MemorySource, Monitor, OpenTable, Place, Query, Saver, Sent, Sink,
    Source, Spool, Usage, Value, World, copy,
};
use wadi_grants::{Grants, Location, Right, real_path, redacted};
use wadi_graph::{Error, ErrorKind, Result, did_you_mean};

use crate::bindings::wadi::playground::sandbox::milliseconds;
use crate::only_in_the_command;

/// `gs://bucket/key` is read from `gs/bucket/key` in this folder, and the page says that it was.
const SAMPLE_BUCKETS: &str = "sample-buckets";

#[derive(Default)]
pub struct Files(HashMap<PathBuf, Bytes>);

impl Files {
    pub fn put(&mut self, path: String, bytes: Option<Vec<u8>>) {
        match bytes {
            Some(bytes) => self.0.insert(path.into(), bytes.into()),
            None => self.0.remove(&PathBuf::from(path)),
        };
    }
}

pub struct PageWorld<'a> {
    files: &'a Files,
    grants: &'a Grants,
    began: f64,
    /// The URLs of buckets that were read from samples.
    pub sampled: Mutex<BTreeSet<String>>,
}

impl<'a> PageWorld<'a> {
    pub fn new(files: &'a Files, grants: &'a Grants) -> Self {
        Self { files, grants, began: milliseconds(), sampled: Mutex::default() }
    }

    fn blob(&self, slot: Option<&str>, url: &str) -> Result<Arc<dyn Blob>> {
        let (root, name) = (self.grants.permit(slot, Right::Read, url)?.root, redacted(url));
        let bytes = match Location::parse(url, root)? {
            Location::Local(_) if url.contains('*') || url.ends_with('/') => {
                return Err(only_in_the_command(&format!("read {name}, which is several files")));
            }
            Location::Local(path) => {
                real_path(&path).and_then(|path| self.files.0.get(&path)).ok_or_else(|| {
                    Error::new(ErrorKind::Io, format!("the project has no file {name}"))
                        .maybe_hint(did_you_mean(url, self.files.0.keys().filter_map(|path| path.to_str())))
                        .hint("drop one on the page")
                })?
            }
            Location::Remote { bucket, key, .. } => {
                let sample = PathBuf::from(format!("{SAMPLE_BUCKETS}/{}/{key}", bucket.replace("://", "/")));
                self.sampled.lock().expect("there is one thread").insert(name.clone());
                self.files
                    .0
                    .get(&sample)
                    .ok_or_else(|| only_in_the_command(&format!("reach {name}, or any cloud")))?
            }
            Location::Standard | Location::Table { .. } => {
                return Err(only_in_the_command(&format!("read {name}")));
            }
        };
        Ok(Arc::new(MemoryBlob { name, bytes: bytes.clone() }))
    }
}

impl World for PageWorld<'_> {
    fn scan(&self, slot: Option<&str>, place: &Place) -> Result<Arc<dyn Source>> {
        wadi_data::open(self.blob(slot, &place.url)?, &ReadOptions::of(&place.options)?)
    }

    fn value(&self, slot: Option<&str>, place: &Place) -> Result<Value> {
        wadi_data::read_value(&self.blob(slot, &place.url)?, &ReadOptions::of(&place.options)?)
    }

    fn query(&self, _: Option<&str>, _: Query, _: &Functions) -> Result<Arc<dyn Source>> {
        Err(only_in_the_command("run SQL"))
    }

    fn filter(&self, _: OpenTable, _: &[String], _: &Functions) -> Result<Arc<dyn Source>> {
        Err(only_in_the_command("run SQL"))
    }

    fn for_use(&self, source: Arc<dyn Source>, _: Usage) -> Arc<dyn Source> {
        source
    }

    fn vet(&self, _: Option<&str>, place: &Place) -> Result<()> {
        Err(only_in_the_command(&format!("save to {}", redacted(&place.url))))
    }

    fn saver(&self, _: Option<&str>, place: &Place, _: bool) -> Result<Box<dyn Saver>> {
        Err(only_in_the_command(&format!("save to {}", redacted(&place.url))))
    }

    fn http(&self, _: Exchange<'_>) -> Sent {
        Err((None, only_in_the_command("send a module's requests")))
    }

    fn spool(&self, name: &str) -> Result<Box<dyn Spool>> {
        Ok(Box::new(Held(name.to_owned(), Collect::default())))
    }

    fn stamp(&self, _: Option<&str>, _: &Place) -> Option<String> {
        None
    }

    fn shown(&self, url: &str) -> String {
        redacted(url)
    }

    fn now(&self) -> Duration {
        Duration::from_secs_f64((milliseconds() - self.began) / 1e3)
    }

    /// Nothing here mends with time.
    fn wait(&self, _: Duration, _: &Monitor) -> Result<()> {
        Ok(())
    }
}

struct Held(String, Collect);

impl Sink for Held {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        self.1.encode(batches)
    }
}

impl Spool for Held {
    fn finish(&self) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(MemorySource::new(&self.0, self.1.take())?))
    }
}

#[derive(Clone, Default)]
struct Written(Arc<Mutex<Vec<u8>>>);

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect("there is one thread").write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The bytes of a file of this name, once `fill` has given it its rows.
pub fn encoded(name: &str, fill: impl FnOnce(&dyn Writer) -> Result<()>) -> Result<Vec<u8>> {
    let options = WriteOptions::of([(&"for_spreadsheet".into(), &name.ends_with(".csv").to_string())])?;
    let written = Written::default();
    let writer = writer(writable(name, &options)?, &options, false, Box::new(written.clone()));
    fill(&*writer).and_then(|()| writer.finish())?;
    Ok(std::mem::take(&mut written.0.lock().expect("there is one thread")))
}

pub fn convert(ipc: Vec<u8>, name: &str) -> Result<Vec<u8>> {
    let blob = MemoryBlob { name: "result.arrows".into(), bytes: ipc.into() };
    let source = wadi_data::open(Arc::new(blob), &ReadOptions::default())?;
    encoded(name, |writer| copy(&*source, writer, &Monitor::default()))
}
