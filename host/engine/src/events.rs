//! What a run says as it goes. Progress, logs, hooks and run records all read this one stream.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wadi_graph::plan::Plan;
use wadi_graph::{Error, Graph, NodeId, Type};

use crate::{CheckResult, SourceColumn, Summary, Written};

/// Times count from when the driver was given the request. `is_private` says that an event may tell of data
/// that is downstream of a protected tag.
///
/// `Pass`, `Stage`, `Node`, `Load` and `Save` are sent only if the request observes its run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The request fits the graph, and is about to run.
    Started {
        graph: &'a Graph,
        plan: &'a Plan,
        at: Duration,
    },
    /// A morsel has been through a pass. Passes are counted from 1, and only those that read rows.
    Progress {
        pass: usize,
        passes: usize,
        source: &'a str,
        rows: u64,
        fraction: f64,
    },
    /// A module's own words, which are not to be trusted.
    Log {
        slot: &'a str,
        node: Option<&'a str>,
        level: Level,
        message: &'a str,
        is_private: bool,
    },
    /// A check has seen all its rows, and passed or failed.
    Check(&'a CheckResult),
    /// This attempt, counted from 1, has failed. Another follows after the delay.
    Retry {
        node: &'a str,
        attempt: u32,
        attempts: u32,
        delay: Duration,
        error: &'a Error,
    },
    /// A stage has had all its rows, or its pass has failed.
    Stage(&'a StageReport),
    /// A pass has ended, after its stages.
    Pass(&'a PassReport),
    /// The values of a node that the host saw: not of one that stayed inside its stage.
    Node {
        name: &'a str,
        summary: &'a Summary,
        is_private: bool,
    },
    Load {
        artifact: Artifact<'a>,
        columns: &'a [SourceColumn],
    },
    /// Sent once it is published.
    Save {
        artifact: Artifact<'a>,
        written: &'a Written,
    },
    /// Something beside the run went wrong, such as keeping its record.
    Warning(&'a Error),
    /// A run that kept going may have published some outputs and still have an error.
    Finished {
        graph: &'a Graph,
        error: Option<&'a Error>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

/// A file, a folder or a database's table.
#[derive(Clone, Copy, Debug)]
pub struct Artifact<'a> {
    /// `None` for one that the request names.
    pub node: Option<&'a str>,
    pub location: &'a str,
    /// Equal for a read and for the write that made what was read.
    pub stamp: Option<&'a str>,
    /// Whether its location is made from protected data.
    pub is_private: bool,
}

impl<'a> Artifact<'a> {
    pub fn new(graph: &'a Graph, node: Option<NodeId>, location: &'a str, stamp: Option<&'a str>) -> Self {
        let node = node.map(|id| &graph.nodes()[id]);
        let mut values =
            node.into_iter().flat_map(|node| &node.dependencies).filter(|read| read.ty != Type::Table);
        let is_private = values.any(|read| graph.is_private(read.node));
        Self { node: node.map(|node| node.name.as_str()), location, stamp, is_private }
    }
}

#[derive(Clone, Debug)]
pub struct StageReport {
    pub slot: String,
    pub nodes: Vec<String>,
    pub span: Range<Duration>,
    /// Summed over threads.
    pub work: Duration,
    pub rows_in: u64,
    pub rows_out: u64,
    pub morsels: u64,
    /// The morsels whose results came from the cache.
    pub cached_morsels: u64,
}

#[derive(Clone, Debug)]
pub struct PassReport {
    /// What its rows are; empty for the pass that computes scalars.
    pub source: String,
    /// Those that modules compute in it.
    pub nodes: Vec<String>,
    pub span: Range<Duration>,
    pub rows: u64,
    pub cache: CacheUse,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "outcome")]
pub enum CacheUse {
    #[default]
    Off,
    Hit,
    Miss {
        reason: String,
        keeping: Keeping,
    },
}

/// What became of the results of a pass that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeping {
    Kept,
    TooQuick,
    TooLarge,
    /// It has no key, it failed, or the cache could not be written.
    NotKept,
}
