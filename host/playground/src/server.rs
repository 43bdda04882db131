//! Serves the site, a project and its run records on loopback.
//!
//! All of it lies under a random path, which other users of the machine and other sites' pages cannot know.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::Value as Json;
use wadi::data::io_error;
use wadi::runs::{Archive, report};
use wadi::{Driver, Error, ErrorKind, Project, Result};

use crate::files_under;
use crate::project::{Content, contents};

const LISTED_RUNS: usize = 200;

struct Routes {
    prefix: String,
    contents: BTreeMap<String, Content>,
    runs: Option<Archive>,
}

impl Routes {
    fn body(&self, path: &str) -> Option<Result<Bytes>> {
        let (prefix, path) = path.split_at_checked(self.prefix.len())?;
        // Hashes compare in constant time.
        (blake3::hash(prefix.as_bytes()) == blake3::hash(self.prefix.as_bytes())).then_some(())?;
        Some(match (self.contents.get(if path.is_empty() { "index.html" } else { path }), &self.runs) {
            (Some(Content::Held(bytes)), _) => Ok(bytes.clone()),
            (Some(Content::File(file)), _) => fs::read(file).map(Bytes::from).map_err(io_error),
            (None, Some(runs)) if path == "runs.json" => {
                let records = runs.ids().into_iter().take(LISTED_RUNS).filter_map(|id| runs.read(id).ok());
                Ok(records.map(|run| run.overview()).collect::<Json>().to_string().into())
            }
            (None, runs) => {
                let (runs, id) =
                    (runs.as_ref()?, path.strip_prefix("runs/")?.strip_suffix(".html")?.parse().ok()?);
                runs.read(id).and_then(|record| report(&record, &runs.context(&record))).map(Bytes::from)
            }
        })
    }

    fn answer(&self, path: &str) -> Response<Full<Bytes>> {
        let kind = match path.rsplit(['.', '/']).next().unwrap_or_default() {
            "" | "html" => "text/html; charset=utf-8",
            "js" => "text/javascript",
            "css" => "text/css",
            "svg" => "image/svg+xml",
            "wasm" => "application/wasm",
            _ => "application/octet-stream",
        };
        let (status, kind, body) = match self.body(path) {
            Some(Ok(body)) => (StatusCode::OK, kind, body),
            Some(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, "text/plain", error.to_string().into()),
            None => {
                (StatusCode::NOT_FOUND, "text/plain", "use the address that `wadi playground` printed".into())
            }
        };
        let response = Response::builder()
            .status(status)
            .header("content-type", kind)
            .header("x-content-type-options", "nosniff")
            .header("referrer-policy", "no-referrer")
            .header("cache-control", "no-store");
        response.body(body.into()).expect("the headers are valid")
    }
}

/// Tells `listening` the page's address, and serves until the process is stopped.
pub fn serve(
    site: &Path,
    project: Option<(Project, Driver)>,
    address: SocketAddr,
    warn: &dyn Fn(Error),
    listening: &dyn Fn(&str),
) -> Result<()> {
    if !address.ip().is_loopback() {
        return Err(Error::new(ErrorKind::Config, "the playground listens only on loopback")
            .hint("to publish it, write the static site with --export"));
    }
    let mut token = [0; 16];
    getrandom::fill(&mut token)
        .map_err(Error::wrap(ErrorKind::Io, "the system has no randomness to give"))?;
    let mut all =
        project.as_ref().map(|(own, driver)| contents(own, driver, warn)).transpose()?.unwrap_or_default();
    for file in files_under(site)? {
        all.insert(
            file.strip_prefix(site).expect("it is under it").to_string_lossy().into_owned(),
            Content::File(file),
        );
    }
    let (hash, runs) = (if project.is_some() { "#project" } else { "" }, project.map(|(own, _)| own.runs()));
    let routes = Arc::new(Routes { prefix: format!("/{}/", hex::encode(token)), contents: all, runs });
    let accept = async {
        let listener = tokio::net::TcpListener::bind(address).await?;
        listening(&format!("http://{}{}{hash}", listener.local_addr()?, routes.prefix));
        loop {
            let ((stream, _), routes) = (listener.accept().await?, routes.clone());
            let answer = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(routes.answer(request.uri().path())))
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    runtime
        .and_then(|runtime| runtime.block_on(accept))
        .map_err(Error::wrap(ErrorKind::Io, format!("cannot listen on {address}")))
}
