//! The form of a run record: JSON Lines, one for each event. `docs/runs.md` describes it.

use std::fmt;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use wadi_engine::{CacheUse, Keeping, Level, Summary};

/// A new key or a new kind of line does not change it.
pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// Seconds since the run began, as are all times but the header's.
    pub at: f64,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Started(Header),
    Load(Artifact),
    Log {
        slot: String,
        node: Option<String>,
        level: Level,
        message: String,
    },
    Retry {
        node: String,
        attempt: u32,
        delay: f64,
    },
    Node {
        name: String,
        summary: Summary,
    },
    Check(Check),
    Stage(Stage),
    Pass(Pass),
    Save(Artifact),
    Finished(End),
    /// From a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: Uuid,
    pub time: DateTime<Utc>,
    pub wadi: String,
    pub job: String,
    pub profile: Option<String>,
    pub outputs: Vec<String>,
    /// Each slot's digest.
    pub modules: IndexMap<String, String>,
    pub config: IndexMap<String, serde_json::Value>,
    /// The nodes that the run needs, unless they are too many to draw.
    pub graph: Vec<GraphNode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphNode {
    pub name: String,
    pub r#type: String,
    /// `node`, `input`, `config` or `override`.
    pub kind: String,
    pub reads: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub node: Option<String>,
    pub location: String,
    /// Equal for a read and for the write that made what was read.
    pub stamp: Option<String>,
    /// Each one's type, unless the file is text.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub columns: IndexMap<String, Option<String>>,
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub node: String,
    pub rule: String,
    pub warn: bool,
    pub rows: u64,
    pub failing_rows: u64,
    /// `None` if it passed.
    pub failure: Option<String>,
    pub samples: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub slot: String,
    /// The last ones, if it has very many.
    pub nodes: Vec<String>,
    pub start: f64,
    pub end: f64,
    /// Summed over threads.
    pub work: f64,
    pub rows_in: u64,
    pub rows_out: u64,
    pub morsels: u64,
    pub cached_morsels: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// Empty for the pass that computes scalars.
    pub source: String,
    pub nodes: Vec<String>,
    pub start: f64,
    pub end: f64,
    pub rows: u64,
    pub cache: CacheUse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub status: Status,
    pub errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Succeeded,
    Failed,
    Cancelled,
    /// Its record has no end: it is running, or it was killed.
    Unfinished,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The last few, which are those nearest the outputs.
pub(crate) fn named(nodes: &[String]) -> String {
    const NAMED: usize = 4;
    let more =
        nodes.len().checked_sub(NAMED).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    nodes[nodes.len().saturating_sub(NAMED)..].join(", ") + &more.unwrap_or_default()
}

pub(crate) fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

impl Pass {
    pub fn title(&self) -> String {
        if self.source.is_empty() { "scalars".into() } else { self.source.clone() }
    }

    pub fn cache_text(&self) -> String {
        match &self.cache {
            CacheUse::Off => "off".into(),
            CacheUse::Hit => "hit".into(),
            CacheUse::Miss { keeping: Keeping::TooQuick, .. } => "too quick to be worth keeping".into(),
            CacheUse::Miss { reason, keeping: Keeping::TooLarge } => {
                format!("miss: {reason}; cheaper to compute than to keep")
            }
            CacheUse::Miss { reason, keeping: Keeping::Kept } => format!("miss: {reason}; kept now"),
            CacheUse::Miss { reason, keeping: Keeping::NotKept } => format!("miss: {reason}"),
        }
    }
}

impl Check {
    pub fn verdict(&self) -> &str {
        self.failure.as_deref().unwrap_or("passed")
    }
}

/// One line of a text log.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:9.3}  ", self.at)?;
        match &self.entry {
            Entry::Started(header) => write!(f, "run {} started: {}", header.id, named(&header.outputs)),
            Entry::Load(artifact) => write!(f, "load {}", artifact.location),
            Entry::Log { slot, node, level, message } => {
                write!(
                    f,
                    "{} [{}] {message}",
                    format!("{level:?}").to_lowercase(),
                    node.as_ref().unwrap_or(slot)
                )
            }
            Entry::Retry { node, attempt, delay } => {
                write!(f, "retry {node} in {}, after attempt {attempt}", seconds(*delay))
            }
            Entry::Node { name, summary } => {
                write!(f, "node {name}: {} rows, {} null", summary.rows, summary.nulls)
            }
            Entry::Check(check) => write!(f, "check {} `{}`: {}", check.node, check.rule, check.verdict()),
            Entry::Stage(stage) => {
                write!(f, "stage {} ({}): {}", stage.slot, named(&stage.nodes), seconds(stage.work))
            }
            Entry::Pass(pass) => {
                write!(f, "pass over {}: {} rows; cache {}", pass.title(), pass.rows, pass.cache_text())
            }
            Entry::Save(artifact) => {
                write!(f, "save {}: {} rows", artifact.location, artifact.rows.unwrap_or(0))
            }
            Entry::Finished(end) => write!(f, "run {}", end.status),
            Entry::Unknown => Ok(()),
        }
    }
}
