//! Sends the requests that a module describes, several at once and each inside its slot's grants.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};
use tokio::sync::Semaphore;
use wadi_engine::{Attempts, Exchange, HttpRequest, HttpResponse, Monitor, Sent};
use wadi_graph::{Error, ErrorKind, Limit, Limits, Result, Retry, toml_key};

use super::guard::{self, MOST_REDIRECTS};
use super::task::Task;
use crate::{HttpGrant, Location, Secrets, Settings, redacted};

/// These say where a request goes or what it does, which is the grant's to say.
const RESERVED_HEADERS: [&str; 8] = [
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// By slot, so that connections and the limit on requests outlast a run.
#[derive(Default)]
pub(crate) struct Senders(Mutex<HashMap<String, Arc<Sender>>>);

struct Sender {
    slot: String,
    limits: Limits,
    client: reqwest::Client,
    grants: Vec<(HttpGrant, HeaderMap)>,
    secrets: Secrets,
    turns: Semaphore,
}

/// One node's batch of requests.
struct Batch {
    sender: Arc<Sender>,
    node: String,
    retry: Option<Retry>,
    monitor: Monitor,
    room: usize,
    received: AtomicUsize,
}

impl Senders {
    pub fn send(
        &self,
        exchange: Exchange<'_>,
        grants: &[HttpGrant],
        private_network: bool,
        monitor: &Monitor,
    ) -> Sent {
        let Exchange { slot, node, limits, retry, room, requests } = exchange;
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sender = match all.get(slot) {
            Some(sender) => sender.clone(),
            None => {
                let sender =
                    Sender::new(slot, limits, grants, private_network).map_err(|error| (None, error))?;
                all.entry(slot.to_owned()).or_insert(Arc::new(sender)).clone()
            }
        };
        drop(all);
        let batch = Arc::new(Batch {
            sender,
            node: node.to_owned(),
            retry,
            monitor: monitor.clone(),
            room,
            received: AtomicUsize::new(0),
        });
        let one = move |(position, request): (usize, HttpRequest)| {
            let batch = batch.clone();
            async move {
                batch
                    .send(request)
                    .await
                    .map(|response| (position, response))
                    .map_err(|error| (Some(position), error))
            }
        };
        // In any order, so that one slow reply holds up no other.
        let sent = futures::stream::iter(requests.into_iter().enumerate())
            .map(one)
            .buffer_unordered(limits.requests.max(1));
        let mut responses: Vec<_> =
            Task::start(sent.try_collect()).finish(monitor).map_err(|error| (None, error))??;
        responses.sort_unstable_by_key(|(position, _): &(usize, _)| *position);
        Ok(responses.into_iter().map(|(_, response)| response).collect())
    }
}

fn header_map(headers: &Settings, kind: ErrorKind) -> Result<HeaderMap> {
    let header = |(name, value): (&String, &String)| {
        let valid = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        valid.ok_or_else(|| {
            Error::new(kind, format!("the header {name:?} has a character that none may have"))
        })
    };
    headers.iter().map(header).collect()
}

impl Batch {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let Sender { slot, limits, turns, .. } = &*self.sender;
        let mut attempts = Attempts::new(&self.node, self.retry, Some((slot, limits)));
        // The turn is kept while waiting, so that a server that asks for a pause gets one.
        let _turn = turns.acquire().await;
        loop {
            let mut asked_delay = None;
            let attempt =
                tokio::time::timeout(limits.timeout, self.attempt(&request, &mut asked_delay)).await;
            let late = || {
                Error::new(ErrorKind::Io, "the server took too long")
                    .cause(limits.refusal(Limit::Timeout, slot))
            };
            match attempt.unwrap_or_else(|_| Err(late())) {
                Err(error) if error.kind() == ErrorKind::Io => {
                    tokio::time::sleep(attempts.next_delay(error, asked_delay, &self.monitor)?).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Fails with `Io` where another attempt could succeed.
    async fn attempt(
        &self,
        request: &HttpRequest,
        asked_delay: &mut Option<Duration>,
    ) -> Result<HttpResponse> {
        let Sender { slot, limits, secrets, .. } = &*self.sender;
        let mut response = self.sender.follow(request).await?;
        let (status, url, mut body) = (response.status(), self.sender.shown(response.url()), Vec::new());
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        *asked_delay = seconds.map(Duration::from_secs);
        while let Some(piece) = response.chunk().await.map_err(|error| self.sender.explain(error))? {
            body.extend_from_slice(&piece);
            if body.len() > limits.reply {
                return Err(limits.refusal(Limit::Reply, slot));
            }
        }
        if !status.is_success() && !request.accept.contains(&status.as_u16()) {
            let may_pass = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 529);
            let start = format!("{:.300}", secrets.hide(String::from_utf8_lossy(&body).into_owned()));
            let error = Error::new(
                if may_pass { ErrorKind::Io } else { ErrorKind::Node },
                format!("{url} answered {status}"),
            );
            return Err([start].into_iter().filter(|start| !start.is_empty()).fold(error, Error::cause));
        }
        if self.received.fetch_add(body.len(), Ordering::Relaxed) + body.len() > self.room {
            return Err(limits.refusal(Limit::Output, slot));
        }
        let body = String::from_utf8(body)
            .map_err(|_| Error::new(ErrorKind::Data, format!("the reply of {url} is not UTF-8 text")))?;
        // A server may quote the request.
        Ok(HttpResponse { status: status.as_u16(), body: secrets.hide(body) })
    }
}

impl Sender {
    fn new(slot: &str, limits: Limits, grants: &[HttpGrant], private_network: bool) -> Result<Self> {
        let mut secrets = Secrets::default();
        let with_headers = |grant: &HttpGrant| {
            let headers = secrets.expand_headers(&grant.headers)?;
            Ok((grant.clone(), header_map(&headers, ErrorKind::Config)?))
        };
        Ok(Self {
            grants: grants.iter().map(with_headers).collect::<Result<_>>()?,
            secrets,
            slot: slot.to_owned(),
            limits,
            client: guard::client(private_network, Policy::none(), limits.timeout.saturating_mul(2))?,
            turns: Semaphore::new(limits.requests.clamp(1, Semaphore::MAX_PERMITS)),
        })
    }

    /// Holds each redirect to the grants, and gives it only the secrets of the grant that covers it.
    async fn follow(&self, request: &HttpRequest) -> Result<reqwest::Response> {
        let mut url =
            Url::parse(&request.url).map_err(Error::wrap(ErrorKind::Node, "its URL is not valid"))?;
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        let mut method = Method::from_bytes(request.method.as_bytes())
            .map_err(Error::wrap(ErrorKind::Node, "its method is not valid"))?;
        let (own_headers, mut body) = (header_map(&request.headers, ErrorKind::Node)?, request.body.clone());
        if let Some(name) = RESERVED_HEADERS.into_iter().find(|&name| own_headers.contains_key(name)) {
            return Err(Error::new(ErrorKind::Denied, format!("it may not set the header `{name}`")));
        }
        for hop in 0..=MOST_REDIRECTS {
            let granted = self.headers_for(&method, &url);
            let granted =
                granted.map_err(|error| if hop > 0 { error.context("it was redirected") } else { error })?;
            let next = self
                .client
                .request(method.clone(), url.clone())
                .headers(own_headers.clone())
                .headers(granted.clone());
            let response = body.iter().cloned().fold(next, |next, body| next.body(body)).send().await;
            let response = response.map_err(|error| self.explain(error))?;
            let location = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            if !matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
                (method, body) = (Method::GET, None);
            }
            url = location;
        }
        Err(Error::new(ErrorKind::Node, format!("it was redirected more than {MOST_REDIRECTS} times")))
    }

    fn headers_for(&self, method: &Method, url: &Url) -> Result<&HeaderMap> {
        let location = Location::parse(url.as_str(), Path::new("")).ok();
        let covering = self
            .grants
            .iter()
            .filter(|(grant, _)| location.as_ref().is_some_and(|to| grant.allows(method.as_str(), to)))
            .reduce(|best, next| if next.0.is_under(&best.0) { next } else { best });
        covering.map(|(_, headers)| headers).ok_or_else(|| {
            let line = format!("{method} {}", self.shown(url));
            Error::new(ErrorKind::Denied, format!("it may not {line}")).hint(format!(
                "if it should, add {line:?} to `http` under [grants.{}] in wadi.toml",
                toml_key(&self.slot)
            ))
        })
    }

    /// A redirect may have put a secret in it.
    fn shown(&self, url: &Url) -> String {
        self.secrets.hide(redacted(url.as_str()))
    }

    fn explain(&self, error: reqwest::Error) -> Error {
        guard::refusal_in(&error).unwrap_or_else(|| {
            let url = error.url().map(|url| format!(" to {}", self.shown(url))).unwrap_or_default();
            let last =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            Error::new(ErrorKind::Io, format!("the request{url} failed"))
                .cause(self.secrets.scrub(last.unwrap_or(&error)))
        })
    }
}
