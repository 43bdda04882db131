//! From a reference to a release, and from a release to a module that can be trusted to be it.

use std::collections::BTreeMap;

use wadi_graph::{Error, ErrorKind, Result};

use crate::signature::Signature;
use crate::{Client, Digest, Module, PublicKey, Reference, Wanted, refused};

const SIGNATURES: &str = "signatures";

/// What a lock file keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// `None` if it was asked for by its digest.
    pub tag: Option<String>,
    pub manifest: Digest,
}

/// The keys that may sign for each hub, team or module. The narrowest that covers a module counts, and
/// one with no keys needs no signature. If there are any, a module that none covers is refused.
#[derive(Clone, Debug, Default)]
pub struct Trust(pub BTreeMap<String, Vec<PublicKey>>);

impl Trust {
    fn keys(&self, reference: &Reference) -> Result<&[PublicKey]> {
        let location = reference.location() + "/";
        match self.0.iter().rfind(|(namespace, _)| location.starts_with(&format!("{namespace}/"))) {
            Some((_, keys)) => Ok(keys),
            None if self.0.is_empty() => Ok(&[]),
            None => Err(refused("nothing under [trust] covers it")
                .hint("list its team's keys there; or, to take its modules unsigned, give it an empty list")),
        }
    }
}

impl Client {
    /// The release that a reference means now. What is `locked` must still be where it was.
    pub fn resolve(&self, reference: &Reference, locked: Option<&Release>) -> Result<Release> {
        locked.map(|locked| self.check_unmoved(reference, locked)).transpose()?;
        let (versions, absent) = (
            || self.versions(&reference.hub, &reference.repository),
            |message| Error::new(ErrorKind::Module, message),
        );
        let tag = match &reference.wanted {
            Wanted::Digest(digest) => return Ok(Release { tag: None, manifest: digest.clone() }),
            Wanted::Tag(tag)
                if versions()?
                    .iter()
                    .any(|(version, &is_yanked)| is_yanked && version.to_string() == *tag) =>
            {
                return Err(absent(format!("version {tag} has been yanked")));
            }
            Wanted::Tag(tag) => tag.clone(),
            Wanted::Range(range) => {
                let (all, listed) = (versions()?, |(version, &is_yanked): (&semver::Version, _)| {
                    format!("{version}{}", if is_yanked { " (yanked)" } else { "" })
                });
                let latest = all.iter().rfind(|&(version, &is_yanked)| !is_yanked && range.matches(version));
                let known = || {
                    all.iter()
                        .rev()
                        .take(10)
                        .map(listed)
                        .reduce(|text, next| text + ", " + &next)
                        .unwrap_or("none".into())
                };
                latest
                    .ok_or_else(|| {
                        absent(format!("no version fits {range}")).cause(format!("the hub has {}", known()))
                    })?
                    .0
                    .to_string()
            }
        };
        let manifest =
            self.tagged(reference, &tag)?.ok_or_else(|| absent(format!("the hub has no version {tag}")))?;
        Ok(Release { tag: Some(tag), manifest })
    }

    /// A version is immutable, so one that has moved is a sign of tampering. Other tags may move.
    fn check_unmoved(&self, reference: &Reference, locked: &Release) -> Result<()> {
        let Some(version) = locked.version() else { return Ok(()) };
        match self.tagged(reference, version)?.filter(|now| *now != locked.manifest) {
            Some(now) => Err(refused(format!("the tag {version} has moved since it was locked"))
                .cause(format!("it was {}, and is now {now}", locked.manifest))
                .hint("ask its owners why; to take what is there now, delete its entry from wadi.lock")),
            None => Ok(()),
        }
    }

    /// With no network if the store has it. Its name, its signature and its size are checked before it is downloaded.
    pub fn fetch(
        &self,
        reference: &Reference,
        release: &Release,
        trusts: &[&Trust],
        largest: u64,
    ) -> Result<Module> {
        let keys = trusts.iter().map(|trust| trust.keys(reference)).collect::<Result<Vec<_>>>()?;
        if self.store.blob(&release.manifest).is_none() {
            self.check_unmoved(reference, release)?;
        }
        let manifest = self.manifest(reference, &release.manifest)?;
        manifest.check_name(&reference.repository, release.version())?;
        for keys in keys.into_iter().filter(|keys| !keys.is_empty()) {
            self.check_signed(reference, &release.manifest, keys)?;
        }
        let (layer, extension) = manifest.module()?;
        Ok(Module { extension, bytes: self.blob(reference, layer, largest)? })
    }

    fn check_signed(&self, reference: &Reference, manifest: &Digest, keys: &[PublicKey]) -> Result<()> {
        let is_signed = |all: &[Signature]| {
            all.iter().any(|one| keys.iter().any(|key| one.holds(key, &reference.repository, manifest)))
        };
        let mut signatures: Vec<_> = self.store.note(manifest, SIGNATURES).unwrap_or_default();
        if !is_signed(&signatures) && !self.is_offline {
            signatures = self.signatures(reference, manifest)?;
            self.store.keep_note(manifest, SIGNATURES, &signatures)?;
        }
        match (is_signed(&signatures), signatures.is_empty()) {
            (true, _) => Ok(()),
            (false, true) => Err(refused("it is not signed, and [trust] wants a signature")),
            (false, false) => Err(refused("none of its signatures is by a key that [trust] lists for it")),
        }
    }
}

impl Release {
    pub fn fits(&self, wanted: &Wanted) -> bool {
        match wanted {
            Wanted::Range(range) => {
                self.tag.iter().flat_map(|tag| tag.parse()).any(|own| range.matches(&own))
            }
            Wanted::Tag(tag) => self.tag.as_ref() == Some(tag),
            Wanted::Digest(digest) => self.manifest == *digest,
        }
    }

    fn version(&self) -> Option<&str> {
        self.tag.as_deref().filter(|tag| semver::Version::parse(tag).is_ok())
    }
}
