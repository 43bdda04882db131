use serde_json::{Value as Json, json};
use wadi::{ErrorKind, Request};
use wadi_tests::{assert_has, cutting, json_of, json_with, nonzero, wired};

use super::{kit_with, modelling, refusal};
use crate::files::Folder;

/// Why these values of this type fail the check, or nothing.
fn verdict(ty: &str, check: &str, values: Json) -> String {
    let driver = kit_with(&format!("[nodes.v]\ninput = '{ty}'\ncheck = {{ {check} }}"));
    let request = Request::new(["v"]).input("v", values).cutting(cutting(2, 1)).threads(nonzero(3));
    driver.execute(&request).err().map_or(String::new(), |error| {
        assert_eq!(error.kind(), ErrorKind::Check, "{error}");
        error.problems()[0].causes.join("; ")
    })
}

#[test]
fn each_check_has_its_rule_for_null_and_nan() {
    for (ty, check, values, expected) in [
        ("f64", "range = { min = 0, max = 1 }", json!([0, -0.0, 1, null]), ""),
        ("f64", "range.min = 0", json!([1, "NaN", -1]), "2 of 3 rows fail; row 1: NaN; row 2: -1.0"),
        (
            "f64",
            "range = { above = 0, below = 1 }",
            json!([0, 0.5, 1]),
            "2 of 3 rows fail; row 0: 0.0; row 2: 1.0",
        ),
        ("f32", "range.max = 0.1", json!([0.1]), ""),
        (
            "i64",
            "range.max = 9007199254740992",
            json!([9007199254740993u64]),
            "1 of 1 rows fail; row 0: 9007199254740993",
        ),
        (
            "i64",
            "range = { min = 0.5, max = 9007199254740992 }",
            json!([9007199254740993u64]),
            "1 of 1 rows fail; row 0: 9007199254740993",
        ),
        (
            "{a: f64}",
            "unique = true",
            json!([{ "a": 0.0 }, { "a": -0.0 }]),
            "1 of 2 rows repeat an earlier one; row 1: {a: -0.0}",
        ),
        ("i8", "range = { min = 0.5, below = 3 }", json!([0, 1, 3]), "2 of 3 rows fail; row 0: 0; row 2: 3"),
        ("i8", "range = { min = 1, below = 3 }", json!([0, 1, 3]), "2 of 3 rows fail; row 0: 0; row 2: 3"),
        (
            "date",
            "range = { above = 2024-01-01, max = 2024-01-02 }",
            json!(["2024-01-01", "2024-01-02"]),
            "1 of 2 rows fail; row 0: 2024-01-01",
        ),
        ("decimal<2>", "range.max = 1.5", json!(1.51), "1 of 1 rows fail; its value: 1.51"),
        ("string", "values = ['a', 'b']", json!(["a", null, "B", "b"]), "1 of 4 rows fail; row 2: B"),
        ("f64", "values = [0, 1]", json!([-0.0, "NaN"]), "1 of 2 rows fail; row 1: NaN"),
        ("f64", "values = [0, nan]", json!([-0.0, "NaN"]), ""),
        ("i64", "type = 'u8'", json!([255, null, 256]), "1 of 3 rows fail; row 2: 256"),
        ("f64", "type = 'i64'", json!([1]), "it is Float64, which does not convert to i64"),
        ("f64", "null_share = 0.25", json!([1, "NaN", null, 2]), ""),
        ("f64", "null_share = 0.25", json!([1, null]), "1 of 2 rows are null, a share of 0.5; row 1: null"),
        ("f64", "nan_share = 0", json!([null, "NaN"]), "1 of 2 rows are NaN, a share of 0.5; row 1: NaN"),
        (
            "string",
            "unique = true",
            json!([null, "a", null, "b", "a"]),
            "1 of 5 rows repeat an earlier one; row 4: a",
        ),
        (
            "f64",
            "unique = true",
            json!(["NaN", 0, "NaN", -0.0]),
            "2 of 4 rows repeat an earlier one; row 2: NaN; row 3: -0.0",
        ),
        ("f64", "mean = { min = 2, max = 2 }, std_dev = { min = 1, max = 1 }", json!([1, null, 2, 3]), ""),
        ("i64", "mean.below = 2", json!([1, 2, 3]), "the mean of its 3 values is 2"),
        ("f64", "std_dev.max = 5", json!([1, "NaN"]), "the deviation of its 2 values is NaN"),
        ("f64", "mean.min = 1, std_dev.min = 1, null_share = 0", json!([]), ""),
        ("table", "schema = { a = 'u8' }", json!([{ "A": 1, "b": 2 }]), ""),
        (
            "table",
            "schema = { a = 'u8' }",
            json!([{ "a": 1 }, { "a": -1 }]),
            "1 of 2 rows fail; row 1: {a: -1}",
        ),
        (
            "table",
            "schema = { a = 'date', c = 'u8' }",
            json!([{ "a": 1 }]),
            "`a`: it is Int64, which does not convert to date; it has no column `c`",
        ),
        (
            "table",
            "unique = true",
            json!([{ "a": 1, "b": 1 }, { "a": 1, "b": 2 }, { "a": 1, "b": 1 }]),
            "1 of 3 rows repeat an earlier one; row 2: {a: 1, b: 1}",
        ),
    ] {
        assert_eq!(verdict(ty, check, values.clone()), expected, "{check} of {values}");
    }
}

#[test]
fn a_failure_counts_every_row_and_shows_the_first_five() {
    let causes = verdict("i64", "range.below = 90", Vec::from_iter(0..100).into());
    assert_eq!(causes, "10 of 100 rows fail; row 90: 90; row 91: 91; row 92: 92; row 93: 93; row 94: 94");
}

#[test]
fn a_warning_lets_the_run_go_on_and_a_failure_publishes_nothing() {
    let (driver, folder) = (modelling(json!({})), Folder::new());
    let run = |parts: Vec<f64>| {
        driver.execute(
            &Request::default()
                .to(["share"], folder.path("out.csv"))
                .input("part", parts)
                .input("total", 4.0),
        )
    };
    let error = run(vec![1.0, 0.5, 4.0]).unwrap_err();
    assert_eq!(error.problems().len(), 2, "{error}");
    assert_has(
        error,
        &["check `range >= 0.0 and < 1.0`", "row 2: 1.0", "check `share_is_round holds`", "row 1: 0.125"],
    );
    assert!(!std::fs::exists(folder.path("out.csv")).unwrap());

    let outputs = run(vec![3.0, 3.0]).unwrap();
    let failed: Vec<_> = outputs.checks.iter().filter(|check| check.failure.is_some()).collect();
    assert_eq!(
        (outputs.checks.len(), failed.len(), failed[0].rule.as_str(), failed[0].warn),
        (4, 1, "mean <= 0.5", true)
    );
    assert_eq!(outputs.written[0].rows, 2);
}

#[test]
fn checks_stream_in_a_pass_that_is_made_anyway_and_only_for_what_is_needed() {
    let driver = kit_with(
        r#"
        nodes.y = { use = "add", bind = { a = "x", b = 1 }, check = { unique = true, range.min = 0 } }
        nodes.m = { use = "mean", bind.a = "x" }
        nodes.z = { use = "add", bind = { a = "y", b = "m" } }
        "#,
    );
    let request = |output| Request::new([output]).input("x", vec![-5.0]);
    let plan = driver.graph().plan_as_json(driver.check(&request("z")).unwrap().plan());
    let has_check =
        |pass: &Json| pass["operations"].as_array().unwrap().iter().any(|each| each["kind"] == "check");
    let passes = plan["passes"].as_array().unwrap().iter().filter(|pass| !pass["rows"].is_null());
    assert_eq!(passes.map(has_check).collect::<Vec<_>>(), [false, true]);
    assert!(driver.execute(&request("m")).is_ok());
    assert_has(
        driver.execute(&request("z").override_node("y", vec![-1.0])).unwrap_err(),
        &["`y` fails the check"],
    );
}

#[test]
fn a_custom_check_may_be_of_all_the_rows_and_is_mounted_with_its_node() {
    let toml = r#"
        [mount.m]
        nodes.y = { use = "add", bind = { a = "x", b = 0 }, check.holds = "is_low" }
        nodes.y_mean = { use = "mean", bind.a = "y" }
        nodes.is_low = { use = "is_less", bind = { a = "y_mean", b = 2 } }
    "#;
    assert!(json_of(&kit_with(toml), "m.y", json!({ "x": [0, 3] })).is_ok());
    assert_has(json_of(&kit_with(toml), "m.y", json!({ "x": [2, 3] })).unwrap_err(), &["`m.is_low holds`"]);
}

#[test]
fn text_in_a_file_passes_a_check_for_text_whatever_it_looks_like() {
    let folder = Folder::new();
    let toml =
        "nodes.scan.check.schema.code = 'string'\nnodes.id = { input = 'string', check.values = ['1'] }";
    let driver = wired(&["tables"], toml).grant_read("tables", folder.path("")).build().unwrap();
    let file = folder.write("t.csv", "code,id\n12,1\n");
    assert_eq!(json_of(&driver, "scan", json!({ "url": file })).unwrap(), json!([{ "code": "12", "id": 1 }]));
    assert_eq!(json_with(&driver, "id", Request::default().from(file)).unwrap(), json!(["1"]));
}

#[test]
fn a_check_that_could_never_pass_is_refused_before_the_run() {
    assert_has(
        refusal("nodes.label.check.mean.min = 0"),
        &["cannot pass the check `mean >= 0`", "it is string"],
    );
    assert_has(refusal("nodes.add.check.type = 'date'"), &["cannot pass the check `type date`"]);
    assert_has(refusal("nodes.add.check.holds = 'is_les'"), &["did you mean `is_less`?"]);
    assert_has(refusal("nodes.add.check.holds = 'divide'"), &["is not a node of bools"]);
    assert_has(refusal("nodes.add.check.null_share = 5"), &["from 0 to 1"]);
    assert_has(refusal("nodes.add.check.warn = true"), &["has no rule"]);
    let request = Request::new(["add"]).input("a", 1.0).input("b", 1.0);
    let error = kit_with("nodes.add.check.range.min = 'low'").check(&request).err().unwrap();
    assert_has(error, &["cannot use the check", "\"low\" is not a valid f64"]);
}
