//! Graphviz's language.

use std::fmt::Write;

use crate::look::{CLUSTER_FILL, CLUSTER_STROKE, EDGE, FAINT, INK, Look};
use crate::{Picture, escaped};

pub(crate) fn render(picture: &Picture) -> String {
    let mut dot = format!(
        "digraph wadi {{\n  graph [rankdir={}, fontname=\"Helvetica\", fontsize=11];\n  \
         node [shape=box, fontname=\"Helvetica\", fontsize=11, fontcolor=\"{INK}\"];\n  edge [color=\"{EDGE}\"];\n",
        picture.direction.code()
    );
    let members = picture.members();
    let cards = |dot: &mut String, cluster, indent: &str| {
        for &position in &members[&cluster] {
            let card = &picture.cards[position];
            let lines =
                card.lines.iter().map(|line| format!("<br/><font color=\"{FAINT}\">{}</font>", text(line)));
            let label = format!("<b>{}</b>{}", text(&card.name), lines.collect::<String>());
            _ = writeln!(
                dot,
                "{indent}n{position} [label=<{label}>, tooltip=\"{}\", {}];",
                text(&card.tooltip),
                look(&card.look)
            );
        }
    };
    for (cluster, label) in picture.clusters.iter().enumerate() {
        _ = writeln!(dot, "  subgraph cluster_{cluster} {{\n    {}", cluster_look(label));
        cards(&mut dot, Some(cluster), "    ");
        dot += "  }\n";
    }
    cards(&mut dot, None, "  ");
    picture.edges.iter().for_each(|(from, to)| _ = writeln!(dot, "  n{from} -> n{to};"));
    if !picture.legend.is_empty() {
        _ = writeln!(dot, "  subgraph cluster_legend {{\n    {}", cluster_look("legend"));
        for (position, (label, entry)) in picture.legend.iter().enumerate() {
            _ = writeln!(dot, "    legend{position} [label=<{}>, {}];", text(label), look(entry));
        }
        dot += "  }\n";
    }
    dot + "}\n"
}

/// Graphviz reads `\N` and its kin even after it has read references.
fn text(text: &str) -> String {
    escaped(text).replace("&#92;", "\\\\")
}

fn cluster_look(label: &str) -> String {
    format!(
        "label=<{}>; style=\"rounded,filled\"; color=\"{CLUSTER_STROKE}\"; fillcolor=\"{CLUSTER_FILL}\";",
        text(label)
    )
}

fn look(Look { fill, stroke, stroke_width, is_dashed, is_rounded }: &Look) -> String {
    let (dashed, rounded) =
        (if *is_dashed { ",dashed" } else { "" }, if *is_rounded { ",rounded" } else { "" });
    format!(
        "style=\"filled{dashed}{rounded}\", fillcolor=\"{fill}\", color=\"{stroke}\", penwidth={stroke_width}"
    )
}
