//! Questions about the graph's shape.

use petgraph::Direction;
use petgraph::graph::NodeIndex;
use serde::{Deserialize, Serialize};

use crate::fitted::Given;
use crate::schedule::postorder;
use crate::{Error, ErrorKind, Graph, Node, NodeId, Result, Rule, did_you_mean};

/// Matches nodes that have a tag: `key`, `key=value`, or `key=one,or,another`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TagFilter {
    pub key: String,
    /// If empty, any value will do.
    pub values: Vec<String>,
}

impl From<&str> for TagFilter {
    fn from(text: &str) -> Self {
        match text.split_once('=') {
            Some((key, values)) => {
                Self { key: key.into(), values: values.split(',').map(Into::into).collect() }
            }
            None => Self { key: text.into(), values: Vec::new() },
        }
    }
}

impl std::fmt::Display for TagFilter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.key, if self.values.is_empty() { "" } else { "=" }, self.values.join(","))
    }
}

impl TagFilter {
    pub fn matches(&self, node: &Node) -> bool {
        let wanted = |value| self.values.contains(value);
        node.tags.get(&self.key).is_some_and(|tag| self.values.is_empty() || tag.values().iter().any(wanted))
    }
}

/// Conditions that a node must all meet. The default selects every node.
///
/// Where a node is named, `tag:KEY` or `tag:KEY=VALUE` stands for every node that has that tag.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tags: Vec<TagFilter>,
    /// These nodes and all that they depend on.
    pub upstream_of: Vec<String>,
    /// These nodes and all that depends on them.
    pub downstream_of: Vec<String>,
    /// The nodes on any path from the first to the second.
    pub between: Option<(String, String)>,
}

impl Graph {
    pub fn select(&self, selection: &Selection) -> Result<Vec<NodeId>> {
        let (from, to) = selection.between.clone().unzip();
        let reaches = [
            (selection.upstream_of.as_slice(), Direction::Incoming),
            (selection.downstream_of.as_slice(), Direction::Outgoing),
            (from.as_slice(), Direction::Outgoing),
            (to.as_slice(), Direction::Incoming),
        ];
        let mut selected: Vec<_> = self.tagged(&selection.tags).collect();
        for (names, direction) in reaches.into_iter().filter(|(names, _)| !names.is_empty()) {
            let starts = names.iter().map(|name| self.starts(name)).collect::<Result<Vec<_>>>()?;
            let reached = self.reach(starts.concat(), direction, |_| true);
            selected.retain(|&id| reached[id]);
        }
        Ok(selected)
    }

    /// The names of the nodes that have all these tags, as the outputs of a run. There must be some.
    pub fn outputs_tagged(&self, tags: &[TagFilter]) -> Result<Vec<String>> {
        Ok(self.some_tagged(tags)?.into_iter().map(|id| self.nodes[id].name.clone()).collect())
    }

    fn tagged(&self, tags: &[TagFilter]) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(|&id| tags.iter().all(|tag| tag.matches(&self.nodes[id])))
    }

    /// A misspelt `pii` must not read as "nothing is downstream of personal data".
    fn some_tagged(&self, tags: &[TagFilter]) -> Result<Vec<NodeId>> {
        let found: Vec<_> = self.tagged(tags).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let keys = || self.nodes.iter().flat_map(|node| node.tags.keys()).map(String::as_str);
        let unknown = tags.iter().find(|tag| keys().all(|key| key != tag.key));
        let listed: Vec<_> = tags.iter().map(|tag| format!("`{tag}`")).collect();
        Err(Error::new(ErrorKind::Request, format!("no node is tagged {}", listed.join(" and ")))
            .maybe_hint(unknown.and_then(|tag| did_you_mean(&tag.key, keys())))
            .hint("`wadi ls` shows each node's tags"))
    }

    fn starts(&self, name: &str) -> Result<Vec<NodeId>> {
        match name.strip_prefix("tag:") {
            Some(tag) => self.some_tagged(&[TagFilter::from(tag)]),
            None => Ok(vec![self.find(name)?]),
        }
    }

    /// The outputs, what they depend on and perhaps what checks those, dependencies first. An override
    /// hides what is upstream.
    pub fn needed(
        &self,
        roots: Vec<NodeId>,
        is_overridden: impl Fn(NodeId) -> bool,
        checks: bool,
    ) -> Vec<NodeId> {
        self.needed_given(roots, |id| if is_overridden(id) { Given::Value } else { Given::Nothing }, checks)
    }

    pub(crate) fn needed_given(
        &self,
        mut roots: Vec<NodeId>,
        given: impl Fn(NodeId) -> Given,
        checks: bool,
    ) -> Vec<NodeId> {
        let (mut needed, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let given: Vec<_> = (0..self.nodes.len()).map(given).collect();
        let reads = |id: NodeId| self.nodes[id].reads_given(given[id]);
        while !roots.is_empty() {
            let mut found = postorder(roots, |id| reads(id).filter(|&read| !seen[read]));
            found.retain(|&id| !std::mem::replace(&mut seen[id], true));
            let rules = found.iter().flat_map(|&id| &self.nodes[id].checks).filter(|_| checks);
            let verdicts = rules.filter_map(|check| match &check.rule {
                Rule::Holds(name) => self.by_name.get(name).copied(),
                _ => None,
            });
            roots = verdicts.collect();
            needed.extend(found);
        }
        // Where it can be, this is the order in which they are written, and in which they lie in memory.
        needed.sort_unstable();
        postorder(needed, |id| reads(id).filter(|&read| seen[read]))
    }

    /// For each node, whether it is one of these or depends on one through nodes that `passes`.
    pub fn downstream(&self, starts: Vec<NodeId>, passes: impl Fn(NodeId) -> bool) -> Vec<bool> {
        self.reach(starts, Direction::Outgoing, passes)
    }

    fn reach(&self, starts: Vec<NodeId>, direction: Direction, passes: impl Fn(NodeId) -> bool) -> Vec<bool> {
        let neighbours =
            |id| self.edges.neighbors_directed(NodeIndex::new(id), direction).map(NodeIndex::index);
        let mut reached = vec![false; self.nodes.len()];
        for id in postorder(starts, |id| neighbours(id).filter(|&next| passes(next))) {
            reached[id] = true;
        }
        reached
    }
}
