//! A hub with no server: a folder or a bucket, with an OCI image layout at each `team/name`.

use std::io::Read;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use wadi_data::{BlobReader, io_error};
use wadi_engine::Monitor;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::{Access, Storage};

use crate::artifact::{LARGEST_MANIFEST, Link, MANIFEST, to_json};
use crate::{Digest, Hub};

const TAG: &str = "org.opencontainers.image.ref.name";
const LARGEST_INDEX: u64 = 16 << 20;

pub(crate) struct Layout {
    /// A folder's path, or a bucket's URL.
    pub url: String,
    pub storage: Arc<Storage>,
}

fn blob_path(digest: &Digest) -> String {
    format!("blobs/sha256/{}", digest.hex())
}

impl Layout {
    fn read(&self, repository: &str, path: &str, size: u64) -> Result<Option<Vec<u8>>> {
        let found = self
            .storage
            .find(&format!("{}/{repository}/{path}", self.url), Access::unbounded(&Monitor::default()))?;
        let mut bytes = Vec::new();
        let read =
            found.map(|blob| BlobReader::new(&blob).take(size + 1).read_to_end(&mut bytes)).transpose();
        Ok(read.map_err(io_error)?.map(|_| bytes))
    }

    fn write(&self, repository: &str, path: &str, mut bytes: &[u8]) -> Result<()> {
        self.storage.put(
            &format!("{}/{repository}/{path}", self.url),
            &mut bytes,
            Access::unbounded(&Monitor::default()),
        )
    }

    /// Its `index.json`, whole, so that what other tools put there stays.
    fn index(&self, repository: &str) -> Result<Json> {
        let Some(bytes) = self.read(repository, "index.json", LARGEST_INDEX)? else {
            return Ok(json!({ "schemaVersion": 2, "manifests": [] }));
        };
        let index = serde_json::from_slice(&bytes).ok().filter(|index: &Json| index["manifests"].is_array());
        index.ok_or_else(|| {
            Error::new(ErrorKind::Data, format!("{}/{repository}/index.json is not an OCI index", self.url))
        })
    }

    fn tagged(&self, repository: &str) -> Result<Vec<(String, Digest)>> {
        let index = self.index(repository)?;
        let tagged = |link: &Json| {
            Some((
                link["annotations"][TAG].as_str()?.to_owned(),
                link["digest"].as_str()?.to_owned().try_into().ok()?,
            ))
        };
        Ok(index["manifests"].as_array().into_iter().flatten().filter_map(tagged).collect())
    }

    /// Keeps two writers of one index apart. A bucket has no locks.
    fn lock(&self, repository: &str) -> Result<Option<std::fs::File>> {
        let lock = || {
            std::fs::File::open(format!("{}/{repository}", self.url))
                .and_then(|folder| folder.lock().map(|()| folder))
        };
        (!self.url.contains("://")).then(lock).transpose().map_err(io_error)
    }
}

impl Hub for Layout {
    fn repositories(&self) -> Result<Vec<String>> {
        let indexes = self
            .storage
            .list(&format!("{}/*/*/index.json", self.url), Access::unbounded(&Monitor::default()))?;
        Ok(indexes.iter().filter_map(|path| path.strip_suffix("/index.json")).map(str::to_owned).collect())
    }

    fn tags(&self, repository: &str) -> Result<Vec<String>> {
        Ok(self.tagged(repository)?.into_iter().map(|(tag, _)| tag).collect())
    }

    fn manifest(&self, repository: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let tagged = |_| {
            Ok::<_, Error>(
                self.tagged(repository)?.into_iter().find(|(tag, _)| tag == name).map(|(_, digest)| digest),
            )
        };
        let digest = Digest::try_from(name.to_owned()).map(Some).or_else(tagged)?;
        let Some(digest) = digest else { return Ok(None) };
        match self.blob(repository, &digest, LARGEST_MANIFEST)? {
            Some(manifest) if Digest::of(&manifest) != digest => Err(Error::new(
                ErrorKind::Denied,
                format!("the manifest of {name} does not match its digest"),
            )),
            manifest => Ok(manifest),
        }
    }

    fn blob(&self, repository: &str, digest: &Digest, size: u64) -> Result<Option<Vec<u8>>> {
        self.read(repository, &blob_path(digest), size)
    }

    fn push(&self, repository: &str, tag: &str, manifest: &[u8], blobs: &[&[u8]]) -> Result<()> {
        blobs
            .iter()
            .chain([&manifest])
            .try_for_each(|blob| self.write(repository, &blob_path(&Digest::of(blob)), blob))?;
        self.write(repository, "oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        let (_lock, mut index) = (self.lock(repository)?, self.index(repository)?);
        let links = index["manifests"].as_array_mut().expect("it was checked");
        links.retain(|link| link["annotations"][TAG] != tag);
        links.push(json!(Link::to(manifest, MANIFEST).with(TAG, tag)));
        self.write(repository, "index.json", &to_json(&index))
    }
}
