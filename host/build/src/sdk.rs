//! The SDK's source, which travels inside this binary because it is on no registry.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use wadi_graph::{Error, ErrorKind, Result};

use crate::write_unsynced;

/// Where a project keeps its copy. The layout inside is that of Wadi's own tree.
pub(crate) const FOLDER: &str = ".wadi";
pub(crate) const CRATE: &str = ".wadi/sdk/rust";

static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit");

/// Folders and their paths, and the extensions of the files that matter in them.
pub(crate) struct Sdk(&'static [(&'static str, &'static Dir<'static>)], [&'static str; 3]);

pub(crate) static RUST: Sdk = Sdk(
    &[
        ("wit", &WIT),
        ("sdk/attributes", &include_dir!("$CARGO_MANIFEST_DIR/../../sdk/attributes")),
        ("sdk/macros", &include_dir!("$CARGO_MANIFEST_DIR/../../sdk/macros")),
        ("sdk/rust", &include_dir!("$CARGO_MANIFEST_DIR/../../sdk/rust")),
    ],
    ["wit", "rs", "toml"],
);

pub(crate) static PYTHON: Sdk = Sdk(
    &[("wit", &WIT), ("sdk/python", &include_dir!("$CARGO_MANIFEST_DIR/../../sdk/python"))],
    ["wit", "py", "typed"],
);

static PLUGINS: Sdk =
    Sdk(&[("", &include_dir!("$CARGO_MANIFEST_DIR/../../plugins"))], ["lock", "rs", "toml"]);

/// The crate of a module in `plugins/`, unpacked in the cache. Its workspace has a copy of the SDK inside it,
/// as a project does, so that its digest does not depend on where that is.
pub fn plugin_crate(cache: &Path, name: &str) -> Result<PathBuf> {
    let (files, workspace) = (PLUGINS.files(), cache.join(format!("plugins-{:.16}", PLUGINS.digest())));
    let is_module = |(path, text): &&(PathBuf, &[u8])| {
        path.ends_with("Cargo.toml")
            && str::from_utf8(text).is_ok_and(|text| text.contains("\ndescription = "))
    };
    let mut names: Vec<_> =
        files.iter().filter(is_module).filter_map(|(path, _)| path.parent()?.to_str()).collect();
    names.sort_unstable();
    if !names.contains(&name) {
        return Err(Error::new(ErrorKind::Config, format!("wadi has no module `{name}` of its own"))
            .hint(format!("it has {}", names.join(", "))));
    }
    for (path, contents) in files.iter().filter(|(path, _)| !workspace.join(path).exists()) {
        let text = String::from_utf8_lossy(contents)
            .replace("../sdk/rust", CRATE)
            .replace("\nmembers = ", &format!("\nexclude = [{FOLDER:?}]\nmembers = "));
        write_unsynced(&workspace.join(path), text.as_bytes())?;
    }
    Ok(workspace.join(name))
}

impl Sdk {
    fn files(&self) -> Vec<(PathBuf, &'static [u8])> {
        let mut files = Vec::new();
        for (part, folder) in self.0 {
            let mut entries: Vec<_> = folder.entries().iter().collect();
            while let Some(entry) = entries.pop() {
                match entry {
                    DirEntry::Dir(folder) => entries.extend(folder.entries()),
                    DirEntry::File(file) => files.push((Path::new(part).join(file.path()), file.contents())),
                }
            }
        }
        files.retain(|(path, _)| {
            path.extension().is_some_and(|own| self.1.iter().any(|wanted| own == *wanted))
        });
        files
    }

    /// Changes when a new wadi would build a module differently.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
        self.files().iter().for_each(|(_, contents)| _ = hasher.update(contents));
        hasher.finalize().to_string()
    }

    /// Leaves unchanged files alone, so that Cargo does not rebuild them.
    pub fn unpack(&self, project: &Path) -> Result<()> {
        for (path, contents) in self.files() {
            let path = project.join(FOLDER).join(path);
            if fs::read(&path).ok().as_deref() != Some(contents) {
                write_unsynced(&path, contents)?;
            }
        }
        Ok(())
    }
}

/// Restores or updates the copy that a crate or its workspace depends on. A fresh clone has none.
pub(crate) fn refresh_near(crate_folder: &Path) -> Result<()> {
    for folder in crate_folder.ancestors() {
        let manifest = fs::read_to_string(folder.join("Cargo.toml"))
            .ok()
            .and_then(|text| text.parse::<toml::Table>().ok());
        let Some(manifest) = manifest.map(toml::Value::Table) else { continue };
        let tables = [Some(&manifest), manifest.get("workspace")].into_iter().flatten();
        let mut paths =
            tables.filter_map(|table| table.get("dependencies")?.get("wadi-sdk")?.get("path")?.as_str());
        if let Some(project) = paths.find_map(|path| path.strip_suffix(CRATE)) {
            return RUST.unpack(&folder.join(project));
        }
    }
    Ok(())
}
