//! Flags, formats and exit codes.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use wadi_tests::{assert_has, component, repository};

use crate::{command, folder_with, wadi};

fn marketing(arguments: &str) -> crate::Outcome {
    wadi(repository().join("examples/marketing"), arguments)
}

fn faulty(manifest: &str) -> TempDir {
    let manifest = format!("modules.faulty = 'faulty.wasm'\n{manifest}");
    folder_with(&[("wadi.toml", manifest.as_bytes()), ("faulty.wasm", &component("tests/modules/faulty"))])
}

#[test]
fn a_table_shows_columns_side_by_side_and_then_scalars() {
    assert_eq!(
        marketing("run spend_mean spend spend_per_signup --input spend=[10,null,30] --input signups=4").ok(),
        "\
┌───────┬──────────────────┐
│ spend ┆ spend_per_signup │
╞═══════╪══════════════════╡
│  10.0 ┆              2.5 │
│  null ┆             null │
│  30.0 ┆              7.5 │
└───────┴──────────────────┘
3 rows

spend_mean = 20.0
"
    );
}

#[test]
fn a_long_table_shows_its_ends() {
    let rows: String = (0..50_000).map(|row| format!("{row}\n")).collect();
    let folder = folder_with(&[("wadi.toml", b""), ("n.csv", format!("n\n{rows}").as_bytes())]);
    let shown = wadi(&folder, "run n --from n.csv").ok();
    let cells: Vec<_> =
        shown.lines().filter_map(|line| line.trim_matches(['│', ' ']).parse::<u32>().ok()).collect();
    assert_eq!(cells, (0..10).chain(49_990..50_000).collect::<Vec<_>>());
    assert_has(shown, &["…", "50,000 rows"]);
}

#[test]
fn json_has_a_key_for_each_node_and_keeps_nan_apart_from_null() {
    let printed =
        marketing("run spend_mean spend_per_signup --input spend=[0,null,3] --input signups=0 --format json")
            .ok();
    assert_eq!(printed, "{\"spend_mean\":1.5,\"spend_per_signup\":[\"NaN\",null,\"Infinity\"]}\n");
}

#[test]
fn csv_repeats_scalars() {
    let printed = marketing("run spend spend_mean --input spend=[1,3] --format csv").ok();
    assert_eq!(printed, "spend,spend_mean\n1.0,2.0\n3.0,2.0\n");
}

#[test]
fn to_writes_files_and_prints_only_what_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().display();
    let all = marketing(&format!("run --to {out}/new/all.csv"));
    assert_has(&all.stderr, &["wrote 6 rows"]);
    assert_eq!(all.ok(), "");
    assert_has(
        fs::read_to_string(folder.path().join("new/all.csv")).unwrap(),
        &["spend,signups,spend_per_signup,avg_3wk_spend,spend_z\n"],
    );
    let one =
        marketing(&format!("run spend_mean spend_z --to spend_z={out}/z.parquet --override spend_mean=10"));
    assert_eq!(one.ok(), "spend_mean = 10.0\n");
    let read_back = marketing(&format!("run spend_z --from spend_z={out}/z.parquet --format json")).json();
    assert_eq!(read_back["spend_z"][1], 0.0);
}

#[test]
fn flags_beat_the_profile_which_beats_the_file() {
    let project = faulty("outputs = ['errs']\nconfig.a = 1\nprofile.two.config.a = 2");
    for (flags, expected) in [("", 1.0), ("--profile two", 2.0), ("--profile two --config a=3", 3.0)] {
        assert_eq!(wadi(&project, &format!("run --format json {flags}")).json(), json!({ "errs": expected }));
    }
    fs::write(project.path().join("other.wasm"), component("examples/marketing/modules/features")).unwrap();
    assert_has(wadi(&project, "run --module faulty=other.wasm").failure(), &["no node is named `errs`"]);
}

#[test]
fn limits_come_from_the_manifest() {
    let project = faulty("limits.faulty = { timeout = '300ms', memory = '16MiB' }");
    assert_has(wadi(&project, "run spins --input a=-1").failure(), &["timeout of 300ms"]);
    assert_has(wadi(&project, "run hoards --input a=-1").failure(), &["memory limit of 16.0 MiB"]);
    assert_has(
        wadi(faulty("limits.fauly.timeout = '1s'"), "ls").failure(),
        &["no such slot", "did you mean `faulty`?"],
    );
}

#[test]
fn a_failure_exits_1_with_a_cause_and_a_hint_and_misuse_exits_2() {
    assert_eq!(
        wadi(faulty(""), "run errs panic --format csv").failure(),
        "\
error: no node is named `panic`
  hint: did you mean `panics`?
error: the input `a` is missing
  cause: needed by `errs`
  hint: give it with --input a=VALUE, or as a column of --from FILE
"
    );
    assert_has(wadi(folder_with(&[]), "run").failure(), &["there is no wadi.toml", "wadi new"]);
    for misuse in ["", "fly", "run --threads 0", "run --input spend", "run --format xml"] {
        assert_eq!(marketing(misuse).code, 2, "{misuse}");
    }
}

#[test]
fn check_runs_nothing_and_writes_nothing() {
    let project = faulty("");
    assert_eq!(
        wadi(&project, "check panics --input a=[-1] --to out.csv").ok(),
        "ok: 1 node, in 1 pass over the rows\n"
    );
    assert!(!project.path().join("out.csv").exists());
    assert_has(
        wadi(&project, "check panics --input a=x --to out.doc").failure(),
        &["\"x\" is not a valid f64", "`.doc`"],
    );
    assert_has(
        wadi(repository(), "check --offline -C examples/absenteeism").ok(),
        &["3 passes", "5 rules", "checked later: `raw_data_set`"],
    );
}

#[test]
fn ls_filters_by_tag_and_lineage() {
    let names = |flags: &str| {
        let nodes = marketing(&format!("ls --format json {flags}")).json();
        nodes
            .as_array()
            .unwrap()
            .iter()
            .map(|node| node["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names(""), "spend_per_signup avg_3wk_spend spend_mean spend_std_dev spend_z spend signups");
    assert_eq!(names("--tag owner"), "spend_z");
    assert_eq!(names("--tag owner=finance,growth"), "spend_z");
    assert_eq!(names("--tag owner=finance"), "");
    assert_eq!(names("--upstream-of spend_mean"), "spend_mean spend");
    assert_eq!(names("--downstream-of signups"), "spend_per_signup signups");
    assert_eq!(names("--between spend spend_z"), "spend_mean spend_std_dev spend_z spend");
    assert_has(marketing("ls").ok(), &["spend, signups", "owner=growth", "Cost of one signup.", "(input)"]);
}

#[test]
fn text_cannot_drive_the_terminal() {
    let files = [("t.csv", &b"t\x1b[1m\n\x1b[2J\n"[..]), ("wadi.toml", b"")];
    let shown = wadi(folder_with(&files), "run t_1m --from t.csv").ok();
    assert!(shown.contains("\\u{1b}[2J") && !shown.contains('\u{1b}'), "{shown}");
    let error =
        wadi(folder_with(&files), "run x --from x=t.csv --from t.csv --read-option format=\u{1b}").failure();
    assert!(!error.contains('\u{1b}'), "{error}");
}

#[test]
fn an_interrupted_run_leaves_the_old_file_and_nothing_else() {
    let project = faulty("");
    fs::write(project.path().join("out.csv"), "old").unwrap();
    let files =
        || fs::read_dir(&project).unwrap().flatten().filter(|entry| entry.file_name() != ".wadi").count();
    let mut run =
        command(project.path(), "run spins --input a=-1 --to out.csv").stderr(Stdio::null()).spawn().unwrap();
    while files() == 3 && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap().success());
    assert_eq!(run.wait().unwrap().code(), Some(1));
    assert_eq!((files(), fs::read_to_string(project.path().join("out.csv")).unwrap().as_str()), (3, "old"));
}

#[test]
fn a_file_that_a_loader_would_hide_is_refused() {
    let manifest = b"nodes.trips = { load = 'all.csv', extract = { km = 'i64' } }";
    let folder = folder_with(&[("wadi.toml", manifest), ("all.csv", b"km\n1\n2\n"), ("few.csv", b"km\n3\n")]);
    assert_has(
        wadi(&folder, "run km --from few.csv").failure(),
        &["nothing reads few.csv", "`km`", "NODE=URL"],
    );
    assert_eq!(wadi(&folder, "run km --from trips=few.csv --format json").json(), json!({ "km": [3] }));
}
