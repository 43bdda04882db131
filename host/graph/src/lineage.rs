//! Questions about the graph's shape.

use std::str::FromStr;

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, Reversed, Walker};

use crate::{Graph, Node, NodeId, Result};

/// Matches nodes that have a tag: `key`, `key=value`, or `key=one,or,another`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagFilter {
    pub key: String,
    /// If empty, any value will do.
    pub values: Vec<String>,
}

impl FromStr for TagFilter {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('=') {
            Some((key, values)) => {
                Self { key: key.into(), values: values.split(',').map(Into::into).collect() }
            }
            None => Self { key: text.into(), values: Vec::new() },
        })
    }
}

impl TagFilter {
    fn matches(&self, node: &Node) -> bool {
        let wanted = |value| self.values.contains(value);
        node.tags.get(&self.key).is_some_and(|tag| self.values.is_empty() || tag.values().iter().any(wanted))
    }
}

/// Conditions that a node must all meet. The default selects every node.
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

#[derive(Clone, Copy)]
enum Direction {
    Upstream,
    Downstream,
}

impl Graph {
    pub fn select(&self, selection: &Selection) -> Result<Vec<NodeId>> {
        let (from, to) = selection.between.clone().unzip();
        let reaches = [
            (selection.upstream_of.as_slice(), Direction::Upstream),
            (selection.downstream_of.as_slice(), Direction::Downstream),
            (from.as_slice(), Direction::Downstream),
            (to.as_slice(), Direction::Upstream),
        ];
        let tagged = |&id: &NodeId| selection.tags.iter().all(|tag| tag.matches(&self.nodes[id]));
        let mut selected: Vec<_> = (0..self.nodes.len()).filter(tagged).collect();
        for (names, direction) in reaches.into_iter().filter(|(names, _)| !names.is_empty()) {
            let starts = names.iter().map(|name| self.find(name)).collect::<Result<Vec<_>>>()?;
            let reached = self.reach(&starts, direction);
            selected.retain(|&id| reached[id]);
        }
        Ok(selected)
    }

    fn reach(&self, starts: &[NodeId], direction: Direction) -> Vec<bool> {
        let mut search = Dfs::empty(&self.edges);
        search.stack.extend(starts.iter().copied().map(NodeIndex::new));
        let mut reached = vec![false; self.nodes.len()];
        let mark = |node: NodeIndex<usize>| reached[node.index()] = true;
        match direction {
            Direction::Upstream => search.iter(Reversed(&self.edges)).for_each(mark),
            Direction::Downstream => search.iter(&self.edges).for_each(mark),
        }
        reached
    }
}
