//! Answers one HTTP request.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{
    ACCEPT, ALLOW, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::http::uri::Authority;
use hyper::{Method, Request, StatusCode};
use serde_json::json;
use wadi::{Error, ErrorKind, Monitor};

use crate::body::{self, ARROW, Encoding, JSON};
use crate::server::{Notice, Shared};
use crate::{Service, openapi};

type Response = hyper::Response<Full<Bytes>>;

/// An error that quotes a whole body is cut here.
const LONGEST_ERROR: usize = 2000;

fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    with(response, CONTENT_TYPE, media_type)
}

fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

fn refuse(status: StatusCode, message: &str) -> Response {
    reply(status, JSON, json!({ "error": message[..message.floor_char_boundary(LONGEST_ERROR)] }).to_string())
}

fn header(request: &Request<Incoming>, name: HeaderName) -> &str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// A web page can point a name of its own at 127.0.0.1, and then read what a server there says.
fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|own| {
        own.host().eq_ignore_ascii_case("localhost")
            || own.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    })
}

/// Stops the run once nobody waits for it: at the deadline, or when the caller has gone.
struct CancelOnDrop(Monitor);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Shared {
    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let (is_get, path) = (matches!(*request.method(), Method::GET | Method::HEAD), request.uri().path());
        if path == "/health" && is_get {
            return reply(StatusCode::OK, JSON, json!({ "status": "ok" }).to_string());
        }
        let given = header(&request, AUTHORIZATION)
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match self.token {
            // Hashes compare in constant time.
            Some(token) if given.is_none_or(|(_, given)| blake3::hash(given.trim().as_bytes()) != token) => {
                return with(
                    refuse(StatusCode::UNAUTHORIZED, "the token is missing or wrong"),
                    WWW_AUTHENTICATE,
                    "Bearer",
                );
            }
            None if !names_loopback(header(&request, HOST)) => {
                return refuse(
                    StatusCode::FORBIDDEN,
                    "with no token, the Host header must name this machine's loopback",
                );
            }
            _ => {}
        }
        match path {
            "/run" if request.method() == Method::POST => {
                let started = Instant::now();
                let answered = tokio::time::timeout(self.limits.deadline, self.run(request)).await;
                let late = |_| {
                    refuse(
                        StatusCode::GATEWAY_TIMEOUT,
                        &format!("the deadline of {:?} has passed", self.limits.deadline),
                    )
                };
                let response = answered.unwrap_or_else(late);
                self.metrics().count(response.status().as_u16(), started.elapsed());
                response
            }
            "/openapi.json" if is_get => reply(
                StatusCode::OK,
                JSON,
                openapi::document(&self.service(), self.token.is_some()).to_string(),
            ),
            "/metrics" if is_get => {
                let under_way = self.limits.admitted - self.admission.available_permits();
                reply(StatusCode::OK, "text/plain; version=0.0.4", self.metrics().text(under_way))
            }
            "/run" | "/openapi.json" | "/metrics" | "/health" => with(
                refuse(StatusCode::METHOD_NOT_ALLOWED, "it does not take this method"),
                ALLOW,
                if path == "/run" { "POST" } else { "GET, HEAD" },
            ),
            _ => refuse(StatusCode::NOT_FOUND, "the paths are /run, /openapi.json, /health and /metrics"),
        }
    }

    async fn run(self: &Arc<Self>, request: Request<Incoming>) -> Response {
        let Some(given) = Encoding::of(header(&request, CONTENT_TYPE)) else {
            return refuse(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                &format!("Content-Type must be {JSON} or {ARROW}"),
            );
        };
        let wanted = Encoding::of(header(&request, ACCEPT)).unwrap_or(given);
        let too_large =
            || refuse(StatusCode::PAYLOAD_TOO_LARGE, &format!("a body may have {} bytes", self.limits.body));
        if request.body().size_hint().lower() > self.limits.body as u64 {
            return too_large();
        }
        // Before the body is read, so that the queue bounds memory too.
        let Ok(permit) = self.admission.clone().try_acquire_owned() else {
            return with(
                refuse(StatusCode::SERVICE_UNAVAILABLE, "too many requests are waiting"),
                RETRY_AFTER,
                "1",
            );
        };
        let body = match Limited::new(request.into_body(), self.limits.body).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return too_large(),
            Err(_) => return refuse(StatusCode::BAD_REQUEST, "the body is cut short"),
        };
        let (shared, cancel) = (self.clone(), CancelOnDrop(self.monitor()));
        let monitor = cancel.0.clone();
        let answer = tokio::task::spawn_blocking(move || {
            let (_permit, service) = (permit, shared.service());
            let rows = match body::read(body, given, &service.inputs, shared.limits.rows) {
                Ok(rows) => rows,
                Err(error) if error.kind() == ErrorKind::Limit => {
                    return refuse(StatusCode::PAYLOAD_TOO_LARGE, &error.to_string());
                }
                Err(error) => return refuse(StatusCode::BAD_REQUEST, &error.to_string()),
            };
            match service
                .answer(rows.columns, &monitor)
                .and_then(|batches| body::write(batches, wanted, rows.is_object))
            {
                Ok(body) => reply(StatusCode::OK, wanted.media_type(), body),
                Err(error) => shared.failure(&service, &error),
            }
        });
        answer.await.unwrap_or_else(|_| refuse(StatusCode::INTERNAL_SERVER_ERROR, "the server failed"))
    }

    /// The operator is told all. A caller is told no path, and nothing of protected data or of other rows.
    fn failure(&self, service: &Service, error: &Error) -> Response {
        if error.kind() != ErrorKind::Cancelled {
            (self.tell)(Notice::RequestFailed(error));
        }
        let problem = &error.problems()[0];
        let message = match (&problem.failure, problem.kind) {
            (Some(failure), ErrorKind::Node) if service.may_quote() => {
                format!("node `{}` failed: {}", failure.node, problem.causes.join(": "))
            }
            (Some(failure), ErrorKind::Node | ErrorKind::Limit) => format!("node `{}` failed", failure.node),
            (_, ErrorKind::Check) if service.may_quote() => problem.to_string(),
            (_, ErrorKind::Check) => problem.message.clone(),
            _ => {
                return refuse(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "the request failed; the server's log says why",
                );
            }
        };
        refuse(StatusCode::UNPROCESSABLE_ENTITY, &message)
    }
}
