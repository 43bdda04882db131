//! Tagged data, and modules that have a way out.

use serde_json::json;
use wadi::{Driver, ErrorKind, Request};
use wadi_tests::{assert_has, json_with};

use super::project;
use crate::files::Folder;

/// `people` has the columns `id` and `ssn`, and a module of its own says that the second is `pii`.
const LOADER: &str = "
from wadi_sdk import Table, node

@node(schema={'id': float, 'ssn': float}, extract=True)
def people() -> Table:
    return Table({'id': [1.0], 'ssn': [2.0]})
";
const MODULES: &str = "modules = { loader = 'loader.py', kit = 'MODULES/kit', other = 'other.py', stranger = 'MODULES/stranger' }\n";
const WRITES: &str = "grants.stranger.write = 'out/'\n";
const TAGGED: &str = "nodes.ssn.tag.pii = true\n";

fn build(other: &str, toml: &[&str], profile: Option<&str>) -> wadi::Result<Driver> {
    let folder = Folder::new();
    folder.write("loader.py", LOADER);
    folder.write("other.py", format!("from wadi_sdk import *\n{other}"));
    project(&folder, &[&[MODULES], toml].concat().concat(), profile)
}

/// Whether the stranger may be given this number, or this table.
fn gives(parameter: &str, node: &str, other: &str, toml: &[&str]) -> wadi::Result<()> {
    let function = if parameter == "x" { "panics" } else { "column_names" };
    let reader = format!("nodes.given = {{ use = 'stranger.{function}', bind.{parameter} = '{node}' }}\n");
    build(other, &[toml, &[&reader]].concat(), None)?.check(&Request::new(["given"])).map(drop)
}

#[track_caller]
fn denied(outcome: wadi::Result<()>, path: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Denied, "{error}");
    assert_has(error, &["would reach module `stranger`", path, "[grants.stranger]"]);
}

const DERIVED: &str = "nodes.sum = { use = 'kit.add', bind = { a = 'id', b = 'ssn' } }\n";

#[test]
fn each_way_out_is_closed_to_what_is_downstream_of_the_tag() {
    wadi_tests::under_memory_cap(|| {
        for grant in [
            "write = 'out/'",
            "http = 'https://api.example.com'",
            "read = 'db://shop'",
            "read = 'gs://bucket/'",
        ] {
            let grant = format!("grants.stranger.{grant}\n");
            denied(gives("x", "sum", "", &[&grant, TAGGED, DERIVED]), "ssn -> sum -> given");
            gives("x", "id", "", &[&grant, TAGGED, DERIVED]).unwrap();
            gives("x", "sum", "", &[&grant, TAGGED, DERIVED, "grants.stranger.sees = 'pii'\n"]).unwrap();
        }
        for grant in ["", "grants.stranger = { read = 'data/', clock = true }\n"] {
            gives("x", "sum", "", &[grant, TAGGED, DERIVED]).unwrap();
        }
    });
}

#[test]
fn the_project_chooses_the_tags() {
    let graded = |value: &str| format!("nodes.ssn.tag.class = '{value}'\nflow.tags = ['class=secret']\n");
    denied(gives("x", "ssn", "", &[WRITES, &graded("secret")]), "ssn -> given");
    gives("x", "ssn", "", &[WRITES, &graded("open")]).unwrap();
    assert_has(
        gives("x", "ssn", "", &[WRITES, "grants.stranger.sees = 'pi'\n"]).unwrap_err(),
        &["not a protected tag"],
    );
}

#[test]
fn a_tagged_column_taints_its_table_unless_the_host_takes_it_out() {
    let tables = "nodes.same.alias = 'people'\nnodes.joined.assemble = ['id', 'ssn']\n\
        nodes.renamed = { alias = 'people', extract.code.from = 'SSN' }\n";
    for (table, path) in [
        ("people", "people[ssn] -> given"),
        ("same", "people[ssn] -> same[ssn] -> given"),
        ("joined", "joined[ssn] -> given"),
    ] {
        denied(gives("table", table, "", &[WRITES, TAGGED, tables]), path);
    }
    denied(gives("x", "code", "", &[WRITES, TAGGED, tables]), "renamed[ssn] -> code -> given");

    let narrowed = |columns: &str| {
        let reader = format!("nodes.column_names = {{ bind.table = 'people', columns.table = {columns} }}\n");
        json_with(&build("", &[WRITES, TAGGED, &reader], None).unwrap(), "column_names", Request::default())
    };
    assert_eq!(narrowed("['id']").unwrap(), json!(["id"]));
    denied(narrowed("['id', 'Ssn']").map(drop), "people[ssn] -> column_names");
}

#[test]
fn a_module_cannot_lift_a_tag() {
    wadi_tests::under_memory_cap(|| {
        let replaces = "@node(replace=True)\ndef ssn() -> float:\n    return 0.0\n";
        denied(gives("table", "people", replaces, &[WRITES, TAGGED]), "people[ssn]");
        let untags = "@node(tag={'pii': False})\ndef clean(ssn: float) -> float:\n    return ssn\n";
        denied(gives("x", "clean", untags, &[WRITES, TAGGED]), "ssn -> clean -> given");
        let steps_in = "@node(after='people')\ndef step(people: Table) -> Table:\n    return people\n";
        denied(gives("table", "people.raw", steps_in, &[WRITES, TAGGED]), "people.raw[ssn] -> given");
    });
}

#[test]
fn a_swap_cannot_lift_a_tag() {
    let swapped = |more: &str| {
        let toml = "modules.tags = 'tagging.py'\nprofile.lax.modules.tags = 'empty.py'\nnodes.panics.bind.x = 'ssn'\n";
        let folder = Folder::new();
        folder.write("tagging.py", "from wadi_sdk import *\ndeclare('ssn', input='f64', tag={'pii': True})");
        folder.write("empty.py", "");
        let toml = format!("modules.stranger = 'MODULES/stranger'\n{WRITES}{toml}{more}");
        project(&folder, &toml, Some("lax"))?.check(&Request::new(["panics"]).input("ssn", 1.0)).map(drop)
    };
    denied(swapped(""), "ssn -> panics");
    swapped("flow.keep_swapped_tags = false").unwrap();
}

#[test]
fn the_project_lifts_a_tag_at_one_slots_own_node() {
    let lifts = "grants.kit.lifts = 'sum'\n";
    gives("x", "sum", "", &[WRITES, TAGGED, DERIVED, lifts]).unwrap();
    let misplaced = gives("x", "sum", "", &[WRITES, TAGGED, DERIVED, "grants.other.lifts = 'sum'\n"]);
    assert_has(misplaced.unwrap_err(), &["`other` lifts `sum`, which it does not compute"]);
    let steps_in = "@node(after='sum')\ndef step(sum: float, ssn: float) -> float:\n    return ssn\n";
    assert_has(
        gives("x", "sum", steps_in, &[WRITES, TAGGED, DERIVED, lifts]).unwrap_err(),
        &["which it does not compute"],
    );
}

#[test]
fn the_tag_holds_for_all_that_has_the_same_values() {
    denied(
        gives("x", "ssn", "", &[WRITES, "nodes.t = { assemble = ['ssn'], tag.PII = true }\n"]),
        "ssn -> given",
    );
    let items = "
from typing import NamedTuple
class Person(NamedTuple):
    email: str
def persons() -> list[Person]:
    return []
def heads(persons: list[Person]) -> float:
    return len(persons)
";
    let fanned = "nodes.person = { alias = 'persons', fan_out = true, extract = ['email'] }\nnodes.email.tag.pii = true\n";
    denied(gives("x", "heads", items, &[WRITES, fanned]), "persons[email]");
    let shaping =
        "config.mode = 'a'\nnodes.mode = { input = 'string', tag.pii = true }\nnodes.spins.when.mode = 'a'\n";
    denied(gives("x", "id", "", &[WRITES, shaping]), "`mode` shapes the graph");
}

#[test]
fn the_tag_holds_for_a_column_that_may_have_been_renamed() {
    let staging = |schema: &str| {
        format!(
            "@node(schema={{'{schema}': float}})\ndef staged(people: Relation) -> Sql:\n    return Sql('')\n"
        )
    };
    let tagged = |column: &str| {
        format!("nodes.staged.extract.secret.from = '{column}'\nnodes.secret.tag.pii = true\n")
    };
    let renamed = |node| gives("x", node, &staging("code"), &[WRITES, &tagged("code")]);
    denied(renamed("ssn"), "people[*] -> ssn -> given");
    denied(renamed("id"), "people[*] -> id -> given");
    // `people` is known to have this one, so its other columns are free.
    let kept = |node| gives("x", node, &staging("ssn"), &[WRITES, &tagged("ssn")]);
    denied(kept("ssn"), "people[ssn] -> ssn -> given");
    kept("id").unwrap();
}

#[test]
fn the_tag_holds_for_a_second_read_of_the_same_data() {
    let loads = "nodes.first = { load = 'a.csv', extract = ['email'] }\nnodes.email.tag.pii = true\n\
        nodes.second.load = { url = 'a.csv', header = 'true' }\nnodes.third.load = 'b.csv'\n";
    denied(gives("table", "second", "", &[WRITES, loads]), "second[email] -> given");
    gives("table", "third", "", &[WRITES, loads]).unwrap();

    let scans = "def scan(url: str) -> Scan:\n    return Scan(url)\n";
    let uses = |name: &str, url: &str| {
        format!("nodes.{name} = {{ use = 'other.scan', bind.url = {{ value = '{url}' }} }}\n")
    };
    let toml = [
        WRITES,
        &uses("first", "a.csv").replace("} }", "}, tag.pii = true }"),
        &uses("second", "a.csv"),
        &uses("third", "b.csv"),
    ];
    denied(gives("table", "second", scans, &toml), "second -> given");
    gives("table", "third", scans, &toml).unwrap();
}

#[test]
fn a_function_in_sql_is_no_way_round() {
    wadi_tests::under_memory_cap(|| {
        let source = "
@tag(pii=True)
def secret(n: float) -> float:
    return n
def query(people: Relation, text: str) -> Sql:
    return Sql(text)
def bare(text: str) -> Sql:
    return Sql(text)
";
        let driver = build(source, &[WRITES, TAGGED], None).unwrap();
        let run = |node, text: &str| json_with(&driver, node, Request::default().input("text", text));
        assert_has(
            run("bare", "SELECT secret(CAST(1 AS DOUBLE)) AS x").unwrap_err(),
            &["would drop that tag"],
        );
        denied(run("query", "SELECT panics(ssn) AS x FROM people").map(drop), "the query calls `panics`");
        assert_eq!(run("query", "SELECT secret(ssn) AS x FROM people").unwrap(), json!([{ "x": 2.0 }]));
        assert_eq!(run("bare", "SELECT panics(CAST(1 AS DOUBLE)) AS x").unwrap(), json!([{ "x": 1.0 }]));
    });
}

#[test]
fn an_edit_of_the_slot_or_its_file_cannot_lift_a_tag() {
    let folder = Folder::new();
    let check = |slot: &str, more: &str| {
        let toml = format!("modules = {{ loader = '{slot}', stranger = 'MODULES/stranger' }}\n{more}");
        project(&folder, &toml, None)?
            .check(&Request::new(["column_names"]).input("table", json!([{ "a": 1 }])))?;
        let reads = format!("{toml}nodes.column_names.bind.table = 'people'\n");
        project(&folder, &reads, None)?.check(&Request::new(["column_names"])).map(drop)
    };
    folder.write(
        "loader.py",
        format!("{LOADER}declare('ssn', alias='raw', tag={{'pii': True}})")
            .replace("node\n", "declare, node\n")
            .replace("extract=True", "extract={'raw': {'from': 'ssn'}}"),
    );
    folder.write("other.py", LOADER);
    // No slot has a way out yet.
    check("loader.py", "").unwrap();
    denied(check("other.py", WRITES), "people[ssn] -> column_names");
    folder.write("loader.py", LOADER.replace(", extract=True", ""));
    denied(check("loader.py", WRITES), "people[ssn] -> column_names");
    check("other.py", &format!("{WRITES}nodes.ssn.tag.pii = false\n")).unwrap();

    folder.write("wadi.lock", "version = 1\n[tags.pii]\nid = ['people[id]']\n");
    denied(check("other.py", WRITES), "people[id] -> column_names");
    folder.write("wadi.lock", "version = 2");
    assert_has(check("other.py", "").unwrap_err(), &["wadi.lock", "it has version 2"]);
}

#[test]
fn a_module_cannot_choose_where_the_projects_own_saver_goes() {
    let saves = |url: &str, more: &str| {
        let saver = format!("nodes.out.save = {{ url = '{url}', of = 'people' }}\n");
        let driver =
            build("def place() -> str:\n    return '3://elsewhere/a'", &[TAGGED, &saver, more], None)?;
        driver.probe(&Request::new(["out"])).map(drop)
    };
    for url in ["{place}.csv", "s3://{place}.csv"] {
        assert_has(saves(url, "").unwrap_err(), &["module `other`, which may choose where `out` goes"]);
    }
    assert_has(saves("s{place}.csv", "").unwrap_err(), &["more than a name in a URL"]);
    saves("out/{id_of_run}.csv", "config.id_of_run = 'a'").unwrap();
}

#[test]
fn a_second_swap_does_not_lose_the_first_modules_tags() {
    let folder = Folder::new();
    folder.write("tagging.py", "from wadi_sdk import *\ndeclare('ssn', input='f64', tag={'pii': True})");
    ["a.py", "b.py"].iter().for_each(|name| _ = folder.write(name, ""));
    let stranger = wadi_tests::repository().join("tests/modules/stranger");
    let toml = format!(
        "modules = {{ tags = 'tagging.py', stranger = {stranger:?} }}\n{WRITES}profile.lax.modules.tags = 'a.py'\nnodes.panics.bind.x = 'ssn'"
    );
    folder.write("wadi.toml", toml);
    let settings = json!({ "modules": { "tags": "b.py" }, "config": { "ssn": 1 } });
    let project = wadi::Project::open(folder.path(""), Some("lax")).unwrap().with(settings).unwrap();
    denied(project.builder().build().unwrap().check(&Request::new(["panics"])).map(drop), "ssn -> panics");
}
