//! What a hub has, from its releases' cards. No module is downloaded or run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use wadi_graph::{Error, ErrorKind, Graph, Result, TagFilter};
use wadi_store::in_parallel;

use crate::reference::is_repository;
use crate::{Client, Digest, Reference, Wanted};

/// Its number changes with the form of a listing.
const INDEX: &str = "index-1";
const FRESH_FOR: Duration = Duration::from_secs(60 * 60);

/// One module, as of its latest release.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub hub: String,
    pub repository: String,
    pub version: Version,
    pub manifest: Digest,
    /// Each one, and whether it is yanked.
    pub versions: BTreeMap<Version, bool>,
    pub description: String,
    pub owners: Vec<String>,
    /// Its nodes and templates, each with the first line of its doc.
    pub provides: BTreeMap<String, String>,
    /// Of all its nodes, as `key` or `key=value`.
    pub tags: BTreeSet<String>,
    pub needs: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    made: SystemTime,
    listings: Vec<Listing>,
}

/// Conditions that a module must all meet.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub words: Vec<String>,
    pub tags: Vec<TagFilter>,
    pub team: Option<String>,
    pub provides: Vec<String>,
}

impl Listing {
    /// For this version, and the later ones that are compatible with it.
    pub fn reference(&self) -> Reference {
        let range = format!("^{}", self.version).parse().unwrap_or(VersionReq::STAR);
        Reference { hub: self.hub.clone(), repository: self.repository.clone(), wanted: Wanted::Range(range) }
    }

    /// In lower case, from the most telling to the least.
    pub(crate) fn texts(&self) -> [String; 3] {
        let nodes =
            self.provides.iter().flat_map(|(name, doc)| [name, doc]).chain(&self.tags).chain(&self.owners);
        [
            self.repository.clone(),
            self.description.to_lowercase(),
            Vec::from_iter(nodes.map(String::as_str)).join(" ").to_lowercase(),
        ]
    }
}

impl Query {
    /// The matches, best first.
    pub fn filter(&self, listings: Vec<Listing>) -> Vec<Listing> {
        let words: Vec<_> =
            self.words.iter().flat_map(|text| text.split_whitespace()).map(str::to_lowercase).collect();
        let rank = |listing: &Listing| {
            let has_tag = |tag: &TagFilter| match &tag.values[..] {
                [] => listing.tags.contains(&tag.key),
                values => values.iter().any(|value| listing.tags.contains(&format!("{}={value}", tag.key))),
            };
            let is_match =
                self.team.as_ref().is_none_or(|team| listing.repository.split('/').next() == Some(team))
                    && self.provides.iter().all(|name| listing.provides.contains_key(name))
                    && self.tags.iter().all(has_tag);
            let texts = is_match.then(|| listing.texts())?;
            words.iter().map(|word| texts.iter().position(|text| text.contains(word))).sum::<Option<usize>>()
        };
        let mut ranked: Vec<_> =
            listings.into_iter().filter_map(|listing| Some((rank(&listing)?, listing))).collect();
        ranked.sort_by(|(a, first), (b, second)| (a, &first.repository).cmp(&(b, &second.repository)));
        ranked.into_iter().map(|(_, listing)| listing).collect()
    }
}

impl Client {
    /// From the local index, unless that is over an hour old or `refresh` says so. `warn` is told of each
    /// repository that cannot be read.
    pub fn listings(&self, hub: &str, refresh: bool, warn: &(dyn Fn(Error) + Sync)) -> Result<Vec<Listing>> {
        let subject = Digest::of(hub.as_bytes());
        let known = match self.store.note::<Index>(&subject, INDEX) {
            Some(index)
                if self.is_offline || (!refresh && index.made.elapsed().is_ok_and(|age| age < FRESH_FOR)) =>
            {
                return Ok(index.listings);
            }
            stale => stale.map(|index| index.listings).unwrap_or_default(),
        };
        let known: HashMap<_, _> = known.iter().map(|listing| (&listing.repository, listing)).collect();
        let (made, mut repositories, listings) =
            (SystemTime::now(), self.hub(hub)?.repositories()?, Mutex::new(Vec::new()));
        repositories.retain(|repository| is_repository(repository));
        in_parallel(&repositories, |repository| {
            match self.listing(hub, repository, known.get(repository).copied()) {
                Ok(listing) => listings.lock().unwrap_or_else(PoisonError::into_inner).extend(listing),
                // An index with holes would be taken for the whole hub, for an hour.
                Err(error) if error.kind() == ErrorKind::Io => {
                    return Err(error.context(format!("cannot read {repository}")));
                }
                Err(error) => warn(error.context(format!("{repository} is left out"))),
            }
            Ok(())
        })?;
        let index = Index { made, listings: listings.into_inner().unwrap_or_else(PoisonError::into_inner) };
        self.store.keep_note(&subject, INDEX, &index).map(|()| index.listings)
    }

    /// `None` for what has no release, or is not a module.
    fn listing(&self, hub: &str, repository: &str, known: Option<&Listing>) -> Result<Option<Listing>> {
        let versions = self.versions(hub, repository)?;
        let live = versions.iter().filter(|(_, is_yanked)| !**is_yanked).map(|(version, _)| version);
        let Some(version) = live.max_by_key(|version| (version.pre.is_empty(), *version)).cloned() else {
            return Ok(None);
        };
        if let Some(known) = known.filter(|known| known.version == version) {
            return Ok(Some(Listing { versions, ..known.clone() }));
        }
        let reference = Reference {
            hub: hub.to_owned(),
            repository: repository.to_owned(),
            wanted: Wanted::Tag(version.to_string()),
        };
        let manifest = match self.tagged(&reference, &version.to_string()) {
            Err(error) if error.kind() == ErrorKind::Module => None,
            tagged => tagged?,
        };
        let Some(manifest) =
            manifest.filter(|digest| self.manifest(&reference, digest).is_ok_and(|own| own.module().is_ok()))
        else {
            return Ok(None);
        };
        let card = self.card(&reference, &manifest)?.unwrap_or_default();
        let graph = Graph::of_module(card.descriptor);
        let (functions, own) = (graph.functions(), graph.nodes().iter().filter(|node| !node.is_input()));
        let nodes = || functions.iter().chain(own.clone());
        let tags = nodes().flat_map(|node| &node.tags).flat_map(|(key, tag)| {
            tag.values().iter().map(move |value| format!("{key}={value}")).chain([key.clone()])
        });
        Ok(Some(Listing {
            provides: nodes()
                .map(|node| (node.name.clone(), node.doc.lines().next().unwrap_or_default().to_owned()))
                .collect(),
            tags: tags.collect(),
            needs: graph.needs().iter().map(|need| need.grant.to_owned()).collect(),
            hub: reference.hub,
            repository: reference.repository,
            version,
            manifest,
            versions,
            description: card.description,
            owners: card.owners,
        }))
    }
}
