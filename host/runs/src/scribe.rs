//! Turns events into lines, and leaves out all that must not be kept.

use std::time::{Duration, Instant, SystemTime};

use serde_json::Value as Json;
use uuid::Uuid;
use wadi_engine::{CheckResult, Event, PassReport, StageReport, Summary, digest_text, nearest_type};
use wadi_graph::plan::Plan;
use wadi_graph::{ErrorKind, Graph, NodeId};
use wadi_store::{Secrets, redacted};

use crate::line::{Artifact, Check, End, Entry, GraphNode, Header, Line, Pass, Stage, Status, VERSION};

const HIDDEN: &str = "***";
/// No picture of more than this can be read.
const MOST_NODES: usize = 1000;
const MOST_LOG_LINES: usize = 10_000;
/// A shorter value is hidden only under its own name. Hiding it everywhere would garble the rest.
const SURELY_SECRET: usize = 12;

pub struct Scribe {
    id: Uuid,
    job: String,
    profile: Option<String>,
    began: Instant,
    /// The config's, which a module could repeat.
    secrets: Secrets,
    log_lines: usize,
}

/// Without passwords and signatures, and not at all under a name such as `api_token`.
fn without_secrets(name: &str, value: &str) -> String {
    let mut secrets = Secrets::default();
    secrets.note(name, value);
    secrets.hide(redacted(value))
}

fn last_of(nodes: &[String]) -> Vec<String> {
    nodes[nodes.len().saturating_sub(MOST_NODES)..].to_vec()
}

fn graph_node(graph: &Graph, plan: &Plan, id: NodeId) -> GraphNode {
    let (node, is_overridden) = (&graph.nodes()[id], plan.overridden.contains(&id));
    let reads = node.reads().into_iter().filter(|_| !is_overridden).map(str::to_owned).collect();
    let kind = if is_overridden { "override" } else { graph.kind(node) }.to_owned();
    GraphNode { name: node.name.clone(), r#type: node.type_name(), kind, reads }
}

impl Scribe {
    pub fn new(job: String, profile: Option<String>) -> Self {
        Self {
            id: Uuid::now_v7(),
            job,
            profile,
            began: Instant::now(),
            secrets: Secrets::default(),
            log_lines: 0,
        }
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    /// `None` for an event that is not kept.
    pub fn line(&mut self, event: Event<'_>) -> Option<Line> {
        let entry = match event {
            Event::Started { graph, plan, at } => Entry::Started(self.header(graph, plan, at)),
            Event::Log { slot, node, level, message, is_private: false }
                if self.log_lines < MOST_LOG_LINES =>
            {
                self.log_lines += 1;
                let message = self.secrets.hide(message.to_owned());
                Entry::Log { slot: slot.to_owned(), node: node.map(str::to_owned), level, message }
            }
            Event::Retry { node, attempt, delay, .. } => {
                Entry::Retry { node: node.to_owned(), attempt, delay: delay.as_secs_f64() }
            }
            Event::Node { name, summary, is_private } => {
                let summary =
                    if is_private { summary.without_values() } else { self.summary(name, summary.clone()) };
                Entry::Node { name: name.to_owned(), summary }
            }
            Event::Check(result) => Entry::Check(self.check(result)),
            Event::Stage(&StageReport {
                ref slot,
                ref nodes,
                ref span,
                work,
                rows_in,
                rows_out,
                morsels,
                cached_morsels,
            }) => {
                let (start, end, work) =
                    (span.start.as_secs_f64(), span.end.as_secs_f64(), work.as_secs_f64());
                Entry::Stage(Stage {
                    slot: slot.clone(),
                    nodes: last_of(nodes),
                    start,
                    end,
                    work,
                    rows_in,
                    rows_out,
                    morsels,
                    cached_morsels,
                })
            }
            Event::Pass(PassReport { source, nodes, span, rows, cache }) => {
                let (start, end) = (span.start.as_secs_f64(), span.end.as_secs_f64());
                Entry::Pass(Pass {
                    source: source.clone(),
                    nodes: last_of(nodes),
                    start,
                    end,
                    rows: *rows,
                    cache: cache.clone(),
                })
            }
            Event::Load { artifact, columns } => {
                let spelt = |ty| nearest_type(ty).map_or_else(|| ty.to_string(), |ty| ty.to_string());
                let columns =
                    columns.iter().map(|column| (column.name.clone(), column.data_type.as_ref().map(spelt)));
                Entry::Load(Artifact { columns: columns.collect(), ..self.artifact(artifact) })
            }
            Event::Save { artifact, written } => Entry::Save(Artifact {
                rows: Some(written.rows),
                bytes: Some(written.bytes),
                digest: Some(written.digest.clone()),
                ..self.artifact(artifact)
            }),
            Event::Finished { graph, error } => {
                let status = error.map_or(Status::Succeeded, |error| match error.kind() {
                    ErrorKind::Cancelled => Status::Cancelled,
                    _ => Status::Failed,
                });
                let problems = error.into_iter().flat_map(|error| error.problems());
                Entry::Finished(End {
                    status,
                    errors: problems.map(|own| self.secrets.hide(graph.shareable(own))).collect(),
                })
            }
            _ => return None,
        };
        Some(Line { at: self.began.elapsed().as_secs_f64(), entry })
    }

    fn header(&mut self, graph: &Graph, plan: &Plan, at: Duration) -> Header {
        self.began = Instant::now().checked_sub(at).unwrap_or(self.began);
        let config = graph.config().iter().map(|(key, value)| match graph.position(key) {
            Some(id) if graph.is_private(id) => (key.clone(), HIDDEN.into()),
            _ => (key.clone(), self.config(key, value.to_json())),
        });
        let config = config.collect();
        let outputs: indexmap::IndexSet<_> = plan.targets.iter().flat_map(|target| &target.nodes).collect();
        let drawn = plan.nodes.iter().filter(|_| plan.nodes.len() <= MOST_NODES);
        Header {
            version: VERSION,
            id: self.id,
            time: (SystemTime::now() - at).into(),
            wadi: env!("CARGO_PKG_VERSION").into(),
            job: self.job.clone(),
            profile: self.profile.clone(),
            outputs: outputs.into_iter().map(|&id| graph.nodes()[id].name.clone()).collect(),
            modules: graph.modules().map(|(slot, digest)| (slot.to_owned(), digest_text(digest))).collect(),
            config,
            graph: drawn.map(|&id| graph_node(graph, plan, id)).collect(),
        }
    }

    /// Recursion is bounded by the nesting that serde_json and toml allow.
    fn config(&mut self, key: &str, value: Json) -> Json {
        match value {
            Json::Object(table) => table
                .into_iter()
                .map(|(own, value)| (own.clone(), self.config(&format!("{key}.{own}"), value)))
                .collect(),
            Json::Array(items) => items.into_iter().map(|item| self.config(key, item)).collect(),
            scalar => {
                let text = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
                if text.len() >= SURELY_SECRET {
                    self.secrets.note(key, &text);
                }
                let shown = without_secrets(key, &text);
                if shown == text { scalar } else { shown.into() }
            }
        }
    }

    fn summary(&self, name: &str, summary: Summary) -> Summary {
        if Secrets::is_secret(name) && summary.value.is_none() {
            return summary.without_values();
        }
        let shown = |text: String| self.secrets.hide(without_secrets(name, &text));
        Summary {
            value: summary.value.map(shown),
            top: summary.top.into_iter().map(|(text, count)| (shown(text), count)).collect(),
            columns: summary
                .columns
                .into_iter()
                .map(|(own, column)| (own.clone(), self.summary(&own, column)))
                .collect(),
            ..summary
        }
    }

    fn check(&self, result: &CheckResult) -> Check {
        let samples = result.samples.iter().filter(|_| !result.is_private).map(|sample| {
            let value = self.secrets.hide(without_secrets(&result.node, &sample.value));
            sample.row.map_or_else(|| value.clone(), |row| format!("row {row}: {value}"))
        });
        Check {
            node: result.node.clone(),
            rule: result.rule.clone(),
            warn: result.warn,
            rows: result.rows,
            failing_rows: result.failing_rows,
            failure: result
                .failure
                .clone()
                .map(|failure| if result.is_private { "failed".into() } else { failure }),
            samples: samples.collect(),
        }
    }

    fn artifact(&self, artifact: wadi_engine::Artifact<'_>) -> Artifact {
        let location =
            if artifact.is_private { HIDDEN.into() } else { self.secrets.hide(artifact.location.to_owned()) };
        Artifact {
            node: artifact.node.map(str::to_owned),
            location,
            stamp: artifact.stamp.map(str::to_owned),
            ..Artifact::default()
        }
    }
}
