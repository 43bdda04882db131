use std::fmt::Write;

use wadi::graph::Consumers;
use wadi::hub::Reference;
use wadi::{Builder, Error, ErrorKind, Result};

use crate::args::{GraphArgs, UpdateArgs};
use crate::print::to_stdout;
use crate::terminal::{Terminal, inert};

pub fn update(args: &UpdateArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(args.profile.as_deref(), true)?;
    let builder = || GraphArgs::default().adjust(project.builder(), terminal);
    let (old, old_lock) = builder()
        .try_out()
        .map_err(|error| error.hint("to give up a locked release, delete its entry from wadi.lock"))?;
    let old_lock = old_lock.expect("a project has one");
    let source_of = |slot: &String| {
        let source = project.manifest().modules.get(slot).filter(|source| Reference::is_one(source));
        source.ok_or_else(|| {
            Error::new(
                ErrorKind::Request,
                format!("the project has no slot `{slot}` with a module from a hub"),
            )
        })
    };
    let named = args.slots.iter().map(source_of).collect::<Result<Vec<_>>>()?;
    let sources = if named.is_empty() { old_lock.modules().keys().collect() } else { named };
    let (new, lock) = sources.into_iter().fold(builder(), Builder::updating).try_out()?;
    let (lock, mut report) = (lock.expect("a project has one"), String::new());
    terminal.clear();

    for (source, now) in lock.modules() {
        if let Some(was) = old_lock.modules().get(source).filter(|was| *was != now) {
            let [was, now] = [was, now]
                .map(|own| format!("{} ({:.19})", own.version.as_deref().unwrap_or_default(), own.digest));
            _ = writeln!(report, "{source}: {was} -> {now}");
        }
    }
    let diff = old.graph().diff(new.graph(), Consumers::Project(project.outputs()));
    report += &if report.is_empty() {
        "each module is at the latest version that fits\n".into()
    } else {
        super::diff::report(&diff)
    };
    for need in new.graph().needs_beyond(old.graph()) {
        _ = writeln!(report, "new need   {need}; no grant was changed");
    }
    to_stdout(|out| out.write_all(inert(&report, true).as_bytes()))?;
    if !diff.breaks.is_empty() {
        return Err(Error::new(
            ErrorKind::Graph,
            "the update would break the project, so wadi.lock is as it was",
        )
        .hint("mend what breaks, or narrow that slot's range in wadi.toml"));
    }
    if args.dry_run { Ok(()) } else { lock.write() }
}
