//! Other people's modules, and other languages.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;
use wadi_tests::{assert_has, repository};

use crate::{folder_with, outcome, wadi, wadi_in};

#[test]
fn rust_python_and_javascript_give_the_six_row_values_in_one_graph() {
    let javascript =
        std::env::var("WADI_TEST_JAVASCRIPT").expect("`scripts/test` builds the JavaScript module");
    let run = |example: &str, more: &str| {
        wadi(repository().join("examples").join(example), &format!("run --format json {more}")).json()
    };
    let (rust, mixed) = (run("marketing", ""), run("polyglot", &format!("--module javascript={javascript}")));
    assert_eq!(mixed, rust);
    let numbers =
        |json: serde_json::Value| serde_json::from_value::<Vec<f64>>(json["spend_z"].clone()).unwrap();
    wadi_tests::assert_close(&numbers(run("python", "")), &numbers(rust), 1e-15);
    wadi_tests::assert_close(&numbers(mixed)[..1], &[-1.064405], 1e-6);
}

#[test]
fn the_reviews_example_asks_a_model_about_each_row() {
    let example = repository().join("examples/reviews");
    let mut server = Command::new("python3");
    let mut server = server
        .arg(example.join("server.py"))
        .arg("0")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let manifest = std::fs::read_to_string(example.join("wadi.toml")).unwrap().replace("8765", &port);
    let manifest = manifest.replace("\"modules/", &format!("\"{}/modules/", example.display()));
    let manifest = manifest.replace("\"data/", &format!("\"{}/data/", example.display()));
    let leaky = format!("{manifest}\n[profile.leaky.nodes]\ncompletion.bind.review = 'email'\n");
    let folder = folder_with(&[("wadi.toml", leaky.as_bytes())]);
    let run = |key: &str, arguments| wadi_in(&folder, &vec![("API_KEY", key.to_owned())], arguments);
    let outcomes =
        [run("example-key", "run --format json"), run("stale-key", "run"), run("", "check --profile leaky")];
    server.kill().and_then(|()| server.wait()).unwrap();

    let [good, refused, leaky] = outcomes;
    assert_has(&good.stderr, &["attempt 1 of 4", "429"]);
    assert_eq!(good.json()["sentiment"], json!(["positive", "negative", null, "positive", "negative"]));
    assert_has(refused.failure(), &["401 Unauthorized", "wrong key"]);
    assert_has(leaky.failure(), &["data tagged `pii` would reach module `llm`", "email -> completion"]);
}

#[test]
fn inspect_shows_needs_and_check_names_the_missing_lines() {
    let manifest = format!("modules.other = '{}'", repository().join("tests/modules/stranger").display());
    let folder = folder_with(&[("wadi.toml", manifest.as_bytes())]);
    let shown = wadi(&folder, "inspect other").ok();
    assert_has(
        shown,
        &[
            "digest: blake3:",
            "clock = true, for `year`",
            "write = (known when it runs), for `saved`",
            "overflows_stack",
        ],
    );
    let needs = wadi(repository(), "inspect tests/modules/stranger --format json").json()["needs"].take();
    assert!(needs.as_array().unwrap().contains(&json!({ "grant": "read", "of": "data/", "node": "needy" })));
    assert_has(wadi(repository(), "inspect examples/python/features.py").ok(), &["needs: nothing"]);
    for check in ["check", "check year"] {
        assert_has(wadi(&folder, check).failure(), &["add `clock = true` under [grants.other]"]);
    }
}

#[test]
fn a_modules_text_cannot_drive_the_terminal() {
    let source = "
from wadi_sdk import tag
BAD = '\\x1b[2J\\x9b0m\\r\\x07\\u202e'
@tag(owner=BAD)
def shown() -> str:
    print(BAD)
    return BAD
shown.__doc__ = BAD
def fails() -> int:
    raise ValueError(BAD)
";
    let folder = folder_with(&[("wadi.toml", b"modules.m = 'm.py'"), ("m.py", source.as_bytes())]);
    wadi(&folder, "check").ok();
    for arguments in [
        "run shown",
        "run fails",
        "ls",
        "inspect m",
        "ls --format json",
        "run shown --format csv",
        "run --to shown=-",
    ] {
        let mut in_terminal = Command::new("python3");
        in_terminal.args([
            "-c",
            "import pty, sys; pty.spawn(sys.argv[1:])",
            "sh",
            "-c",
            "stty cols 200 rows 50; exec \"$0\" \"$@\"",
            env!("CARGO_BIN_EXE_wadi"),
        ]);
        let shown =
            outcome(in_terminal.args(arguments.split(' ')).current_dir(&folder)).ok().replace("\r\n", "");
        assert!(
            shown.contains("[2J") && !shown.contains(|c: char| c.is_control() || c == '\u{202e}'),
            "{arguments}: {shown:?}"
        );
    }
}
