//! Logs, `wadi runs`, `wadi cache` and `wadi backfill`, and lineage.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};
use wadi_tests::servers::{BUCKET, SECRET, Server, credentials, wait_until};
use wadi_tests::web::{Web, text};
use wadi_tests::{assert_has, python};

use crate::{command, folder_with, wadi, wadi_in};

/// Its node is slow beside its few bytes, and each call says so.
fn project(toml: &str) -> tempfile::TempDir {
    let module = b"import time\ndef y(x: float, k: float) -> float:\n    print('called')\n    time.sleep(0.1)\n    return x / k\n";
    let toml = format!("outputs = ['y']\nfrom = 'in.csv'\nmodules.m = 'm.py'\nconfig.k = 2\n{toml}");
    let folder = folder_with(&[
        ("wadi.toml", toml.as_bytes()),
        ("m.py", module),
        ("in.csv", b"x,day\n1,2024-01-01\n3,2024-01-02\n"),
    ]);
    // Its results are its own, and its compiled modules everyone's.
    fs::create_dir(folder.path().join("cache")).unwrap();
    wadi(&folder, "check").ok();
    for entry in fs::read_dir(wadi::cache_folder().unwrap())
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != "results")
    {
        std::os::unix::fs::symlink(entry.path(), folder.path().join("cache").join(entry.file_name()))
            .unwrap();
    }
    folder
}

fn own_cache(folder: &tempfile::TempDir) -> Vec<(&'static str, String)> {
    vec![("WADI_CACHE_DIR", folder.path().join("cache").display().to_string())]
}

#[test]
fn the_cache_is_on_by_default_and_explains_itself() {
    let folder = project("");
    let run = |arguments| wadi_in(&folder, &own_cache(&folder), arguments);
    let calls = |arguments| run(arguments).stderr.contains("called");
    assert_eq!(
        [calls("run"), calls("run"), calls("run --no-cache"), calls("run --config k=4")],
        [true, false, true, true]
    );
    assert_has(run("cache explain y").ok(), &["miss: the config value `k` changed"]);
    assert_has(run("cache explain --run last~2").ok(), &["hit"]);
    assert_has(run("cache").ok(), &["results of", " y "]);
    run("cache clear").ok();
    assert_has(run("cache list").ok(), &["0 results"]);
    assert!(calls("run"));
}

#[test]
fn a_team_shares_results_through_a_bucket_whose_objects_count_by_version() {
    let server = Server::minio("private");
    let toml = format!("cache.shared = 's3://{BUCKET}/cache'\nnodes.t.input = 'table'");
    let machines = [project(&toml), project(&toml)];
    let run = |machine: usize, arguments: &str| {
        let environment = [own_cache(&machines[machine]), credentials("s3", server.port, SECRET)].concat();
        wadi_in(
            &machines[machine],
            &environment,
            &arguments.replace("URL", &format!("s3://{BUCKET}/in.parquet")),
        )
    };
    for (x, y) in [(4, "2.0"), (6, "3.0")] {
        run(0, &format!("run --input t=[{{\"x\":{x}}}] --to t=URL")).ok();
        for machine in [0, 1] {
            let outcome = run(machine, "run --from URL --format csv --log text");
            assert_eq!(outcome.stderr.contains("1 rows; cache hit"), machine == 1, "{}", outcome.stderr);
            assert_eq!(outcome.ok(), format!("y\n{y}\n"));
        }
    }
}

#[test]
fn runs_are_listed_shown_compared_and_reported() {
    let folder = project("");
    let logged = wadi(&folder, "run --log json --no-cache --to out.parquet").stderr;
    let lines: Vec<Json> = logged.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(json!(lines[..lines.len() - 1]), wadi(&folder, "runs show --format json").json());
    assert_has(
        logged,
        &["started", "load", "log", "node", "stage", "pass", "save", "finished"]
            .map(|event| format!("\"event\":\"{event}\""))
            .each_ref()
            .map(String::as_str),
    );
    wadi(&folder, "run --config k=0").failure();

    let listed = wadi(&folder, "runs --format json").json();
    assert_eq!([&listed[0]["status"], &listed[1]["status"]], ["failed", "succeeded"]);
    assert_has(wadi(&folder, "runs show").ok(), &["ZeroDivisionError"]);
    assert_has(
        wadi(&folder, &format!("runs show {}", &listed[1]["id"].as_str().unwrap()[28..])).ok(),
        &["out.parquet", "called"],
    );
    assert_eq!(wadi(&folder, "runs compare --format json").json()["config"], json!([["k", "2", "0"]]));
    wadi(&folder, "runs report last~1 -o r.html").ok();
    assert_has(
        fs::read_to_string(folder.path().join("r.html")).unwrap(),
        &["<svg", "Timeline", "default-src 'none'"],
    );
    assert_has(wadi(&folder, "runs show last~9").failure(), &["there is no run `last~9`"]);
}

#[test]
fn a_json_log_has_an_error_that_comes_before_the_run_as_json() {
    let folder = folder_with(&[("wadi.toml", b"[")]);
    for start in ["run", "fit -o state", "backfill"] {
        let logged = wadi(&folder, &format!("{start} --log json")).failure();
        assert_has(&logged, &["TOML parse error"]);
        assert!(logged.lines().all(|line| serde_json::from_str::<Json>(line).is_ok()), "{logged}");
    }
}

#[test]
fn a_killed_run_leaves_its_record_so_far_and_a_cache_that_works() {
    let folder = project("");
    let mut killed = command(folder.path(), "run --input x=[1,2,3,4,5,6,7,8,9,10]")
        .envs(own_cache(&folder))
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| {
        fs::read_dir(folder.path().join(".wadi/runs"))
            .is_ok_and(|files| files.flatten().any(|file| file.metadata().unwrap().len() > 2))
    });
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_eq!(wadi(&folder, "runs --format json").json()[0]["status"], "unfinished");
    assert_eq!(
        wadi_in(&folder, &own_cache(&folder), "run --input x=[1,2] --format json").json(),
        json!({ "y": [0.5, 1.0] })
    );
}

#[test]
fn lineage_events_fit_the_openlineage_schema() {
    let web = Web::start(|_, _| text(201, ""));
    let folder = project(&format!(
        "runs.openlineage = {{ url = '{}/api/v1/lineage', headers.authorization = 'Bearer ${{KEY}}' }}",
        web.url
    ));
    let key = vec![("KEY", "a-key".to_owned())];
    wadi_in(&folder, &key, "run --to out.parquet").ok();
    wadi_in(&folder, &key, "run --config k=0").failure();
    assert!(web.requests().iter().all(|request| request.contains("authorization: Bearer a-key")));
    let events: Vec<Json> = web
        .requests()
        .iter()
        .map(|request| serde_json::from_str(request.split_once("\n\n").unwrap().1).unwrap())
        .collect();
    assert_eq!(
        events.iter().map(|event| &event["eventType"]).collect::<Vec<_>>(),
        ["START", "COMPLETE", "START", "FAIL"]
    );
    assert_eq!(events[1]["outputs"][0]["name"], folder.path().join("out.parquet").to_str().unwrap());

    let (file, schemas) = (
        folder.path().join("events.json"),
        std::env::var("WADI_TEST_OPENLINEAGE").expect("`scripts/test` fetches the schemas"),
    );
    fs::write(&file, json!(events).to_string()).unwrap();
    let checked = python("check_lineage.py", &[Path::new(&schemas), &file]);
    assert_eq!(
        checked.trim(),
        "ErrorMessageRunFacet OutputStatisticsOutputDatasetFacet RunEvent SchemaDatasetFacet"
    );
}

#[test]
fn a_backfill_filters_the_table_of_inputs() {
    let folder = project("backfill = { to = 'out', date = 'day' }");
    assert_has(
        wadi(&folder, "backfill --start 2024-01-02 --end 2024-01-03").stderr,
        &["2024-01-02: 1 row", "2024-01-03: 0 rows", "ran 2 days"],
    );
    assert_has(wadi(&folder, "backfill --start 2024-01-01 --end 2024-01-02").stderr, &["ran 1 day"]);
    assert_eq!(
        wadi(&folder, "run y --from y=out/day=2024-01-02 --format json").json(),
        json!({ "y": [1.5] })
    );
}

#[test]
fn a_backfill_finds_its_written_days_when_the_date_node_is_in_a_mount() {
    let toml = b"outputs = ['shop.x']
        modules.inner = 'inner/wadi.toml'
        mount.shop = { of = 'inner', bind.rows = 't' }
        nodes.t.load = 'in.csv'
        backfill = { to = 'out', date = 'shop.day', column = 'day', sources = ['t'] }";
    let folder = folder_with(&[
        ("wadi.toml", toml),
        ("inner/wadi.toml", b"nodes.rows = { input = 'table', extract = { day = 'date', x = 'f64' } }"),
        ("in.csv", b"x,day\n1,2024-01-01\n3,2024-01-02\n"),
    ]);
    wadi(&folder, "backfill --start 2024-01-01 --end 2024-01-01").ok();
    assert_has(wadi(&folder, "backfill --end 2024-01-02").stderr, &["2024-01-02: 1 row", "ran 1 day"]);
}

#[test]
fn a_data_test_reads_the_expected_file_as_wadi_wrote_it() {
    let folder = folder_with(&[
        ("wadi.toml", b"modules.m = 'm.py'\nread = { decimal = ',', delimiter = ';' }"),
        ("m.py", b"def y(x: float) -> float: return x * 3\ndef z(x: float) -> float: return x"),
        ("in.csv", b"id;x\n1;0,375\n"),
        ("tests/a.toml", b"[golden]\nfrom = '../in.csv'\nexpect_from = 'golden.csv'"),
    ]);
    wadi(&folder, "run y z --from in.csv --to tests/golden.csv").ok();
    wadi(&folder, "test").ok();
}
