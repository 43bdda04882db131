//! What a URL names, and whether a grant covers it.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use wadi_graph::{BUCKET_SCHEMES, Error, ErrorKind, Result, redacted};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Local(PathBuf),
    Remote {
        /// `scheme://authority`
        bucket: String,
        /// With no `.` or `..` among its parts.
        key: String,
        /// For HTTP, the URL as it is to be sent. It may hold a signature.
        http: Option<String>,
    },
    /// stdin or stdout.
    Standard,
    /// `db://connection/name`
    Table {
        connection: String,
        name: String,
    },
}

impl Location {
    /// A bucket's keys are taken as they are written, as each cloud's own tools take them.
    pub fn parse(url: &str, root: &Path) -> Result<Self> {
        let wrong = |reason: &str| Error::new(ErrorKind::Request, format!("{} {reason}", redacted(url)));
        let Some((scheme, rest)) = url.split_once("://") else {
            return Ok(if url == "-" { Self::Standard } else { Self::Local(root.join(url)) });
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (bucket, key, http) = match scheme {
            "file" => return Ok(Self::Local(root.join(rest))),
            "db" => return Ok(Self::Table { connection: authority.to_owned(), name: path.to_owned() }),
            "http" | "https" => {
                let url = url::Url::parse(url).map_err(|error| wrong("is not a URL").cause(error))?;
                if !url.username().is_empty() || url.password().is_some() {
                    return Err(wrong("has a user or a password in it, which is not supported"));
                }
                // An escaped slash stays so, since a server need not take it for a folder's end. So then must `%`.
                let path =
                    url.path()[1..].replace("%25", "%2525").replace("%2f", "%2F").replace("%2F", "%252F");
                let key = percent_decode_str(&path).decode_utf8().map_err(|_| wrong("is not UTF-8"))?;
                (url.origin().ascii_serialization(), key.into_owned(), Some(url.into()))
            }
            _ if BUCKET_SCHEMES.contains(&scheme)
                && redacted(url) == url
                && !authority.contains(['?', '#', '\\']) =>
            {
                (format!("{scheme}://{authority}"), path.to_owned(), None)
            }
            _ if BUCKET_SCHEMES.contains(&scheme) => {
                return Err(wrong("has more than a bucket and a key")
                    .hint("give credentials in the environment, or under [stores]"));
            }
            _ => {
                return Err(wrong("has a scheme that Wadi does not know")
                    .hint("it knows file, gs, s3, az, abfs, abfss, http, https and db"));
            }
        };
        let unescaped = if http.is_some() { key.replace("%2F", "/") } else { key.clone() };
        if authority.is_empty() || unescaped.split(['/', '\\']).any(|part| part == "." || part == "..") {
            return Err(wrong("has no bucket, or has `.` or `..` in its path"));
        }
        Ok(Self::Remote { bucket, key, http })
    }

    /// Whether this is `other`, or a folder above it. Real paths are compared part by part, so neither
    /// `..`, a symlink nor a longer name gets out.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Local(grant), Self::Local(path)) => {
                real_path(grant).zip(real_path(path)).is_some_and(|(grant, path)| path.starts_with(grant))
            }
            (Self::Remote { bucket, key: grant, .. }, Self::Remote { bucket: wanted, key, .. }) => {
                let grant = grant.trim_end_matches('/');
                let is_under = key
                    .strip_prefix(grant)
                    .is_some_and(|rest| grant.is_empty() || rest.is_empty() || rest.starts_with('/'));
                bucket == wanted && is_under
            }
            (Self::Table { connection, name: grant }, Self::Table { connection: wanted, name }) => {
                connection == wanted && (grant.is_empty() || grant == name)
            }
            _ => self == other,
        }
    }
}

/// The path with every link resolved. It need not exist, so that a missing file can be called missing.
#[cfg(not(target_arch = "wasm32"))]
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(if path.as_os_str().is_empty() { Path::new(".") } else { path }).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let missing = path.strip_prefix(existing).ok()?;
    let real = existing.canonicalize().ok()?;
    missing
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| real.components().chain(missing.components()).collect())
}

/// A browser's files have no links, and none lies outside the project.
#[cfg(target_arch = "wasm32")]
pub fn real_path(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut real, part| match part {
        Component::Normal(name) => Some(real.join(name)),
        Component::CurDir => Some(real),
        Component::ParentDir => real.pop().then_some(real),
        Component::RootDir | Component::Prefix(_) => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_only_what_is_under_it() {
        let parse = |url| Location::parse(url, Path::new(""));
        for (grant, url, is_covered) in [
            ("gs://hr/raw/", "gs://hr/raw/2024/*.csv", true),
            ("gs://hr", "gs://hr/a.csv", true),
            ("gs://hr/raw", "gs://hr/raw-secret/a.csv", false),
            ("gs://hr/raw", "gs://hr/raw*/a.csv", false),
            ("gs://hr", "gs://hr-secret/a.csv", false),
            ("gs://hr", "s3://hr/a.csv", false),
            ("gs://hr/raw/", "gs://hr/raw/../secret.csv", false),
            ("https://example.com/open/", "https://EXAMPLE.com:443/open/a.csv?v=1", true),
            ("https://example.com/open/", "https://example.com/open/%2e%2e/a.csv", false),
            ("https://example.com/open/", "https://example.com/open/..%2Fa.csv", false),
            ("https://example.com/open/", "https://example.com/open%2Fa.csv", false),
            ("https://example.com/a%2Fb/", "https://example.com/a%252Fb/c.csv", false),
            ("https://example.com", "https://example.com@other.example/a.csv", false),
            ("https://example.com", "http://example.com/a.csv", false),
            ("db://shop", "db://shop/orders", true),
            ("db://shop/orders", "db://shop/orders_secret", false),
            (".", "-", false),
        ] {
            assert_eq!(
                parse(url).is_ok_and(|url| parse(grant).unwrap().covers(&url)),
                is_covered,
                "{grant} and {url}"
            );
        }
    }

    #[test]
    fn passwords_and_signatures_are_left_out() {
        assert_eq!(redacted("https://me:pw@example.com/a.csv?sig=1"), "https://example.com/a.csv");
        assert_eq!(redacted("s3://key:secret@bucket/a.csv"), "s3://bucket/a.csv");
        assert_eq!(redacted("az://data/a.csv?sv=1&sig=2"), "az://data/a.csv");
        let plain = "abfss://data@hr.dfs.core.windows.net/part-?.csv";
        assert_eq!(redacted(plain), plain);
    }
}
