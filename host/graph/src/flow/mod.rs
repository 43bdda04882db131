//! Keeps tagged data from modules that have a way out.

mod marks;

use std::collections::VecDeque;

use hashbrown::HashMap;
use indexmap::IndexMap;
pub use marks::Mark;
use marks::{Part, same_column};
use petgraph::graph::NodeIndex;

use crate::{Definition, Dependency, Error, ErrorKind, Graph, Node, NodeId, Read, TagFilter, Type, toml_key};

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
    pub sees: Vec<String>,
    /// Its nodes whose values have no protected tag, whatever they are made from.
    pub lifts: Vec<String>,
}

type Tainted = (NodeId, Part);

impl Graph {
    /// The slot whose grants bound a node, and whose module sees or places its inputs.
    pub fn acting_slot<'a>(&'a self, node: &'a Node) -> Option<&'a str> {
        match &node.definition {
            Definition::Effect(effect, _) => effect.owner.as_deref(),
            Definition::Call(_) => node.module.map(|module| self.slot(module)),
            _ => None,
        }
    }

    /// Each node that would be given data that its slot may not see, with the path of that data.
    pub fn leaks(&self, policy: &Policy) -> Vec<(NodeId, Error)> {
        policy.marks.iter().flat_map(|(tag, marks)| self.leaks_of(tag, marks, policy)).collect()
    }

    fn leaks_of(&self, tag: &TagFilter, marks: &[Mark], policy: &Policy) -> Vec<(NodeId, Error)> {
        let is_lifted = |id: NodeId| {
            let node = &self.nodes[id];
            let trust = node.module.and_then(|module| policy.slots.get(self.slot(module)));
            // An alias may end in another module's step.
            !matches!(node.definition, Definition::Alias(_))
                && trust.is_some_and(|trust| trust.lifts.contains(&node.name))
        };
        // Each with what it came from.
        let mut tainted: HashMap<Tainted, Option<Tainted>> = HashMap::new();
        let mut unvisited: VecDeque<_> = self.carriers(marks, is_lifted).into_iter().collect();
        tainted.extend(unvisited.iter().map(|start| (start.clone(), None)));
        let mut leaks = IndexMap::new();
        while let Some(from) = unvisited.pop_front() {
            for reader in self.edges.neighbors(NodeIndex::new(from.0)).map(NodeIndex::index) {
                let node = &self.nodes[reader];
                let reads =
                    (0..node.dependencies.len()).filter(|&read| node.dependencies[read].node == from.0);
                for part in reads.filter_map(|read| self.passed_on(node, read, &from.1)) {
                    let trust = self.acting_slot(node).and_then(|slot| Some((slot, policy.slots.get(slot)?)));
                    if let Some((slot, Trust { way_out: Some(way_out), sees, .. })) = trust
                        && !sees.contains(&tag.to_string())
                    {
                        leaks.entry(reader).or_insert((slot, way_out, from.clone()));
                    }
                    if !is_lifted(reader) && !tainted.contains_key(&(reader, part.clone())) {
                        tainted.insert((reader, part.clone()), Some(from.clone()));
                        unvisited.push_back((reader, part));
                    }
                }
            }
        }
        let refusal = |(reader, (slot, way_out, from)): (NodeId, (&str, &String, Tainted))| {
            const LONGEST_PATH: usize = 50;
            let steps = std::iter::successors(Some(&from), |step| tainted[*step].as_ref());
            let spelt = |(id, part): &Tainted| match part {
                Some(column) => format!("{}[{column}]", self.nodes[*id].name),
                None => self.nodes[*id].name.clone(),
            };
            let mut path: Vec<_> = steps.take(LONGEST_PATH).map(spelt).collect();
            path.extend((path.len() == LONGEST_PATH).then(|| "...".into()));
            path.reverse();
            let (name, key) = (&self.nodes[reader].name, toml_key(slot));
            let narrow = from.1.as_ref().map_or("", |_| "say which `columns` it reads; or, ");
            let error = Error::new(
                ErrorKind::Denied,
                format!("data tagged `{tag}` would reach module `{slot}`, which may {way_out}"),
            )
            .cause(format!("by way of {} -> {name}", path.join(" -> ")))
            .hint(format!(
                "{narrow}if it should, add `sees = [\"{tag}\"]` under [grants.{key}] in wadi.toml"
            ));
            (reader, error)
        };
        leaks.into_iter().map(refusal).collect()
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
            (None, Type::Record(fields)) => fields.iter().any(|field| same_column(&field.name, column)),
            (None, _) => true,
        }
    }
}
