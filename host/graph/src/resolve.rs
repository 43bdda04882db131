//! Links nodes by name, and finds what is wrong whatever the request.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::NodeFiltered;

use crate::define::define;
use crate::descriptor::Function;
use crate::{Error, ErrorKind, Graph, Literal, ModuleSpec, Node, NodeId, did_you_mean};

impl Graph {
    pub fn resolve(modules: &[ModuleSpec], config: IndexMap<String, Literal>) -> Self {
        let mut graph = Self {
            slots: modules.iter().map(|module| module.slot.clone()).collect(),
            config,
            nodes: Vec::new(),
            by_name: HashMap::new(),
            edges: DiGraph::default(),
            problems: Vec::new(),
        };
        for (id, module) in modules.iter().enumerate() {
            let mut functions: Vec<_> = module.descriptor.functions.iter().collect();
            functions.sort_by_cached_key(|function| source_order(function));
            for function in functions {
                match define(id, function) {
                    Ok(nodes) => nodes.into_iter().for_each(|node| graph.add(node)),
                    Err(error) => graph.problems.push(error.context(format!(
                        "`{}` (module `{}`, {}) is not a valid node",
                        function.name, module.slot, function.location
                    ))),
                }
            }
        }
        graph.link();
        graph.check_types();
        graph.check_cycles();
        graph.check_config();
        graph
    }

    fn add(&mut self, node: Node) {
        match self.by_name.entry(node.name.clone()) {
            Entry::Vacant(entry) => {
                entry.insert(self.nodes.len());
                self.nodes.push(node);
            }
            Entry::Occupied(entry) => {
                let first = &self.nodes[*entry.get()];
                let error = Error::new(ErrorKind::Graph, format!("two nodes are named `{}`", node.name));
                let error = error.cause(self.describe(first)).cause(self.describe(&node));
                self.problems.push(error.hint("rename one of them"));
            }
        }
    }

    /// A name that nothing produces becomes an input.
    fn link(&mut self) {
        for id in 0..self.nodes.len() {
            let mut dependencies = std::mem::take(&mut self.nodes[id].dependencies);
            for dependency in &mut dependencies {
                if !self.by_name.contains_key(&dependency.name) {
                    self.add(Node::input(&dependency.name, &dependency.ty));
                }
                dependency.node = self.by_name[&dependency.name];
            }
            self.nodes[id].dependencies = dependencies;
        }
        self.nodes.iter().for_each(|_| _ = self.edges.add_node(()));
        for (id, node) in self.nodes.iter().enumerate() {
            self.edges.extend_with_edges(node.dependencies.iter().map(|dependency| (dependency.node, id)));
        }
    }

    fn check_types(&mut self) {
        let mut clashes = Vec::new();
        for node in &self.nodes {
            for dependency in &node.dependencies {
                let producer = &self.nodes[dependency.node];
                if !producer.is_input() && !producer.returns.ty().widens_to(&dependency.ty) {
                    let message = format!(
                        "`{}` takes `{}` as {}, but it is {}",
                        node.name, producer.name, dependency.ty, producer.returns
                    );
                    let error = Error::new(ErrorKind::Graph, message)
                        .cause(format!("read by {}", self.describe(node)))
                        .cause(format!("made by {}", self.describe(producer)));
                    clashes.push(error.hint("only lossless widening is automatic; convert it in a node"));
                }
            }
        }
        self.problems.extend(clashes);
    }

    fn check_cycles(&mut self) {
        // Kosaraju's algorithm, because petgraph's Tarjan recurses.
        for component in petgraph::algo::kosaraju_scc(&self.edges) {
            if let Some(cycle) = self.cycle_in(&component) {
                let path: Vec<_> = cycle.iter().map(|&id| self.nodes[id].name.as_str()).collect();
                let error =
                    Error::new(ErrorKind::Graph, format!("nodes form a cycle: {}", path.join(" -> ")));
                self.problems.push(error.hint("each node feeds the next; a parameter may be misnamed"));
            }
        }
    }

    /// A shortest cycle through the component's first node, with that node at both ends.
    fn cycle_in(&self, component: &[NodeIndex<usize>]) -> Option<Vec<NodeId>> {
        let first = *component.iter().min()?;
        let reads: HashSet<_> = self.nodes[first.index()].dependencies.iter().map(|read| read.node).collect();
        if component.len() == 1 && !reads.contains(&first.index()) {
            return None;
        }
        let members: HashSet<_> = component.iter().copied().collect();
        let inside = NodeFiltered::from_fn(&self.edges, |node| members.contains(&node));
        let (_, path) =
            petgraph::algo::astar(&inside, first, |node| reads.contains(&node.index()), |_| 1, |_| 0)?;
        Some(path.into_iter().chain([first]).map(NodeIndex::index).collect())
    }

    fn check_config(&mut self) {
        let unset =
            || self.nodes.iter().filter(|node| node.is_input() && !self.config.contains_key(&node.name));
        let check = |key: &String| match self.by_name.get(key).map(|&id| &self.nodes[id]) {
            Some(node) if node.is_input() => None,
            Some(node) => Some(
                Error::new(
                    ErrorKind::Config,
                    format!("the config key `{key}` is the name of a computed node"),
                )
                .cause(format!("made by {}", self.describe(node)))
                .hint(format!("to replace its value, use --override {key}=VALUE")),
            ),
            // An unused key may serve another profile. One that is nearly an input is a slip, which a
            // default would hide.
            None => did_you_mean(key, unset().map(|node| node.name.as_str())).map(|hint| {
                Error::new(ErrorKind::Config, format!("no node reads the config key `{key}`")).hint(hint)
            }),
        };
        let errors: Vec<_> = self.config.keys().filter_map(check).collect();
        self.problems.extend(errors);
    }
}

fn source_order(function: &Function) -> (String, Option<u32>) {
    let (file, line) = function.location.rsplit_once(':').unwrap_or_default();
    (file.to_owned(), line.parse().ok())
}
