//! Which HTTP requests a slot may have sent.

use std::collections::BTreeMap;
use std::path::Path;

use wadi_graph::{Error, ErrorKind, Result};

use crate::{Location, redacted};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpGrant {
    methods: Vec<String>,
    prefix: Location,
    /// Added to each request that this grant covers. In a value, `${NAME}` is that environment variable.
    pub headers: BTreeMap<String, String>,
}

impl HttpGrant {
    /// Reads `GET POST https://api.example.com/v1/`. With no method, it is GET.
    pub fn parse(text: &str, headers: BTreeMap<String, String>) -> Result<Self> {
        let mut methods: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
        let url = methods.pop().filter(|url| {
            (url.starts_with("http://") || url.starts_with("https://")) && !url.contains(['?', '*'])
        });
        let Some(url) = url.filter(|_| methods.iter().all(|method| METHODS.contains(&method.as_str())))
        else {
            return Err(Error::new(
                ErrorKind::Config,
                format!("{:?} is not methods and a URL with no `?` or `*`", redacted(text)),
            )
            .hint("for example: \"POST https://api.example.com/v1/\""));
        };
        methods.extend(methods.is_empty().then(|| "GET".to_owned()));
        Ok(Self { methods, prefix: Location::parse(&url, Path::new(""))?, headers })
    }

    pub fn allows(&self, method: &str, url: &Location) -> bool {
        self.methods.iter().any(|own| own == method) && self.prefix.covers(url)
    }

    /// Whether its path is the narrower one.
    pub fn is_under(&self, other: &Self) -> bool {
        other.prefix.covers(&self.prefix) && !self.prefix.covers(&other.prefix)
    }

    /// Whether these grants allow all that this one does.
    pub fn is_within(&self, grants: &[Self]) -> bool {
        self.methods.iter().all(|method| grants.iter().any(|grant| grant.allows(method, &self.prefix)))
    }
}
