//! What a run learns from many rows, which another run can be given in place of those rows.

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;
use serde::{Deserialize, Serialize};

use crate::descriptor::View;
use crate::plan::Plan;
use crate::schedule::postorder;
use crate::{Argument, Call, Definition, Graph, Node, NodeId, Purpose, Read, Type};

/// One piece of fitted state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin<'a> {
    pub node: &'a str,
    /// The position of a `Folded` parameter, whose state it is. Without one it is the node's value.
    pub parameter: Option<usize>,
}

impl<'a> Pin<'a> {
    /// `node`, or `node#parameter`. Either can be asked for as an output.
    pub fn parse(name: &'a str) -> Self {
        let state = name.split_once('#').and_then(|(node, position)| Some((node, position.parse().ok()?)));
        state.map_or(Self { node: name, parameter: None }, |(node, at)| Self { node, parameter: Some(at) })
    }

    pub fn name(&self) -> String {
        self.parameter.map_or_else(|| self.node.to_owned(), |position| format!("{}#{position}", self.node))
    }
}

/// What fitted state is only good with: a line for each node, of its wiring, its code or its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// All that made the state, back to the loaders and the inputs.
    upstream: BTreeMap<String, String>,
    /// What reads the state, which fixes the order of a model's features.
    readers: BTreeMap<String, String>,
}

impl Recipe {
    /// Each node that is not now as it was, with both lines. A reader may be gone.
    pub fn changes<'a>(&'a self, now: &'a Self) -> Vec<(&'a str, &'a str, &'a str)> {
        let upstream = self
            .upstream
            .iter()
            .map(|(name, was)| (name, was, now.upstream.get(name).map_or("gone", String::as_str)));
        let readers =
            self.readers.iter().filter_map(|(name, was)| Some((name, was, now.readers.get(name)?.as_str())));
        upstream
            .chain(readers)
            .filter(|(_, was, is)| was != is)
            .map(|(name, was, is)| (name.as_str(), was.as_str(), is))
            .collect()
    }
}

/// How much of a node comes from outside the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Given {
    Nothing,
    Folds,
    Value,
}

/// How a node's value for one row rests on other rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It folds or gathers all of them.
    AllRows,
    Window,
    /// It is a query, a lookup or a saver, and takes them as a table.
    Table,
}

pub(crate) fn is_folded(argument: &&Argument) -> bool {
    matches!(argument.view, View::Folded { .. })
}

pub(crate) fn positions<'a>(reads: impl IntoIterator<Item = &'a Read>) -> Vec<usize> {
    Read::sources(reads).map(|(position, _)| position).collect()
}

impl Call {
    /// The dependencies that it still reads once its folds are pinned.
    fn beside_folds(&self) -> Vec<usize> {
        let arguments = self.arguments.iter().filter(|each| !is_folded(each)).flat_map(|each| &each.reads);
        positions(arguments.chain(self.window.iter().map(|(_, read)| read)).chain(&self.keys))
    }
}

impl Node {
    pub(crate) fn reads_given(&self, given: Given) -> impl Iterator<Item = NodeId> {
        let kept = match (given, &self.definition) {
            (Given::Value, _) => Some(Vec::new()),
            (Given::Folds, Definition::Call(call)) => Some(call.beside_folds()),
            _ => None,
        };
        let is_kept = move |position: &usize| kept.as_ref().is_none_or(|kept| kept.contains(position));
        (0..self.dependencies.len()).filter(is_kept).map(|position| self.dependencies[position].node)
    }

    /// The nodes that its windows and folds are kept apart by.
    pub fn keys(&self) -> Vec<NodeId> {
        let Definition::Call(call) = &self.definition else { return Vec::new() };
        positions(&call.keys).into_iter().map(|position| self.dependencies[position].node).collect()
    }

    /// The node that orders its window.
    pub fn order(&self) -> Option<NodeId> {
        let (_, read) = self.call()?.window.iter().find(|(setting, _)| *setting == crate::Setting::Order)?;
        positions([read]).first().map(|&position| self.dependencies[position].node)
    }

    /// Each way that it sees more than one row, and the dependencies that it sees so.
    pub(crate) fn reaches(&self, given: Given) -> Vec<(Reach, Vec<usize>)> {
        let reach = |view: &View| match view {
            View::Value(_) | View::Batch => None,
            View::Folded { .. } if given == Given::Folds => None,
            View::Folded { .. } | View::Column(_) | View::Table => Some(Reach::AllRows),
            View::Window(_) => Some(Reach::Window),
            View::Relation => Some(Reach::Table),
        };
        match &self.definition {
            _ if given == Given::Value => Vec::new(),
            Definition::Call(call) => call
                .arguments
                .iter()
                .filter_map(|each| Some((reach(&each.view)?, positions(&each.reads))))
                .collect(),
            Definition::Effect(effect, reads) => {
                vec![(Reach::Table, positions(&reads[effect.values.len()..]))]
            }
            Definition::Lookup { table, .. } => vec![(Reach::Table, positions([table]))],
            _ => Vec::new(),
        }
    }
}

impl Graph {
    /// The state that these outputs rest on, nearest to them: each scalar that is made of rows, each loaded
    /// value or model, and the folds of nodes that also run for each row.
    pub fn pins(&self, outputs: &[NodeId], plan: &Plan) -> Vec<Pin<'_>> {
        let given = |id: NodeId| {
            let node = &self.nodes[id];
            let is_fitted = match node.effect() {
                Some(effect) => effect.purpose == Purpose::Value,
                None => {
                    matches!(node.returns.ty(), Type::Opaque(_))
                        || node.dependencies.iter().any(|read| !plan.is_scalar[read.node])
                }
            };
            match &node.definition {
                Definition::Input { .. } => Given::Nothing,
                _ if plan.is_scalar[id] && (is_fitted || plan.overridden.contains(&id)) => Given::Value,
                _ if plan.overridden.contains(&id) => Given::Nothing,
                Definition::Call(call) if call.arguments.iter().any(|each| is_folded(&each)) => Given::Folds,
                _ => Given::Nothing,
            }
        };
        let pins = |id: NodeId| {
            let pin = |parameter| Pin { node: &self.nodes[id].name, parameter };
            match (given(id), &self.nodes[id].definition) {
                (Given::Value, _) => vec![pin(None)],
                (Given::Folds, Definition::Call(call)) => {
                    let folded = call.arguments.iter().enumerate().filter(|(_, each)| is_folded(each));
                    folded.map(|(position, _)| pin(Some(position))).collect()
                }
                _ => Vec::new(),
            }
        };
        self.needed_given(outputs.to_vec(), given, true).into_iter().flat_map(pins).collect()
    }

    pub fn recipe(&self, pins: &[Pin<'_>]) -> Recipe {
        let pinned: Vec<_> = pins.iter().filter_map(|pin| self.position(pin.node)).collect();
        let is_made = |id: &NodeId| self.nodes[*id].effect().is_none();
        let reads = |id: NodeId| self.nodes[id].reads_given(Given::Nothing).filter(is_made);
        let line =
            |with_code| move |id: NodeId| Some((self.nodes[id].name.clone(), self.line(id, with_code)?));
        let readers =
            pinned.iter().flat_map(|&id| self.edges.neighbors(NodeIndex::new(id))).map(NodeIndex::index);
        Recipe {
            upstream: postorder(pinned.iter().copied().filter(is_made), reads)
                .into_iter()
                .filter_map(line(true))
                .collect(),
            readers: readers.filter(is_made).filter_map(line(false)).collect(),
        }
    }

    fn line(&self, id: NodeId, with_code: bool) -> Option<String> {
        let node = &self.nodes[id];
        match (&node.definition, node.module.filter(|_| with_code)) {
            (Definition::Input { .. }, _) => {
                self.config.get(&node.name).map(|value| format!("the config value {value}"))
            }
            (Definition::Call(_), Some(module)) => {
                Some(format!("{} in the module {}", node.wiring_with_defaults(), self.modules[module].digest))
            }
            // A loader's column may come from another loader, or from the caller.
            (Definition::Extract { .. }, _) => None,
            _ => Some(node.wiring_with_defaults()),
        }
    }

    /// What these outputs need once `pins` are given, dependencies first.
    pub fn needed_with(&self, outputs: &[NodeId], pins: &[Pin<'_>]) -> Vec<NodeId> {
        self.needed_given(outputs.to_vec(), |id| self.given(id, pins), true)
    }

    pub(crate) fn given(&self, id: NodeId, pins: &[Pin<'_>]) -> Given {
        let own = pins.iter().find(|pin| pin.node == self.nodes[id].name);
        own.map_or(Given::Nothing, |pin| if pin.parameter.is_some() { Given::Folds } else { Given::Value })
    }

    /// For each node, whether a run of `needed` makes it from one of `sources`.
    pub fn made_from(&self, sources: &[NodeId], needed: &[NodeId], pins: &[Pin<'_>]) -> Vec<bool> {
        let mut is_made = vec![false; self.nodes.len()];
        sources.iter().for_each(|&source| is_made[source] = true);
        for &id in needed {
            is_made[id] =
                is_made[id] || self.nodes[id].reads_given(self.given(id, pins)).any(|read| is_made[read]);
        }
        is_made
    }

    /// The needed nodes whose values change with which rows of `sources` a run happens to be given.
    pub fn reaching(&self, sources: &[NodeId], needed: &[NodeId], pins: &[Pin<'_>]) -> Vec<(NodeId, Reach)> {
        let is_made = self.made_from(sources, needed, pins);
        let mut found = Vec::new();
        for &id in needed {
            let node = &self.nodes[id];
            let reaches = node.reaches(self.given(id, pins)).into_iter();
            let over_sources =
                reaches.filter(|(_, reads)| reads.iter().any(|&at| is_made[node.dependencies[at].node]));
            found.extend(over_sources.map(|(reach, _)| (id, reach)));
        }
        found.dedup();
        found
    }
}
