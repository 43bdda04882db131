use wadi::hub::Reference;
use wadi::{Error, ErrorKind, Project, Result};

use crate::args::{AddArgs, GraphArgs};
use crate::terminal::Terminal;

/// As wadi.toml is to spell it. A name that two hubs have is refused, so that neither can stand in for the other.
fn source_of(module: &str, project: &Project) -> Result<String> {
    if wadi::is_named(module) {
        return Ok(module.to_owned());
    }
    let (client, mut found) = (project.builder().hub_client(), Vec::new());
    super::search::hubs(&[], project)?;
    for hub in project.manifest().hubs.iter().flatten() {
        let source = format!("{}/{module}", hub.trim_end_matches('/'));
        let Reference { hub, repository, .. } = Reference::parse(&source, project.root())?;
        found.extend((!client.versions(&hub, &repository)?.is_empty()).then_some(source));
    }
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::new(ErrorKind::Request, format!("none of the project's hubs has {module}"))
            .hint("`wadi search` finds modules")),
        _ => Err(Error::new(ErrorKind::Request, format!("several hubs have {module}"))
            .hint(format!("name one of {}", found.join(", ")))),
    }
}

pub fn add(args: &AddArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(None, true)?;
    let mut source = source_of(&args.module, &project)?;
    let mut name = source.rsplit(':').next().unwrap_or_default().to_owned();
    if Reference::is_one(&source) {
        let reference = Reference::parse(&source, project.root())?;
        name = reference.name().replace(['-', '.'], "_");
        // With no range it would take any later version, breaking or not.
        if source.ends_with(&reference.repository) {
            let latest = project.builder().hub_client().resolve(&reference, None);
            source += &format!(
                ":^{}",
                latest
                    .map_err(|error| error.context(format!("cannot add {reference}")))?
                    .tag
                    .unwrap_or_default()
            );
        }
    }
    let slot = args.slot.as_ref().unwrap_or(&name);
    if args.slot.is_none() && project.modules().any(|(own, _)| own == slot) {
        return Err(Error::new(ErrorKind::Request, format!("the project has a slot `{slot}` already"))
            .hint("name a slot to fill or replace with --slot"));
    }

    let (changed, text) = project.with_module(slot, &source)?;
    let (driver, lock) = GraphArgs::default().adjust(changed.alone(slot, &source), terminal).try_out()?;
    terminal.clear();
    driver.graph().validate_functions()?;
    let lock = lock.expect("a project has one");
    lock.write()?;
    wadi::store::write_whole(&project.root().join("wadi.toml"), text.as_bytes())?;
    let version = lock
        .modules()
        .get(&source)
        .and_then(|locked| locked.version.as_ref())
        .map(|version| format!(", at {version}"));
    terminal.say(&format!("added {slot} = {source:?}{}", version.unwrap_or_default()));
    driver.graph().needs().iter().for_each(|need| {
        terminal.say(&format!("it needs {need}; grant that under [grants.{slot}] if you trust it to"))
    });
    Ok(())
}
