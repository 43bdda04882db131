use std::fmt::Write;

use wadi::graph::{Change, Consumers, Diff};
use wadi::{Error, ErrorKind, Result};

use crate::args::{DiffArgs, GraphArgs, ListFormat};
use crate::print::{count, to_stdout};
use crate::terminal::{Terminal, inert};

pub fn diff(args: &DiffArgs, terminal: &Terminal) -> Result<()> {
    let diff = if let [old, new] = &args.versions[..] {
        let project = super::project(args.new.profile.as_deref(), false)?;
        let alone = |source: &String| args.new.adjust(project.alone("module", source), terminal).try_out();
        alone(old)?.0.graph().diff(alone(new)?.0.graph(), Consumers::Anyone)
    } else {
        let old = GraphArgs {
            profile: args.old_profile.clone(),
            modules: args.old_modules.clone(),
            config: args.old_config.clone(),
            ..args.new.clone()
        };
        let ((_, old), (project, new)) = (old.load(terminal)?, args.new.load(terminal)?);
        old.graph().diff(new.graph(), Consumers::Project(project.outputs()))
    };
    terminal.clear();
    match args.format {
        ListFormat::Json => to_stdout(|out| writeln!(out, "{:#}", serde_json::json!(diff)))?,
        ListFormat::Table => to_stdout(|out| out.write_all(report(&diff).as_bytes()))?,
    }
    if diff.breaks.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Graph,
        format!("the change makes {}", count(diff.breaks.len() as u64, "break")),
    ))
}

pub(super) fn report(diff: &Diff) -> String {
    let mut report = String::new();
    let mut line = |label: &str, text: String| _ = writeln!(report, "{label:<11}{}", inert(&text, false));
    let (code, others): (Vec<_>, Vec<_>) = diff.changes.iter().partition(|change| change.kind == "code");
    for Change { node, kind, before, after } in others {
        match (before, after) {
            (Some(before), Some(after)) => {
                line(kind, node.clone());
                line("", format!("  - {before}"));
                line("", format!("  + {after}"));
            }
            (one, other) => {
                line(kind, format!("{node}: {}", one.as_ref().or(other.as_ref()).map_or("", String::as_str)))
            }
        }
    }
    let code: Vec<_> = code.iter().map(|change| change.node.clone()).collect();
    for (label, nodes) in [("new code", &code), ("downstream", &diff.downstream)] {
        if !nodes.is_empty() {
            line(label, nodes.join(", "));
        }
    }
    diff.breaks.iter().for_each(|reason| line("breaks", reason.clone()));
    match (diff.breaks.is_empty(), diff.changes.is_empty()) {
        (true, true) => "no change\n".to_owned(),
        (true, false) => report + "no consumer breaks\n",
        (false, _) => report,
    }
}
