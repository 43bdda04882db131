//! `oci://HOST/TEAM/NAME:VERSIONS`, and the same for a folder or a bucket.

use std::fmt;
use std::path::Path;

use semver::{Version, VersionReq};
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::redacted;

use crate::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// All before the team: `oci://HOST`, or `oci+` and a folder's or a bucket's URL.
    pub hub: String,
    /// `team/name`
    pub repository: String,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// The latest that fits, and is not yanked.
    Range(VersionReq),
    /// One version, or a tag that another tool made.
    Tag(String),
    Digest(Digest),
}

/// As OCI allows, which also makes it safe in a path and a URL.
fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 100
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "._-".contains(c))
}

pub(crate) fn is_repository(text: &str) -> bool {
    text.split_once('/').is_some_and(|(team, name)| is_name(team) && is_name(name))
}

fn is_tag(tag: &str) -> bool {
    tag.len() <= 128
        && tag.starts_with(|c: char| c.is_ascii_alphanumeric())
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Reference {
    /// Whether a module's source is meant as one.
    pub fn is_one(source: &str) -> bool {
        source.split_once("://").is_some_and(|(scheme, _)| scheme == "oci" || scheme.starts_with("oci+"))
    }

    /// A hub's URL in its one spelling. A folder's relative path starts at `root`.
    pub fn hub(url: &str, root: &Path) -> Result<String> {
        let url = url.trim_end_matches('/');
        match url.strip_prefix("oci+file://") {
            Some(path) => {
                let path = std::path::absolute(root.join(path)).map_err(wadi_data::io_error)?;
                Ok(format!("oci+file://{}", path.components().collect::<std::path::PathBuf>().display()))
            }
            None if Self::is_one(url) && redacted(url) == url && !url.ends_with(':') => Ok(url.to_owned()),
            None => Err(Error::new(ErrorKind::Config, format!("{} is not a hub", redacted(url)))
                .hint("write oci://HOST, oci+file://FOLDER or oci+s3://BUCKET/FOLDER, with no password")),
        }
    }

    pub fn parse(text: &str, root: &Path) -> Result<Self> {
        let parts = || {
            let (rest, last) = text.rsplit_once('/')?;
            let (hub, team) = rest.rsplit_once('/').filter(|(hub, _)| Self::is_one(hub))?;
            let (name, wanted) = match (last.split_once('@'), last.split_once(':')) {
                (Some((name, digest)), _) => (name, Wanted::Digest(digest.to_owned().try_into().ok()?)),
                (_, Some((name, tag))) if Version::parse(tag).is_ok() => {
                    (name, Wanted::Tag(Some(tag).filter(|tag| is_tag(tag))?.into()))
                }
                (_, Some((name, tag))) => (
                    name,
                    tag.parse().map(Wanted::Range).ok().or(is_tag(tag).then(|| Wanted::Tag(tag.into())))?,
                ),
                (None, None) => (last, Wanted::Range(VersionReq::STAR)),
            };
            Some((hub, Some(format!("{team}/{name}")).filter(|own| is_repository(own))?, wanted))
        };
        let (hub, repository, wanted) = parts().ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("{} is not a module's reference", redacted(text)))
                .hint("write oci://HOST/TEAM/NAME:VERSION in lower case, with a version such as 1.2.0 or a range such as ^1.2")
        })?;
        Ok(Self { hub: Self::hub(hub, root)?, repository, wanted })
    }

    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// With no version.
    pub fn location(&self) -> String {
        format!("{}/{}", self.hub, self.repository)
    }

    /// The one version that it names.
    pub fn version(&self) -> Result<Version> {
        let version = if let Wanted::Tag(tag) = &self.wanted { tag.parse().ok() } else { None };
        version.ok_or_else(|| {
            Error::new(ErrorKind::Request, format!("{self} does not name one version"))
                .hint("end it as in :1.2.0")
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.wanted {
            Wanted::Range(range) if *range == VersionReq::STAR => f.write_str(&self.location()),
            Wanted::Range(range) => write!(f, "{}:{range}", self.location()),
            Wanted::Tag(tag) => write!(f, "{}:{tag}", self.location()),
            Wanted::Digest(digest) => write!(f, "{}@{digest}", self.location()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_read_back_and_mistakes_are_refused() {
        let parse = |text: &str| Reference::parse(text, Path::new("/project"));
        let digest = format!("oci://h/a/b@{}", Digest::of(b""));
        for text in [
            "oci://h:5000/org/a/b:1.2.0",
            "oci://h/a/b:^1.2",
            "oci://h/a/b",
            "oci+s3://b/a/b:latest",
            &digest,
        ] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        assert_eq!(parse("oci+file://./hub/a/b:1").unwrap().to_string(), "oci+file:///project/hub/a/b:^1");
        for text in [
            "oci://h/b",
            "oci://h/A/b",
            "oci://h/../b",
            "oci://u:pw@h/a/b",
            "oci://h/a/b:1.0.0+x",
            "oci://h/a/b@sha256:..",
        ] {
            assert!(!parse(text).unwrap_err().to_string().contains("pw@"), "{text}");
        }
    }
}
