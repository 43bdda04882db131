use serde_json::json;
use wadi_tests::{assert_has, json_of};

use super::{configured, kit_with, modelling, refusal};

#[test]
fn one_parameter_takes_a_list_of_nodes_and_values() {
    let costs = json_of(&modelling(json!({})), "costs", json!({ "rent": 10, "food": [1, 2] }));
    assert_eq!(costs.unwrap(), json!([11.5, 12.5]));
}

#[test]
fn a_bool_counts_in_a_list_of_numbers_but_not_alone() {
    let driver = kit_with("nodes.list_sum.bind.a = ['is_less', 10]");
    assert_eq!(json_of(&driver, "list_sum", json!({ "a": [1, 3], "b": 2 })).unwrap(), json!([11, 10]));
    assert_has(refusal("nodes.low_bits.bind.a = 'is_less'"), &["as i64, but it is bool"]);
}

#[test]
fn config_supplies_a_list_or_a_map() {
    let inputs = || json!({ "rent": [5, 1, null], "food": [1, 2, null] });
    let largest = |chosen| json_of(&modelling(json!({ "chosen": chosen })), "largest", inputs());
    assert_eq!(largest(json!(["rent", "food"])).unwrap(), json!(["rent", "food", null]));
    assert_eq!(largest(json!({ "a": "food", "b": "rent" })).unwrap(), json!(["b", "a", null]));
    assert_eq!(json_of(&modelling(json!({ "chosen": [] })), "largest", json!({})).unwrap(), json!(null));
    assert_has(
        largest(json!(["rent", "cost"])).unwrap_err(),
        &["`cost` is missing", "did you mean `costs`?"],
    );
    assert_has(largest(json!(3)).unwrap_err(), &["`chosen` must name nodes, but it is 3"]);
    assert_has(json_of(&modelling(json!({})), "largest", inputs()).unwrap_err(), &["`chosen` is not set"]);
}

#[test]
fn a_group_feeds_a_record_or_a_table() {
    let toml = r#"
        nodes.norm.bind.a.group = { y = "north", x = "east" }
        nodes.ages.bind.people = ["north", { config = "more" }]
        nodes.age = { alias = "years", replace = true }
    "#;
    let driver = configured(&["kit", "tables"], toml, json!({ "more": ["age"] }));
    assert_eq!(
        json_of(&driver, "norm", json!({ "east": [3, 6], "north": [4, 8] })).unwrap(),
        json!([5.0, 10.0])
    );
    assert_eq!(json_of(&driver, "ages", json!({ "years": [7, 8], "north": 1 })).unwrap(), json!([7, 8]));
}

#[test]
fn members_must_fit_and_share_their_rows() {
    assert_has(refusal("nodes.add.bind.a = ['x', 'y']"), &["`a` takes f64, but it is bound to a group"]);
    assert_has(refusal("nodes.list_sum.bind.a = ['label']"), &["takes `label` as i64, but it is string"]);
    assert_has(refusal("nodes.norm.bind.a = ['x']"), &["no member for its field `y`"]);
    let driver = kit_with("nodes.t.assemble = ['a', 'sorted']");
    assert_has(json_of(&driver, "t", json!({ "a": [1] })).unwrap_err(), &["cannot pair `a` with `sorted`"]);
}
