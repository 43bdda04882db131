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
    for grant in
        ["write = 'out/'", "http = 'https://api.example.com'", "read = 'db://shop'", "read = 'gs://bucket/'"]
    {
        let grant = format!("grants.stranger.{grant}\n");
        denied(gives("x", "sum", "", &[&grant, TAGGED, DERIVED]), "ssn -> sum -> given");
        gives("x", "id", "", &[&grant, TAGGED, DERIVED]).unwrap();
        gives("x", "sum", "", &[&grant, TAGGED, DERIVED, "grants.stranger.sees = 'pii'\n"]).unwrap();
    }
    for grant in ["", "grants.stranger = { read = 'data/', clock = true }\n"] {
        gives("x", "sum", "", &[grant, TAGGED, DERIVED]).unwrap();
    }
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
    let replaces = "@node(replace=True)\ndef ssn() -> float:\n    return 0.0\n";
    denied(gives("table", "people", replaces, &[WRITES, TAGGED]), "people[ssn]");
    let untags = "@node(tag={'pii': False})\ndef clean(ssn: float) -> float:\n    return ssn\n";
    denied(gives("x", "clean", untags, &[WRITES, TAGGED]), "ssn -> clean -> given");
    let steps_in = "@node(after='people')\ndef step(people: Table) -> Table:\n    return people\n";
    denied(gives("table", "people.raw", steps_in, &[WRITES, TAGGED]), "people.raw[ssn] -> given");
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
    denied(
        gives("x", "sum", "", &[WRITES, TAGGED, DERIVED, "grants.other.lifts = 'sum'\n"]),
        "ssn -> sum -> given",
    );
    let steps_in = "@node(after='sum')\ndef step(sum: float, ssn: float) -> float:\n    return ssn\n";
    denied(gives("x", "sum", steps_in, &[WRITES, TAGGED, DERIVED, lifts]), "sum.step -> sum -> given");
}
