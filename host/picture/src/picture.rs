//! What a picture shows, whatever its format.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;
use wadi_graph::{Graph, Node, NodeId, Result};

use crate::look::{Look, Role};
use crate::{Direction, View};

/// A type or a column is cut here, and a schema after this many columns. The tooltip has the type whole.
const LONGEST_LINE: usize = 40;
const MOST_COLUMNS: usize = 30;

pub struct Picture {
    pub(crate) direction: Direction,
    pub(crate) cards: Vec<Card>,
    /// From and to, as positions in `cards`.
    pub(crate) edges: Vec<(usize, usize)>,
    pub(crate) clusters: IndexSet<String>,
    pub(crate) legend: Vec<(String, Look)>,
}

pub(crate) struct Card {
    pub name: String,
    /// Under the name: the type, and then any columns.
    pub lines: Vec<String>,
    pub tooltip: String,
    pub look: Look,
    pub cluster: Option<usize>,
}

pub struct Sketch {
    pub name: String,
    pub lines: Vec<String>,
    pub role: Role,
}

impl Picture {
    pub fn new(graph: &Graph, view: &View) -> Result<Self> {
        let (outputs, overrides) =
            (graph.find_all(&view.outputs)?, HashSet::<NodeId>::from_iter(graph.find_all(&view.overrides)?));
        let mut shown = graph.select(&view.selection)?;
        if !outputs.is_empty() {
            let needed: HashSet<_> =
                graph.needed(outputs.clone(), |id| overrides.contains(&id), true).into_iter().collect();
            shown.retain(|id| needed.contains(id));
        }
        let outputs: HashSet<_> = outputs.into_iter().collect();
        shown.retain(|id| !view.hide_inputs || !graph.nodes()[*id].is_input() || outputs.contains(id));

        let (mut clusters, mut roles, mut styles) = (IndexSet::new(), BTreeSet::new(), BTreeSet::new());
        let card = |&id: &NodeId| {
            let node = &graph.nodes()[id];
            let role = match graph.kind(node) {
                _ if overrides.contains(&id) && !node.is_input() => Role::Override,
                "unavailable" => Role::Unavailable,
                _ if outputs.contains(&id) && !node.is_input() => Role::Output,
                "input" => Role::Input,
                "config" => Role::Config,
                _ => Role::Node,
            };
            let style = view.styles.iter().rposition(|style| style.tag.matches(node));
            roles.insert(role);
            styles.extend(style);
            Card {
                name: node.name.clone(),
                lines: lines(graph, node, view.schemas),
                tooltip: tooltip(graph, node),
                look: style
                    .into_iter()
                    .fold(role.look(), |look, style| look.styled(&view.styles[style].colour)),
                cluster: cluster(graph, node)
                    .filter(|_| view.clusters)
                    .map(|label| clusters.insert_full(label).0),
            }
        };
        let cards = shown.iter().map(card).collect();

        let positions: HashMap<_, _> =
            shown.iter().enumerate().map(|(position, &id)| (id, position)).collect();
        let mut edges = IndexSet::new();
        for (to, id) in shown.iter().enumerate().filter(|(_, id)| !overrides.contains(id)) {
            let reads = graph.nodes()[*id].dependencies.iter().filter_map(|read| positions.get(&read.node));
            edges.extend(reads.map(|&from| (from, to)));
        }
        let roles = roles.into_iter().map(|role| (role.label().to_owned(), role.look()));
        let styles = styles.into_iter().map(|style| &view.styles[style]);
        let styles = styles.map(|style| (style.tag.to_string(), Role::Node.look().styled(&style.colour)));
        let legend = roles.chain(styles).filter(|_| !view.hide_legend).collect();
        Ok(Self { direction: view.direction, cards, edges: edges.into_iter().collect(), clusters, legend })
    }

    /// From cards alone, for a graph that is no longer at hand. `edges` are positions in `cards`.
    pub fn sketched(cards: impl IntoIterator<Item = Sketch>, edges: Vec<(usize, usize)>) -> Self {
        let card = |Sketch { name, lines, role }: Sketch| Card {
            tooltip: name.clone(),
            name,
            lines,
            look: role.look(),
            cluster: None,
        };
        let cards = cards.into_iter().map(card).collect();
        Self { direction: Direction::Right, cards, edges, clusters: IndexSet::new(), legend: Vec::new() }
    }

    /// Each card's name, and each edge's ends as positions among those. An SVG has both in this order.
    pub fn parts(&self) -> (Vec<&str>, &[(usize, usize)]) {
        (self.cards.iter().map(|card| card.name.as_str()).collect(), &self.edges)
    }

    /// The positions of the cards in a cluster, or in none.
    pub(crate) fn members(&self) -> HashMap<Option<usize>, Vec<usize>> {
        let mut members: HashMap<_, Vec<_>> = HashMap::from([(None, Vec::new())]);
        self.cards
            .iter()
            .enumerate()
            .for_each(|(position, card)| members.entry(card.cluster).or_default().push(position));
        members
    }
}

fn cluster(graph: &Graph, node: &Node) -> Option<String> {
    match (node.namespace.as_str(), node.module.map(|module| graph.slot(module))) {
        ("", slot) => slot.map(str::to_owned),
        (namespace, Some(slot)) => Some(format!("{namespace} ({slot})")),
        (namespace, None) => Some(namespace.to_owned()),
    }
}

fn lines(graph: &Graph, node: &Node, schemas: bool) -> Vec<String> {
    let value = graph.config().get(&node.name).filter(|_| node.is_input()).map(|value| format!(" = {value}"));
    let checks = match node.checks.len() {
        0 => String::new(),
        1 => ", 1 check".to_owned(),
        count => format!(", {count} checks"),
    };
    let columns = if schemas { node.returns.columns() } else { &[] };
    let more = (columns.len() > MOST_COLUMNS).then(|| format!("and {} more", columns.len() - MOST_COLUMNS));
    let lines = [node.type_name() + &value.unwrap_or_default()].into_iter();
    let lines = lines.chain(columns.iter().take(MOST_COLUMNS).map(ToString::to_string)).chain(more);
    let cut = |line: String| {
        line.char_indices().nth(LONGEST_LINE).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
    };
    let mut lines: Vec<_> = lines.map(cut).collect();
    lines[0] += &checks;
    lines.extend(graph.is_native(node).then(|| "unsandboxed".to_owned()));
    lines
}

fn tooltip(graph: &Graph, node: &Node) -> String {
    let place = node.module.map(|module| format!("{}, {}", graph.slot(module), node.location));
    let tags = node.tag_filters().map(|tag| format!("tag: {tag}"));
    let checks = node.checks.iter().map(|check| format!("check: {check}"));
    let lines = [format!("{}: {}", node.name, node.type_name()), node.doc.clone()]
        .into_iter()
        .chain(tags)
        .chain(checks)
        .chain(place);
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
