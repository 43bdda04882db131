//! Makes a bucket's client from the environment and wadi.toml.

use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::ReqwestConnector;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};
use wadi_graph::{Error, ErrorKind, Result};

use super::unsized_replies::Unsized;
use super::{aws, guard};
use crate::{Access, Secrets, Settings};

/// A request may take as long as it keeps moving. object_store would give a slow link 30 s in all.
const DEFAULTS: [(&str, &str); 2] = [("timeout", "24h"), ("read_timeout", "30s")];
/// reqwest counts all the time until a reply as silence, and that includes sending a part or copying an object.
const WRITE_TIME: (&str, &str) = ("read_timeout", "15m");
/// With waits that double from 100 ms, a server has some seconds to come back.
const RETRIES: usize = 6;

type Store = Arc<dyn ObjectStore>;
/// Takes more settings.
type Maker = Box<dyn Fn(&[(&str, &str)]) -> object_store::Result<Store> + Send + Sync>;

pub(super) struct Client {
    pub store: Store,
    pub secrets: Secrets,
    make: Maker,
    writer: OnceLock<Result<Store>>,
}

impl Client {
    /// `url` is the bucket's. For HTTP it is the file's.
    pub fn new(url: &str, given: &Settings, access: Access<'_>) -> Result<Self> {
        let mut secrets = Secrets::default();
        let mut given = secrets.expand(given)?;
        let retries = given.remove("max_retries").map_or(Ok(RETRIES), |text| text.parse());
        let max_retries = retries.map_err(Error::wrap(ErrorKind::Config, "`max_retries` is not a count"))?;
        let retry = RetryConfig {
            backoff: BackoffConfig::default(),
            max_retries,
            retry_timeout: Duration::from_secs(180),
        };

        macro_rules! configured {
            ($builder:ty, $prefix:literal) => {
                settings($prefix, &given, &mut secrets)?
                    .into_iter()
                    .fold(<$builder>::new().with_url(url).with_retry(retry), |builder, (key, value)| {
                        builder.with_config(key, value)
                    })
            };
        }
        macro_rules! maker {
            ($builder:expr) => {{
                let builder = $builder;
                Box::new(move |more: &[(&str, &str)]| {
                    let more = more.iter().filter_map(|(key, value)| Some((key.parse().ok()?, *value)));
                    let builder =
                        more.fold(builder.clone(), |builder, (key, value)| builder.with_config(key, value));
                    Ok(Arc::new(builder.build()?) as Store)
                })
            }};
        }
        let make: Maker = match url.split(':').next() {
            Some("gs") => maker!(configured!(GoogleCloudStorageBuilder, "GOOGLE_")),
            Some("s3") => {
                let builder = configured!(AmazonS3Builder, "AWS_");
                let has = |key| builder.get_config_value(&key).is_some_and(|value| value != "false");
                let needs_chain =
                    !has(AmazonS3ConfigKey::AccessKeyId) && !has(AmazonS3ConfigKey::SkipSignature);
                maker!(if needs_chain { aws::with_chain(builder, access.monitor)? } else { builder })
            }
            Some(scheme @ ("http" | "https")) => {
                secrets.note("url", url);
                let allow_http = object_store::ClientConfigKey::AllowHttp;
                let builder = configured!(HttpBuilder, "WADI_HTTP_")
                    .with_config(allow_http, (scheme == "http").to_string());
                maker!(match access.within {
                    Some(grants) => builder
                        .with_http_connector(Unsized(guard::Reader::within(grants, access.private_network)?)),
                    None => builder.with_http_connector(Unsized(ReqwestConnector::default())),
                })
            }
            _ => maker!(configured!(MicrosoftAzureBuilder, "AZURE_")),
        };
        let store = make(&[]).map_err(|error| {
            Error::new(ErrorKind::Config, "its store cannot be set up").cause(secrets.scrub(error))
        })?;
        Ok(Self { store, secrets, make, writer: OnceLock::new() })
    }

    pub fn for_writing(&self) -> Result<Store> {
        let made = || (self.make)(&[WRITE_TIME]).map_err(|error| self.explain(error));
        self.writer.get_or_init(made).clone()
    }

    pub fn explain(&self, error: object_store::Error) -> Error {
        use object_store::Error as Failed;
        if let Some(refusal) = guard::refusal_in(&error) {
            return refusal;
        }
        let mut causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let (whole, last) =
            (error.to_string(), causes.by_ref().last().map(ToString::to_string).unwrap_or_default());
        // A reply's body may quote the signed request, so only its code is shown.
        let (summary, body) = whole.split_once('<').unwrap_or((&whole, ""));
        let code = body.split_once("Code>").and_then(|(_, rest)| rest.split('<').next());
        let detail = code
            .or((!whole.contains(&last)).then_some(&last))
            .map(|detail| format!(" ({detail})"))
            .unwrap_or_default();
        let cause =
            self.secrets.scrub(format!("{}{detail}", summary.trim_end_matches([':', ' ', '\n', '\u{feff}'])));
        let is_refusal = matches!(error, Failed::PermissionDenied { .. } | Failed::Unauthenticated { .. })
            || ["401 Unauthorized", "403 Forbidden"].iter().any(|status| summary.contains(status));
        match error {
            _ if is_refusal => Error::new(ErrorKind::Denied, "the server refused the credentials")
                .hint("check them and their permissions; docs/storage.md says where they are taken from"),
            Failed::NotFound { .. } => Error::new(ErrorKind::Io, "the server has no such bucket or object"),
            _ => Error::new(ErrorKind::Io, "the request to the server failed"),
        }
        .cause(cause)
    }
}

/// The defaults, then the environment's variables with this prefix, then what wadi.toml gives.
fn settings<K: FromStr>(prefix: &str, given: &Settings, secrets: &mut Secrets) -> Result<Vec<(K, String)>> {
    let key = |name: &str| name.to_lowercase().parse().ok();
    let mut all: Vec<_> =
        DEFAULTS.iter().filter_map(|(name, value)| Some((key(name)?, value.to_string()))).collect();
    for (name, value) in std::env::vars_os() {
        if let (Some(name), Some(value)) =
            (name.to_str().filter(|name| name.starts_with(prefix)), value.to_str())
        {
            secrets.note(name, value);
            all.extend(key(name).map(|key| (key, value.to_owned())));
        }
    }
    for (name, value) in given {
        let unknown = || {
            Error::new(ErrorKind::Config, format!("its store has no setting `{name}`"))
                .hint("docs/storage.md lists them")
        };
        all.push((key(name).ok_or_else(unknown)?, value.clone()));
    }
    Ok(all)
}
