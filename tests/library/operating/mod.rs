//! The cache, run records, bundles and backfills.

mod backfill;
mod bundles;
mod cache;
mod cluster;
mod native;
mod records;

use wadi::{Builder, Project};

use crate::files::Folder;

/// A project with this wadi.toml, in which `ROOT` is the repository.
fn project(folder: &Folder, toml: &str) -> Project {
    folder.write("wadi.toml", toml.replace("ROOT", wadi_tests::repository().to_str().unwrap()));
    Project::open(folder.path(""), None).unwrap()
}

/// Its results go to a folder of its own.
fn builder(folder: &Folder, toml: &str) -> Builder {
    project(folder, toml).builder().result_folder(folder.path("results"))
}

const KIT: &str = "modules.kit = 'ROOT/tests/modules/kit'\n";
