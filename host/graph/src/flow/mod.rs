//! Keeps tagged data from modules that have a way out.

mod marks;

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;
pub use marks::Mark;
use marks::{Part, same_column};
use petgraph::graph::NodeIndex;

use crate::{
    Definition, Dependency, Effect, Error, ErrorKind, Failure, Graph, Node, NodeId, Problem, Read, Result,
    TagFilter, Type, toml_key,
};

/// Only the project says any of this.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Each protected tag, and all that has it.
    pub marks: Vec<(TagFilter, Vec<Mark>)>,
    pub slots: IndexMap<String, Trust>,
}

#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// The grant by which data could leave, in words.
    pub way_out: Option<String>,
    /// The protected tags that it may see even so.
    pub sees: Vec<TagFilter>,
    /// Its nodes whose values have no protected tag, whatever they are made from.
    pub lifts: Vec<String>,
}

type Tainted = (NodeId, Part);

/// How far one protected tag reaches.
#[derive(Debug)]
pub(crate) struct Spread {
    tag: TagFilter,
    /// The nodes where it starts.
    marked: HashSet<NodeId>,
    /// The nodes that it taints whole.
    tainted: HashSet<NodeId>,
    /// Those, and the tables that it taints a column of.
    touched: HashSet<NodeId>,
    /// The slots that it may not reach, and the way out of each.
    closed: HashMap<String, String>,
}

fn leak(tag: &TagFilter, slot: &str, way_out: &str, is_one_column: bool) -> Error {
    let narrow = if is_one_column { "say which `columns` it reads; or, " } else { "" };
    Error::new(
        ErrorKind::Denied,
        format!("data tagged `{tag}` would reach module `{slot}`, which may {way_out}"),
    )
    .hint(format!(
        "{narrow}if it should, add `sees = [\"{tag}\"]` under [grants.{}] in wadi.toml",
        toml_key(slot)
    ))
}

impl Graph {
    /// The slot whose grants bound a node, and whose module sees or places its inputs.
    pub fn acting_slot<'a>(&'a self, node: &'a Node) -> Option<&'a str> {
        match &node.definition {
            Definition::Effect(effect, _) => effect.owner.as_deref(),
            Definition::Call(_) => node.module.map(|module| self.slot(module)),
            _ => None,
        }
    }

    /// Only a slot's own work can be taken for clean. An alias may end in another module's step.
    pub fn may_lift(&self, slot: &str, node: &Node) -> bool {
        node.module.is_some_and(|module| self.slot(module) == slot)
            && !matches!(node.definition, Definition::Alias(_))
    }

    /// Gives each node that would be given data that its slot may not see, with the path of that data. From
    /// now on, [`may_call`](Self::may_call) keeps to the policy too.
    pub fn protect(&mut self, policy: &Policy) -> Vec<(NodeId, Error)> {
        let mut leaks = Vec::new();
        self.spreads =
            policy.marks.iter().map(|(tag, marks)| self.spread(tag, marks, policy, &mut leaks)).collect();
        leaks
    }

    /// Whether any part of a node's value is downstream of a protected tag.
    pub fn is_private(&self, id: NodeId) -> bool {
        self.spreads.iter().any(|spread| spread.touched.contains(&id))
    }

    /// Whether what a node logs or fails with could tell of such data, even if its value is lifted.
    pub fn handles_private(&self, id: NodeId) -> bool {
        self.is_private(id) || self.nodes[id].dependencies.iter().any(|read| self.is_private(read.node))
    }

    pub fn has_private(&self) -> bool {
        self.spreads.iter().any(|spread| !spread.touched.is_empty())
    }

    /// A problem as it may be kept or sent on: with no words that could tell of protected data.
    pub fn shareable(&self, problem: &Problem) -> String {
        let is_clean = |slot: &str| {
            !slot.is_empty()
                && (0..self.nodes.len())
                    .all(|id| self.acting_slot(&self.nodes[id]) != Some(slot) || !self.handles_private(id))
        };
        let words = match (&problem.failure, problem.kind) {
            _ if !self.has_private() => return problem.to_string(),
            (_, ErrorKind::Cancelled) => return problem.to_string(),
            (Some(failure), ErrorKind::Node) if is_clean(&failure.slot) => return problem.to_string(),
            (Some(Failure { node, row, .. }), _) => {
                format!("node `{node}` failed{}", row.map(|row| format!(" at row {row}")).unwrap_or_default())
            }
            (None, ErrorKind::Check) => problem.message.clone(),
            (None, kind) => format!("the run failed with an error of the kind {kind:?}"),
        };
        words + "; the rest is left out, since the graph has protected data"
    }

    /// The slots whose modules choose the host or the bucket of one of the project's own loaders or savers.
    fn steering_slots(&self, node: &Node) -> Vec<&str> {
        let chosen_by = node.effect().filter(|effect| effect.owner.is_none()).map(Effect::open_destination);
        let reads = node
            .dependencies
            .iter()
            .filter(|read| chosen_by.iter().flatten().any(|name| *name == read.parameter));
        let starts: Vec<_> = reads.map(|read| read.node).collect();
        let upstream = if starts.is_empty() { starts } else { self.needed(starts, |_| false, false) };
        upstream.into_iter().filter_map(|id| self.acting_slot(&self.nodes[id])).collect()
    }

    /// Whether a query may call a node as a function. The graph has no edge for that.
    pub fn may_call(&self, query: NodeId, function: NodeId) -> Result<()> {
        let Node { name, .. } = &self.nodes[function];
        self.spreads.iter().try_for_each(|Spread { tag, marked, tainted, closed, .. }| {
            let slot = self.acting_slot(&self.nodes[function]).unwrap_or_default();
            match closed.get(slot) {
                Some(way_out) if tainted.contains(&query) => {
                    Err(leak(tag, slot, way_out, false).cause(format!("the query calls `{name}`")))
                }
                _ if marked.contains(&function) && !tainted.contains(&query) => Err(Error::new(
                    ErrorKind::Denied,
                    format!("it calls `{name}`, which is tagged `{tag}`, and would drop that tag"),
                )
                .hint("give the query the tag too")),
                _ => Ok(()),
            }
        })
    }

    fn spread(
        &self,
        tag: &TagFilter,
        marks: &[Mark],
        policy: &Policy,
        refusals: &mut Vec<(NodeId, Error)>,
    ) -> Spread {
        let open = policy.slots.iter().filter(|(_, trust)| !trust.sees.contains(tag));
        let closed: HashMap<_, _> =
            open.filter_map(|(slot, trust)| Some((slot.clone(), trust.way_out.clone()?))).collect();
        let sees = |slot: &&str| policy.slots.get(*slot).is_some_and(|trust| trust.sees.contains(tag));
        let closed_slot = |node| match self.acting_slot(node) {
            Some(slot) => closed.get(slot).map(|way_out| (slot, way_out.clone())),
            None => {
                let slot = self.steering_slots(node).into_iter().find(|slot| !sees(slot))?;
                Some((slot, format!("choose where `{}` goes", node.name)))
            }
        };
        let is_lifted = |id: NodeId| {
            let node = &self.nodes[id];
            policy
                .slots
                .iter()
                .any(|(slot, trust)| trust.lifts.contains(&node.name) && self.may_lift(slot, node))
        };
        // Each with what it came from.
        let mut tainted: HashMap<Tainted, Option<Tainted>> = HashMap::new();
        let mut unvisited: VecDeque<_> = self.carriers(marks, is_lifted).into_iter().collect();
        tainted.extend(unvisited.iter().map(|start| (start.clone(), None)));
        let marked: HashSet<_> = unvisited.iter().map(|(id, _)| *id).collect();
        let mut leaks = IndexMap::new();
        while let Some(from) = unvisited.pop_front() {
            for reader in self.edges.neighbors(NodeIndex::new(from.0)).map(NodeIndex::index) {
                let node = &self.nodes[reader];
                let reads =
                    (0..node.dependencies.len()).filter(|&read| node.dependencies[read].node == from.0);
                for part in reads.filter_map(|read| self.passed_on(node, read, &from.1)) {
                    if let Some((slot, way_out)) = closed_slot(node) {
                        leaks.entry(reader).or_insert((slot, way_out, from.clone()));
                    }
                    if !is_lifted(reader) && !tainted.contains_key(&(reader, part.clone())) {
                        tainted.insert((reader, part.clone()), Some(from.clone()));
                        unvisited.push_back((reader, part));
                    }
                }
            }
        }
        let refusal = |(reader, (slot, way_out, from)): (NodeId, (&str, String, Tainted))| {
            const LONGEST_PATH: usize = 50;
            let steps = std::iter::successors(Some(&from), |step| tainted[*step].as_ref());
            let spelt =
                |(id, part): &Tainted| Mark { node: self.nodes[*id].name.clone(), part: part.clone() }.into();
            let mut path: Vec<String> = steps.take(LONGEST_PATH).map(spelt).collect();
            path.extend((path.len() == LONGEST_PATH).then(|| "...".into()));
            path.reverse();
            let path = format!("by way of {} -> {}", path.join(" -> "), self.nodes[reader].name);
            (reader, leak(tag, slot, &way_out, from.1.is_some()).cause(path))
        };
        refusals.extend(leaks.into_iter().map(refusal));
        // Config that chooses variants, copies or names reaches a module by no edge.
        let shapes = |name: &&String| {
            self.config.contains_key(*name)
                && self.consulted.contains(name.rsplit('.').next().unwrap_or(name))
        };
        for key in marked.iter().map(|&id| &self.nodes[id].name).filter(shapes) {
            let acting =
                self.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, closed_slot(node)?)));
            let cause = format!("the config key `{key}` shapes the graph");
            refusals.extend(
                acting.map(|(id, (slot, way_out))| (id, leak(tag, slot, &way_out, false).cause(&cause))),
            );
        }
        let touched = tainted.keys().map(|(id, _)| *id).collect();
        let tainted = tainted.into_keys().filter(|(_, part)| part.is_none()).map(|(id, _)| id).collect();
        Spread { tag: tag.clone(), marked, tainted, touched, closed }
    }

    /// The part of a node that is tainted by this part of one of its dependencies, if any is.
    fn passed_on(&self, node: &Node, position: usize, part: &Part) -> Option<Part> {
        let dependency = &node.dependencies[position];
        if part.as_ref().is_some_and(|column| !dependency.takes(column)) {
            return None;
        }
        let stays_a_table = matches!(dependency.ty, Type::Any | Type::Table);
        Some(match (&node.definition, part) {
            (Definition::Extract { parent: Read::Node(_), field, .. }, Some(column)) => {
                return same_column(field, column).then_some(None);
            }
            (Definition::Alias(Read::Node(_)), _) => part.clone(),
            (Definition::Alias(Read::Group(members, Type::Table)), _) => {
                let key =
                    members.iter().find(|(_, member)| *member == Read::Node(position)).map(|(key, _)| key);
                match self.nodes[dependency.node].returns.ty() {
                    Type::Table => part.clone().filter(|_| key.is_some()),
                    Type::Any => None,
                    _ => key.cloned(),
                }
            }
            (Definition::Lookup { table, on }, Some(column))
                if *table == Read::Node(position) && stays_a_table =>
            {
                part.clone().filter(|_| on.iter().all(|(key, _)| !same_column(key, column)))
            }
            _ => None,
        })
    }
}

impl Dependency {
    /// Whether the reader is given this column of a table, or this field of a record.
    fn takes(&self, column: &str) -> bool {
        match (&self.columns, &self.ty) {
            (Some(columns), _) => columns.iter().any(|name| same_column(name, column)),
            (None, Type::Record(fields)) => {
                fields.iter().any(|field| same_column(&field.name, column) || marks::has_columns(&field.ty))
            }
            (None, _) => true,
        }
    }
}
