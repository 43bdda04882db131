//! A project inside another, data tests, and runs that keep going.

use std::fs;

use serde_json::json;
use wadi_tests::{assert_has, component, repository};

use crate::lineage::kit_project;
use crate::{folder_with, wadi};

#[test]
fn a_project_is_a_module_of_another_and_gets_only_that_ones_grants() {
    let inner = repository().join("examples/absenteeism");
    let manifest = format!(
        r#"
        modules.hr = "{0}/wadi.toml"
        mount.real.of = "hr"
        mount.what_if = {{ of = "hr", bind.age = "ages", config.hemisphere = "north" }}
        profile.granted.grants."hr.loader".read = "{0}/data"
        "#,
        inner.display()
    );
    let project = folder_with(&[("wadi.toml", manifest.as_bytes())]);
    assert_has(wadi(&project, "run real.age_mean").failure(), &["may not read", "[grants.\"hr.loader\"]"]);
    let run = |flags: &str| wadi(&project, &format!("run --profile granted --format json {flags}"));
    assert_eq!(
        run("real.linear_model").json()["real.linear_model"],
        wadi(&inner, "run --format json").json()["linear_model"]
    );
    assert_eq!(run("what_if.age_mean --input ages=[20,40]").json(), json!({ "what_if.age_mean": 30.0 }));
    assert_eq!(
        run("what_if.is_summer --override what_if.month_of_absence=7").json(),
        json!({ "what_if.is_summer": true })
    );
    assert_has(run("what_if.age_mean --input ages=[20,400]").failure(), &["`what_if.age` fails the check"]);
    assert_has(run("real.age --config real.folder=nowhere").failure(), &["nowhere/absenteeism.csv"]);
}

#[test]
fn a_project_in_a_slot_with_no_mount_shares_the_namespace() {
    let inner = kit_project(
        "config.rate = 10\nnodes.y = { use = 'scaled', bind.a = 'x' }\nnodes.x.check.range.min = 0",
    );
    let manifest = format!("modules.inner = '{}/wadi.toml'\nnodes.x.alias = 'given'", inner.path().display());
    let project = folder_with(&[("wadi.toml", manifest.as_bytes())]);
    assert_eq!(wadi(&project, "run y --input given=2").ok(), "y = 20.0\n");
    assert_eq!(wadi(&project, "run y --input given=2 --config inner.rate=3").ok(), "y = 6.0\n");
    assert_has(wadi(&project, "run y --input given=-2").failure(), &["`x` fails the check"]);
    assert_has(
        wadi(folder_with(&[("wadi.toml", b"modules.me = 'wadi.toml'")]), "ls").failure(),
        &["includes itself"],
    );
}

#[test]
fn the_examples_data_tests_pass() {
    assert_has(
        wadi(repository(), "test -C examples/absenteeism").ok(),
        &["ok    features::summer_in_the_north", "4 tests passed"],
    );
}

#[test]
fn data_tests_compare_with_values_and_files_and_say_what_differs() {
    let project = kit_project("from = 'absent.csv'\nmount.m.nodes.y.use = 'add'");
    let cases = r#"
        [from_files]
        from = "in.csv"
        expect_from = ["out.csv", "m.y=y.csv"]
        [nulls_and_nan]
        inputs = { a = [0, {}, 1], b = 0 }
        expect.divide = [nan, {}, inf]
        expect.m.y = [0, {}, 1]
        [near]
        inputs = { a = 1, b = 3 }
        expect.divide = 0.333
        tolerance = 1e-3
        [wrong_rows]
        inputs = { a = [1, 2, 3], b = 3 }
        expect = { add = [4, 5, 7], divide = [1], mean = 2.1 }
        [wrong_outcome]
        inputs = { a = 1, b = 3 }
        outputs = "add"
        error = "overflow"
        [wrong_nothing]
        inputs.a = 1
    "#;
    fs::create_dir(project.path().join("tests")).unwrap();
    for (name, text) in [
        ("a.toml", cases),
        ("in.csv", "a,b\n1,2\n3,4\n"),
        ("out.csv", "A,add,mean\n1,3,2\n3,7,2\n"),
        ("y.csv", "y\n3\n7\n"),
    ] {
        fs::write(project.path().join("tests").join(name), text).unwrap();
    }
    assert_has(wadi(&project, "test from_files nulls near").ok(), &["3 tests passed"]);
    let all = wadi(&project, "test");
    assert_eq!((all.code, all.stderr.as_str()), (1, "error: 3 of 6 tests failed\n"));
    assert_has(
        all.stdout,
        &[
            "FAIL  a::wrong_rows",
            "row 2: expected 7, found 6.0",
            "expected 1 rows, found 3",
            "expected 2.1, found 2.0",
            "should fail with \"overflow\"",
            "it runs nothing",
        ],
    );
    assert_has(wadi(&project, "test nosuch").failure(), &["no test has nosuch in its name"]);
}

#[test]
fn keep_going_prints_what_finished_reports_each_failure_and_exits_1() {
    let manifest = b"modules.f = 'f.wasm'\nnodes.fine = { use = 'errs', bind.a = 'b', check = { range.min = 5, warn = true } }";
    let project = folder_with(&[("wadi.toml", manifest), ("f.wasm", &component("tests/modules/faulty"))]);
    let outcome = wadi(&project, "run errs fine panics --input a=-1 --input b=1 --keep-going --format json");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (1, "{\"fine\":1.0}\n"));
    assert_has(
        outcome.stderr,
        &["error: node `errs`", "error: node `panics`", "warning: `fine` fails the check `range >= 5`"],
    );
}

#[test]
fn only_floats_have_a_tolerance_and_a_lost_column_breaks_an_output() {
    let manifest = format!(
        "outputs = ['t']\nmodules.kit = '{}/tests/modules/kit'\nnodes.t.assemble = ['with_tax', 'label']\nprofile.less.nodes.t.assemble = ['label']\n\
         nodes.with_tax.bind.a = 'price'",
        wadi_tests::repository().display()
    );
    let tests = b"[near]\ninputs.price = 100000000\nexpect.with_tax = 120000000.10\n[typo]\noutputs = 'labell'\nerror = 'label'";
    let project = folder_with(&[("wadi.toml", manifest.as_bytes()), ("tests/t.toml", tests)]);
    for (name, words) in [("near", "is not as expected"), ("typo", "no node is named `labell`")] {
        let tested = wadi(&project, &format!("test {name}"));
        assert_eq!(tested.code, 1);
        assert_has(tested.stdout + &tested.stderr, &[words]);
    }
    let compared = wadi(&project, "diff --profile less");
    assert_has(compared.stdout + &compared.stderr, &["no longer promises the column `with_tax"]);
}
