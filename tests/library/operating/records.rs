//! What a run's record holds, and what it never does.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::json;
use wadi::runs::{Record, Status, differences, lineage_events, report, sections, trace};
use wadi::{Event, Monitor, Request};
use wadi_tests::web::{Web, text};
use wadi_tests::{assert_has, cutting, repository};

use super::{KIT, project};
use crate::files::Folder;

fn run(folder: &Folder, toml: &str, request: Request) -> Record {
    let project = project(folder, toml);
    _ = project.builder().build().unwrap().execute(&request.record(project.recording()));
    project.runs().find("last").unwrap()
}

fn shown(folder: &Folder, record: &Record) -> String {
    let context = wadi::Project::open(folder.path(""), None).unwrap().runs().context(record);
    let rows = sections(record, &context).into_iter().flat_map(|section| section.rows);
    rows.map(|row| row.join(" | ") + "\n").collect()
}

#[test]
fn a_record_has_rows_statistics_checks_and_logs() {
    let folder = Folder::new();
    let file = folder.write("in.csv", "x,city\n1,Oslo\n,Lima\n3,Oslo\n");
    let toml = format!(
        "{KIT}config.k = 2\nnodes.city.input = 'string'\nnodes.y = {{ use = 'chatty', bind.a = 'x', check = {{ range.max = 2, warn = true }} }}"
    );
    let record = run(&folder, &toml, Request::new(["y", "city"]).from(file));
    assert_eq!((record.status(), record.header.config["k"].clone()), (Status::Succeeded, json!(2)));
    let parts = [
        "kit | blake3:",
        "kit | y | 3 | 3 |",
        "y | f64 | 3 | 1 | 1 to 3, mean 2, deviation 1.41421",
        "Oslo (2)",
        "1 of 3 rows fail | row 2: 3.0",
    ];
    assert_has(shown(&folder, &record), &parts);
    assert!(record.lines.iter().any(|line| line.to_string().contains("warn [y]")));

    let some = run(&folder, &toml, Request::new(["x"]).input("x", vec![1.0; 16_384]));
    assert!(!shown(&folder, &some).contains("sample"));
    let many = run(&folder, &toml, Request::new(["x"]).input("x", vec![1.0; 32_000]).cutting(cutting(64, 4)));
    assert_has(
        shown(&folder, &many),
        &["x | f64 | 32000 | 0 | 1 to 1, mean 1, deviation 0; in a sample of 1000"],
    );
}

#[test]
fn what_is_read_is_linked_to_the_run_that_wrote_it() {
    let folder = Folder::new();
    for (name, options) in [("a.parquet", None), ("parts", Some("k"))] {
        let write = Request::default().input("t", json!([{ "k": 1, "v": 2 }])).to(["t"], folder.path(name));
        let maker = run(
            &folder,
            "nodes.t.input = 'table'",
            options.into_iter().fold(write, |write, key| write.write_option("partition_by", key)),
        );
        assert_eq!(maker.status(), Status::Succeeded);
        let reader = run(&folder, &format!("nodes.t.load = '{name}'"), Request::new(["t"]));
        assert_has(shown(&folder, &reader), &[&format!("{name} | t | {}", maker.short_id())]);
    }
    fs::copy(folder.path("parts/k=1/data.parquet"), folder.path("a.parquet")).unwrap();
    let reader = run(&folder, "nodes.t.load = 'a.parquet'", Request::new(["t"]));
    assert_has(shown(&folder, &reader), &["a.parquet | t | \n", "t[k] | text | (none)"]);
}

#[test]
fn two_runs_compare() {
    let folder = Folder::new();
    let with = |k: i64, rows: &str| {
        let toml = format!("{KIT}config.k = {k}\nnodes.y = {{ use = 'add', bind = {{ a = 'x', b = 'k' }} }}");
        run(&folder, &toml, Request::new(["y"]).from(folder.write("in.csv", rows)))
    };
    let found = differences(&with(1, "x,old\n1,a\n"), &with(2, "x,new\n1,a\n,b\n"));
    let rows: String =
        found.iter().flat_map(|section| &section.rows).map(|row| row.join(" | ") + "\n").collect();
    assert_has(
        rows,
        &[
            "k | 1 | 2",
            "y: rows | 1 | 2",
            "y: nulls | 0 | 1",
            "[old] | text | (none)",
            "[new] | (none) | text",
        ],
    );
    assert!(found.iter().all(|section| section.title != "Modules"));
}

#[test]
fn secrets_and_protected_values_stay_out_of_all_that_is_kept_or_sent() {
    let folder = Folder::new();
    folder.write(
        "m.py",
        "def greeting(email: str, owner: str) -> str:
    print(email)
    return email + owner
def fails(greeting: str) -> int:
    raise ValueError(greeting)
def first(owner: str) -> str:
    return owner
",
    );
    folder.write("open.py", "def open_log(api_token: str, source: str) -> str:\n    print('<script>', api_token)\n    return source\n");
    let toml = "modules = { m = 'm.py', open = 'open.py' }
        config = { owner = 'PRIVATE-owner', api_token = 'PRIVATE-token-1', db.password = 'PRIVATE', source = 'https://u:PRIVATE@example.com/a?sig=PRIVATE' }
        [nodes]
        owner.tag.pii = true
        email = { tag.pii = true, check = { values = ['a'], warn = true } }
        number = { input = 'i64', tag.pii = true }
        saved.save = { of = 'greeting', url = '{first}.csv' }
        [grants.m]
        sees = 'pii'";
    let file = folder.write("in.csv", "email,number\nPRIVATE@example.com,PRIVATE\nPRIVATE@example.com,2\n");
    let mut all = String::new();
    for outputs in [&["greeting", "open_log", "saved"][..], &["fails"], &["number"]] {
        let record = run(&folder, toml, Request::new(outputs.iter().copied()).from(&file));
        assert_eq!(record.status() == Status::Succeeded, outputs.len() > 1, "{:?}", record.lines.last());
        all += &fs::read_to_string(folder.path(&format!(".wadi/runs/{}.jsonl", record.header.id))).unwrap();
        all += &json!([trace(&record), lineage_events(&record, "n", repository())]).to_string();
        let page = report(&record, &Default::default()).unwrap();
        assert!(!page.contains("<script") && page.contains("<svg"));
        all += &page;
    }
    assert!(!all.contains("PRIVATE"), "{}", all.lines().find(|line| line.contains("PRIVATE")).unwrap());
    assert_has(all, &["&lt;script&gt; ***", "node `fails` failed at row 0", "\"failing_rows\":2"]);
}

#[test]
fn nothing_is_sent_unless_it_is_configured_and_a_receiver_that_fails_is_a_warning() {
    let (folder, web) = (Folder::new(), Web::start(|_, _| text(404, "")));
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let kept = warnings.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Warning(error) = event {
            kept.lock().unwrap().push(error.to_string());
        }
    });
    let (request, endpoint) = (
        Request::new(["x"]).input("x", 1).monitor(monitor),
        format!("runs.otlp.url = '{}/v1/traces'", web.url),
    );
    run(&folder, &format!("[profile.traced]\n{endpoint}"), request.clone());
    assert!(web.requests().is_empty());
    assert_eq!(run(&folder, &endpoint, request).status(), Status::Succeeded);
    assert_has(warnings.lock().unwrap().concat(), &["cannot send the run to `otlp`", "404"]);
}

#[test]
fn a_record_of_version_1_opens_whole() {
    let bytes = fs::read(repository().join("tests/formats/run-1.jsonl")).unwrap();
    let record = Record::parse(&bytes).unwrap();
    let stored: Vec<serde_json::Value> =
        serde_json::Deserializer::from_slice(&bytes).into_iter().map(Result::unwrap).collect();
    assert_eq!(json!(record.lines), json!(stored));
    assert_eq!(Record::parse(&bytes[..bytes.len() - 5]).unwrap().status(), Status::Unfinished);
    let later = String::from_utf8(bytes).unwrap().replace("\"version\":1", "\"version\":2");
    assert_has(Record::parse(later.as_bytes()).unwrap_err(), &["it has version 2"]);
}

#[test]
fn statistics_stay_out_where_a_name_says_that_they_are_secret() {
    let folder = Folder::new();
    let (toml, file) =
        ("nodes.t.input = 'table'", folder.write("in.csv", "passcode,signups\n246813579,975318642\n"));
    let record = run(&folder, toml, Request::new(["t"]).node_from("t", file));
    let text = json!(record.lines).to_string();
    assert!(text.contains("975318642") && !text.contains("246813579"), "{text}");
}
