//! Reaches hubs, and holds all that they give to its digest.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use semver::Version;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::Storage;

use crate::artifact::{LARGEST_CONFIG, Link, Manifest};
use crate::layout::Layout;
use crate::store::Store;
use crate::{Card, Digest, Hub, Reference, refused};

/// A version is yanked by a second tag, since not every registry can delete one.
pub(crate) const YANKED: &str = "yanked-";

pub struct Client {
    pub(crate) store: Store,
    storage: Arc<Storage>,
    pub(crate) is_offline: bool,
    hubs: Mutex<HashMap<String, Arc<dyn Hub>>>,
}

#[cfg(feature = "registry")]
fn registry(address: &str) -> Result<Arc<dyn Hub>> {
    Ok(Arc::new(crate::registry::Registry::new(address)?))
}

#[cfg(not(feature = "registry"))]
fn registry(_: &str) -> Result<Arc<dyn Hub>> {
    Err(Error::without_feature("cloud"))
}

impl Client {
    /// `cache` is Wadi's cache folder. Offline, only what is in it can be had.
    pub fn new(cache: Option<&Path>, storage: Storage, is_offline: bool) -> Self {
        Self { store: Store::within(cache), storage: Arc::new(storage), is_offline, hubs: Mutex::default() }
    }

    pub(crate) fn hub(&self, url: &str) -> Result<Arc<dyn Hub>> {
        if self.is_offline {
            return Err(Error::new(ErrorKind::Io, format!("it needs {url}, and this is offline"))
                .hint("run once without --offline"));
        }
        let mut hubs = self.hubs.lock().unwrap_or_else(PoisonError::into_inner);
        if !hubs.contains_key(url) {
            let layout = || {
                Arc::new(Layout {
                    url: url["oci+".len()..].trim_start_matches("file://").to_owned(),
                    storage: self.storage.clone(),
                })
            };
            hubs.insert(
                url.to_owned(),
                url.strip_prefix("oci://").map_or_else(|| Ok(layout() as _), registry)?,
            );
        }
        Ok(hubs[url].clone())
    }

    /// Each version, and whether it is yanked.
    pub fn versions(&self, hub: &str, repository: &str) -> Result<BTreeMap<Version, bool>> {
        let tags = self.hub(hub)?.tags(repository)?;
        let yanked: Vec<_> = tags.iter().filter_map(|tag| tag.strip_prefix(YANKED)).collect();
        Ok(tags.iter().filter_map(|tag| Some((tag.parse().ok()?, yanked.contains(&tag.as_str())))).collect())
    }

    /// From the store, or else from the hub and into the store.
    fn verified(
        &self,
        digest: &Digest,
        download: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.store.blob(digest) {
            return Ok(bytes);
        }
        let bytes = download()?
            .ok_or_else(|| Error::new(ErrorKind::Module, format!("the hub does not have {digest}")))?;
        if Digest::of(&bytes) != *digest {
            return Err(refused(format!(
                "the hub's bytes for {digest} do not have that digest, so they have been changed"
            )));
        }
        self.store.keep_blob(digest, &bytes).map(|()| bytes)
    }

    pub(crate) fn blob(&self, reference: &Reference, link: &Link, largest: u64) -> Result<Vec<u8>> {
        if link.size > largest {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("it has a blob of {} bytes, and the limit is {largest}", link.size),
            ));
        }
        self.verified(&link.digest, || {
            self.hub(&reference.hub)?.blob(&reference.repository, &link.digest, link.size)
        })
    }

    pub(crate) fn manifest(&self, reference: &Reference, digest: &Digest) -> Result<Manifest> {
        Manifest::parse(&self.verified(digest, || {
            self.hub(&reference.hub)?.manifest(&reference.repository, &digest.to_string())
        })?)
    }

    /// What a tag points to now.
    pub(crate) fn tagged(&self, reference: &Reference, tag: &str) -> Result<Option<Digest>> {
        let Some(bytes) = self.hub(&reference.hub)?.manifest(&reference.repository, tag)? else {
            return Ok(None);
        };
        let digest = Digest::of(&bytes);
        Manifest::parse(&bytes).and_then(|_| self.store.keep_blob(&digest, &bytes)).map(|()| Some(digest))
    }

    /// `None` for what another tool pushed.
    pub fn card(&self, reference: &Reference, manifest: &Digest) -> Result<Option<Card>> {
        Card::of(&self.blob(reference, &self.manifest(reference, manifest)?.config, LARGEST_CONFIG)?)
    }
}
