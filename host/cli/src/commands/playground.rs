use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use wadi::hub::{Client, Listing, Release};
use wadi::{Limits, Project, Result};

use crate::args::PlaygroundArgs;
use crate::terminal::Terminal;

fn export(folder: &Path, terminal: &Terminal) -> Result<()> {
    wadi_playground::export(&wadi_playground::site(&|event| terminal.on_build(event))?, folder)
}

pub fn playground(args: &PlaygroundArgs, terminal: &Terminal) -> Result<()> {
    if let Some(folder) = &args.export {
        return export(folder, terminal)
            .map(|()| terminal.say(&format!("wrote {}", folder.join("index.html").display())));
    }
    let (project, observer) = (super::project(args.profile.as_deref(), false)?, terminal.clone());
    let driver = project.builder().on_build(move |event| observer.on_build(event)).build()?;
    let site = wadi_playground::site(&|event| terminal.on_build(event))?;
    terminal.clear();
    let opened = project.root().is_absolute().then_some((project, driver));
    wadi_playground::serve(&site, opened, args.listen, &|error| terminal.warn(&error), &|url| {
        terminal.say(&format!("listening on {url}"));
        if !args.no_open {
            let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
            // With no desktop, the address above will do.
            _ = Command::new(opener).arg(url).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        }
    })
}

/// Puts the playground and each module in a hub's site. Gives each repository's file.
pub(super) fn add_to_site(
    folder: &Path,
    (project, client): (&Project, &Client),
    listings: &[Listing],
    terminal: &Terminal,
) -> Result<BTreeMap<String, String>> {
    export(&folder.join("playground"), terminal)?;
    let mut files = BTreeMap::new();
    for listing in listings {
        let release = Release { tag: Some(listing.version.to_string()), manifest: listing.manifest.clone() };
        match client.fetch(&listing.reference(), &release, &[project.trust()], Limits::default().size as u64)
        {
            Ok(module) => {
                let file = format!("files/{}.{}", listing.repository, module.extension);
                wadi::store::write_whole(&folder.join(&file), &module.bytes)?;
                files.insert(listing.repository.clone(), file);
            }
            Err(error) => terminal.warn(&error.context(format!("{} gets no link", listing.repository))),
        }
    }
    Ok(files)
}
