//! Running a stranger's module.

mod descriptors;
mod flow;
mod http;
mod misdeeds;
mod python;
mod surroundings;

use wadi::{Builder, Driver, Limits, ModuleSource};
use wadi_tests::load_with;

fn stranger(limits: Limits) -> Builder {
    Builder::new().module("stranger", ModuleSource::Loaded(load_with("stranger", limits)))
}

/// A project with this wadi.toml, in which `MODULES` is `tests/modules`.
fn project(folder: &crate::files::Folder, toml: &str, profile: Option<&str>) -> wadi::Result<Driver> {
    let modules = wadi_tests::repository().join("tests/modules");
    folder.write("wadi.toml", toml.replace("MODULES", modules.to_str().unwrap()));
    wadi::Project::open(folder.path(""), profile)?.builder().build()
}
