use serde_json::json;
use wadi::{Builder, Request};
use wadi_tests::{assert_has, json_of, json_with, load, wire, wired};

use super::{kit_with, modelling, refusal};
use crate::files::Folder;

#[test]
fn steps_run_in_order_around_a_node_that_keeps_its_name() {
    let sensor = || json!({ "sensor": [2, 30] });
    assert_eq!(json_of(&modelling(json!({})), "reading", sensor()).unwrap(), json!([2.0, 16.0]));
    let clean = modelling(json!({ "clean": true }));
    assert_eq!(json_of(&clean, "reading", sensor()).unwrap(), json!([2.0, 5.0]));
    assert_eq!(json_of(&clean, "reading.raw", sensor()).unwrap(), json!([4.0, 32.0]));
    assert_eq!(json_of(&clean, "reading.clipped", sensor()).unwrap(), json!([4.0, 10.0]));
    assert_eq!(
        json_with(&clean, "reading", Request::default().override_node("reading.raw", 50.0)).unwrap(),
        5.0
    );
}

#[test]
fn a_project_adds_steps_to_compiled_nodes() {
    let driver = kit_with(
        r#"
        nodes.p = { use = "add", bind = { a = "x", b = "y" }, tag.pii = true, check.range.max = 10 }
        nodes.q = { use = "add", bind = { a = "x", b = "p" } }
        nodes.plus_one = { use = "add", bind = { a = "x", b = 1 }, before = "p" }
        nodes.doubled = { use = "scaled", bind.a = "x", before = "p" }
        nodes.tenth = { use = "divide", bind.b = 10, after = ["p", "q"] }
        "#,
    );
    // Only `p` sees the changed `x`, and its check sees its last step.
    let inputs = || json!({ "x": 4, "y": 20 });
    assert_eq!(
        [json_of(&driver, "p", inputs()).unwrap(), json_of(&driver, "q", inputs()).unwrap()],
        [3.0, 0.7]
    );
    assert_eq!(driver.graph().outputs_tagged(&["pii".into()]).unwrap(), ["p", "p.raw"]);
}

#[test]
fn extracted_columns_come_from_the_last_step() {
    let folder = Folder::new();
    let driver =
        wired(&["tables"], "nodes.adults.after = 'scan_people'").grant_read("tables", folder.path(""));
    let url = folder.write("p.csv", "name,age\n1,17\n2,40\n");
    assert_eq!(json_of(&driver.build().unwrap(), "name", json!({ "url": url })).unwrap(), json!(["2"]));
}

#[test]
fn a_step_needs_its_target() {
    assert_has(refusal("nodes.scaled.after = 'devide'"), &["a step of `devide`", "did you mean `divide`?"]);
    assert_has(refusal("nodes.scaled.after = 'b'"), &["put the step `before`"]);
    assert_has(
        refusal("nodes.scaled = { before = 'add', bind.a = 'c' }"),
        &["reads `c`, which `add` does not"],
    );
    assert_has(
        refusal("nodes.scalde.after = 'add'"),
        &["no function is named `scalde`", "did you mean `scaled`?"],
    );
    assert_has(refusal("nodes.length.after = 'add'"), &["takes `add.raw` as string, but it is f64"]);
}

#[test]
fn a_later_module_replaces_a_node_only_when_that_is_said() {
    let driver = |toml| {
        let builder = Builder::new()
            .module("base", wire(load("kit"), "y = add(a, b); z = add(y, y)"))
            .module("patch", wire(load("kit"), "y = divide(a, b)"));
        builder.wiring(wadi::parse_wiring(toml).unwrap()).build().unwrap()
    };
    let inputs = || json!({ "a": 6, "b": 3 });
    assert_has(json_of(&driver(""), "z", inputs()).unwrap_err(), &["two nodes are named `y`", "`replace`"]);
    assert_eq!(json_of(&driver("nodes.y.replace = true"), "z", inputs()).unwrap(), 4.0);
    assert_has(refusal("nodes.sum = { use = 'add', replace = true }"), &["no earlier node has its name"]);
}

#[test]
fn a_replacement_keeps_the_checks_and_extracted_fields() {
    let toml = r#"
        nodes.share = { alias = 2.0, replace = true }
        nodes.split = { assemble.group = { whole = 7, fraction = 0.25 }, replace = true }
    "#;
    let driver = wired(&["modelling"], toml).build().unwrap();
    assert_has(
        json_of(&driver, "share", json!({})).unwrap_err(),
        &["`share` fails the check `range >= 0.0 and < 1.0`"],
    );
    assert_eq!(json_of(&driver, "remainder", json!({})).unwrap(), 0.25);
}
