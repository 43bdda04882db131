//! A Mermaid flowchart.

use std::fmt::Write;

use indexmap::IndexSet;

use crate::Picture;
use crate::look::{INK, Look};

pub(crate) fn render(picture: &Picture) -> String {
    let mut chart = format!("flowchart {}\n", picture.direction.code());
    let mut looks = IndexSet::new();
    let mut shape = |id: String, label: String, look: &Look| {
        let (open, close) = if look.is_rounded { ('(', ')') } else { ('[', ']') };
        format!("  {id}{open}\"{label}\"{close}:::look{}\n", looks.insert_full(look.clone()).0)
    };
    let members = picture.members();
    for cluster in (0..picture.clusters.len()).map(Some).chain([None]) {
        chart.extend(cluster.map(|cluster| {
            format!("  subgraph cluster{cluster}[\"{}\"]\n", text(&picture.clusters[cluster]))
        }));
        for &position in &members[&cluster] {
            let card = &picture.cards[position];
            let lines: String = card.lines.iter().map(|line| format!("<br/>{}", text(line))).collect();
            chart +=
                &shape(format!("n{position}"), format!("<b>{}</b>{lines}", text(&card.name)), &card.look);
        }
        chart.extend(cluster.map(|_| "  end\n"));
    }
    picture.edges.iter().for_each(|(from, to)| _ = writeln!(chart, "  n{from} --> n{to}"));
    if !picture.legend.is_empty() {
        chart += "  subgraph legend\n";
        for (position, (label, look)) in picture.legend.iter().enumerate() {
            chart += &shape(format!("legend{position}"), text(label), look);
        }
        chart += "  end\n";
    }
    for (class, Look { fill, stroke, stroke_width, is_dashed, .. }) in looks.iter().enumerate() {
        let dashes = if *is_dashed { ",stroke-dasharray:4 3" } else { "" };
        _ = writeln!(
            chart,
            "  classDef look{class} fill:{fill},stroke:{stroke},stroke-width:{stroke_width}px,color:{INK}{dashes}"
        );
    }
    chart
}

/// Labels are read as HTML and as Markdown, so all punctuation is spelt as a code. So is an underscore that
/// could start or end emphasis.
fn text(text: &str) -> String {
    let chars: Vec<_> = text.chars().collect();
    let is_letter = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let spell = |(at, &c): (usize, &char)| match c {
        '_' if is_letter(at.checked_sub(1)) && is_letter(Some(at + 1)) => c.to_string(),
        _ if c.is_alphanumeric() || matches!(c, ' ' | ',') => c.to_string(),
        _ if c.is_control() => '\u{fffd}'.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    chars.iter().enumerate().map(spell).collect()
}
