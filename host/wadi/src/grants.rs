//! What each slot may read and write.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use wadi_graph::{Error, ErrorKind, Result, toml_key};
use wadi_store::{Location, redacted};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Right {
    Read,
    Write,
}

#[derive(Default)]
pub(crate) struct Grants {
    pub root: PathBuf,
    pub given: IndexMap<(String, Right), Vec<String>>,
    /// The folder of each inner project, where its relative paths start.
    pub projects: IndexMap<String, PathBuf>,
}

/// Where a URL's relative paths start, and the grants that hold it, if any do.
pub(crate) struct Permit<'a> {
    pub root: &'a Path,
    pub within: Option<Vec<Location>>,
}

impl Grants {
    pub fn validate(&self) -> Result<()> {
        let urls = self.given.iter().flat_map(|((slot, _), urls)| urls.iter().map(move |url| (slot, url)));
        Error::all(urls.filter_map(|(slot, url)| {
            Some(Location::parse(url, &self.root).err()?.context(format!("a grant of `{slot}` is not valid")))
        }))
    }

    /// `None` is the project itself, which needs no grant.
    pub fn permit(&self, slot: Option<&str>, right: Right, url: &str) -> Result<Permit<'_>> {
        let Some(slot) = slot else { return Ok(Permit { root: &self.root, within: None }) };
        let inner = self.projects.get(slot).or_else(|| self.projects.get(slot.rsplit_once('.')?.0));
        let root = inner.unwrap_or(&self.root);
        let granted = self.given.get(&(slot.to_owned(), right)).into_iter().flatten();
        let within = granted.map(|grant| Location::parse(grant, &self.root)).collect::<Result<Vec<_>>>()?;
        let location = Location::parse(url, root)?;
        if within.iter().any(|grant| grant.covers(&location)) {
            return Ok(Permit { root, within: Some(within) });
        }
        // The same words whether or not the file exists.
        let (verb, url) = (if right == Right::Read { "read" } else { "write" }, redacted(url));
        let fixed = url
            .find('*')
            .map_or(&url[..], |star| &url[..url[..star].rfind('/').map_or(0, |slash| slash + 1)]);
        let wanted = inner
            .filter(|_| matches!(location, Location::Local(_)))
            .map_or(fixed.into(), |folder| folder.join(fixed));
        Err(Error::new(ErrorKind::Denied, format!("it may not {verb} {url}")).hint(format!(
            "if it should, add {wanted:?} to `{verb}` under [grants.{}] in wadi.toml",
            toml_key(slot)
        )))
    }
}
