use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use wadi::graph::{Definition, Node, Purpose};
use wadi::{Builder, Result};

use crate::args::{InspectArgs, ListFormat};
use crate::print::to_stdout;
use crate::terminal::{Terminal, inert};

pub fn inspect(args: &InspectArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(args.profile.as_deref(), false)?;
    let in_slot = project.modules().find(|(slot, _)| *slot == args.module);
    let (builder, slot, source) = match in_slot {
        Some((slot, source)) => (Builder::new().limits(slot, project.limits(slot)), slot, source),
        None => (Builder::new(), "module", PathBuf::from(&args.module)),
    };
    let observer = terminal.clone();
    let driver = builder.on_build(move |event| observer.on_build(event)).module(slot, source).build()?;
    terminal.clear();
    let graph = driver.graph();
    graph.validate_functions()?;
    let (nodes, digests) = (graph.functions(), graph.modules().map(|(_, digest)| format!("blake3:{digest}")));
    let needs: BTreeSet<_> =
        nodes.iter().flat_map(|node| needs(node).into_iter().map(|need| (need, &node.name))).collect();
    let digests = digests.collect::<Vec<_>>().join(" ");
    if args.format == ListFormat::Json {
        let needs: Value = needs
            .iter()
            .map(|((grant, of), node)| json!({ "grant": grant, "of": of, "node": node }))
            .collect();
        let nodes: Value = nodes.iter().map(|node| graph.node_as_json(node)).collect();
        return to_stdout(|out| {
            writeln!(out, "{:#}", json!({ "digest": digests, "needs": needs, "nodes": nodes }))
        });
    }
    let mut lines = vec![
        format!("digest: {digests}"),
        format!("needs:{}", if needs.is_empty() { " nothing" } else { "" }),
    ];
    lines.extend(needs.iter().map(|((grant, of), node)| {
        let of = of.as_deref().unwrap_or(if matches!(*grant, "clock" | "entropy") {
            "true"
        } else {
            "(known when it runs)"
        });
        inert(&format!("  {grant} = {of}, for `{node}`"), false)
    }));
    to_stdout(|out| writeln!(out, "{}\n\n{}", lines.join("\n"), super::ls::table(graph, nodes.iter())))
}

/// Each grant's key, and its value if the node declares one.
fn needs(node: &Node) -> Vec<(&'static str, Option<String>)> {
    let call = if let Definition::Call(call) = &node.definition { Some(call) } else { None };
    let declared = call.and_then(|call| call.needs.as_deref()).cloned().unwrap_or_default();
    let effect = node.effect();
    let reads = effect.is_some_and(|effect| effect.purpose != Purpose::Save && effect.tables.is_empty());
    let writes = effect.is_some_and(|effect| effect.purpose == Purpose::Save);
    let kinds = [
        ("read", reads, declared.read.0),
        ("write", writes, declared.write.0),
        ("http", call.is_some_and(|call| call.http.is_some()), declared.http.0),
        ("clock", declared.clock, Vec::new()),
        ("entropy", declared.entropy, Vec::new()),
    ];
    let each = |(key, is_implied, values): (_, bool, Vec<String>)| {
        let unknown = (is_implied && values.is_empty()).then_some(None);
        values.into_iter().map(Some).chain(unknown).map(move |value| (key, value))
    };
    kinds.into_iter().flat_map(each).collect()
}
