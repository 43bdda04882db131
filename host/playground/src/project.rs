//! What the page is given of a project: wadi.toml, its modules, and the local data that it names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::{Map, json};
use wadi::data::{FileKind, io_error};
use wadi::manifest::MANIFEST;
use wadi::{Driver, Error, ErrorKind, Project, Result};

use crate::files_under;

/// The page holds each file twice, in a memory that ends at 4 GiB.
const MOST_DATA: u64 = 512 << 20;

pub(crate) enum Content {
    Held(Bytes),
    File(PathBuf),
}

fn data_files(project: &Project) -> Result<Vec<PathBuf>> {
    let manifest = project.manifest();
    let from = manifest.files().map(|(_, url)| url);
    let granted = manifest.grants.values().flat_map(|grants| &grants.read).flat_map(|urls| urls.iter());
    let loads = manifest.wiring.nodes.values().flat_map(|node| node.load.iter().chain(&node.load_value));
    let named = from.chain(granted.chain(loads.map(|load| &load.url)).map(String::as_str));
    let inside = named.filter_map(|url| project.root().join(url).canonicalize().ok());
    let mut files = Vec::new();
    for path in inside.filter(|path| path.starts_with(project.root())) {
        files.extend(
            files_under(&path)?
                .into_iter()
                .filter(|file| FileKind::of(&file.to_string_lossy(), None).is_ok()),
        );
    }
    files.sort();
    files.dedup();
    Ok(files)
}

/// By URL path. `project.json` has the form of `Project` in web/src/project.ts.
pub(crate) fn contents(
    project: &Project,
    driver: &Driver,
    warn: &dyn Fn(Error),
) -> Result<BTreeMap<String, Content>> {
    let (mut files, mut contents) = (Map::new(), BTreeMap::new());
    let mut served = |content| {
        let url = format!("project/{}", contents.len());
        contents.insert(url.clone(), content);
        json!({ "url": url })
    };
    let relative =
        |file: &Path| file.strip_prefix(project.root()).unwrap_or(file).to_string_lossy().into_owned();
    let text = |file: &Path| fs::read_to_string(file).map(|text| json!(text)).map_err(io_error);
    files.insert(MANIFEST.into(), text(&project.root().join(MANIFEST))?);
    for (slot, source) in &project.manifest().modules {
        let Some((name, bytes)) = driver.code(slot) else { continue };
        let is_text = name.ends_with(".py") || name.ends_with(".sql");
        let content = if is_text {
            json!(String::from_utf8_lossy(bytes))
        } else {
            served(Content::Held(bytes.to_vec().into()))
        };
        files.insert(source.clone(), content);
        let rust = files_under(&project.root().join(source).join("src"))?;
        for file in rust.iter().filter(|file| file.extension().is_some_and(|own| own == "rs")) {
            files.insert(relative(file), text(file)?);
        }
    }
    let mut room = MOST_DATA;
    for file in data_files(project)? {
        match room.checked_sub(file.metadata().map_err(io_error)?.len()) {
            Some(left) => (room, _) = (left, files.insert(relative(&file), served(Content::File(file)))),
            None => warn(Error::new(
                ErrorKind::Limit,
                format!(
                    "{} is left out, since the playground takes {} MiB of data",
                    relative(&file),
                    MOST_DATA >> 20
                ),
            )),
        }
    }
    let name = project.root().file_name().unwrap_or_default().to_string_lossy();
    let described = json!({ "name": name, "files": files, "profile": project.profile(), "isServed": true });
    contents.insert("project.json".into(), Content::Held(described.to_string().into()));
    Ok(contents)
}
