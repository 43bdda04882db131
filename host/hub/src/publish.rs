//! Publishing and yanking.

use semver::{Comparator, Op, Version};
use wadi_graph::{Consumers, Error, ErrorKind, Graph, Result};

use crate::artifact::{Manifest, to_json};
use crate::client::YANKED;
use crate::{Card, Client, Digest, Module, Reference, SecretKey, refused};

pub struct Published {
    pub manifest: Digest,
    /// The release that its interface was compared with.
    pub compared_with: Option<Version>,
}

/// Whether one that asks for `^earlier` would be given `later`.
fn is_compatible(earlier: &Version, later: &Version) -> bool {
    let &Version { major, minor, patch, .. } = earlier;
    Comparator { op: Op::Caret, major, minor: Some(minor), patch: Some(patch), pre: earlier.pre.clone() }
        .matches(later)
}

/// A new need breaks a consumer too, since nothing widens its grants for it.
fn breaks(earlier: &Card, later: &Card) -> Vec<String> {
    let (old, new) =
        (Graph::of_module(earlier.descriptor.clone()), Graph::of_module(later.descriptor.clone()));
    let needs = new.needs_beyond(&old).into_iter().map(|need| format!("it now needs {need}"));
    old.diff(&new, Consumers::Anyone).breaks.into_iter().chain(needs).collect()
}

impl Client {
    /// Publishing the same release again changes nothing, but can add a signature. What the card leaves empty
    /// is taken from the release before.
    pub fn publish(
        &self,
        reference: &Reference,
        module: &Module,
        mut card: Card,
        key: Option<&SecretKey>,
    ) -> Result<Published> {
        let (version, versions) =
            (reference.version()?, self.versions(&reference.hub, &reference.repository)?);
        let releases = versions
            .range(..&version)
            .rev()
            .filter(|&(earlier, &is_yanked)| !is_yanked && earlier.pre.is_empty());
        let described = |earlier: &Version| {
            self.tagged(reference, &earlier.to_string())?
                .map_or(Ok(None), |digest| self.card(reference, &digest))
        };
        // What another tool pushed has no card.
        let earlier = releases
            .filter_map(|(earlier, _)| Some(described(earlier).transpose()?.map(|card| (earlier, card))))
            .next()
            .transpose()?;
        if let Some((earlier, before)) = &earlier {
            let breaks = if is_compatible(earlier, &version) { breaks(before, &card) } else { Vec::new() };
            if !breaks.is_empty() {
                let next = if earlier.major > 0 {
                    Version::new(earlier.major + 1, 0, 0)
                } else {
                    Version::new(0, earlier.minor + 1, 0)
                };
                let error = refused(format!("{version} would break those who use {earlier}"));
                return Err(breaks.iter().fold(error, Error::cause).hint(format!("publish it as {next}")));
            }
            for (own, before) in [
                (&mut card.description, &before.description),
                (&mut card.license, &before.license),
                (&mut card.readme, &before.readme),
            ] {
                own.push_str(if own.is_empty() { before } else { "" });
            }
            card.owners.extend(card.owners.is_empty().then(|| before.owners.clone()).into_iter().flatten());
        }

        let tag = version.to_string();
        let (manifest, config) = Manifest::of_release(reference, &tag, module, &card);
        let manifest = to_json(&manifest);
        let (digest, existing) = (Digest::of(&manifest), self.tagged(reference, &tag)?);
        if existing.as_ref().is_some_and(|existing| *existing != digest) {
            return Err(refused(format!("{version} is published already, and a version never changes"))
                .hint("publish it as a new version"));
        }
        // The signature goes first, so that nobody resolves the version and finds it unsigned.
        key.map(|key| self.sign(reference, &digest, key)).transpose()?;
        if existing.is_none() {
            self.hub(&reference.hub)?.push(
                &reference.repository,
                &tag,
                &manifest,
                &[&module.bytes, &config],
            )?;
        }
        Ok(Published { manifest: digest, compared_with: earlier.map(|(earlier, _)| earlier.clone()) })
    }

    /// No new lock takes it afterwards. Those who have it locked go on.
    pub fn yank(&self, reference: &Reference) -> Result<()> {
        let (version, hub) = (reference.version()?, self.hub(&reference.hub)?);
        let manifest = hub.manifest(&reference.repository, &version.to_string())?;
        let manifest = manifest
            .ok_or_else(|| Error::new(ErrorKind::Request, format!("the hub has no version {version}")))?;
        hub.push(&reference.repository, &format!("{YANKED}{version}"), &manifest, &[])
    }
}
