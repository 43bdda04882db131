//! How to compute nodes over rows that lie on many machines, and which nodes cannot be computed so.

use crate::fitted::{Given, is_folded, positions};
use crate::plan::Plan;
use crate::{Definition, Error, ErrorKind, Graph, Node, NodeId, Pin, Reach, Read, Result, Setting};

/// What is to be computed over a frame.
pub struct Spreading<'a> {
    pub outputs: &'a [NodeId],
    /// The nodes that the frame's columns supply.
    pub columns: &'a [NodeId],
    /// What the caller supplies, inputs too.
    pub given: &'a [Pin<'a>],
    /// Whether the frame's rows have an order, and whether they are in groups.
    pub has_order: bool,
    pub has_groups: bool,
}

/// After the rounds, each output follows from one row of the frame and from what the rounds have learnt.
#[derive(Debug)]
pub struct Distribution {
    pub rounds: Vec<Round>,
    /// For each of the graph's nodes, whether it has a value for each row of the frame.
    pub varies: Vec<bool>,
    /// The nodes that have checks.
    pub checked: Vec<NodeId>,
}

#[derive(Debug, PartialEq)]
pub enum Round {
    /// They depend on no row, so they are computed once.
    Constants(Vec<NodeId>),
    /// Each piece of the frame is folded alone, and the states are merged. These are their names.
    Folds(Vec<String>),
    /// The rows are brought together by these keys, or with none into ranges of their order.
    Windows { nodes: Vec<NodeId>, keys: Vec<NodeId>, order: Option<NodeId> },
    /// They take all rows at once, and so run on each group.
    Groups(Vec<NodeId>),
}

/// The nodes that run for each of a fan-out's items with no sight of the others.
#[derive(Debug)]
pub struct Scatter {
    pub fan_out: NodeId,
    /// What else they read. An input among these may have no value, and so be left to its readers' defaults.
    pub constants: Vec<NodeId>,
    /// What is computed on the way to those, is read again later, and might then differ.
    pub unrepeatable: Vec<NodeId>,
    /// Those whose values must come back.
    pub results: Vec<NodeId>,
}

fn collects(node: &Node) -> bool {
    let reads: Vec<&Read> = match &node.definition {
        Definition::Call(call) => call.arguments.iter().flat_map(|argument| &argument.reads).collect(),
        Definition::Alias(read) => vec![read],
        _ => Vec::new(),
    };
    Read::sources(reads).any(|(_, is_collected)| is_collected)
}

fn is_impure(node: &Node) -> bool {
    node.call().is_some_and(|call| call.effect.is_none() && !call.is_pure())
}

fn sees(node: &Node, given: Given, wanted: Reach, varies: &[bool]) -> bool {
    node.reaches(given)
        .iter()
        .any(|(reach, reads)| *reach == wanted && reads.iter().any(|&at| varies[node.dependencies[at].node]))
}

/// What a node still waits for a round to do.
#[derive(Clone, Copy, Default, PartialEq)]
struct Waits {
    folds: bool,
    window: bool,
    group: bool,
    constant: bool,
}

const DRAWS: (&str, &str) = ("its draws go by the number of each row", "seed it from a column instead");

impl Graph {
    fn refusal(&self, node: &Node, (reason, hint): (&str, &str)) -> Error {
        Error::new(ErrorKind::Graph, format!("{} cannot be distributed", self.describe(node)))
            .cause(reason)
            .hint(hint)
    }

    /// For a node that reads the frame's rows.
    fn waits(&self, node: &Node, given: Given, varies: &[bool], asked: &Spreading<'_>) -> Result<Waits> {
        let call = node.call();
        let folded = call
            .iter()
            .filter(|_| given == Given::Nothing)
            .flat_map(|call| call.arguments.iter().filter(is_folded));
        let folded: Vec<_> = folded
            .map(|each| positions(&each.reads).iter().any(|&at| varies[node.dependencies[at].node]))
            .collect();
        let [window, group, table] = [Reach::Window, Reach::AllRows, Reach::Table]
            .map(|reach| sees(node, Given::Folds, reach, varies));
        let (ahead, split) =
            ("compute it before or after, with the cluster's own operations", "make two nodes of it");
        let obstacles = [
            (table, ("it is a query, a lookup or a saver, and takes the frame as a table", ahead)),
            (node.fans_out || collects(node), ("it fans out over the frame's rows, or collects them", ahead)),
            (
                group && !asked.has_groups,
                ("it takes all rows at once", "give `group_by` to run it on each group, or make it a fold"),
            ),
            (
                node.row_sources().is_none(),
                ("it makes rows of its own", "if it gives one row for each that it takes, mark it `per_row`"),
            ),
            (call.is_some_and(|call| call.draws.is_some()), DRAWS),
            (
                window && !asked.has_order && self.order_of(node, varies).is_none(),
                (
                    "it has a window, and a frame's rows have no order",
                    "give `order_by`, or give the window an `order`",
                ),
            ),
            (window && group, ("it takes both a window and all rows", split)),
            (
                folded.contains(&true) && folded.contains(&false),
                ("it folds both the frame and other rows", split),
            ),
        ];
        match obstacles.into_iter().find(|(is_so, _)| *is_so) {
            Some((_, obstacle)) => Err(self.refusal(node, obstacle)),
            None => Ok(Waits { folds: folded.contains(&true), window, group, constant: false }),
        }
    }

    fn order_of(&self, node: &Node, varies: &[bool]) -> Option<NodeId> {
        let (_, read) = node.call()?.window.iter().find(|(setting, _)| *setting == Setting::Order)?;
        positions([read]).first().map(|&at| node.dependencies[at].node).filter(|&order| varies[order])
    }

    /// Reports every node that cannot be distributed, before anything runs.
    pub fn distribute(&self, asked: &Spreading<'_>) -> Result<Distribution> {
        let columns = asked.columns.iter().map(|&id| Pin { node: &self.nodes[id].name, parameter: None });
        let pins: Vec<_> = columns.chain(asked.given.iter().copied()).collect();
        let needed = self.needed_with(asked.outputs, &pins);
        let (mut varies, mut waits) =
            (vec![false; self.nodes.len()], vec![Waits::default(); self.nodes.len()]);
        let (mut refusals, mut shipped) = (Vec::new(), asked.outputs.to_vec());
        asked.columns.iter().for_each(|&id| varies[id] = true);
        for &id in &needed {
            let (node, given) = (&self.nodes[id], self.given(id, &pins));
            if node.reads_given(given).any(|read| varies[read]) {
                waits[id] = self
                    .waits(node, given, &varies, asked)
                    .map_err(|refusal| refusals.push(refusal))
                    .unwrap_or_default();
                varies[id] = node
                    .reads_given(if waits[id].folds { Given::Folds } else { given })
                    .any(|read| varies[read]);
                shipped.extend(node.reads_given(given));
            }
        }

        // Any other input has a default, which is its reader's own.
        let has_value =
            |id: &NodeId| self.kind(&self.nodes[*id]) != "input" || self.given(*id, &pins) == Given::Value;
        let checked: Vec<_> = needed
            .iter()
            .copied()
            .filter(|&id| !self.nodes[id].checks.is_empty())
            .filter(has_value)
            .collect();
        let waiting = needed.iter().filter(|&&id| waits[id] != Waits::default());
        let waiting = waiting.flat_map(|&id| self.nodes[id].reads_given(self.given(id, &pins)));
        let repeated = self.needed_given(
            waiting.chain(checked.iter().copied()).collect(),
            |id| self.given(id, &pins),
            true,
        );
        let obstacle = (
            "it would run again for a later fold, window or check, and might give other values",
            "compute it in a call of its own, and keep that frame; or give a trusted function a version",
        );
        let unstable = repeated
            .into_iter()
            .filter(|&id| varies[id] && is_impure(&self.nodes[id]) && self.given(id, &pins) != Given::Value);
        Error::all(refusals.into_iter().chain(unstable.map(|id| self.refusal(&self.nodes[id], obstacle))))?;

        shipped.extend(needed.iter().filter(|&&id| is_impure(&self.nodes[id])).chain(&checked));
        shipped.into_iter().filter(has_value).for_each(|id| waits[id].constant = !varies[id]);
        let rounds = std::iter::from_fn(|| self.next_round(&needed, &pins, &varies, &mut waits)).collect();
        Ok(Distribution { rounds, varies, checked })
    }

    /// A shuffle comes last, since it loses the order of the rows and every later pass repeats it.
    fn next_round(
        &self,
        needed: &[NodeId],
        pins: &[Pin<'_>],
        varies: &[bool],
        waits: &mut [Waits],
    ) -> Option<Round> {
        let (mut is_known, mut ready) = (vec![false; self.nodes.len()], Vec::new());
        for &id in needed {
            if self.nodes[id].reads_given(self.given(id, pins)).all(|read| is_known[read]) {
                is_known[id] = Waits { constant: false, ..waits[id] } == Waits::default();
                ready.push(id);
            }
        }
        let mut take = |flag: &dyn Fn(NodeId, &mut Waits) -> Option<&mut bool>| {
            let taken: Vec<_> = ready
                .iter()
                .copied()
                .filter(|&id| flag(id, &mut waits[id]).is_some_and(std::mem::take))
                .collect();
            Some(taken).filter(|taken| !taken.is_empty())
        };
        if let Some(nodes) = take(&|_, own| (!own.folds).then_some(&mut own.constant)) {
            return Some(Round::Constants(nodes));
        }
        if let Some(nodes) = take(&|_, own| Some(&mut own.folds)) {
            let states = nodes.into_iter().map(|id| &self.nodes[id]).flat_map(|node| {
                let folded = node
                    .call()
                    .into_iter()
                    .flat_map(|call| &call.arguments)
                    .enumerate()
                    .filter(|(_, each)| is_folded(each));
                folded.map(|(position, _)| Pin { node: &node.name, parameter: Some(position) }.name())
            });
            return Some(Round::Folds(states.collect()));
        }
        let layout = |id: NodeId| {
            let node = &self.nodes[id];
            (Vec::from_iter(node.keys().into_iter().filter(|&key| varies[key])), self.order_of(node, varies))
        };
        take(&|_, own| Some(&mut own.group)).map(Round::Groups).or_else(|| {
            let shared = layout(*ready.iter().find(|&&id| waits[id].window)?);
            let nodes = ready
                .iter()
                .copied()
                .filter(|&id| layout(id) == shared && std::mem::take(&mut waits[id].window))
                .collect();
            Some(Round::Windows { nodes, keys: shared.0, order: shared.1 })
        })
    }

    /// The plan's first fan-out that is not `given`.
    pub fn scatter(&self, plan: &Plan, outputs: &[NodeId], given: &[Pin<'_>]) -> Result<Option<Scatter>> {
        let needed = self.needed_with(outputs, given);
        let runs = |id: &NodeId| self.given(*id, given) != Given::Value;
        let Some(fan_out) = needed.iter().copied().filter(runs).find(|&id| self.nodes[id].fans_out) else {
            return Ok(None);
        };
        if self.nodes[fan_out]
            .row_sources()
            .into_iter()
            .flatten()
            .any(|(source, collects)| !collects && !plan.is_scalar[source])
        {
            return Err(self.refusal(
                &self.nodes[fan_out],
                ("it fans out inside another fan-out, or for each row", "fan out once, over all the pairs"),
            ));
        }
        let (after, mut is_own) =
            (self.downstream(vec![fan_out], |id| runs(&id)), vec![false; self.nodes.len()]);
        is_own[fan_out] = true;
        for id in needed.iter().copied().filter(|&id| id != fan_out && after[id] && !plan.is_scalar[id]) {
            let node = &self.nodes[id];
            let sees_others = [Reach::AllRows, Reach::Window, Reach::Table]
                .into_iter()
                .any(|reach| sees(node, Given::Nothing, reach, &after));
            is_own[id] = !(sees_others || node.fans_out || collects(node))
                && node.row_sources().is_some()
                && node.dependencies.iter().all(|read| is_own[read.node] || !after[read.node]);
            if is_own[id] && node.call().is_some_and(|call| call.draws.is_some()) {
                return Err(self.refusal(node, DRAWS));
            }
        }
        let (own, others): (Vec<_>, Vec<_>) =
            needed.iter().copied().filter(|&id| id != fan_out).partition(|&id| is_own[id]);
        let reads = |ids: &[NodeId]| {
            Vec::from_iter(ids.iter().flat_map(|&id| self.nodes[id].reads_given(self.given(id, given))))
        };
        let (read_inside, read_outside) = (reads(&own), reads(&others));
        let constants: Vec<_> = others.iter().copied().filter(|id| read_inside.contains(id)).collect();
        let first = [&constants[..], &[fan_out]].concat();
        let (early, impure) = (self.needed_with(&first, given), needed.iter().copied().filter(runs));
        let impure = Vec::from_iter(impure.filter(|&id| is_impure(&self.nodes[id])));
        let may_differ = self.made_from(&impure, &early, given);
        let read_late = reads(&Vec::from_iter(others.iter().copied().filter(|id| !early.contains(id))));
        let unrepeatable = early.into_iter().filter(|id| {
            may_differ[*id] && !first.contains(id) && (read_late.contains(id) || outputs.contains(id))
        });
        let is_wanted = |id: &NodeId| {
            read_outside.contains(id) || outputs.contains(id) || !self.nodes[*id].checks.is_empty()
        };
        Ok(Some(Scatter {
            fan_out,
            constants,
            unrepeatable: unrepeatable.collect(),
            results: own.into_iter().filter(is_wanted).collect(),
        }))
    }
}
