use std::path::PathBuf;

use serde_json::{Value, json};
use wadi::Result;
use wadi::engine::digest_text;

use crate::args::{GraphArgs, InspectArgs, ListFormat};
use crate::print::to_stdout;
use crate::terminal::{Terminal, inert};

pub fn inspect(args: &InspectArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(args.profile.as_deref(), false)?;
    let in_slot = project.modules().find(|(slot, _)| *slot == args.module);
    let (slot, source) = in_slot.unwrap_or(("module", PathBuf::from(&args.module)));
    let driver = GraphArgs::default().adjust(project.alone(slot, source), terminal).try_out()?.0;
    terminal.clear();
    let graph = driver.graph();
    graph.validate_functions()?;
    let (nodes, digests) = (graph.functions(), graph.modules().map(|(_, digest)| digest_text(digest)));
    let needs = graph.needs();
    let digests = digests.collect::<Vec<_>>().join(" ");
    if args.format == ListFormat::Json {
        let nodes: Value = nodes.iter().map(|node| graph.node_as_json(node)).collect();
        return to_stdout(|out| {
            writeln!(out, "{:#}", json!({ "digest": digests, "needs": needs, "nodes": nodes }))
        });
    }
    let mut lines = vec![
        format!("digest: {digests}"),
        format!("needs:{}", if needs.is_empty() { " nothing" } else { "" }),
    ];
    lines.extend(needs.iter().map(|need| inert(&format!("  {need}"), false)));
    to_stdout(|out| writeln!(out, "{}\n\n{}", lines.join("\n"), super::ls::table(graph, nodes.iter())))
}
