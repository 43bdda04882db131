//! Keeps credentials out of the URLs that are shown.

pub const BUCKET_SCHEMES: [&str; 5] = ["gs", "s3", "az", "abfs", "abfss"];

/// A URL without what may be a password or a signature, for messages and records.
pub fn redacted(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "file") else {
        return url.to_owned();
    };
    let start = rest.split(['/', '?']).next().unwrap_or_default();
    // What follows a colon is a port, or else a password, which may have a slash in it.
    let is_port = |text: &str| text.ends_with(']') || text.parse::<u16>().is_ok();
    let has_password =
        !start.contains('@') && start.rsplit_once(':').is_some_and(|(_, after)| !is_port(after));
    let rest = if has_password { rest.rsplit('@').next().unwrap_or_default() } else { rest };
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let is_bucket = BUCKET_SCHEMES.contains(&scheme);
    let authority = if is_bucket && !authority.contains(':') {
        authority
    } else {
        authority.rsplit('@').next().unwrap_or_default()
    };
    let path = if is_bucket && !path.contains("sig=") {
        path
    } else {
        path.split(['?', '#']).next().unwrap_or_default()
    };
    format!("{scheme}://{authority}{path}")
}

#[test]
fn no_credential_is_shown() {
    for (url, shown) in [
        ("s3://AKIA:wJal/K7MD@bucket/a.csv", "s3://bucket/a.csv"),
        ("https://me:p/w@host/a?token=1", "https://host/a"),
        ("https://me:pw@host:8080/@scope/a", "https://host:8080/@scope/a"),
        ("az://c/a.csv?sig=1", "az://c/a.csv"),
    ] {
        assert_eq!(redacted(url), shown);
    }
    for url in ["abfss://c@account/a@b", "http://[::1]/a@b", "http://host:80/a@b", "s3://b/part-?.csv"] {
        assert_eq!(redacted(url), url);
    }
}
