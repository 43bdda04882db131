//! Keeps edges clear of cards.
//!
//! Cards stand in ranks. dagre leaves each edge a lane through every rank that it crosses, but joins
//! the lanes' middles, which cuts corners off wide cards. Here an edge bends only between ranks.

use std::ops::Range;

use dugong::Point;

use crate::Direction;
use crate::layout::Rectangle;

/// Measures *along* the way that data flows, and *across* it.
pub(crate) struct Router {
    direction: Direction,
    ranks: Vec<Range<f64>>,
}

impl Router {
    pub fn new(direction: Direction, cards: &[Rectangle]) -> Self {
        let mut router = Self { direction, ranks: Vec::new() };
        let mut spans: Vec<_> = cards.iter().map(|card| router.place(card).0).collect();
        spans.sort_by(|a, b| a.start.total_cmp(&b.start));
        for span in spans {
            match router.ranks.last_mut() {
                Some(rank) if span.start < rank.end => rank.end = rank.end.max(span.end),
                _ => router.ranks.push(span),
            }
        }
        router
    }

    /// Points to join with curves that leave and arrive in the way that data flows.
    pub fn route(&self, from: &Rectangle, to: &Rectangle, lanes: &[Point]) -> Vec<Point> {
        let ((source, leaves), (target, arrives)) = (self.place(from), self.place(to));
        let rank_of = |along: f64| self.ranks.partition_point(|rank| rank.end < along);
        let (first, last) = (rank_of(source.start), rank_of(target.start));
        if first >= last {
            // Only a cycle goes against the flow.
            return lanes.to_vec();
        }
        let mut points = vec![(source.end, leaves), (self.ranks[first].end, leaves)];
        for (along, across) in lanes.iter().map(|&point| self.measure(point)) {
            let rank = rank_of(along);
            if first < rank && rank < last && self.ranks[rank].contains(&along) {
                points.extend([(self.ranks[rank].start, across), (self.ranks[rank].end, across)]);
            }
        }
        points.extend([(self.ranks[last].start, arrives), (target.start, arrives)]);
        points.dedup();
        points.into_iter().map(|point| self.point(point)).collect()
    }

    /// A card's span along, and its middle across.
    fn place(&self, &Rectangle { x, y, width, height }: &Rectangle) -> (Range<f64>, f64) {
        let (a, b) = (self.measure(Point { x, y }), self.measure(Point { x: x + width, y: y + height }));
        (a.0.min(b.0)..a.0.max(b.0), a.1.midpoint(b.1))
    }

    fn measure(&self, Point { x, y }: Point) -> (f64, f64) {
        match self.direction {
            Direction::Right => (x, y),
            Direction::Left => (-x, y),
            Direction::Down => (y, x),
            Direction::Up => (-y, x),
        }
    }

    fn point(&self, (along, across): (f64, f64)) -> Point {
        match self.direction {
            Direction::Right => Point { x: along, y: across },
            Direction::Left => Point { x: -along, y: across },
            Direction::Down => Point { x: across, y: along },
            Direction::Up => Point { x: across, y: -along },
        }
    }
}
