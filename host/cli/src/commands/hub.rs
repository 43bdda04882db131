use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use wadi::hub::{Query, Reference, SecretKey, site};
use wadi::{Error, ErrorKind, Result};

use crate::args::HubCommand;
use crate::print::count;
use crate::terminal::Terminal;

/// Never over a key that is there.
fn keygen(name: &Path, terminal: &Terminal) -> Result<()> {
    let (secret, public) = SecretKey::generate();
    let paths = ["key", "pub"].map(|extension| name.with_added_extension(extension));
    if let Some(taken) = paths.iter().find(|path| path.exists()) {
        return Err(Error::new(ErrorKind::Io, format!("cannot write {}", taken.display())).cause("it exists"));
    }
    for (path, pem, mode) in [(&paths[0], secret, 0o600), (&paths[1], public, 0o644)] {
        let written = File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)
            .and_then(|mut file| file.write_all(pem.as_bytes()));
        written.map_err(Error::wrap(ErrorKind::Io, format!("cannot write {}", path.display())))?;
    }
    terminal.say(&format!(
        "wrote {}, which is secret, and {}, for projects to list under [trust]",
        paths[0].display(),
        paths[1].display()
    ));
    Ok(())
}

pub fn hub(command: &HubCommand, terminal: &Terminal) -> Result<()> {
    match command {
        HubCommand::Keygen { name } => return keygen(name, terminal),
        HubCommand::Yank { reference } => {
            let (project, reference) =
                (super::project(None, false)?, Reference::parse(reference, Path::new(""))?);
            project
                .builder()
                .hub_client()
                .yank(&reference)
                .map_err(|error| error.context(format!("cannot yank {reference}")))?;
            terminal.say(&format!("yanked {reference}"));
        }
        HubCommand::Site { hub, output, .. } => {
            let project = super::project(None, false)?;
            let (client, hubs) =
                (project.builder().hub_client(), super::search::hubs(hub.as_slice(), &project)?);
            let [hub] = &hubs[..] else {
                return Err(Error::new(
                    ErrorKind::Request,
                    "a site is of one hub, and the project has several",
                )
                .hint("choose with --hub"));
            };
            let listings =
                Query::default().filter(client.listings(hub, true, &|error| terminal.warn(&error))?);
            let files = match command {
                #[cfg(feature = "serve")]
                HubCommand::Site { playground: true, .. } => {
                    super::playground::add_to_site(output, (&project, &client), &listings, terminal)?
                }
                _ => Default::default(),
            };
            site(&client, &listings, &files)?
                .iter()
                .try_for_each(|(path, text)| wadi::store::write_whole(&output.join(path), text.as_bytes()))?;
            terminal.say(&format!(
                "wrote {} to {}",
                count(listings.len() as u64, "module"),
                output.join("index.html").display()
            ));
        }
    }
    Ok(())
}
