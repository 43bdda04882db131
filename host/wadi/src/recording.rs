//! Keeps a run's record, and sends it where the project says.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value as Json;
use wadi_engine::{Event, Exchange, HttpRequest, Monitor};
use wadi_graph::{Error, ErrorKind, Limits, Result, Retry};
use wadi_manifest::Endpoint;
use wadi_runs::{Archive, Entry, Line, Record, RecordFile, Scribe, Uuid, lineage_events, trace};
use wadi_store::{Access, HttpGrant, Storage, redacted};

type Hook = Arc<dyn Fn(&Line) + Send + Sync>;

/// Where a run's lines go. They hold no secrets and no protected values. By default they go nowhere.
#[derive(Clone, Default)]
#[must_use]
pub struct Recording {
    pub(crate) job: String,
    pub(crate) profile: Option<String>,
    pub(crate) root: PathBuf,
    pub(crate) archive: Option<Archive>,
    pub(crate) otlp: Option<Endpoint>,
    /// With the namespace of the job.
    pub(crate) openlineage: Option<(Endpoint, String)>,
    pub(crate) hooks: Vec<Hook>,
}

impl Recording {
    /// Called with each line, one at a time.
    pub fn hook(mut self, hook: impl Fn(&Line) + Send + Sync + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    pub(crate) fn goes_anywhere(&self) -> bool {
        self.archive.is_some() || self.exports() || !self.hooks.is_empty()
    }

    fn exports(&self) -> bool {
        self.otlp.is_some() || self.openlineage.is_some()
    }

    /// The id of one run, and a monitor that records it. What goes wrong in that is a warning to `monitor`.
    pub(crate) fn attach(&self, monitor: &Monitor) -> (Uuid, Monitor) {
        let scribe = Scribe::new(self.job.clone(), self.profile.clone());
        let id = scribe.id();
        let recorder = Mutex::new(Recorder {
            recording: self.clone(),
            monitor: monitor.clone(),
            scribe,
            file: None,
            lines: Vec::new(),
        });
        (
            id,
            monitor
                .clone()
                .and(move |event| recorder.lock().unwrap_or_else(PoisonError::into_inner).take(event)),
        )
    }
}

struct Recorder {
    recording: Recording,
    monitor: Monitor,
    scribe: Scribe,
    file: Option<RecordFile>,
    /// Kept only to be exported.
    lines: Vec<Line>,
}

impl Recorder {
    fn take(&mut self, event: Event<'_>) {
        let Some(line) = self.scribe.line(event) else { return };
        self.recording.hooks.iter().for_each(|hook| hook(&line));
        if let Err(error) = self.write(&line) {
            self.file = None;
            self.warn(Err(Error::new(ErrorKind::Io, "cannot keep the run's record").cause(error)));
        }
        let is_last = matches!(line.entry, Entry::Finished(_));
        self.lines.extend(self.recording.exports().then_some(line));
        if let Some(record) = is_last.then(|| Record::of(std::mem::take(&mut self.lines))).flatten() {
            self.export(&record);
        }
    }

    fn write(&mut self, line: &Line) -> std::io::Result<()> {
        if let (Entry::Started(header), Some(archive)) = (&line.entry, &self.recording.archive) {
            self.file = Some(archive.create(header.id)?);
        }
        self.file.as_mut().map_or(Ok(()), |file| file.write(line))
    }

    fn export(&self, record: &Record) {
        let Recording { otlp, openlineage, root, .. } = &self.recording;
        if let Some(endpoint) = otlp {
            self.warn(post(endpoint, "otlp", [trace(record)]));
        }
        if let Some((endpoint, namespace)) = openlineage {
            self.warn(post(endpoint, "openlineage", lineage_events(record, namespace, root)));
        }
    }

    fn warn(&self, outcome: Result<()>) {
        outcome.err().iter().for_each(|error| self.monitor.notify(Event::Warning(error)));
    }
}

/// One after another, and even if the run was cancelled. A receiver that is away delays the run's end only briefly.
fn post(endpoint: &Endpoint, name: &str, bodies: impl IntoIterator<Item = Json>) -> Result<()> {
    let (storage, monitor) = (Storage::default(), Monitor::default());
    let limits = Limits { timeout: Duration::from_secs(10), ..Limits::default() };
    let retry = Some(Retry { attempts: 2, delay: Duration::from_millis(250) });
    let send = |body: Json| {
        let headers = endpoint.headers.0.clone().into_iter().collect();
        let grant = HttpGrant::parse(&format!("POST {}", redacted(&endpoint.url)), headers)?;
        let requests = vec![HttpRequest {
            method: "POST".into(),
            url: endpoint.url.clone(),
            query: Vec::new(),
            headers: [("content-type".into(), "application/json".into())].into(),
            body: Some(body.to_string()),
            accept: Vec::new(),
        }];
        let exchange = Exchange { slot: name, node: name, limits, retry, room: limits.reply, requests };
        storage.http(exchange, &[grant], Access::unbounded(&monitor)).map(drop).map_err(|(_, error)| error)
    };
    bodies
        .into_iter()
        .try_for_each(send)
        .map_err(|error| error.context(format!("cannot send the run to `{name}` of [runs]")))
}
