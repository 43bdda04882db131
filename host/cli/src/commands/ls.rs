use serde_json::{Map, Value, json};
use wadi::graph::Node;
use wadi::{Graph, Result, Selection};

use crate::args::{ListFormat, LsArgs};
use crate::print::{grid, to_stdout};
use crate::terminal::{Terminal, inert};

pub fn ls(args: &LsArgs, terminal: &Terminal) -> Result<()> {
    let (_, driver) = args.graph.load(terminal)?;
    let graph = driver.graph();
    graph.validate()?;
    let selected = graph.select(&Selection {
        tags: args.tags.clone(),
        upstream_of: args.upstream_of.clone(),
        downstream_of: args.downstream_of.clone(),
        between: args.between.first().cloned().zip(args.between.get(1).cloned()),
    })?;
    let nodes = selected.iter().map(|&id| &graph.nodes()[id]);
    match args.format {
        ListFormat::Json => {
            let nodes: Value = nodes.map(|node| as_json(graph, node)).collect();
            to_stdout(|out| writeln!(out, "{nodes:#}"))
        }
        ListFormat::Table => {
            let mut table = grid(["node", "type", "module", "reads", "tags", "doc"]);
            table.add_rows(nodes.map(|node| as_row(graph, node).map(|cell| inert(&cell, false))));
            to_stdout(|out| writeln!(out, "{}", table.trim_fmt()))
        }
    }
}

fn kind(graph: &Graph, node: &Node) -> &'static str {
    match node.module {
        Some(_) => "node",
        None if graph.config().contains_key(&node.name) => "config",
        None => "input",
    }
}

fn reads(node: &Node) -> Vec<&str> {
    node.dependencies.iter().map(|dependency| dependency.name.as_str()).collect()
}

fn as_row(graph: &Graph, node: &Node) -> [String; 6] {
    const MOST_READS: usize = 4;
    let tags = node.tags.iter().map(|(key, tag)| match tag.values() {
        [] => key.clone(),
        values => format!("{key}={}", values.join(",")),
    });
    let reads = reads(node);
    let more = reads.len().checked_sub(MOST_READS).filter(|&more| more > 0).map(|more| format!(" +{more}"));
    [
        node.name.clone(),
        node.returns.to_string(),
        node.module
            .map_or_else(|| format!("({})", kind(graph, node)), |module| graph.slot(module).to_owned()),
        reads[..reads.len().min(MOST_READS)].join(", ") + &more.unwrap_or_default(),
        tags.collect::<Vec<_>>().join(" "),
        node.doc.lines().next().unwrap_or_default().to_owned(),
    ]
}

fn as_json(graph: &Graph, node: &Node) -> Value {
    let tags: Map<_, _> = node.tags.iter().map(|(key, tag)| (key.clone(), tag.values().into())).collect();
    let columns: Map<_, _> = node
        .returns
        .columns()
        .iter()
        .map(|column| (column.name.clone(), column.ty.to_string().into()))
        .collect();
    json!({
        "name": node.name,
        "kind": kind(graph, node),
        "type": node.returns.to_string(),
        "columns": columns,
        "module": node.module.map(|module| graph.slot(module)),
        "location": node.module.map(|_| &node.location),
        "dependencies": reads(node),
        "tags": tags,
        "doc": node.doc,
    })
}
