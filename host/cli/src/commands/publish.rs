use std::fs;
use std::path::Path;

use wadi::hub::{Card, Published, Reference, SecretKey};
use wadi::{Error, ErrorKind, Result};

use crate::args::PublishArgs;
use crate::terminal::Terminal;

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(Error::wrap(ErrorKind::Io, format!("cannot read {}", path.display())))
}

pub fn publish(args: &PublishArgs, terminal: &Terminal) -> Result<()> {
    let (project, reference) =
        (super::project(None, false)?, Reference::parse(&args.reference, Path::new(""))?);
    reference.version()?;
    let pem = args.key.as_deref().map(read).transpose()?.or(std::env::var("WADI_SIGNING_KEY").ok());
    let key = pem
        .as_deref()
        .map(SecretKey::from_pem)
        .transpose()
        .map_err(|error| error.context("cannot use the signing key"))?;
    let readme = args.readme.clone().or(Some(args.module.join("README.md")).filter(|path| path.is_file()));
    let (module, descriptor) = wadi::module_to_publish(&args.module, &|event| terminal.on_build(event))
        .map_err(|error| error.context(format!("cannot load {}", args.module.display())))?;
    terminal.clear();
    let card = Card {
        description: args.description.clone().unwrap_or_default(),
        owners: args.owners.clone(),
        license: args.license.clone().unwrap_or_default(),
        readme: readme.as_deref().map(read).transpose()?.unwrap_or_default(),
        descriptor,
    };
    let published = project.builder().hub_client().publish(&reference, &module, card, key.as_ref());
    let Published { manifest, compared_with } =
        published.map_err(|error| error.context(format!("cannot publish {reference}")))?;
    let compared = compared_with
        .map_or("no earlier release to compare with".into(), |version| format!("compared with {version}"));
    terminal.say(&format!(
        "published {reference} ({}; {compared})\n{manifest}",
        if key.is_some() { "signed" } else { "not signed" }
    ));
    Ok(())
}
