//! Links nodes by name, and finds what is wrong whatever the request.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::NodeFiltered;

use crate::define::define;
use crate::descriptor::Descriptor;
use crate::draft::{Replacing, expand, invalid};
use crate::{
    Assembly, Definition, Error, ErrorKind, Graph, ModuleSpec, Node, NodeId, Part, Rule, Type, did_you_mean,
};

impl Graph {
    /// The project's parts name modules by their positions in `modules`.
    pub fn resolve(modules: Vec<ModuleSpec>, project: &Assembly) -> Self {
        Self::resolve_with(modules, project, Replacing::Done)
    }

    /// One module with no project, to look at and not to run.
    pub fn of_module(descriptor: Arc<Descriptor>) -> Self {
        let slot = String::from("module");
        let project = Assembly { slots: [(slot.clone(), Part::Module(0))].into(), ..Assembly::default() };
        Self::resolve(vec![ModuleSpec { slot, descriptor, ..ModuleSpec::default() }], &project)
    }

    /// As if no node replaced another, to find the tags that a replacement would hide.
    pub fn resolve_unreplaced(modules: Vec<ModuleSpec>, project: &Assembly) -> Self {
        Self::resolve_with(modules, project, Replacing::Ignored)
    }

    fn resolve_with(modules: Vec<ModuleSpec>, project: &Assembly, replacing: Replacing) -> Self {
        let (expanded, mut problems, consulted) = expand(&modules, project, replacing);
        let mut config = project.config.clone();
        expanded.settings.into_iter().for_each(|(key, value)| _ = config.entry(key).or_insert(value));
        let nodes = expanded.drafts.into_iter().map(|draft| {
            // A node that is not valid keeps its name, so that its readers do not ask for an input.
            define(&draft).unwrap_or_else(|error| {
                let error = draft.blame(error);
                problems.push(error.clone());
                Node { definition: Definition::Unavailable(error), ..Node::input(&draft.name, &Type::Any) }
            })
        });
        let mut nodes: Vec<_> = nodes.collect();
        for node in nodes.iter_mut().filter(|node| node.module.is_some_and(|own| modules[own].is_native)) {
            if let Definition::Call(call) = &mut node.definition {
                call.is_unpredictable = call.cache == Some(false);
            }
        }
        let by_name: HashMap<_, _> =
            nodes.iter().enumerate().map(|(id, node)| (node.name.clone(), id)).collect();
        let mut graph = Self {
            modules,
            config,
            nodes,
            by_name,
            edges: DiGraph::default(),
            problems,
            consulted,
            spreads: Vec::new(),
        };
        let annotated = graph.nodes.len();
        graph.link();
        graph.infer_types();
        let problems: Vec<_> = graph
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(id, node)| graph.misfits(id, node, annotated))
            .collect();
        graph.problems.extend(problems);
        graph.check_cycles();
        graph.check_config();
        graph
    }

    /// A name that nothing produces becomes an input.
    fn link(&mut self) {
        for id in 0..self.nodes.len() {
            let mut dependencies = std::mem::take(&mut self.nodes[id].dependencies);
            for dependency in &mut dependencies {
                dependency.node = self.by_name.get(&dependency.name).copied().unwrap_or_else(|| {
                    self.by_name.insert(dependency.name.clone(), self.nodes.len());
                    self.nodes.push(Node::input(&dependency.name, &dependency.ty));
                    self.nodes.len() - 1
                });
            }
            self.nodes[id].dependencies = dependencies;
        }
        self.nodes.iter().for_each(|_| _ = self.edges.add_node(()));
        for (id, node) in self.nodes.iter().enumerate() {
            let mut reads: Vec<_> =
                node.dependencies.iter().map(|dependency| (dependency.node, id)).collect();
            reads.sort_unstable();
            reads.dedup();
            self.edges.extend_with_edges(reads);
        }
    }

    /// What is wrong between one node and its neighbours. Nodes below `drafted` were written somewhere.
    fn misfits(&self, id: NodeId, node: &Node, drafted: usize) -> Vec<Error> {
        let mut errors = Vec::new();
        for dependency in &node.dependencies {
            let producer = &self.nodes[dependency.node];
            let has_type = !matches!(
                producer.definition,
                Definition::Input { is_declared: false } | Definition::Unavailable(_)
            );
            let complaint = match (&node.definition, producer.returns.ty()) {
                _ if !has_type => continue,
                (_, ty) if !dependency.accepts(ty) => {
                    format!("takes `{}` as {}", producer.name, dependency.ty)
                }
                (Definition::Extract { field, fill: None, .. }, Type::Record(fields))
                    if fields
                        .iter()
                        .all(|each| each.name != *field || !each.ty.widens_to(&node.defined_type())) =>
                {
                    format!("takes a field `{field}: {}` from `{}`", node.defined_type(), producer.name)
                }
                (Definition::Extract { .. }, ty)
                    if !matches!(ty, Type::Table | Type::Record(_) | Type::Any) =>
                {
                    format!("is extracted from `{}` as from a table or a record", producer.name)
                }
                _ => continue,
            };
            let error = invalid(format!("`{}` {complaint}, but it is {}", node.name, producer.returns))
                .cause(format!("read by {}", self.describe(node)))
                .cause(format!("made by {}", self.describe(producer)));
            errors.push(error.hint("only lossless widening is automatic; convert it in a node"));
        }
        let is_read = || self.edges.neighbors(NodeIndex::new(id)).next().is_some();
        if id < drafted && matches!(node.definition, Definition::Input { is_declared: false }) && !is_read() {
            let others = self.names().filter(|name| *name != node.name);
            let error = invalid(format!(
                "[nodes] in wadi.toml has `{}`, but no node has or reads that name",
                node.name
            ));
            errors.push(
                error
                    .maybe_hint(did_you_mean(&node.name, others))
                    .hint("declare an input with `input = \"TYPE\"`"),
            );
        }
        for check in node.checks.iter().filter(|_| !matches!(node.definition, Definition::Unavailable(_))) {
            let misfit = match &check.rule {
                Rule::Holds(name) => match self.find(name).map(|id| &self.nodes[id]) {
                    Ok(verdict) if !verdict.is_input() && verdict.returns.ty().widens_to(&Type::Bool) => {
                        continue;
                    }
                    Ok(verdict) => invalid(format!("{} is not a node of bools", self.describe(verdict))),
                    Err(error) => error,
                },
                rule if rule.suits(node.returns.ty()) => continue,
                // A reader's type says little of what an input holds.
                Rule::Type(_) if node.is_input() || check.warn => continue,
                _ => invalid(format!("it is {}", node.returns)),
            };
            errors.push(misfit.context(format!("{} cannot pass the check `{check}`", self.describe(node))));
        }
        errors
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
        let consulted = &self.consulted;
        let unset = || {
            let inputs = self.nodes.iter().filter(|node| node.is_input()).map(|node| &node.name);
            inputs.chain(consulted).filter(|name| !self.config.contains_key(*name)).map(String::as_str)
        };
        let check = |key: &String| match self.by_name.get(key).map(|&id| &self.nodes[id]) {
            _ if consulted.contains(key.rsplit('.').next()?) => None,
            Some(node) if node.is_input() => None,
            // A table of that name is the config of a mount.
            Some(_)
                if self.config[key].to_json().is_object()
                    && self.names().any(|name| name.starts_with(&format!("{key}."))) =>
            {
                None
            }
            Some(node) => Some(
                Error::new(
                    ErrorKind::Config,
                    format!("the config key `{key}` is the name of a computed node"),
                )
                .cause(format!("made by {}", self.describe(node)))
                .hint(format!("to replace its value, use --override {key}=VALUE")),
            ),
            // An unused key may serve another profile. One that is nearly an input is a slip, which a
            // default or another variant would hide.
            None => {
                let mounted = self
                    .config
                    .keys()
                    .filter(|other| other.contains('.') && self.by_name.contains_key(*other));
                let mounted = mounted.map(String::as_str).filter(|other| {
                    other.rsplit_once('.').map(|parts| parts.0) == key.rsplit_once('.').map(|parts| parts.0)
                });
                did_you_mean(key, unset().chain(mounted)).map(|hint| {
                    Error::new(ErrorKind::Config, format!("no node reads the config key `{key}`")).hint(hint)
                })
            }
        };
        let errors: Vec<_> = self.config.keys().filter_map(check).collect();
        self.problems.extend(errors);
    }
}
