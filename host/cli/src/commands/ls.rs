use serde_json::Value;
use wadi::graph::Node;
use wadi::{Graph, Result};

use crate::args::{ListFormat, LsArgs};
use crate::print::{grid, to_stdout};
use crate::terminal::{Terminal, inert};

pub fn ls(args: &LsArgs, terminal: &Terminal) -> Result<()> {
    let (_, driver) = args.graph.load(terminal)?;
    let graph = driver.graph();
    let functions = if args.functions { graph.functions() } else { Vec::new() };
    let nodes: Vec<_> = if args.functions {
        functions.iter().filter(|node| args.selection.tags.iter().all(|tag| tag.matches(node))).collect()
    } else {
        graph.validate()?;
        graph.select(&args.selection.selection())?.into_iter().map(|id| &graph.nodes()[id]).collect()
    };
    match args.format {
        ListFormat::Json => {
            let nodes: Value = nodes.into_iter().map(|node| graph.node_as_json(node)).collect();
            to_stdout(|out| writeln!(out, "{nodes:#}"))
        }
        ListFormat::Table => to_stdout(|out| writeln!(out, "{}", table(graph, nodes.into_iter()))),
    }
}

pub(super) fn table<'a>(graph: &Graph, nodes: impl Iterator<Item = &'a Node>) -> String {
    let mut table = grid(["node", "type", "module", "reads", "tags", "doc"]);
    table.add_rows(nodes.map(|node| as_row(graph, node).map(|cell| inert(&cell, false))));
    table.trim_fmt()
}

fn as_row(graph: &Graph, node: &Node) -> [String; 6] {
    const MOST_READS: usize = 4;
    let reads = Vec::from_iter(node.reads());
    let more = reads.len().checked_sub(MOST_READS).filter(|&more| more > 0).map(|more| format!(" +{more}"));
    [
        node.name.clone(),
        node.type_name(),
        match (graph.kind(node), node.module) {
            ("node", Some(module)) => graph.slot(module).to_owned(),
            ("node", None) => "(wadi.toml)".to_owned(),
            (kind, _) => format!("({kind})"),
        },
        reads[..reads.len().min(MOST_READS)].join(", ") + &more.unwrap_or_default(),
        node.tag_filters().map(|tag| tag.to_string()).collect::<Vec<_>>().join(" "),
        node.doc.lines().next().unwrap_or_default().to_owned(),
    ]
}
