//! Loaders and savers from wadi.toml, from modules and from `materialize`.

use std::fs;
use std::path::Path;

use serde_json::json;
use wadi::{Builder, Event, Materializer, Monitor, Request};
use wadi_tests::{assert_has, json_with, python, wired};

use super::{output, project, read};
use crate::files::Folder;

const DOUBLED: &str = "t = { load = 'in/{day}.csv', extract = ['n'] }\ndouble = { use = 'add_integers', bind = { a = 'n', b = 'n' } }\n";

fn with_input() -> Folder {
    let folder = Folder::new();
    folder.write("in/monday.csv", "n\n1\n2\n");
    folder
}

fn monday() -> Request {
    Request::default().input("day", "monday")
}

#[test]
fn a_saver_combines_nodes_takes_arguments_from_nodes_and_says_what_it_wrote() {
    let folder = with_input();
    let savers = "sum = { use = 'total', bind.a = 'n' }\n\
                  saved = { save = { of = ['n', 'double', 'sum'], url = 'out/{day}-{sum}.csv', delimiter = '{mark}' }, extract = true }\n\
                  receipt.save = { of = ['rows', 'digest'], url = 'out/receipt.jsonl' }";
    let driver = project(&folder, &(DOUBLED.to_owned() + savers)).config("mark", ";").build().unwrap();
    json_with(&driver, "receipt", monday()).unwrap();
    let (path, text) = (folder.path("out/monday-3.csv"), "n;double;sum\n1;2;3\n2;4;3\n");
    let digest = python("other_tools.py", &[Path::new("digest"), path.as_ref()]);
    assert_eq!(fs::read_to_string(path).unwrap(), text);
    assert_eq!(read(&folder.path("out/receipt.jsonl"), &[]).unwrap(), json!([{"rows": 2, "digest": digest}]));
    let said = json!({"location": "out/monday-3.csv", "rows": 2, "bytes": text.len(), "digest": digest});
    assert_eq!(json_with(&driver, "saved", monday()).unwrap(), said);
    let escaping = json_with(&driver, "n", Request::default().input("day", "../out/monday-3"));
    assert_has(escaping.unwrap_err(), &["`day` is \"../out/monday-3\"", "more than a name"]);
}

#[test]
fn holes_cannot_spell_a_parent_folder_together() {
    let folder = Folder::new();
    let driver = project(&folder, "saved.save = { of = 'n', url = 'out/{a}.{b}.csv' }\nn.input = 'i64'")
        .build()
        .unwrap();
    let save = |a: &str, b: &str| {
        json_with(&driver, "saved", Request::default().input("n", 1).input("a", a).input("b", b))
    };
    for (a, b) in [(".", "/x"), ("", "./x")] {
        assert_has(save(a, b).unwrap_err(), &["more than a name"]);
    }
    save("v1.2", "x").unwrap();
}

#[test]
fn nothing_is_published_until_every_check_has_passed() {
    let folder = with_input();
    let savers = "early.save = { of = 'n', url = 'early.csv' }\nusual = { use = 'mean', bind.a = 'n' }\n\
                  late = { use = 'add', bind = { a = 'n', b = 'usual' }, check.range.max = 3 }\nlast.save = { of = 'late', url = 'last.csv' }";
    let driver = project(&folder, &(DOUBLED.to_owned() + savers)).build().unwrap();
    let request = Request::new(["early", "last"]).input("day", "monday");
    assert_has(driver.execute(&request).unwrap_err(), &["`late`"]);
    assert_eq!(folder.names(), ["in"]);
    assert_eq!(driver.execute(&request.keep_going(true)).unwrap().finished, [true, false]);
    assert_eq!(folder.names(), ["early.csv", "in"]);
}

#[test]
fn materialize_attaches_loaders_and_savers_for_one_run() {
    let folder = with_input();
    folder.write("other.jsonl", r#"{"n": 5}"#);
    let driver = project(&folder, DOUBLED).grant_write("outside", "mine").build().unwrap();
    let attached = [
        Materializer::load("t", "{name}.jsonl"),
        Materializer::save("as_csv", ["n", "double"], "out.txt").option("format", "csv"),
        Materializer::save("as_parquet", ["double"], "out.parquet").option("compression", "zstd"),
        Materializer::using("by_module", "outside.save")
            .bind("data", "t")
            .bind("url", json!({"value": "mine/t.csv"})),
    ];
    let outputs = driver.materialize(&attached, &Request::new(["double"]).input("name", "other")).unwrap();
    assert_eq!(Vec::from_iter(outputs.values.keys()), ["double", "as_csv", "as_parquet", "by_module"]);
    assert_eq!(fs::read_to_string(folder.path("out.txt")).unwrap(), "n,double\n5,10\n");
    assert_eq!(read(&folder.path("out.parquet"), &[]).unwrap(), json!([{"double": 10}]));
    assert_eq!(read(&folder.path("mine/t.csv"), &[]).unwrap(), json!([{"n": 5}]));
    assert_eq!(json_with(&driver, "double", monday()).unwrap(), json!([2, 4]));

    let twice =
        [Materializer::save("one", ["n"], "same.csv"), Materializer::save("other", ["double"], "./same.csv")];
    assert_has(driver.materialize(&twice, &monday()).unwrap_err(), &["both be written to"]);
}

#[test]
fn a_team_writes_its_own_format_and_uses_it_by_name() {
    let folder = Folder::new();
    folder.write("in.pairs", "a -> 1\r\nb -> 2");
    let toml = "mount.old = { of = 'read_pairs', config.path = 'in.pairs' }\n\
                mount.new = { of = 'write_pairs', config.path = 'out/new.pairs', bind = { key = 'old.key', value = 'double' } }\n\
                nodes.double = { use = 'add_integers', bind = { a = 'old.value', b = 'old.value' } }";
    let reader = || wired(&["outside", "kit"], toml).root(folder.path("")).grant_read("outside", ".");
    let ungranted = reader().build().unwrap();
    assert_has(
        ungranted.probe(&Request::new(["new.saved"])).unwrap_err(),
        &["may not write out/new.pairs", "`write` under [grants.outside]"],
    );
    output(&ungranted, "new.saved").unwrap_err();
    assert_eq!(folder.names(), ["in.pairs"]);
    output(&reader().grant_write("outside", "out").build().unwrap(), "new.saved").unwrap();
    assert_eq!(fs::read_to_string(folder.path("out/new.pairs")).unwrap(), "a -> 2\nb -> 4\n");
}

#[test]
fn another_projects_loader_needs_a_grant() {
    let folder = with_input();
    let inner = || Builder::new().module("hr", folder.write("in/wadi.toml", "nodes.t.load = 'monday.csv'"));
    assert_has(
        output(&inner().build().unwrap(), "t").unwrap_err(),
        &["may not read monday.csv", "[grants.hr]"],
    );
    assert_eq!(
        output(&inner().grant_read("hr", folder.path("in")).build().unwrap(), "t").unwrap(),
        json!([{"n": 1}, {"n": 2}])
    );
}

#[test]
fn a_saver_with_retries_writes_all_its_rows_on_a_later_attempt() {
    let folder = with_input();
    let obstacle = folder.write("out", "a file where the folder should be");
    let saver =
        "saved = { save = { of = 'double', url = 'out/t.csv' }, retry = { attempts = 2, delay = '1ms' } }";
    let monitor = Monitor::new(move |event| {
        if let Event::Retry { .. } = event {
            fs::remove_file(&obstacle).unwrap();
        }
    });
    json_with(
        &project(&folder, &(DOUBLED.to_owned() + saver)).build().unwrap(),
        "saved",
        monday().monitor(monitor),
    )
    .unwrap();
    assert_eq!(fs::read_to_string(folder.path("out/t.csv")).unwrap(), "double\n2\n4\n");
}

#[test]
fn a_misspelt_partition_column_is_found_before_the_run() {
    let folder = with_input();
    let driver = project(&folder, DOUBLED).build().unwrap();
    let by = |column| monday().to(["n", "double"], folder.path("out/")).write_option("partition_by", column);
    driver.check(&by("double")).unwrap();
    assert_has(driver.check(&by("doubel")).err().unwrap(), &["cannot write", "`doubel`", "`double`"]);
}
