//! `wadi serve`.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value as Json, json};
use wadi_tests::servers::wait_until;
use wadi_tests::web::send;
use wadi_tests::{assert_has, python, repository};

use crate::{command, folder_with, wadi};

const JSON: &str = "content-type: application/json\r\n";

pub struct Serving {
    process: Child,
    log: Lines<BufReader<ChildStderr>>,
    port: u16,
}

impl Serving {
    pub fn start(folder: &Path, arguments: &str) -> Self {
        Self::of(&mut command(folder, &format!("serve --listen 127.0.0.1:0 {arguments}")))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut serving =
            Self { log: BufReader::new(process.stderr.take().unwrap()).lines(), process, port: 0 };
        serving.port = serving.says("listening on").rsplit(':').next().unwrap().parse().unwrap();
        serving
    }

    #[track_caller]
    fn says(&mut self, words: &str) -> String {
        let mut said = Vec::new();
        let found = self
            .log
            .by_ref()
            .map(Result::unwrap)
            .inspect(|line| said.push(line.clone()))
            .find(|line| line.contains(words));
        found.unwrap_or_else(|| panic!("it ended with {said:?}"))
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.process.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn ask(&self, rows: &Json) -> (u16, Json) {
        ask(self.port, rows)
    }

    fn metrics(&self) -> String {
        String::from_utf8(send(self.port, "GET /metrics", "", b"").unwrap().1).unwrap()
    }
}

fn ask(port: u16, rows: &Json) -> (u16, Json) {
    let (status, body) = send(port, "POST /run", JSON, rows.to_string().as_bytes()).unwrap();
    (status, serde_json::from_slice(&body).unwrap())
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn sales(rows: std::ops::Range<u32>) -> Json {
    rows.map(
        |row| json!({ "customer": format!("c{}", row * row % 7), "spend": f64::from(row * 37 % 101) / 7.0 }),
    )
    .collect()
}

fn shop(serve: &str) -> tempfile::TempDir {
    let toml = format!(
        "outputs = ['z', 'recent']\nmodules.features = '{}/plugins/features'\n{serve}
        [nodes]
        customer.input = 'string'
        z = {{ use = 'standardize', bind = {{ value = 'spend', key = 'customer' }}, check.mean = {{ min = -0.1, max = 0.1 }} }}
        recent = {{ use = 'rolling_mean', bind = {{ value = 'z', key = 'customer', length = 3 }} }}",
        repository().display()
    );
    let (all, history) = (sales(0..200).to_string(), sales(0..190).to_string());
    folder_with(&[
        ("wadi.toml", toml.as_bytes()),
        ("all.json", all.as_bytes()),
        ("history.json", history.as_bytes()),
    ])
}

#[test]
fn it_refuses_to_start_on_an_unpinned_fold_or_a_window_with_no_history() {
    let folder = shop("");
    assert_has(
        wadi(&folder, "serve").failure(),
        &["`z` is made of all rows, and is not pinned", "`recent` has a window"],
    );
    wadi(&folder, "fit --from all.json -o state").ok();
    let refused = wadi(&folder, "serve --bundle state").failure();
    assert!(refused.contains("no source of history") && !refused.contains("not pinned"));
}

#[test]
fn served_and_batch_results_are_the_same_bits_for_a_window_and_a_z_score_by_customer() {
    for history in [
        "serve.history = 'history.json'",
        "serve.history = 'history.json'\nserve.history_rows = 2",
        "serve.history = 'request'",
    ] {
        let folder = shop(history);
        wadi(&folder, "fit --from all.json -o state").ok();
        let batch = wadi(&folder, "run --from all.json --format json").json();
        assert_eq!(wadi(&folder, "run --from all.json --format json --bundle state").json(), batch);
        let expected = |rows: std::ops::Range<usize>| {
            rows.map(|row| json!({ "z": batch["z"][row], "recent": batch["recent"][row] })).collect::<Json>()
        };
        let serving = Serving::start(folder.path(), "--bundle state");
        if history.contains("request") {
            assert_eq!(serving.ask(&sales(0..200)), (200, expected(0..200)));
        } else {
            assert_eq!(serving.ask(&sales(190..200)), (200, expected(190..200)));
            assert_eq!(serving.ask(&sales(190..191)[0]), (200, expected(190..191)[0].clone()));
        }
    }
}

const MODULE: &str = "import time
def y(x: float, name: str, k: float = 1.0) -> float:
    assert x >= 0, 'it is negative'
    time.sleep(x if name == 'slow' else 0)
    return x * k * FACTOR
def hidden(y: float) -> float:
    return y
FACTOR = ";

fn simple(toml: &str) -> tempfile::TempDir {
    let toml = format!("outputs = ['y']\nmodules.m = 'm.py'\n{toml}");
    folder_with(&[("wadi.toml", toml.as_bytes()), ("m.py", format!("{MODULE}2").as_bytes())])
}

#[test]
fn callers_reach_only_what_is_exposed() {
    let folder = simple("serve = { body = '2KB', rows = 3 }");
    let serving = Serving::start(folder.path(), "");
    let row = json!({ "x": 1.5, "name": "a" });
    assert_eq!(serving.ask(&row), (200, json!({ "y": 3.0 })));
    assert_eq!(serving.ask(&json!([{ "x": null, "name": "a" }])), (200, json!([{ "y": null }])));
    assert_eq!(serving.ask(&json!([])), (200, json!([])));
    for (rows, status, words) in [
        (json!({ "x": 1, "name": "a", "k": 5 }), 400, "`k` is not an input"),
        (json!({ "x": 1, "name": "a", "y": 5 }), 400, "`y` is not an input"),
        (json!({ "x": 1 }), 400, "lacks the input `name`"),
        (json!({ "x": "1", "name": "a" }), 400, "not a valid f64"),
        (json!(3), 400, "must be an object"),
        (json!([row, row, row, row]), 413, "3 rows"),
        (json!({ "x": -1, "name": "a" }), 422, "it is negative"),
    ] {
        let (found, body) = serving.ask(&rows);
        assert_eq!(found, status, "{body}");
        assert_has(&body["error"], &[words]);
    }
    let arrow = "content-type: application/vnd.apache.arrow.stream\r\n";
    for (start, headers, body, status) in [
        ("POST /run", JSON, &b"{"[..], 400),
        ("POST /run", arrow, b"\xff\xff\xff\xff\xff\xff\xff\x7f", 400),
        ("POST /run", "content-type: text/plain\r\n", b"", 415),
        ("POST /run", &format!("{JSON}content-length: 2001\r\n"), b"", 413),
        ("POST /run", &format!("{JSON}host: elsewhere.example\r\n"), b"", 403),
        ("GET /run", "", b"", 405),
        ("GET /wadi.toml", "", b"", 404),
        ("GET /health", "", b"", 200),
    ] {
        assert_eq!(send(serving.port, start, headers, body).unwrap().0, status, "{start} {headers}");
    }
    assert_has(
        serving.metrics(),
        &["wadi_requests_total{status=\"200\"} 3", "wadi_request_seconds_count 14"],
    );
    python("call_server.py", &[Path::new(&serving.port.to_string())]);

    let steered = simple(
        "nodes.t = { load = '{path}', extract.v = 'f64' }\nnodes.s.save = { of = 'y', url = 'a.csv' }",
    );
    assert_has(
        wadi(&steered, "serve v s").failure(),
        &["a caller's values would choose what `t` reads", "`s` is a saver"],
    );
}

#[test]
fn another_address_needs_a_token() {
    let (folder, token) = (simple(""), "a-token-of-the-tests");
    assert_has(wadi(&folder, "serve --listen 192.0.2.1:1").failure(), &["needs a token", "WADI_SERVE_TOKEN"]);
    let serving =
        Serving::of(command(folder.path(), "serve --listen 127.0.0.1:0").env("WADI_SERVE_TOKEN", token));
    let status = |path, given: &str| {
        send(serving.port, path, &format!("authorization: Bearer {given}\r\n"), b"").unwrap().0
    };
    assert_eq!(
        [status("GET /metrics", token), status("GET /metrics", "other"), status("GET /health", "")],
        [200, 401, 200]
    );
    assert_eq!(serving.ask(&json!({})).0, 401);
}

#[test]
fn it_keeps_its_deadline_pushes_back_and_finishes_its_requests_before_it_stops() {
    let folder = simple("serve = { deadline = '3s', concurrency = 1, queue = 0 }");
    let mut serving = Serving::start(folder.path(), "");
    let (port, slow) = (serving.port, |seconds: f64| json!({ "x": seconds, "name": "slow" }));
    let is_busy = |serving: &Serving| serving.metrics().contains("wadi_requests_under_way 1");
    let late = std::thread::spawn(move || ask(port, &slow(50.0)).0);
    wait_until(|| is_busy(&serving));
    assert_eq!((serving.ask(&slow(0.0)).0, late.join().unwrap()), (503, 504));
    let given_up = std::time::Instant::now();
    wait_until(|| !is_busy(&serving));
    assert!(given_up.elapsed().as_secs() < 30, "the run went on past its deadline");

    let last = std::thread::spawn(move || ask(port, &slow(1.0)));
    wait_until(|| is_busy(&serving));
    serving.signal("TERM");
    assert_eq!(last.join().unwrap(), (200, json!({ "y": 2.0 })));
    assert!(serving.process.wait().unwrap().success());
}

#[test]
fn a_swap_drops_no_request_and_a_bad_one_leaves_the_old_graph() {
    let folder = simple("");
    let mut serving = Serving::start(folder.path(), "");
    let (port, row, is_done) = (serving.port, json!({ "x": 1, "name": "a" }), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                assert_eq!(ask(port, &row).0, 200);
            }
        });
        let outcomes = [("3", "swapped in"), ("(", "the swap is refused"), ("4", "swapped in")].map(
            |(factor, words)| {
                fs::write(folder.path().join("m.py"), format!("{MODULE}{factor}")).unwrap();
                serving.signal("HUP");
                serving.says(words);
                serving.ask(&row).1["y"].clone()
            },
        );
        is_done.store(true, SeqCst);
        assert_eq!(outcomes, [3.0, 3.0, 4.0]);
    });
    assert_has(serving.metrics(), &["outcome=\"done\"} 2", "outcome=\"refused\"} 1"]);
}

const RECENT: &str = "
from wadi_sdk import *
declare('day', input='i64')
@window(rows=3, order='day')
def recent(spend: Window[float]) -> float:
    return spend.sum()
def rate() -> float:
    return 1.0
def taxed(spend: float, rate: float) -> float:
    return spend * rate
def plain(x: float) -> float:
    return x
def lenient(x: float = 1.0) -> float:
    return x
";

fn recent(toml: &str) -> tempfile::TempDir {
    folder_with(&[
        ("wadi.toml", format!("modules.m = 'm.py'\n{toml}").as_bytes()),
        ("m.py", RECENT.as_bytes()),
        ("history.csv", b"day,spend\n4,1000\n3,100\n2,10\n1,1\n"),
    ])
}

#[test]
fn history_keeps_the_rows_that_are_last_in_the_windows_order() {
    let folder = recent("serve = { history = 'history.csv', history_rows = 2 }");
    let answer = Serving::start(folder.path(), "recent").ask(&json!({ "day": 5, "spend": 0.5 }));
    assert_eq!(answer, (200, json!({ "recent": 1100.5 })));
}

#[test]
fn history_is_read_as_a_batch_runs_files_are_and_a_null_order_is_the_callers_fault() {
    let folder = recent("read.decimal = ','\nserve.history = 'history.csv'");
    std::fs::write(folder.path().join("history.csv"), "day;spend\n4;1.250\n").unwrap();
    let serving = Serving::start(folder.path(), "recent");
    assert_eq!(serving.ask(&json!({ "day": 5, "spend": 1 })), (200, json!({ "recent": 1251.0 })));
    let (status, answer) = serving.ask(&json!({ "day": null, "spend": 1 }));
    assert_eq!(status, 400);
    assert_has(answer, &["`day` orders a window"]);
}

#[test]
fn an_input_is_required_unless_every_reader_has_a_default() {
    let answer = Serving::start(recent("").path(), "plain lenient").ask(&json!({ "x": 2 }));
    assert_eq!(answer, (200, json!({ "plain": 2.0, "lenient": 2.0 })));
}

#[test]
fn it_refuses_to_compute_a_node_that_a_batch_run_takes_from_a_file() {
    assert_has(
        wadi(recent("from = ['rate=rate.json']"), "serve taxed").failure(),
        &["`from` gives `rate` a file"],
    );
}

#[test]
fn a_constant_output_is_given_for_each_row_alone_or_beside_another() {
    let (folder, rows) = (recent("serve.inputs = ['spend']"), json!([{ "spend": 2 }, { "spend": 3 }]));
    assert_eq!(
        Serving::start(folder.path(), "rate").ask(&rows),
        (200, json!([{ "rate": 1.0 }, { "rate": 1.0 }]))
    );
    assert_eq!(
        Serving::start(folder.path(), "rate taxed").ask(&rows),
        (200, json!([{ "rate": 1.0, "taxed": 2.0 }, { "rate": 1.0, "taxed": 3.0 }]))
    );
}
