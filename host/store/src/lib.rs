//! Where tables are read from and written to: local files, object stores and the standard streams.
//!
//! All of it is synchronous. `cloud` keeps its async runtime to itself.

#[cfg(feature = "cloud")]
mod cloud;
mod dataset;
mod journal;
mod local;
mod per_process;
mod private;
mod save;
mod secrets;
mod spool;
mod stdout;
mod volume;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub use local::{write_unsynced, write_whole};
pub use per_process::PerProcess;
pub use private::{is_private, private_folder};
pub use save::{in_parallel, partition_columns, tally};
pub use secrets::{Secrets, Settings};
pub use spool::{SpillFile, spool};
pub use stdout::{inert, to_stdout};
use volume::Volume;
use wadi_data::write::writable;
use wadi_data::{Blob, FileKind, Format, ReadOptions, WriteOptions};
use wadi_engine::{Exchange, Monitor, Place, Saver, Sent, Source, Value};
pub use wadi_grants::{HttpGrant, Location, redacted};
use wadi_graph::{Error, ErrorKind, Result};

/// Keeps each bucket's client, and so its connections and tokens, from run to run.
#[derive(Default)]
pub struct Storage {
    /// By `scheme://bucket`, or by `scheme://` for all of that cloud's.
    pub settings: BTreeMap<String, Settings>,
    #[cfg(feature = "cloud")]
    buckets: cloud::Buckets,
    #[cfg(feature = "cloud")]
    senders: cloud::Senders,
}

/// On whose behalf storage is used.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// Where relative paths start.
    pub root: &'a Path,
    /// The grants of a module. Links and listings are held to them too.
    pub within: Option<&'a [Location]>,
    /// Whether a name that it is granted may resolve to a private address.
    pub private_network: bool,
    pub monitor: &'a Monitor,
    /// Whether tables are to know their versions, which takes one more look at each file.
    pub tracks: bool,
}

impl<'a> Access<'a> {
    /// That of the user, who needs no grant, from the working folder.
    pub fn unbounded(monitor: &'a Monitor) -> Self {
        Self { root: Path::new(""), within: None, private_network: true, monitor, tracks: false }
    }
}

impl Storage {
    /// One file, or as one table all that a folder has or a glob matches.
    pub fn scan(&self, place: &Place, access: Access<'_>) -> Result<Arc<dyn Source>> {
        let (location, mut options) =
            (Location::parse(&place.url, access.root)?, ReadOptions::of(&place.options)?);
        if let Location::Standard = location {
            options.kind.get_or_insert(Format::Csv.into());
            return wadi_data::open(local::stdin()?, &options);
        }
        let (volume, key) = self.volume(&location, access)?;
        dataset::open(volume, &key, &redacted(&place.url), options, access.tracks)
    }

    /// What a scan's [`Source::stamp`] would be.
    pub fn stamp(&self, url: &str, access: Access<'_>) -> Option<String> {
        let (volume, key) = self.volume(&Location::parse(url, access.root).ok()?, access).ok()?;
        dataset::stamp(&*volume, &key)
    }

    /// The values of `column` that a folder has partitions for.
    pub fn partitions(&self, url: &str, column: &str, access: Access<'_>) -> Result<BTreeSet<String>> {
        let (volume, key) = self.volume(&Location::parse(url, access.root)?, access)?;
        dataset::partitions(&*volume, &key, column)
    }

    /// The files that a glob matches, by their paths under its last plain folder.
    pub fn list(&self, glob: &str, access: Access<'_>) -> Result<Vec<String>> {
        let (volume, key) = self.volume(&Location::parse(glob, access.root)?, access)?;
        Ok(dataset::matching(&*volume, &key)?.into_iter().map(|(path, _)| path).collect())
    }

    /// One file's bytes, if it is there.
    pub fn find(&self, url: &str, access: Access<'_>) -> Result<Option<Arc<dyn Blob>>> {
        let (location, name) = (Location::parse(url, access.root)?, redacted(url));
        if let Location::Standard = location {
            return local::stdin().map(Some);
        }
        let (volume, key) = self.volume(&location, access)?;
        let opened =
            volume.find(&key).and_then(|entry| entry.map(|entry| volume.open(&entry, &name)).transpose());
        opened.map_err(|error| error.context(format!("cannot read {name}")))
    }

    /// The same for a file that must be there.
    pub fn blob(&self, url: &str, access: Access<'_>) -> Result<Arc<dyn Blob>> {
        if let Some(blob) = self.find(url, access)? {
            return Ok(blob);
        }
        let (volume, key) = self.volume(&Location::parse(url, access.root)?, access)?;
        Err(volume::missing(&*volume, &key).context(format!("cannot read {}", redacted(url))))
    }

    /// Replaces one file whole, or not at all.
    pub fn put(&self, url: &str, bytes: &mut dyn Read, access: Access<'_>) -> Result<()> {
        let (volume, key) = self.volume(&Location::parse(url, access.root)?, access)?;
        volume::put(&*volume, bytes, &key).map_err(save::unwritable(&redacted(url)))
    }

    pub fn value(&self, place: &Place, access: Access<'_>) -> Result<Value> {
        wadi_data::read_value(&self.blob(&place.url, access)?, &ReadOptions::of(&place.options)?)
    }

    #[cfg(feature = "cloud")]
    pub fn http(&self, exchange: Exchange<'_>, grants: &[HttpGrant], access: Access<'_>) -> Sent {
        self.senders.send(exchange, grants, access.private_network, access.monitor)
    }

    #[cfg(not(feature = "cloud"))]
    pub fn http(&self, _: Exchange<'_>, _: &[HttpGrant], _: Access<'_>) -> Sent {
        Err((None, Error::without_feature("cloud")))
    }

    /// How a place would be written, if it can be. Touches nothing.
    pub fn vet(place: &Place) -> Result<(FileKind, WriteOptions)> {
        let vet = || {
            let (location, mut options) =
                (Location::parse(&place.url, Path::new(""))?, WriteOptions::of(&place.options)?);
            let (name, is_partitioned) = (redacted(&place.url), !options.partition_by.is_empty());
            match location {
                Location::Standard if is_partitioned => return Err(refused("a stream has no partitions")),
                Location::Standard => _ = options.kind.get_or_insert(Format::Csv.into()),
                Location::Remote { bucket, .. } if bucket.starts_with("http") => {
                    return Err(refused("HTTP is only read"));
                }
                _ if is_partitioned && Path::new(&name).extension().is_none() => {
                    _ = options.kind.get_or_insert(Format::Parquet.into())
                }
                _ if !is_partitioned && name.ends_with('/') => {
                    return Err(
                        refused("it is a folder").hint("name a file, or give the option `partition_by`")
                    );
                }
                _ => {}
            }
            Ok((writable(name.trim_end_matches('/'), &options)?, options))
        };
        vet().map_err(save::unwritable(&redacted(&place.url)))
    }

    /// `is_value` says that the table is one scalar.
    pub fn saver(&self, place: &Place, is_value: bool, access: Access<'_>) -> Result<Box<dyn Saver>> {
        let ((kind, options), name) = (Self::vet(place)?, redacted(&place.url));
        let create = || -> Result<Box<dyn Saver>> {
            let location = Location::parse(&place.url, access.root)?;
            if let Location::Standard = location {
                return Ok(Box::new(save::FileSaver::new(
                    "stdout",
                    local::stdout(),
                    kind,
                    &options,
                    is_value,
                )));
            }
            let (volume, key) = self.volume(&location, access)?;
            if options.partition_by.is_empty() {
                return Ok(Box::new(save::FileSaver::new(
                    &name,
                    volume.create(&key)?,
                    kind,
                    &options,
                    is_value,
                )));
            }
            Ok(Box::new(save::Partitions::new(&name, volume, &key, kind, options)?))
        };
        create().map_err(save::unwritable(&name))
    }

    fn volume(&self, location: &Location, access: Access<'_>) -> Result<(Arc<dyn Volume>, String)> {
        match location {
            Location::Local(path) => {
                let key = path.to_str().ok_or_else(|| refused("its path is not UTF-8"))?.to_owned();
                Ok((Arc::new(local::Disk { within: access.within.map(<[_]>::to_vec) }), key))
            }
            #[cfg(feature = "cloud")]
            Location::Remote { .. } => self.buckets.volume(location, &self.settings, access),
            #[cfg(not(feature = "cloud"))]
            Location::Remote { .. } => Err(Error::without_feature("cloud")),
            Location::Standard | Location::Table { .. } => Err(refused("it is not a file")),
        }
    }
}

fn refused(message: &str) -> Error {
    Error::new(ErrorKind::Request, message)
}
