//! Google Cloud Storage, Azure Blob Storage, S3 and HTTP, through object_store.

mod aws;
mod client;
mod guard;
mod http;
mod object;
mod task;
mod unsized_replies;
mod upload;

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use client::Client;
use futures::TryStreamExt;
pub(crate) use http::Senders;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use task::Task;
use wadi_data::{Blob, BlobReader, io_error};
use wadi_engine::Monitor;
use wadi_graph::{Error, ErrorKind, Result};

use crate::local::LocalFile;
use crate::volume::{Draft, Entry, Stamp, Volume, put};
use crate::{Access, Location, Settings};

/// S3 copies nothing larger by itself.
const LARGEST_COPY: u64 = 5_000_000_000;
const COPY_TIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Buckets(Mutex<HashMap<String, Arc<Client>>>);

impl Buckets {
    pub fn volume(
        &self,
        location: &Location,
        settings: &BTreeMap<String, Settings>,
        access: Access<'_>,
    ) -> Result<(Arc<dyn Volume>, String)> {
        let monitor = access.monitor;
        let Location::Remote { bucket, key, http } = location else {
            unreachable!("only a bucket is asked for")
        };
        let scheme = &bucket[..bucket.find("://").unwrap_or(0) + 3];
        let own = [scheme, bucket]
            .into_iter()
            .filter_map(|name| settings.get(name))
            .flat_map(Clone::clone)
            .collect();
        let unusable = |error: Error| error.context(format!("cannot use {bucket}"));
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = |url: &str| Client::new(url, &own, access).map(Arc::new).map_err(unusable);
        let client = match (http, kept.get(bucket)) {
            // It is for one file, and holds redirects to one slot's grants.
            (Some(url), _) => new(url)?,
            (None, Some(client)) => client.clone(),
            (None, None) => kept.entry(bucket.clone()).or_insert(new(bucket)?).clone(),
        };
        Ok((Arc::new(Bucket { url: bucket.clone(), client, monitor: monitor.clone() }), key.clone()))
    }
}

/// One run's use of a client.
#[derive(Clone)]
struct Bucket {
    url: String,
    client: Arc<Client>,
    monitor: Monitor,
}

/// A listing and a reply quote the same tag differently.
fn entry(key: &str, meta: &ObjectMeta) -> Entry {
    let tag = meta.e_tag.as_ref().map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_owned());
    Entry {
        key: key.to_owned(),
        size: meta.size,
        version: tag.unwrap_or_else(|| meta.last_modified.timestamp().to_string()),
    }
}

/// The version of a file that an HTTP server gives only whole.
const UNRANGED: &str = "";

impl Bucket {
    fn is_http(&self) -> bool {
        self.url.starts_with("http")
    }

    /// An HTTP client has the whole URL, since object_store would escape a key in its own way.
    fn key_of(&self, key: &str) -> Result<Key> {
        Key::parse(if self.is_http() { "" } else { key })
            .map_err(Error::wrap(ErrorKind::Request, "it is not a valid key"))
    }

    /// Azure may answer before it has copied. The copy is empty until then, and the source must outlast that.
    fn await_copy(&self, key: &str) -> Result<()> {
        let started = Instant::now();
        while self.find(key)?.is_some_and(|copy| copy.size == 0) {
            if started.elapsed() > COPY_TIME {
                return Err(Error::new(ErrorKind::Io, format!("the server has not finished copying {key}")));
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }

    fn try_ask<T: Send + 'static, F>(
        &self,
        key: &str,
        request: impl FnOnce(Arc<dyn ObjectStore>, Key) -> F,
    ) -> Result<object_store::Result<T>>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        Task::start(request(self.client.store.clone(), self.key_of(key)?)).finish(&self.monitor)
    }

    fn ask<T: Send + 'static, F>(
        &self,
        key: &str,
        request: impl FnOnce(Arc<dyn ObjectStore>, Key) -> F,
    ) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.try_ask(key, request)?.map_err(|error| self.client.explain(error))
    }

    fn download(&self, key: &str, name: &str) -> Result<Arc<dyn Blob>> {
        let mut file = tempfile::tempfile().map_err(io_error)?;
        let copied = self.ask(key, async move |store, key| {
            let mut pieces = store.get(&key).await?.into_stream();
            while let Some(piece) = pieces.try_next().await? {
                if let Err(error) = file.write_all(&piece) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(file))
        });
        Ok(LocalFile::new(copied?.map_err(io_error)?, name)?)
    }
}

impl Volume for Bucket {
    fn find(&self, key: &str) -> Result<Option<Entry>> {
        // A signed URL allows GET alone, and asking for one byte shows whether ranges are served.
        let options = if self.is_http() {
            GetOptions::new().with_range(Some(0..1u64))
        } else {
            GetOptions::new().with_head(true)
        };
        match self.try_ask(key, async move |store, key| Ok(store.get_opts(&key, options).await?.meta))? {
            // Azure's folders can be objects of no size.
            Ok(meta) => Ok(Some(entry(key, &meta)).filter(|entry| {
                entry.size > 0 || self.list(key, 1).map_or(true, |inside| inside.is_empty())
            })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(object_store::Error::NotSupported { .. }) if self.is_http() => {
                Ok(Some(Entry { key: key.to_owned(), size: 0, version: UNRANGED.into() }))
            }
            Err(error) => Err(self.client.explain(error)),
        }
    }

    fn list(&self, folder: &str, depth: usize) -> Result<Vec<Entry>> {
        if self.is_http() {
            return Ok(Vec::new());
        }
        let listed = self.ask(folder, async move |store, folder| match depth {
            1 => Ok(store.list_with_delimiter(Some(&folder)).await?.objects),
            _ => store.list(Some(&folder)).try_collect().await,
        });
        Ok(listed?.iter().map(|meta| entry(meta.location.as_ref(), meta)).collect())
    }

    fn open(&self, entry: &Entry, name: &str) -> Result<Arc<dyn Blob>> {
        if entry.version == UNRANGED {
            return self.download(&entry.key, name);
        }
        Ok(Arc::new(object::Object::new(self.clone(), self.key_of(&entry.key)?, entry.clone(), name)))
    }

    /// Every read asks for the entry's version. A web server's word for it is not taken.
    fn stamp(&self, Entry { key, size, version }: &Entry) -> Option<Stamp> {
        (!self.is_http())
            .then(|| Stamp { text: format!("{} {size} {version}", self.describe(key)), is_fresh: false })
    }

    fn create(&self, key: &str) -> Result<Arc<dyn Draft>> {
        let store = self.client.for_writing()?;
        let parts = self.ask(key, async move |_, key| store.put_multipart(&key).await)?;
        Ok(Arc::new(upload::Upload::new(self.clone(), parts)))
    }

    fn scratch(&self, _: &str) -> Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix("wadi-").tempdir().map_err(io_error)
    }

    fn adopt(&self, file: &std::path::Path, key: &str) -> Result<()> {
        put(self, &mut std::fs::File::open(file).map_err(io_error)?, key)
    }

    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        if from.size > LARGEST_COPY {
            put(self, &mut BlobReader::new(&self.open(from, &from.key)?), to)?;
        } else {
            let (store, copy) = (self.client.for_writing()?, self.key_of(to)?);
            self.ask(&from.key, async move |_, from| store.copy(&from, &copy).await)?;
            if from.size > 0 && ["az", "abfs"].iter().any(|scheme| self.url.starts_with(scheme)) {
                self.await_copy(to)?;
            }
        }
        self.remove(&from.key)
    }

    /// Goes on after a cancellation, which is when there is most to clear away.
    fn remove(&self, key: &str) -> Result<()> {
        let uncancelled = Self { monitor: Monitor::default(), ..self.clone() };
        uncancelled.ask(key, async move |store, key| match store.delete(&key).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            outcome => outcome,
        })
    }

    fn describe(&self, key: &str) -> String {
        format!("{}/{key}", self.url)
    }
}
