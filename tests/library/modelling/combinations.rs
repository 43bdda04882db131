//! Constructs that meet.

use serde_json::{Value as Json, json};
use wadi::{Driver, Literal, Request};
use wadi_tests::{assert_has, json_with, wired};

use crate::files::Folder;

fn driver(toml: &str) -> Driver {
    wired(&["kit"], toml).build().unwrap()
}

fn overriding(driver: &Driver, output: &str, node: &str, value: Json) -> wadi::Result<Json> {
    json_with(driver, output, Request::default().override_node(node, value))
}

#[test]
fn a_key_has_one_type_whatever_else_is_asked_for() {
    let folder = Folder::new();
    let file = folder.write("t.csv", "x,k\n1,007\n2,7\n6,7\n");
    let driver = driver(
        "[nodes]\nf = { use = 'mean', bind.a = 'x', by = 'k' }\ng = { use = 'add', bind = { a = 'k', b = 0 } }",
    );
    for outputs in [&["f"][..], &["f", "g"], &["g", "f"]] {
        let found = driver.execute(&Request::new(outputs.iter().copied()).from(&file)).unwrap();
        assert_eq!(found["f"].to_vec::<f64>().unwrap(), [3.0; 3]);
    }
}

#[test]
fn text_is_an_order_only_if_it_is_declared() {
    let folder = Folder::new();
    let request = Request::default().from(folder.write("t.csv", "x,o\n1,09\n2,100\n4,11\n"));
    let run = |declared: &str| {
        json_with(
            &driver(&format!(
                "[nodes]\nw = {{ use = 'sum_of_3', bind.a = 'x', window.order = 'o' }}\n{declared}"
            )),
            "w",
            request.clone(),
        )
    };
    assert_has(run("").unwrap_err(), &["its order is text", "declare"]);
    assert_eq!(run("o.input = 'i64'").unwrap(), json!([1.0, 7.0, 5.0]));
    assert_eq!(run("o.input = 'string'").unwrap(), json!([1.0, 3.0, 7.0]));
}

#[test]
fn an_override_in_nested_fan_outs_takes_the_rows_of_its_node() {
    let driver = driver(
        "[nodes]
        outer = { use = 'count_to', bind.a = 3, fan_out = true }
        inner = { use = 'count_to', bind.a = 'outer', fan_out = true }
        size = { use = 'count', bind.a = 'inner', by = 'outer' }
        sized = { use = 'add_integers', bind = { a = 'size', b = 'inner' } }
        recent = { use = 'sum_of_3', bind.a = 'outer', window.order = 'inner' }
        moved = { use = 'add', bind = { a = 'recent', b = 'inner' } }
        sums = { use = 'list_sum', bind.a = 'inner', collect = 'a' }
        raised = { use = 'add_integers', bind = { a = 'sums', b = 'outer' } }",
    );
    for (output, node) in [("sized", "size"), ("moved", "recent"), ("raised", "sums")] {
        let own = |name| json_with(&driver, name, Request::default()).unwrap();
        assert_eq!(overriding(&driver, output, node, own(node)).unwrap(), own(output), "{node}");
    }
    assert_has(overriding(&driver, "sums", "inner", json!([0, 0, 1])).unwrap_err(), &["hides which parent"]);
}

#[test]
fn a_mounts_input_keeps_its_checks_when_it_is_bound_to_a_value() {
    let driver = driver(
        "[mount.m]\nbind.x = 9\nnodes.x.check.range.max = 5\nnodes.y = { use = 'add', bind = { a = 'x', b = 1 } }",
    );
    assert_has(json_with(&driver, "m.y", Request::default()).unwrap_err(), &["`m.x`", "range"]);
}

#[test]
fn each_way_to_set_a_mounts_config_takes_effect() {
    for (key, text) in [("m", r#"{"a": {"r": 6}}"#), ("m.a.r", "6"), ("m.r", "6"), ("models.a.r", "6")] {
        let builder = wired(
            &["kit"],
            "[mount.m]\neach = 'models'\nnodes.y = { use = 'add', bind = { a = 'r', b = 1 } }",
        );
        let driver = builder
            .config("models", json!({"a": {"r": 2}}))
            .config(key, Literal::Text(text.into()))
            .build()
            .unwrap();
        assert_eq!(json_with(&driver, "m.a.y", Request::default()).unwrap(), json!(7.0), "{key}");
    }
}
