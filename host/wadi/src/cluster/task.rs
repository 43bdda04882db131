//! What an executor is to do to one piece of a frame, and how that is sent.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeBinaryArray, RecordBatch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wadi_engine::{Value, arrow_error, decode_arrays, encode_arrays, table_array};
use wadi_graph::{Graph, NodeId, Result, Role, Rule, Type};

use super::ordering::Lookback;

/// The column that says which rows a task needs together.
pub const BUCKET: &str = "wadi_bucket";

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Term {
    Node(String),
    Column(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Work {
    /// Drops some columns, and adds each node under a name. Pieces may differ in the columns that they keep.
    Append { dropped: Vec<String>, nodes: Vec<(String, String)> },
    /// A row of bytes for each state, and then for each check of a node.
    Summarise { states: Vec<String>, checks: Vec<(NodeId, usize)> },
    /// The key of one row in so many.
    Sample { key: Vec<Term>, every: usize },
    /// Adds each row's bucket.
    Route { key: Vec<Term>, lookback: Lookback },
    /// Sorts a bucket, and adds these nodes. They run on each group of rows that agree in the first `grouped` terms.
    Sorted { order: Vec<Term>, grouped: usize, nodes: Vec<(String, String, Type)> },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Form {
    Scalar,
    Column,
    Table,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Head {
    /// Each node that a column supplies, and that column.
    pub columns: Vec<(String, String)>,
    pub given: Vec<(String, Role, Form)>,
    pub work: Work,
}

/// Cloning copies no data.
#[derive(Clone)]
pub struct Task {
    pub(super) head: Head,
    /// One for each that is given. For a route, the first key of each bucket follows.
    pub(super) arrays: Vec<ArrayRef>,
}

pub(super) fn to_cbor(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map(|()| bytes).map_err(arrow_error)
}

pub(super) fn from_cbor<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(bytes).map_err(arrow_error)
}

pub(super) fn array_from(frame: &[u8]) -> Result<ArrayRef> {
    Ok(decode_arrays(frame.into())?.swap_remove(0))
}

pub(super) fn frames(all: Vec<Vec<u8>>) -> ArrayRef {
    Arc::new(LargeBinaryArray::from_iter_values(all))
}

pub(super) fn batch_of(columns: impl IntoIterator<Item = (String, ArrayRef)>) -> Result<RecordBatch> {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true)))
        .map_err(arrow_error)
}

/// The nodes whose values a check judges.
pub(super) fn judged(graph: &Graph, (id, check): (NodeId, usize)) -> (&Rule, Vec<String>) {
    let node = &graph.nodes()[id];
    let rule = &node.checks[check].rule;
    let verdict = if let Rule::Holds(name) = rule { Some(name) } else { None };
    (rule, verdict.into_iter().chain([&node.name]).cloned().collect())
}

impl Task {
    pub(super) fn new(
        columns: Vec<(String, String)>,
        given: Vec<(String, Role, Value)>,
        work: Work,
    ) -> Result<Self> {
        let arrays = given.iter().map(|(.., value)| value.to_array()).collect::<Result<_>>()?;
        let form = |value| match value {
            Value::Scalar(_) => Form::Scalar,
            Value::Table(_) => Form::Table,
            _ => Form::Column,
        };
        let given = given.into_iter().map(|(name, role, value)| (name, role, form(value))).collect();
        Ok(Self { head: Head { columns, given, work }, arrays })
    }

    pub(super) fn with_starts(mut self, starts: RecordBatch) -> Self {
        self.arrays.push(table_array(starts));
        self
    }

    /// Whether it gives the same for a piece as for each of its batches in turn, so that none need be held.
    pub fn is_by_row(&self) -> bool {
        matches!(self.head.work, Work::Append { .. })
    }

    /// For the same release of Wadi.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let arrays = self.arrays.iter().map(|array| encode_arrays(std::slice::from_ref(array)));
        encode_arrays(&[frames([to_cbor(&self.head)].into_iter().chain(arrays).collect::<Result<_>>()?)])
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let all = array_from(bytes)?;
        let mut frames = all.as_binary_opt::<i64>().into_iter().flatten().flatten();
        Ok(Self {
            head: from_cbor(frames.next().unwrap_or_default())?,
            arrays: frames.map(array_from).collect::<Result<_>>()?,
        })
    }
}
