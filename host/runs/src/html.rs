//! One run as a page that needs no other file, and has no script. maud escapes all text.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use wadi_engine::CacheUse;
use wadi_graph::Result;
use wadi_picture::{Format, Picture, Role, Sketch};

use crate::line::{GraphNode, named, seconds};
use crate::{Context, Record, Section, sections};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

fn graph(record: &Record) -> Result<String> {
    let (nodes, summaries) = (&record.header.graph, record.summaries());
    let card = |GraphNode { name, r#type, kind, .. }: &GraphNode| {
        let role = match kind.as_str() {
            "input" => Role::Input,
            "config" => Role::Config,
            "override" => Role::Override,
            _ if record.header.outputs.contains(name) => Role::Output,
            _ => Role::Node,
        };
        let seen = summaries
            .get(name)
            .and_then(|own| own.value.clone().or((own.rows != 1).then(|| format!("{} rows", own.rows))));
        let lines = [r#type.clone()].into_iter().chain(seen).map(|line| line.chars().take(32).collect());
        Sketch { name: name.clone(), lines: lines.collect(), role }
    };
    let position = |name: &String| nodes.iter().position(|node| node.name == *name);
    let edges = nodes
        .iter()
        .enumerate()
        .flat_map(|(to, node)| node.reads.iter().filter_map(position).map(move |from| (from, to)));
    Picture::sketched(nodes.iter().map(card), edges.collect()).render(Format::Svg)
}

fn timeline(record: &Record) -> Markup {
    let bar = |class: &str, label: String, start: f64, end: f64| {
        let share = |time: f64| 100.0 * time / record.seconds().max(f64::MIN_POSITIVE);
        html! {
            div.(class) {
                span.label title=(label) { (label) }
                span.track { span.bar style=(format!("left: {:.2}%; width: {:.2}%", share(start), share(end - start))) {} }
                span.time { (seconds(end - start)) }
            }
        }
    };
    html! {
        @for (pass, stages) in record.timeline() {
            @let (class, note) = if pass.cache == CacheUse::Hit { ("pass cached", " (cached)") } else { ("pass", "") };
            (bar(class, pass.title() + note, pass.start, pass.end))
            @for stage in stages {
                @let class = if stage.cached_morsels == stage.morsels { "stage cached" } else { "stage" };
                (bar(class, format!("{}: {}", stage.slot, named(&stage.nodes)), stage.start, stage.end))
            }
        }
    }
}

fn table(section: &Section) -> Markup {
    html! {
        h2 { (section.title) }
        div.scrolls { table {
            thead { tr { @for name in &section.header { th { (name) } } } }
            tbody { @for row in &section.rows { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}

pub fn report(record: &Record, context: &Context) -> Result<String> {
    let (title, sections) =
        (format!("{}: run {}", record.header.job, record.short_id()), sections(record, context));
    let (first, rest) = sections.split_at(1 + usize::from(record.errors().next().is_some()));
    let picture = (!record.header.graph.is_empty()).then(|| graph(record)).transpose()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (title) " " span.status.(record.status().to_string()) { (record.status().to_string()) } }
                @for section in first { (table(section)) }
                // The picture has escaped its own text.
                @if let Some(picture) = picture { h2 { "Graph" } div.scrolls.graph { (PreEscaped(picture)) } }
                h2 { "Timeline" }
                div.timeline { (timeline(record)) }
                @for section in rest { (table(section)) }
            }
        }
    };
    Ok(page.into_string())
}
