//! What each slot may do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wadi_graph::attributes::Needs;
use wadi_graph::{Call, Error, ErrorKind, Result, toml_key};
use wadi_manifest::{LOCK_FILE, MANIFEST, OWN_FOLDER};

use crate::{HttpGrant, Location, redacted};

/// One thing that a slot may do. `docs/security.md` describes each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Grant {
    /// A file, or all under a folder, a URL or `db://connection`.
    Read(String),
    Write(String),
    /// Methods and a URL, as in `POST https://api.example.com/v1/`, and the headers that the host adds.
    /// In a header, `${NAME}` is that environment variable.
    Http {
        allow: String,
        headers: BTreeMap<String, String>,
    },
    /// Its granted names may resolve to private addresses, and go through the system's proxy.
    PrivateNetwork,
    Clock,
    Entropy,
    /// Data with this protected tag may reach it, though it has a way out.
    Sees(String),
    /// This node of its own has no protected tag, whatever it is made from.
    Lifts(String),
}

impl Grant {
    /// Those of one table of `[grants]`.
    pub fn listed(given: &wadi_manifest::Grants) -> impl Iterator<Item = Self> {
        let lists = [
            (&given.read, Self::Read as fn(String) -> Self),
            (&given.write, Self::Write),
            (&given.sees, Self::Sees),
            (&given.lifts, Self::Lifts),
        ];
        let lists = lists
            .into_iter()
            .flat_map(|(list, grant)| list.iter().flat_map(|list| list.iter()).cloned().map(grant));
        let flags = [
            (given.clock, Self::Clock),
            (given.entropy, Self::Entropy),
            (given.private_network, Self::PrivateNetwork),
        ];
        let flags = flags.into_iter().filter(|(flag, _)| *flag == Some(true)).map(|(_, grant)| grant);
        let http = given.http.iter().flat_map(|list| list.iter().cloned());
        lists.chain(flags).chain(
            http.map(|http| Self::Http { allow: http.allow, headers: http.headers.0.into_iter().collect() }),
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Read,
    Write,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Grants {
    pub root: PathBuf,
    pub given: IndexMap<String, Vec<Grant>>,
    /// The folder of each inner project, where its relative paths start.
    pub projects: IndexMap<String, PathBuf>,
    /// What is in it runs as native code.
    #[serde(skip)]
    pub cache: Option<PathBuf>,
}

/// Where a URL's relative paths start, and the grants that hold it, if any do.
pub struct Permit<'a> {
    pub root: &'a Path,
    pub within: Option<Vec<Location>>,
    pub private_network: bool,
}

fn missing(slot: &str, what: &str, line: &str) -> Error {
    Error::new(ErrorKind::Denied, format!("it may not {what}"))
        .hint(format!("if it should, add {line} under [grants.{}] in wadi.toml", toml_key(slot)))
}

impl Grants {
    pub fn of(&self, slot: &str) -> &[Grant] {
        self.given.get(slot).map_or(&[], Vec::as_slice)
    }

    pub fn places(&self, slot: &str, right: Right) -> Result<Vec<Location>> {
        let urls = self.of(slot).iter().filter_map(|grant| match (grant, right) {
            (Grant::Read(url), Right::Read) | (Grant::Write(url), Right::Write) => Some(url),
            _ => None,
        });
        urls.map(|url| Location::parse(url, &self.root)).collect()
    }

    pub fn http(&self, slot: &str) -> Result<Vec<HttpGrant>> {
        let http = |grant: &Grant| match grant {
            Grant::Http { allow, headers } => Some(HttpGrant::parse(allow, headers.clone())),
            _ => None,
        };
        self.of(slot).iter().filter_map(http).collect()
    }

    pub fn validate(&self) -> Result<()> {
        Error::all(self.given.keys().filter_map(|slot| {
            let all =
                self.places(slot, Right::Read).and(self.places(slot, Right::Write)).and(self.http(slot));
            Some(all.err()?.context(format!("a grant of `{slot}` is not valid")))
        }))
    }

    /// `None` is the project itself, which needs no grant.
    pub fn permit(&self, slot: Option<&str>, right: Right, url: &str) -> Result<Permit<'_>> {
        let Some(slot) = slot else {
            return Ok(Permit { root: &self.root, within: None, private_network: true });
        };
        let inner = self.projects.get(slot).or_else(|| self.projects.get(slot.rsplit_once('.')?.0));
        let root = inner.unwrap_or(&self.root);
        let (within, location) = (self.places(slot, right)?, Location::parse(url, root)?);
        if within.iter().any(|grant| grant.covers(&location)) {
            if right == Right::Write && self.holds_authority(&location) {
                let message = format!(
                    "it may not write {url}: no grant covers a {MANIFEST}, a {LOCK_FILE} or Wadi's own folders"
                );
                return Err(Error::new(ErrorKind::Denied, message));
            }
            let private_network = self.of(slot).contains(&Grant::PrivateNetwork);
            return Ok(Permit { root, within: Some(within), private_network });
        }
        // The same words whether or not the file exists.
        let (verb, url) = (if right == Right::Read { "read" } else { "write" }, redacted(url));
        let fixed = url
            .find('*')
            .map_or(&url[..], |star| &url[..url[..star].rfind('/').map_or(0, |slash| slash + 1)]);
        let wanted = inner
            .filter(|_| matches!(location, Location::Local(_)))
            .map_or(fixed.into(), |folder| folder.join(fixed));
        Err(missing(slot, &format!("{verb} {url}"), &format!("{wanted:?} to `{verb}`")))
    }

    /// Whether writing there would let a module grant itself more, or run outside the sandbox.
    fn holds_authority(&self, location: &Location) -> bool {
        let Location::Local(path) = location else { return false };
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        real.file_name()
            .is_some_and(|name| [MANIFEST, LOCK_FILE].iter().any(|own| name.eq_ignore_ascii_case(own)))
            || Location::Local(self.root.join(OWN_FOLDER)).covers(location)
            || self.cache.as_ref().is_some_and(|cache| Location::Local(cache.clone()).covers(location))
    }

    /// Fails with each of a node's declared needs that its slot has not been granted.
    pub fn meet(&self, slot: &str, call: &Call) -> Result<()> {
        let Some(needs) = call.needs.as_deref().cloned().or(call.http.map(|_| Needs::default())) else {
            return Ok(());
        };
        let flags = [
            (needs.clock, Grant::Clock, "read the clock", "clock"),
            (needs.entropy, Grant::Entropy, "draw real randomness", "entropy"),
        ];
        let flags =
            flags.into_iter().filter(|(is_needed, grant, ..)| *is_needed && !self.of(slot).contains(grant));
        let flags = flags.map(|(.., what, key)| missing(slot, what, &format!("`{key} = true`")));
        let places = needs
            .read
            .iter()
            .map(|url| (Right::Read, url))
            .chain(needs.write.iter().map(|url| (Right::Write, url)));
        let places = places.filter_map(|(right, url)| self.permit(Some(slot), right, url).err());
        let granted = self.http(slot)?;
        let requests = needs.http.iter().filter_map(|line| match HttpGrant::parse(line, BTreeMap::new()) {
            Ok(needed) if needed.is_within(&granted) => None,
            Ok(_) => Some(missing(slot, line, &format!("{line:?} to `http`"))),
            Err(error) => Some(error),
        });
        let any_request = (call.http.is_some() && needs.http.is_empty() && granted.is_empty()).then(|| {
            missing(
                slot,
                "send HTTP requests",
                "the methods and URL, such as \"POST https://api.example.com/\", to `http`",
            )
        });
        Error::all(flags.chain(places).chain(requests).chain(any_request))
    }
}
