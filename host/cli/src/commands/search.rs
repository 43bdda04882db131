use std::path::Path;

use serde_json::{Value, json};
use wadi::hub::{Listing, Query, Reference};
use wadi::{Error, ErrorKind, Project, Result};

use crate::args::{ListFormat, SearchArgs};
use crate::print::{count, grid, to_stdout};
use crate::terminal::{Terminal, inert};

/// More matches than this are counted, and not shown in a table.
const MOST_SHOWN: usize = 50;

/// Those that flags give, or else the project's.
pub(super) fn hubs(given: &[String], project: &Project) -> Result<Vec<String>> {
    let hubs = if given.is_empty() {
        project.hubs()
    } else {
        given.iter().map(|url| Reference::hub(url, Path::new(""))).collect()
    }?;
    let none = || {
        Error::new(ErrorKind::Config, "there is no hub to look in")
            .hint("list some as `hubs` in wadi.toml, or give a URL")
    };
    Some(hubs).filter(|hubs| !hubs.is_empty()).ok_or_else(none)
}

pub fn search(args: &SearchArgs, terminal: &Terminal) -> Result<()> {
    let project = super::project(args.graph.profile.as_deref(), false)?;
    let client = args.graph.adjust(project.builder(), terminal).hub_client();
    let all = hubs(&args.hubs, &project)?
        .into_iter()
        .map(|hub| client.listings(&hub, args.refresh, &|error| terminal.warn(&error)));
    let query = Query {
        words: args.words.clone(),
        tags: args.tags.clone(),
        team: args.team.clone(),
        provides: args.provides.clone(),
    };
    let mut found = query.filter(all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());

    if let Some(slot) = &args.fits {
        let driver = args.graph.load(terminal)?.1;
        let graph = driver.graph();
        if graph.modules().all(|(own, _)| own != slot) {
            return Err(Error::new(ErrorKind::Request, format!("the project has no slot `{slot}`")));
        }
        let functions = graph.functions();
        let own = functions
            .iter()
            .chain(graph.nodes())
            .filter(|node| node.module.is_some_and(|module| graph.slot(module) == slot));
        let own: Vec<_> = own.map(|node| &node.name).collect();
        // One that has none of its names would only leave the slot empty.
        found.retain(|listing| {
            let card = || {
                client
                    .card(&listing.reference(), &listing.manifest)
                    .inspect_err(|error| terminal.warn(error))
                    .ok()
                    .flatten()
            };
            own.iter().any(|name| listing.provides.contains_key(*name))
                && card().is_some_and(|card| driver.would_fit(slot, card.descriptor, project.outputs()))
        });
    }

    if args.format == ListFormat::Json {
        let with_reference = |listing: &Listing| {
            let mut json = json!(listing);
            json["reference"] = listing.reference().to_string().into();
            json
        };
        return to_stdout(|out| writeln!(out, "{:#}", found.iter().map(with_reference).collect::<Value>()));
    }
    let mut table = grid(["module", "description", "needs"]);
    table.add_rows(found.iter().take(MOST_SHOWN).map(|listing| {
        let needs = Vec::from_iter(listing.needs.iter().map(String::as_str)).join(", ");
        [listing.reference().to_string(), format!("{:.200}", listing.description), needs]
            .map(|cell| inert(&cell, false))
    }));
    let shown = if found.len() > MOST_SHOWN {
        format!(", of which the first {MOST_SHOWN} are shown")
    } else {
        String::new()
    };
    let table = if found.is_empty() { String::new() } else { table.trim_fmt() + "\n" };
    to_stdout(|out| writeln!(out, "{table}{}{shown}", count(found.len() as u64, "module")))
}
