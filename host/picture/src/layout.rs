//! Places cards and routes edges, with dagre's layered layout.

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, Point, RankDir};
use wadi_graph::{Error, ErrorKind, Result};

use crate::route::Router;
use crate::{Direction, Picture};

/// Past these a picture cannot be read, and laying it out takes minutes.
const MOST_CARDS: usize = 2_000;
const MOST_EDGES: usize = 6_000;

#[derive(Clone, Copy)]
pub(crate) struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub(crate) struct Layout {
    pub width: f64,
    pub height: f64,
    pub cards: Vec<Rectangle>,
    pub clusters: Vec<Rectangle>,
    pub edges: Vec<Vec<Point>>,
}

/// `sizes` has each card's width and height.
pub(crate) fn lay_out(picture: &Picture, sizes: &[(f64, f64)]) -> Result<Layout> {
    let (cards, edges) = (picture.cards.len(), picture.edges.len());
    if cards > MOST_CARDS || edges > MOST_EDGES {
        let message = format!(
            "an SVG holds {MOST_CARDS} nodes and {MOST_EDGES} edges, but this has {cards} and {edges}"
        );
        return Err(Error::new(ErrorKind::Limit, message)
            .hint("draw a part with --upstream-of or --tag, or write DOT"));
    }
    if cards == 0 {
        return Ok(Layout {
            width: 0.0,
            height: 0.0,
            cards: Vec::new(),
            clusters: Vec::new(),
            edges: Vec::new(),
        });
    }
    let mut graph = Graph::new(GraphOptions { multigraph: true, compound: true, directed: true });
    let (rankdir, ranksep) = match picture.direction {
        Direction::Right => (RankDir::LR, 72.0),
        Direction::Left => (RankDir::RL, 72.0),
        Direction::Down => (RankDir::TB, 64.0),
        Direction::Up => (RankDir::BT, 64.0),
    };
    // A cluster's label lies in the gap between its border and its first card.
    let (nodesep, edgesep) = if picture.clusters.is_empty() { (14.0, 6.0) } else { (24.0, 12.0) };
    graph.set_graph(GraphLabel { rankdir, ranksep, nodesep, edgesep, ..GraphLabel::default() });
    let (card, cluster) =
        (|position: usize| format!("n{position}"), |position: usize| format!("c{position}"));
    (0..picture.clusters.len())
        .for_each(|position| _ = graph.set_node(cluster(position), NodeLabel::default()));
    for (position, (each, &(width, height))) in picture.cards.iter().zip(sizes).enumerate() {
        graph.set_node(card(position), NodeLabel { width, height, ..NodeLabel::default() });
        each.cluster.into_iter().for_each(|parent| _ = graph.set_parent(card(position), cluster(parent)));
    }
    for &(from, to) in &picture.edges {
        graph.set_edge_with_label(card(from), card(to), EdgeLabel { weight: 1.0, ..EdgeLabel::default() });
    }
    dugong::layout(&mut graph).map_err(Error::wrap(ErrorKind::Limit, "the graph cannot be laid out"))?;

    let rectangle = |id: String| {
        let &NodeLabel { x, y, width, height, .. } = graph.node(&id).expect("it was added");
        Rectangle { x: x.unwrap_or(0.0) - width / 2.0, y: y.unwrap_or(0.0) - height / 2.0, width, height }
    };
    let cards: Vec<_> = (0..cards).map(card).map(rectangle).collect();
    let router = Router::new(picture.direction, &cards);
    let route = |&(from, to): &(usize, usize)| {
        let lanes = &graph.edge(&card(from), &card(to), None).expect("it was added").points;
        router.route(&cards[from], &cards[to], lanes)
    };
    let edges: Vec<_> = picture.edges.iter().map(route).collect();
    let points = || edges.iter().flatten();
    Ok(Layout {
        width: points().map(|point| point.x).fold(graph.graph().width, f64::max),
        height: points().map(|point| point.y).fold(graph.graph().height, f64::max),
        cards,
        clusters: (0..picture.clusters.len()).map(cluster).map(rectangle).collect(),
        edges,
    })
}
