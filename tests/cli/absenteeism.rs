//! The absenteeism example, on UCI's data set 445. The expected values are from pandas.

use std::fs;

use serde_json::Value;
use wadi_tests::{assert_close, public_data, repository};

use crate::{command, folder_with, outcome, wadi};

pub const OUTPUTS: &str = "raw_data_set age_mean age_std_dev age_z has_children has_pet is_summer seasons total_hours total_work_load feature_set";

pub fn assert_expected(results: &Value) {
    let rows = |name: &str| results[name].as_array().unwrap();
    let count = |name: &str, value: Value| rows(name).iter().filter(|row| **row == value).count();
    assert_eq!(
        (rows("raw_data_set").len(), results["raw_data_set"][0].as_object().unwrap().len()),
        (740, 21)
    );
    let (z, total) = (&results["age_z"], &results["total_work_load"]);
    let floats = [&results["age_mean"], &results["age_std_dev"], &z[0], &z[1], &z[739], total]
        .map(|value| value.as_f64().unwrap());
    assert_close(
        &floats,
        &[36.45, 6.47877245761187, -0.5325082834089379, 2.091445576866986, 2.554496258092149, 200902.774],
        1e-14,
    );
    assert_eq!(
        ["has_children", "has_pet", "is_summer"].map(|name| count(name, true.into())),
        [442, 280, 171]
    );
    assert_eq!([1, 2, 3, 4].map(|season| count("seasons", season.into())), [170, 192, 183, 195]);
    assert_eq!(results["total_hours"], 5124);
    let seasons = ["season_1", "season_2", "season_3", "season_4"];
    let one_hots = seasons.map(|name| rows("feature_set").iter().filter(|row| row[name] == true).count());
    assert_eq!(one_hots, [170, 192, 183, 195]);
}

#[test]
fn both_loaders_give_the_published_values_with_nothing_recompiled() {
    let Some(data) = public_data("absenteeism.csv") else { return };
    let example = repository().join("examples/absenteeism");
    let manifest = fs::read(example.join("wadi.toml")).unwrap();
    let project =
        folder_with(&[("wadi.toml", &manifest), ("data/absenteeism.csv", &fs::read(data).unwrap())]);
    std::os::unix::fs::symlink(example.join("modules"), project.path().join("modules")).unwrap();

    let from_csv = wadi(&project, &format!("run {OUTPUTS} --format json")).json();
    assert_expected(&from_csv);

    wadi(&project, "run --to raw_data_set=data/absenteeism.parquet").ok();
    wadi(&project, "build modules/parquet_loader").ok();
    fs::remove_file(project.path().join("data/absenteeism.csv")).unwrap();
    // With no programs to be found, and a cache that has the built modules but no toolchain.
    let cache = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(wadi::cache_folder().unwrap().join("built"), cache.path().join("built"))
        .unwrap();
    let mut swapped = command(project.path(), &format!("run {OUTPUTS} --format json --profile parquet"));
    assert_eq!(outcome(swapped.env("PATH", "").env("WADI_CACHE_DIR", cache.path())).json(), from_csv);
}

#[test]
fn the_example_runs_on_its_own_sample() {
    let results = wadi(repository(), "run -C examples/absenteeism is_summer --format json").json();
    assert_eq!(results["is_summer"].as_array().unwrap().iter().filter(|row| **row == true).count(), 6);
}
