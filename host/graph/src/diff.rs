//! What changes between two graphs, and whether the second can stand in for the first.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::descriptor::View;
use crate::suggest::some_of;
use crate::{Definition, Graph, Node, NodeId, Type};

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    pub changes: Vec<Change>,
    /// The nodes that do not change themselves, but depend on one whose values may.
    pub downstream: Vec<String>,
    /// What worked before and would not now.
    pub breaks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub node: String,
    /// `added`, `removed`, `retyped`, `rewired`, `code`, `config`, `tags` or `checks`.
    pub kind: &'static str,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Who must go on working.
#[derive(Clone, Copy)]
pub enum Consumers<'a> {
    /// The graph's own nodes, and whoever asks for these outputs.
    Project(&'a [String]),
    /// Anyone who reads any node or uses any function, as for a module alone.
    Anyone,
}

/// A graph's nodes, and its functions that are not nodes under this config.
struct Side<'a> {
    graph: &'a Graph,
    nodes: IndexMap<&'a str, &'a Node>,
}

impl Graph {
    pub fn diff(&self, new: &Self, consumers: Consumers<'_>) -> Diff {
        let functions =
            |graph: &Self| if let Consumers::Anyone = consumers { graph.functions() } else { Vec::new() };
        let (old_functions, new_functions) = (functions(self), functions(new));
        let (old, new) = (Side::new(self, &old_functions), Side::new(new, &new_functions));

        let mut diff = Diff::default();
        for name in old.nodes.keys().chain(new.nodes.keys()).collect::<IndexSet<_>>() {
            let (before, after) = (old.nodes.get(name), new.nodes.get(name));
            let mut change = |kind, before, after| {
                diff.changes.push(Change { node: (*name).to_owned(), kind, before, after })
            };
            match (before, after) {
                (Some(before), Some(after)) if old.graph.kind(before) == new.graph.kind(after) => {
                    let aspects = old.aspects(before).into_iter().zip(new.aspects(after));
                    for ((kind, was), (_, is)) in aspects.filter(|(was, is)| was != is) {
                        change(kind, Some(was), Some(is));
                    }
                }
                _ => {
                    before.into_iter().for_each(|node| change("removed", Some(old.summary(node)), None));
                    after.into_iter().for_each(|node| change("added", None, Some(new.summary(node))));
                }
            }
            diff.breaks.extend(breaks(&old, &new, name, consumers));
        }
        let problems = new.graph.problems.iter().flat_map(|error| error.problems());
        let is_old = |message: &str| {
            self.problems.iter().flat_map(|error| error.problems()).any(|old| old.message == message)
        };
        let fresh = problems.filter(|problem| !is_old(&problem.message));
        diff.breaks.extend(fresh.map(|problem| {
            [&problem.message]
                .into_iter()
                .chain(problem.causes.first())
                .cloned()
                .collect::<Vec<_>>()
                .join(": ")
        }));

        let moving = diff.changes.iter().filter(|change| !matches!(change.kind, "tags" | "checks"));
        let moving: IndexSet<NodeId> =
            moving.filter_map(|change| new.graph.by_name.get(&change.node).copied()).collect();
        let reached = new.graph.downstream(moving.iter().copied().collect(), |_| true);
        let others =
            new.graph.nodes.iter().enumerate().filter(|(id, _)| reached[*id] && !moving.contains(id));
        diff.downstream = others.map(|(_, node)| node.name.clone()).collect();
        diff
    }
}

impl<'a> Side<'a> {
    fn new(graph: &'a Graph, functions: &'a [Node]) -> Self {
        let mut nodes: IndexMap<_, _> = graph.nodes.iter().map(|node| (node.name.as_str(), node)).collect();
        functions.iter().for_each(|function| _ = nodes.entry(&function.name).or_insert(function));
        Self { graph, nodes }
    }

    fn summary(&self, node: &Node) -> String {
        match self.graph.kind(node) {
            "node" => format!("{} = {}", signature(node), node.wiring()),
            kind => format!("{} ({kind})", signature(node)),
        }
    }

    fn aspects(&self, node: &Node) -> [(&'static str, String); 6] {
        let listed = |texts: Vec<String>| if texts.is_empty() { "none".to_owned() } else { texts.join("; ") };
        let digest = node.module.filter(|_| matches!(node.definition, Definition::Call(_)));
        [
            ("retyped", signature(node)),
            ("rewired", node.wiring_with_defaults()),
            (
                "code",
                digest.map_or(String::new(), |module| {
                    self.graph.modules[module].digest.chars().take(12).collect()
                }),
            ),
            (
                "config",
                self.graph
                    .config
                    .get(&node.name)
                    .filter(|_| node.is_input())
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            ),
            ("tags", listed(node.tag_filters().map(|tag| tag.to_string()).collect())),
            ("checks", listed(node.checks.iter().map(ToString::to_string).collect())),
        ]
    }

    /// The nodes that read this name and have no default for it.
    fn readers(&self, name: &str) -> Vec<&'a str> {
        let Some(&id) = self.graph.by_name.get(name) else { return Vec::new() };
        let readers = self
            .graph
            .edges
            .neighbors(petgraph::graph::NodeIndex::new(id))
            .map(|reader| &self.graph.nodes[reader.index()]);
        let needs =
            |reader: &&Node| reader.dependencies.iter().any(|read| read.node == id && read.default.is_none());
        let mut names: Vec<_> = readers.filter(needs).map(|reader| reader.name.as_str()).collect();
        names.reverse();
        names
    }

    fn provides(&self, name: &str) -> bool {
        self.nodes.get(name).is_some_and(|node| matches!(self.graph.kind(node), "node" | "config"))
    }
}

/// Its type, with the columns that it promises and the types that it takes.
fn signature(node: &Node) -> String {
    let columns = Some(node.returns.columns()).filter(|columns| !columns.is_empty());
    let returns = node.type_name()
        + &columns.map(|columns| Type::Record(columns.to_vec()).to_string()).unwrap_or_default();
    let Definition::Call(call) = &node.definition else { return returns };
    let takes = call.arguments.iter().map(|argument| {
        let types = argument.view.types().iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        match argument.view {
            View::Value(_) | View::Table => types,
            View::Window(_) => format!("window<{types}>"),
            View::Folded { .. } => format!("folded<{types}>"),
            View::Column(_) => format!("column<{types}>"),
            View::Batch => "batch".to_owned(),
            View::Relation => "relation".to_owned(),
        }
    });
    format!("({}) -> {returns}", takes.collect::<Vec<_>>().join(", "))
}

fn breaks(old: &Side<'_>, new: &Side<'_>, name: &str, consumers: Consumers<'_>) -> Vec<String> {
    let (is_public, is_anyones) = match consumers {
        Consumers::Project(outputs) => (outputs.iter().any(|output| output == name), false),
        Consumers::Anyone => (true, true),
    };
    let (before, after, readers) = (old.nodes.get(name), new.nodes.get(name), new.readers(name));
    let mut breaks = Vec::new();
    let was_input = before.is_some_and(|node| old.graph.kind(node) == "input");
    if old.provides(name) && !new.provides(name) {
        breaks.extend(
            (!readers.is_empty())
                .then(|| format!("`{name}` is gone, but is read by {}", some_of(readers.iter()))),
        );
        breaks.extend(
            (is_public && readers.is_empty())
                .then(|| format!("`{name}` is gone{}", if is_anyones { "" } else { ", but is an output" })),
        );
    } else if !new.provides(name) && !readers.is_empty() && old.readers(name).is_empty() {
        // A node that is new itself takes nothing away.
        let is_needed = |reader: &&str| match consumers {
            Consumers::Project(_) => old.nodes.contains_key(reader) || !new.readers(reader).is_empty(),
            Consumers::Anyone => old.nodes.contains_key(reader),
        };
        let needy: Vec<_> = readers.into_iter().filter(is_needed).collect();
        breaks.extend(
            (!needy.is_empty())
                .then(|| format!("`{name}` must now be supplied, for {}", some_of(needy.iter()))),
        );
    }
    let (Some(before), Some(after)) = (before, after) else { return breaks };
    let (was, is) = (before.returns.ty(), after.returns.ty());
    if was_input && after.is_input() && !was.widens_to(is) {
        breaks.push(format!("the input `{name}` was read as {was}, and is now read as {is}"));
    } else if is_public && old.provides(name) && new.provides(name) && !before.is_input() {
        let fits = is.widens_to(was) && before.fans_out == after.fans_out;
        breaks.extend(
            (!fits).then(|| format!("`{name}` was {}, and is now {}", before.type_name(), after.type_name())),
        );
    }
    if !before.is_input() && !after.is_input() && (is_public || !new.readers(name).is_empty()) {
        let keeps = |column: &&crate::Field| {
            after
                .returns
                .columns()
                .iter()
                .any(|other| other.name == column.name && other.ty.widens_to(&column.ty))
        };
        // An extracted column is a node, and is judged as one.
        let is_extracted = |column: &str| {
            let is_of_this = |node: &&Node| node.dependencies.iter().any(|read| read.name == name);
            old.nodes
                .get(column)
                .is_some_and(|node| matches!(node.definition, Definition::Extract { .. }) && is_of_this(node))
        };
        let lost =
            before.returns.columns().iter().filter(|column| !keeps(column) && !is_extracted(&column.name));
        breaks.extend(lost.map(|column| format!("`{name}` no longer promises the column `{column}`")));
    }
    if is_anyones && !new.graph.by_name.contains_key(name) {
        let takes = |read: &&crate::Dependency| {
            before.dependencies.iter().any(|other| other.name == read.name && other.ty.widens_to(&read.ty))
        };
        let unmet = after.dependencies.iter().filter(|read| !takes(read) && read.default.is_none());
        breaks.extend(unmet.map(|read| format!("`{name}` now takes `{}` as {}", read.name, read.ty)));
    }
    breaks
}
