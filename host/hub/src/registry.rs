//! An OCI registry, with Docker's credentials.
//!
//! oci-client signs in and pushes. Reads are plain requests, since it takes a reply of any size into memory.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError as Failure;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::{ACCEPT, LINK, WWW_AUTHENTICATE};
use tokio::runtime::Runtime;
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::PerProcess;

use crate::artifact::{LARGEST_MANIFEST, MANIFEST};
use crate::{Digest, Hub, refused};

const ATTEMPTS: u32 = 6;
/// oci-client does not say whether a token server was busy or the password was wrong, and many wrong ones lock an account.
const SIGN_IN_ATTEMPTS: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_millis(200);
const TO_CONNECT: Duration = Duration::from_secs(15);
/// Only for reads: reqwest would count the time that an upload takes as silence.
const SILENCE: Duration = Duration::from_secs(60);
/// For one attempt, however slowly the bytes come.
const PATIENCE: Duration = Duration::from_secs(600);
/// The protocol promises a minute.
const TOKEN_LIFE: Duration = Duration::from_secs(45);
const AGENT: &str = concat!("wadi/", env!("CARGO_PKG_VERSION"));
const LARGEST_PAGE: u64 = 16 << 20;
const MOST_LISTED: usize = 100_000;

static RUNTIME: PerProcess<Runtime> = PerProcess::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("wadi-hub")
        .enable_all()
        .build()
        .expect("the system has threads")
});

pub(crate) struct Registry {
    host: String,
    /// What stands before each team, with a slash after it.
    prefix: String,
    client: Client,
    reader: reqwest::Client,
    auth: RegistryAuth,
    /// Why there are no credentials, if there are none.
    anonymity: Option<String>,
    /// For each repository, its token if the registry uses those.
    tokens: Mutex<HashMap<String, (Instant, Option<String>)>>,
}

struct Reply {
    body: Vec<u8>,
    /// The query that asks for a listing's next page.
    next: Option<String>,
}

fn is_loopback(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn attempts_for(failure: &Failure) -> u32 {
    match failure {
        Failure::ServerError { code: 408 | 429 | 500.., .. }
        | Failure::RequestError(_)
        | Failure::IoError(_) => ATTEMPTS,
        Failure::AuthenticationFailure(_) => SIGN_IN_ATTEMPTS,
        _ => 1,
    }
}

fn other(message: String) -> Failure {
    Failure::GenericError(Some(message))
}

/// Tries again after what may pass.
fn retried<T>(request: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
    let (mut attempt, late) = (1, |_| Err(other(format!("it took more than {PATIENCE:?}"))));
    loop {
        match RUNTIME
            .get()
            .block_on(async { tokio::time::timeout(PATIENCE, request()).await.unwrap_or_else(late) })
        {
            Err(failure) if attempt < attempts_for(&failure) => {
                std::thread::sleep(FIRST_DELAY * (1 << (attempt - 1)))
            }
            outcome => return outcome,
        }
        attempt += 1;
    }
}

impl Registry {
    /// `address` is a host, and perhaps a path.
    pub fn new(address: &str) -> Result<Self> {
        let (host, prefix) = address
            .split_once('/')
            .map_or((address, String::new()), |(host, path)| (host, format!("{path}/")));
        let config = ClientConfig {
            protocol: if is_loopback(host) { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(TO_CONNECT),
            use_monolithic_push: true,
            user_agent: AGENT,
            ..ClientConfig::default()
        };
        let reader =
            reqwest::Client::builder().connect_timeout(TO_CONNECT).read_timeout(SILENCE).user_agent(AGENT);
        let clients =
            || Ok::<_, Failure>((Client::try_from(config)?, reader.https_only(!is_loopback(host)).build()?));
        let (client, reader) =
            clients().map_err(Error::wrap(ErrorKind::Io, "cannot start the registry's client"))?;
        // Docker's config has its own hub under an older name.
        let (auth, anonymity) = match docker_credential::get_credential(if host == "docker.io" {
            "https://index.docker.io/v1/"
        } else {
            host
        }) {
            Ok(DockerCredential::UsernamePassword(user, password)) => {
                (RegistryAuth::Basic(user, password), None)
            }
            // Azure, which is who gives these, takes one as this user's password.
            Ok(DockerCredential::IdentityToken(token)) => {
                (RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token), None)
            }
            Err(CredentialRetrievalError::ConfigReadError) => {
                (RegistryAuth::Anonymous, Some("its config.json is missing, or is not plain JSON".into()))
            }
            // The later lines are what a helper printed, which may be the secret itself.
            Err(error) => (RegistryAuth::Anonymous, error.to_string().lines().next().map(str::to_owned)),
        };
        Ok(Self { host: host.to_owned(), prefix, client, reader, auth, anonymity, tokens: Mutex::default() })
    }

    fn reference(&self, repository: &str, tag: &str) -> Reference {
        Reference::with_tag(self.host.clone(), format!("{}{repository}", self.prefix), tag.to_owned())
    }

    fn tokens(&self) -> MutexGuard<'_, HashMap<String, (Instant, Option<String>)>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn token(&self, reference: &Reference) -> Result<Option<String>, Failure> {
        if let Some((asked, token)) = self.tokens().get(reference.repository())
            && asked.elapsed() < TOKEN_LIFE
        {
            return Ok(token.clone());
        }
        let token =
            tokio::time::timeout(SILENCE, self.client.auth(reference, &self.auth, RegistryOperation::Pull));
        let token = token.await.map_err(std::io::Error::from)??;
        self.tokens().insert(reference.repository().to_owned(), (Instant::now(), token.clone()));
        Ok(token)
    }

    /// With a repository's rights. It stops reading once it has more than `largest` bytes.
    fn get(&self, repository: &str, path: &str, largest: u64) -> Result<Reply, Failure> {
        let reference = self.reference(repository, "latest");
        let scheme = if is_loopback(&self.host) { "http" } else { "https" };
        let url = format!("{scheme}://{}/v2/{path}", reference.resolve_registry());
        retried(async || {
            let request = self.reader.get(&url).header(ACCEPT, format!("{MANIFEST}, */*"));
            let token = self.token(&reference).await?;
            let request = match (&token, &self.auth) {
                (Some(token), _) => request.bearer_auth(token),
                (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
                _ => request,
            };
            // A redirect's URL may be signed.
            let (mut response, mut body) =
                (request.send().await.map_err(reqwest::Error::without_url)?, Vec::new());
            while body.len() as u64 <= largest
                && let Some(piece) = response.chunk().await.map_err(reqwest::Error::without_url)?
            {
                body.extend_from_slice(&piece);
            }
            // oci-client takes a registry that is too busy to answer for one that needs no token.
            let challenge = response.headers().get(WWW_AUTHENTICATE).filter(|_| response.status() == 401);
            if token.is_none() && challenge.is_some_and(|own| own.as_bytes().starts_with(b"Bearer")) {
                self.tokens().remove(reference.repository());
                return Err(Failure::AuthenticationFailure("it asks for a token, and gave none".into()));
            }
            if !response.status().is_success() {
                let (code, message) =
                    (response.status().as_u16(), String::from_utf8_lossy(&body).into_owned());
                return Err(Failure::ServerError { code, url: url.clone(), message });
            }
            let mut links = response
                .headers()
                .get_all(LINK)
                .iter()
                .filter_map(|link| link.to_str().ok())
                .flat_map(|links| links.split(','));
            let next = links
                .find(|link| link.contains("next"))
                .and_then(|link| link.split_once('?')?.1.split_once('>'));
            Ok(Reply { body, next: next.map(|(query, _)| query.to_owned()) })
        })
    }

    fn in_repository(&self, repository: &str, path: &str) -> String {
        format!("{}{repository}/{path}", self.prefix)
    }

    /// The names under `key` in every page.
    fn list(&self, repository: &str, path: &str, key: &str) -> Result<BTreeSet<String>, Failure> {
        let (mut all, mut query) = (BTreeSet::new(), Some(String::new()));
        for _ in 0..MOST_LISTED / 10 {
            let Some(asked) = query else { return Ok(all) };
            let Reply { body, next } = self.get(repository, &format!("{path}?{asked}"), LARGEST_PAGE)?;
            let mut page: serde_json::Map<_, _> = serde_json::from_slice(&body)?;
            all.extend(
                serde_json::from_value::<Option<Vec<String>>>(page.remove(key).unwrap_or_default())?
                    .into_iter()
                    .flatten(),
            );
            query = next.filter(|next| *next != asked);
            if all.len() > MOST_LISTED {
                break;
            }
        }
        Err(other(format!("its listing has more than {MOST_LISTED} names, or no end")))
    }

    fn if_there<T>(&self, outcome: Result<T, Failure>) -> Result<Option<T>> {
        match outcome {
            Err(Failure::ServerError { code: 404, .. }) => Ok(None),
            outcome => outcome.map(Some).map_err(|failure| self.explain(failure)),
        }
    }

    fn explain(&self, failure: Failure) -> Error {
        let host = &self.host;
        let is_denied = matches!(
            failure,
            Failure::UnauthorizedError { .. }
                | Failure::AuthenticationFailure(_)
                | Failure::ServerError { code: 401 | 403, .. }
        );
        let error = match &self.anonymity {
            _ if !is_denied => {
                let causes =
                    std::iter::successors(Some(&failure as &dyn std::error::Error), |cause| cause.source());
                let error = Error::new(ErrorKind::Io, format!("the request to {host} failed"));
                return causes.fold(error, |error, cause| error.cause(format!("{:.500}", cause.to_string())));
            }
            Some(reason) => refused(format!("{host} wants credentials, and Docker's config has none for it"))
                .cause(reason),
            None => refused(format!("{host} refused the credentials in Docker's config")),
        };
        let reply = if let Failure::AuthenticationFailure(reply) = &failure { reply.trim() } else { "" };
        let error = if reply.is_empty() { error } else { error.cause(format!("it said: {reply:.500}")) };
        error.hint(format!("sign in with `docker login {host}` or `oras login {host}`"))
    }
}

impl Hub for Registry {
    fn repositories(&self) -> Result<Vec<String>> {
        let names = self.list("catalog", "_catalog", "repositories").map_err(|failure| match failure {
            Failure::ServerError { code: 400..408 | 501, .. } => Error::new(
                ErrorKind::Io,
                format!("{} has no catalogue that you may read, so it cannot be searched", self.host),
            )
            .cause(self.explain(failure))
            .hint("its modules can still be added by their references"),
            failure => self.explain(failure),
        })?;
        Ok(names.iter().filter_map(|name| name.strip_prefix(&self.prefix)).map(str::to_owned).collect())
    }

    fn tags(&self, repository: &str) -> Result<Vec<String>> {
        let tags =
            self.if_there(self.list(repository, &self.in_repository(repository, "tags/list"), "tags"))?;
        Ok(tags.into_iter().flatten().collect())
    }

    fn manifest(&self, repository: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.in_repository(repository, &format!("manifests/{name}"));
        self.if_there(self.get(repository, &path, LARGEST_MANIFEST).map(|reply| reply.body))
    }

    fn blob(&self, repository: &str, digest: &Digest, size: u64) -> Result<Option<Vec<u8>>> {
        let path = self.in_repository(repository, &format!("blobs/{digest}"));
        self.if_there(self.get(repository, &path, size).map(|reply| reply.body))
    }

    fn push(&self, repository: &str, tag: &str, manifest: &[u8], blobs: &[&[u8]]) -> Result<()> {
        let reference = self.reference(repository, tag);
        let push = async || {
            self.client.auth(&reference, &self.auth, RegistryOperation::Push).await?;
            for blob in blobs {
                self.client.push_blob(&reference, blob.to_vec(), &Digest::of(blob).to_string()).await?;
            }
            self.client
                .push_manifest_raw(&reference, manifest.to_vec(), MANIFEST.parse().expect("it is ASCII"))
                .await
                .map(drop)
        };
        retried(push).map_err(|failure| self.explain(failure))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_loopback_goes_without_tls() {
        let hosts = [
            "localhost",
            "127.0.0.1:5000",
            "[::1]:5000",
            "localhost.example.com",
            "127.0.0.1.example.com:80",
            "10.0.0.1",
        ];
        assert_eq!(hosts.map(super::is_loopback), [true, true, true, false, false, false]);
    }
}
