//! What earlier versions stored. Records, bundles and releases are tested beside their features.

use std::fs;

use serde_json::json;
use wadi_tests::{assert_has, repository};

use crate::{command, folder_with, outcome, wadi};

fn fixture(path: &str) -> Vec<u8> {
    fs::read(repository().join("tests/formats").join(path)).unwrap()
}

#[test]
fn a_project_and_a_module_of_version_1_run() {
    let files =
        ["wadi.toml", "features.wasm", "weeks.csv"].map(|name| (name, fixture(&format!("project-1/{name}"))));
    let project = folder_with(&files.each_ref().map(|(name, bytes)| (*name, &bytes[..])));
    assert_eq!(
        wadi(&project, "run --format json").json(),
        json!({ "spend_per_signup": [5.0, 5.0], "avg_3wk_spend": [10.0, 15.0], "eu.spend_mean": 3.0 })
    );
    assert_has(wadi(&project, "run --profile strict").failure(), &["spend", "1 of 2 rows"]);
}

/// Its results are never reused, since their keys cover the build that made them.
#[test]
fn a_cache_entry_of_version_1_is_listed_and_cleared() {
    let entries = fs::read_dir(repository().join("tests/formats/cache-1")).unwrap();
    let name = entries.flatten().next().unwrap().file_name().into_string().unwrap();
    let cache = folder_with(&[(&format!("results/{name}"), &fixture(&format!("cache-1/{name}")))]);
    let run = |arguments| outcome(command(cache.path(), arguments).env("WADI_CACHE_DIR", cache.path())).ok();
    assert_has(run("cache list"), &["1 result", "spend_per_signup"]);
    run("cache clear");
    assert_has(run("cache list"), &["0 results"]);
}
