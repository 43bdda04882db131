//! Builds the static site, once for each release, from the source that this binary carries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wadi::data::io_error;
use wadi::store::write_whole;
use wadi::{BuildEvent, Error, ErrorKind, Result};
use wadi_build::{CrateBuilder, plugin_crate, succeeds};

use crate::files_under;

static SOURCE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/source.rs"));

const WEB: &str = "host/playground/web";
/// The components that the site bundles, beside the Python interpreter and these plugins.
const CRATES: [(&str, &str); 5] = [
    ("core", "host/playground/core"),
    ("marketing", "examples/marketing/modules/features"),
    ("loader", "examples/absenteeism/modules/csv_loader"),
    ("features", "examples/absenteeism/modules/features"),
    ("models", "examples/absenteeism/modules/models"),
];
const PLUGINS: [&str; 4] = ["aws", "azure", "gcp", "local"];

/// Its folder in the cache.
pub fn site(observer: &dyn Fn(BuildEvent<'_>)) -> Result<PathBuf> {
    let missing =
        || Error::new(ErrorKind::Config, "building needs a cache folder").hint("set WADI_CACHE_DIR");
    let (cache, mut hasher) = (wadi::cache_folder().ok_or_else(missing)?, blake3::Hasher::new());
    SOURCE.iter().for_each(|(path, bytes)| _ = hasher.update(path.as_bytes()).update(bytes));
    let plugins =
        PLUGINS.iter().map(|name| Ok((*name, plugin_crate(&cache, name)?))).collect::<Result<Vec<_>>>()?;
    // Its folder is named for the plugins' digest.
    hasher.update(plugins[0].1.as_os_str().as_encoded_bytes());
    let site = cache.join(format!("playground/site-{:.16}", hasher.finalize().to_hex()));
    let builder = CrateBuilder { cache: &cache, observer };
    let _lock = builder.lock("playground")?;
    if site.exists() {
        return Ok(site);
    }
    observer(BuildEvent::Status("building the playground, which is needed only once"));
    let tree = cache.join("playground/source");
    // A file that an earlier release had could clash with one of this one's.
    let (list, paths) = (tree.join("paths"), Vec::from_iter(SOURCE.iter().map(|(path, _)| *path)));
    let earlier = fs::read_to_string(&list).unwrap_or_default();
    earlier
        .lines()
        .filter(|path| !paths.contains(path))
        .for_each(|path| _ = fs::remove_file(tree.join(path)));
    write_whole(&list, paths.join("\n").as_bytes())?;
    // Unchanged files are left alone, so that Cargo does not rebuild them.
    for (path, bytes) in
        SOURCE.iter().filter(|(path, bytes)| fs::read(tree.join(path)).ok().as_deref() != Some(bytes))
    {
        write_whole(&tree.join(path), bytes)?;
    }
    let web = tree.join(WEB);
    let npm = |arguments: &str| {
        succeeds(Command::new("npm").current_dir(&web).args(arguments.split(' '))).map_err(|cause| {
            Error::new(ErrorKind::Config, "cannot build the playground")
                .cause(cause)
                .hint("that takes Node.js 20 or later, and npm's package index")
        })
    };
    npm("ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error")?;
    let keep = |name: &str, bytes: Vec<u8>| write_whole(&web.join(format!("components/{name}.wasm")), &bytes);
    keep("python", fs::read(builder.python_interpreter()?).map_err(io_error)?)?;
    for (name, folder) in CRATES.map(|(name, folder)| (name, tree.join(folder))).into_iter().chain(plugins) {
        keep(name, builder.component(&folder)?)?;
    }
    observer(BuildEvent::Status("bundling the playground"));
    npm("run --silent build")?;
    fs::rename(web.join("dist"), &site).map_err(io_error).map(|()| site)
}

pub fn export(site: &Path, folder: &Path) -> Result<()> {
    files_under(site)?.iter().try_for_each(|file| {
        write_whole(
            &folder.join(file.strip_prefix(site).expect("it is under it")),
            &fs::read(file).map_err(io_error)?,
        )
    })
}
