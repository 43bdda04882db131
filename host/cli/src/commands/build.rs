use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use wadi::{Builder, Error, ErrorKind, ModuleSource, Result};

use crate::args::BuildArgs;
use crate::terminal::Terminal;

pub fn build(args: &BuildArgs, terminal: &Terminal) -> Result<()> {
    let is_in_crate =
        args.output.is_some() && Path::new("Cargo.toml").exists() && !Path::new("wadi.toml").exists();
    let named = args.folder.clone().or(is_in_crate.then(|| ".".into()));
    let project = super::project(args.profile.as_deref(), named.is_none())?;
    let crates: Vec<(String, PathBuf)> = match named {
        Some(folder) => {
            let real = folder
                .canonicalize()
                .map_err(Error::wrap(ErrorKind::Io, format!("cannot find {}", folder.display())))?;
            vec![(real.file_name().unwrap_or_default().to_string_lossy().into_owned(), folder)]
        }
        None => project
            .modules()
            .filter(|(_, source)| source.is_dir())
            .map(|(slot, folder)| (slot.to_owned(), folder))
            .collect(),
    };
    if crates.is_empty() || (args.output.is_some() && crates.len() > 1) {
        let message = format!("wadi.toml has {} crates in its slots", crates.len());
        return Err(Error::new(ErrorKind::Request, message).hint("name one: wadi build CRATE"));
    }
    for (name, folder) in crates {
        let component = wadi::build_component(&folder, wadi::cache_folder().as_deref(), &|event| {
            terminal.on_build(event)
        })
        .map_err(|error| error.context(format!("cannot build {}", folder.display())))?;
        // Loading it now refuses a module that could never run, and fills the compile cache.
        let driver = Builder::new().module(&name, ModuleSource::Bytes(component.clone())).build()?;
        driver.graph().validate_functions()?;
        let output =
            args.output.clone().unwrap_or_else(|| project.root().join("build").join(format!("{name}.wasm")));
        wadi::store::write_whole(&output, &component)?;
        terminal.say(&format!("built {} ({})", output.display(), HumanBytes(component.len() as u64)));
    }
    Ok(())
}
