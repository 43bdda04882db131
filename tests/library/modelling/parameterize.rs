use serde_json::json;
use wadi_tests::{assert_has, json_of};

use super::{configured, kit_with, modelling, refusal};

#[test]
fn one_function_makes_many_nodes_with_their_docs() {
    let driver = modelling(json!({}));
    let colour = || json!({ "colour": ["red", "blue", null] });
    assert_eq!(json_of(&driver, "is_red", colour()).unwrap(), json!([true, false, null]));
    assert_eq!(json_of(&driver, "is_blue", colour()).unwrap(), json!([false, true, null]));
    assert_eq!(json_of(&driver, "matches_trim", json!({ "colour": "red", "trim": "red" })).unwrap(), true);
    let graph = driver.graph();
    assert_eq!(graph.nodes()[graph.find("is_red").unwrap()].doc, "is_red: whether colour is red.");
    assert!(graph.find("equals").is_err() && graph.find("wanted").is_err());
}

#[test]
fn renames_apply_at_once() {
    let inputs = || json!({ "before": 1, "after": 5 });
    assert_eq!(json_of(&modelling(json!({})), "gain", inputs()).unwrap(), 4.0);
    assert_eq!(json_of(&modelling(json!({})), "loss", inputs()).unwrap(), -4.0);
    let swapped = kit_with(r#"nodes.divide.bind = { a = "b", b = "a" }"#);
    assert_eq!(json_of(&swapped, "divide", json!({ "a": 2, "b": 8 })).unwrap(), 4.0);
}

#[test]
fn a_project_parameterizes_a_compiled_function() {
    let driver = kit_with(
        r#"
        nodes.divide.doc = "{a} over {b}"
        nodes.divide.each.half = { a = "x", b = 2 }
        nodes.divide.each.eighth = { a = "half", b = 4 }
        nodes.eighth.tag.small = true
        nodes.next_week = { use = "due", bind = { a = 2024-02-26, b = 7 } }
        nodes.longest = { use = "longer", bind = { a = "word", b = { value = "abc" } } }
        "#,
    );
    assert_eq!(json_of(&driver, "eighth", json!({ "x": 4 })).unwrap(), 0.5);
    assert_eq!(json_of(&driver, "next_week", json!({})).unwrap(), "2024-03-04");
    assert_eq!(
        json_of(&driver, "longest", json!({ "word": ["a", "abcd"] })).unwrap(),
        json!(["abc", "abcd"])
    );
    let eighth = &driver.graph().nodes()[driver.graph().find("eighth").unwrap()];
    assert_eq!((eighth.doc.as_str(), eighth.tags.len()), ("half over 4", 1));
}

#[test]
fn config_can_list_the_nodes() {
    let toml = r#"nodes.add.each = { config = "offsets" }"#;
    let driver = configured(&["kit"], toml, json!({ "offsets": { "next": { "b": 1 } } }));
    assert_eq!(json_of(&driver, "next", json!({ "a": 1 })).unwrap(), 2.0);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    assert_has(refusal(r#"nodes.y = { use = "devide" }"#), &["no function is named `devide`", "`divide`?"]);
    assert_has(refusal(r#"nodes.scaled.bind.rtae = 1"#), &["no parameter `rtae`", "did you mean `rate`?"]);
    assert_has(refusal(r#"nodes.devide.tag.a = true"#), &["no node has or reads", "did you mean `divide`?"]);
    assert_has(refusal(r#"nodes.add.each."a b" = {}"#), &["\"a b\" is not a name"]);
    // `scaled` has a default for `rate`, which must not stand in for a node that does not exist.
    let driver = kit_with(r#"nodes.scaled.bind.rate = "devide""#);
    assert_has(
        json_of(&driver, "scaled", json!({ "a": 1 })).unwrap_err(),
        &["`devide` is missing", "`divide`?"],
    );
    let driver = kit_with(r#"nodes.add.bind.b = { value = "one" }"#);
    assert_has(
        json_of(&driver, "add", json!({ "a": 1 })).unwrap_err(),
        &["bound in `add`", "not a valid f64"],
    );
}
