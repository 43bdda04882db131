use serde_json::json;
use wadi::Request;
use wadi::graph::plan::Kind;
use wadi_tests::{assert_has, json_of, json_with, logged, wired};

use super::{kit_with, modelling, refusal};
use crate::files::Folder;

#[test]
fn a_records_fields_are_nodes_and_the_parent_runs_once() {
    let (monitor, lines) = logged();
    let request = Request::new(["whole", "remainder"]).input("amount", vec![2.5]).monitor(monitor);
    let outputs = modelling(json!({})).execute(&request).unwrap();
    assert_eq!(outputs["whole"].to_vec::<i64>().unwrap(), [2]);
    assert_eq!(outputs["remainder"].to_vec::<f64>().unwrap(), [0.5]);
    assert_eq!(*lines.lock().unwrap(), ["split 2.5"]);
}

#[test]
fn columns_are_renamed_and_absent_ones_filled() {
    let folder = Folder::new();
    let driver = wired(&["modelling"], "").grant_read("modelling", folder.path("")).build().unwrap();
    let run = |output, csv| json_of(&driver, output, json!({ "staff_url": folder.write("s.csv", csv) }));
    let bare = "ID,Age\n007,30\n008,41\n";
    assert_eq!(run("years", bare).unwrap(), json!([30, 41]));
    assert_eq!(run("bonus", bare).unwrap(), json!([0.5, 0.5]));
    assert_eq!(run("note", bare).unwrap(), json!([null, null]));
    // A fill is for an absent column, not for a null in one.
    assert_eq!(run("bonus", "id,age,Bonus\n1,2,3\n1,2,\n").unwrap(), json!([3.0, null]));
    assert_has(run("bonus", "id,agee\n1,2\n").unwrap_err(), &["no column `age`", "did you mean `agee`?"]);
}

#[test]
fn a_project_extracts_from_a_compiled_node_or_an_input() {
    let folder = Folder::new();
    let toml = r#"
        nodes.scan.extract = { code = true, n = { from = "Head count", type = "u8" }, gone = { fill = {}, type = "f64" } }
        nodes.size = { use = "length", bind.a = "code" }
        nodes.given = { input = "table", schema.code = "string", extract.given_code.from = "code" }
    "#;
    let driver = wired(&["kit", "tables"], toml).grant_read("tables", folder.path("")).build().unwrap();
    let file = folder.write("t.csv", "code,Head count\n10,7\n");
    let run = |output| json_of(&driver, output, json!({ "url": file })).unwrap();
    // A column with no declared type takes that of its reader.
    assert_eq!(
        [run("size"), run("code"), run("n"), run("gone")],
        [json!([2]), json!(["10"]), json!([7]), json!([null])]
    );
    let from_input = json_with(&driver, "given_code", Request::default().node_from("given", &file));
    assert_eq!(from_input.unwrap(), json!(["10"]));
}

#[test]
fn columns_are_assembled_and_appended_without_a_module() {
    let driver = kit_with(
        r#"
        nodes.people.input = "table"
        nodes.people.extract.age = "i64"
        nodes.name_length = { use = "length", bind.a = "source" }
        nodes.wider.assemble = ["people", "name_length"]
        nodes.renamed.assemble.group = { years = "age", version = 2 }
        nodes.clash.assemble = ["people", "age"]
        "#,
    );
    let people = || json!({ "people": [{ "age": 3 }, { "age": 4 }] });
    let inputs = json!({ "people": people()["people"], "source": "abc" });
    assert_eq!(
        json_of(&driver, "wider", inputs).unwrap(),
        json!([{ "age": 3, "name_length": 3 }, { "age": 4, "name_length": 3 }])
    );
    assert_eq!(json_of(&driver, "renamed", people()).unwrap()[1], json!({ "years": 4, "version": 2 }));
    assert_has(json_of(&driver, "clash", people()).unwrap_err(), &["two columns named `age`"]);

    let checked =
        driver.check(&Request::new(["renamed"]).input("people", people()["people"].clone())).unwrap();
    let mut operations = checked.plan().passes.iter().flat_map(|pass| &pass.operations);
    assert!(!operations.any(|operation| matches!(operation.kind, Kind::Stage(_))));
}

#[test]
fn a_module_declares_a_table_whose_schema_is_known() {
    let driver = modelling(json!({}));
    let table = json_of(&driver, "colours", json!({ "colour": ["red"] })).unwrap();
    assert_eq!(table, json!([{ "colour": "red", "is_red": true, "is_blue": false }]));
    let described =
        driver.graph().node_as_json(&driver.graph().nodes()[driver.graph().find("colours").unwrap()]);
    assert_eq!(described["columns"], json!({ "is_red": "bool", "is_blue": "bool" }));
    assert_eq!(described["doc"], "The columns that a model would take.");
}

#[test]
fn what_cannot_be_extracted_is_refused() {
    assert_has(refusal("nodes.add.extract = ['x']"), &["`x` is extracted from `add`", "but it is f64"]);
    assert_has(refusal("nodes.echo.extract = ['flga']"), &["takes a field `flga"]);
    assert_has(refusal("nodes.t.assemble = ['nothing_*']"), &["no node matches `nothing_*`"]);
}
