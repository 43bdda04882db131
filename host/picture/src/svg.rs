//! SVG, with no script and nothing to fetch.

use std::fmt::Write;

use dugong::Point;
use unicode_width::UnicodeWidthStr;
use wadi_graph::Result;

use crate::layout::{Rectangle, lay_out};
use crate::look::{CLUSTER_FILL, CLUSTER_STROKE, EDGE, FAINT, INK, Look};
use crate::picture::Card;
use crate::{Direction, Picture, escaped};

/// The font is monospaced so that text can be measured without it. Such fonts are 0.6 em wide.
const FONT: &str = "ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace";
const NAME_SIZE: f64 = 13.0;
const LINE_SIZE: f64 = 11.0;
const LINE_HEIGHT: f64 = 15.0;
const PADDING: f64 = 10.0;
const MARGIN: f64 = 20.0;
const LEGEND_HEIGHT: f64 = 22.0;

fn width(text: &str, size: f64) -> f64 {
    text.width() as f64 * size * 0.605
}

fn size(card: &Card) -> (f64, f64) {
    let widest =
        card.lines.iter().map(|line| width(line, LINE_SIZE)).fold(width(&card.name, NAME_SIZE), f64::max);
    ((widest + 2.0 * PADDING).ceil(), (card.lines.len() + 1) as f64 * LINE_HEIGHT + PADDING + 2.0)
}

pub(crate) fn render(picture: &Picture) -> Result<String> {
    let layout = lay_out(picture, &picture.cards.iter().map(size).collect::<Vec<_>>())?;
    let (legend, legend_width) = legend(picture);
    let top = MARGIN + if legend.is_empty() { 0.0 } else { LEGEND_HEIGHT + MARGIN };
    let (all_width, all_height) =
        ((layout.width.max(legend_width) + 2.0 * MARGIN).ceil(), (top + layout.height + MARGIN).ceil());

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{all_width}" height="{all_height}" viewBox="0 0 {all_width} {all_height}" font-family="{FONT}" font-size="{LINE_SIZE}">
<defs><marker id="arrow" viewBox="0 0 8 8" refX="7.5" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0.5 8 4 0 7.5z" fill="{EDGE}"/></marker></defs>
<rect width="100%" height="100%" fill="#ffffff"/>
<g class="legend" transform="translate({MARGIN} {MARGIN})">{legend}</g>
<g transform="translate({MARGIN} {top})">
"##
    );
    let cluster_look = Look {
        fill: CLUSTER_FILL,
        stroke: CLUSTER_STROKE.into(),
        stroke_width: 1,
        is_dashed: false,
        is_rounded: true,
    };
    for (label, &place) in picture.clusters.iter().zip(&layout.clusters) {
        let label = text(label, place.x + 8.0, place.y + LINE_HEIGHT, FAINT, "");
        _ = writeln!(svg, r#"<g class="cluster">{}{label}</g>"#, rectangle(place, &cluster_look));
    }
    _ = writeln!(svg, r#"<g fill="none" stroke="{EDGE}" marker-end="url(#arrow)">"#);
    layout.edges.iter().for_each(|points| {
        _ = writeln!(svg, r#"<path class="edge" d="{}"/>"#, curve(points, picture.direction))
    });
    svg += "</g>\n";
    for (card, &place) in picture.cards.iter().zip(&layout.cards) {
        let (x, y) = (place.x + PADDING, place.y + LINE_HEIGHT + 3.0);
        let name = text(&card.name, x, y, INK, &format!(r#" font-size="{NAME_SIZE}" font-weight="bold""#));
        let lines = card
            .lines
            .iter()
            .zip(1..)
            .map(|(line, row)| text(line, x, y + f64::from(row) * LINE_HEIGHT, FAINT, ""));
        let (title, lines) = (escaped(&card.tooltip), lines.collect::<String>());
        _ = writeln!(
            svg,
            r#"<g class="node"><title>{title}</title>{}{name}{lines}</g>"#,
            rectangle(place, &card.look)
        );
    }
    Ok(svg + "</g>\n</svg>\n")
}

/// One row of samples, and its width.
fn legend(picture: &Picture) -> (String, f64) {
    let (mut svg, mut x) = (String::new(), 0.0);
    for (label, look) in &picture.legend {
        let place =
            Rectangle { x, y: 0.0, width: width(label, LINE_SIZE) + 2.0 * PADDING, height: LEGEND_HEIGHT };
        svg += &(rectangle(place, look) + &text(label, x + PADDING, LINE_HEIGHT, INK, ""));
        x += place.width + PADDING;
    }
    (svg, x)
}

fn text(text: &str, x: f64, y: f64, colour: &str, attributes: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" fill="{colour}"{attributes}>{}</text>"#, escaped(text))
}

fn rectangle(Rectangle { x, y, width, height }: Rectangle, look: &Look) -> String {
    let Look { fill, stroke, stroke_width, is_dashed, is_rounded } = look;
    let (radius, dashes) =
        (if *is_rounded { 7 } else { 0 }, if *is_dashed { r#" stroke-dasharray="4 3""# } else { "" });
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}" fill="{fill}" stroke="{stroke}" stroke-width="{stroke_width}"{dashes}/>"#
    )
}

/// Passes through each point, heading the way that data flows.
fn curve(points: &[Point], direction: Direction) -> String {
    let start = points.first().map(|Point { x, y }| format!("M{x:.1} {y:.1}")).unwrap_or_default();
    points.iter().zip(points.iter().skip(1)).fold(start, |mut path, (from, &Point { x, y })| {
        let (mid_x, mid_y) = (from.x.midpoint(x), from.y.midpoint(y));
        _ = match direction {
            _ if from.x == x || from.y == y => write!(path, "L"),
            Direction::Right | Direction::Left => {
                write!(path, "C{mid_x:.1} {:.1} {mid_x:.1} {y:.1} ", from.y)
            }
            Direction::Down | Direction::Up => write!(path, "C{:.1} {mid_y:.1} {x:.1} {mid_y:.1} ", from.x),
        };
        _ = write!(path, "{x:.1} {y:.1}");
        path
    })
}
