//! `ls`, `run --tag`, the plan, `graph` and `diff`.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use wadi_tests::{assert_has, component, python, repository};

use crate::{Outcome, folder_with, wadi};

fn absenteeism(arguments: &str) -> Outcome {
    wadi(repository().join("examples/absenteeism"), arguments)
}

fn names(nodes: &Value) -> Vec<&str> {
    nodes.as_array().unwrap().iter().map(|node| node["name"].as_str().unwrap()).collect()
}

/// A project whose `kit` slot is only a library of functions.
pub fn kit_project(manifest: &str) -> TempDir {
    let manifest = format!("modules.kit = 'kit.wasm'\n{manifest}");
    folder_with(&[("wadi.toml", manifest.as_bytes()), ("kit.wasm", &component("tests/modules/kit"))])
}

#[test]
fn one_command_lists_the_models_downstream_of_pii() {
    let models = "ls --downstream-of tag:pii --tag model --format json";
    assert_eq!(names(&absenteeism(models).json()), ["linear_model"]);
    assert_eq!(absenteeism(&format!("{models} --profile anonymous")).json(), json!([]));
    assert_has(absenteeism("ls --downstream-of tag:pi").failure(), &["no node is tagged `pi`", "`pii`?"]);
    let path = absenteeism("ls --between son linear_model --format json").json();
    assert_eq!(names(&path), ["son", "has_children", "weights", "linear_model"]);
}

#[test]
fn functions_are_listed_as_they_are_written() {
    assert_has(
        names(&absenteeism("ls --functions --format json").json()).join(" "),
        &["is_summer__north one_hot"],
    );
}

#[test]
fn a_run_takes_its_outputs_by_tag() {
    let results = absenteeism("run age_mean --tag model --format json").json();
    assert_eq!(
        results.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["age_mean", "seasonal_model", "linear_model"]
    );
    assert_has(absenteeism("run --tag model=svm").failure(), &["no node is tagged `model=svm`"]);
}

#[test]
fn check_exports_the_plan() {
    let plan = absenteeism("check age_z --override age_mean=30 --to out.parquet --format json").json();
    assert_eq!(
        (&plan["version"], &plan["targets"], &plan["overridden"]),
        (&json!(1), &json!([["age_z"]]), &json!(["age_mean"]))
    );
    assert_eq!(names(&plan["nodes"]), ["folder", "raw_data_set", "age", "age_mean", "age_std_dev", "age_z"]);
    assert_eq!(
        plan["checks"][2],
        json!({ "node": "age_z", "rule": "range >= -4.0 and <= 4.0", "warn": false })
    );
    let last = plan["passes"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["rows"], &last["columns"]), (&json!("`raw_data_set`"), &json!(["age"])));
    let stage =
        json!({ "kind": "stage", "module": "features", "steps": [{ "node": "age_z", "action": "call" }] });
    assert!(last["operations"].as_array().unwrap().contains(&stage), "{last:#}");
}

/// What an XML parser finds in an SVG: each node's text and box, and the counts of other things.
fn parsed(svg: &str) -> Value {
    let folder = folder_with(&[("graph.svg", svg.as_bytes())]);
    serde_json::from_str(&python("read_svg.py", &[&folder.path().join("graph.svg")])).unwrap()
}

#[test]
fn a_picture_shows_one_run_with_no_input_given() {
    let svg = parsed(&absenteeism("graph age_z --override age_mean --schemas --clusters").ok());
    let nodes = svg["nodes"].as_object().unwrap();
    assert_eq!(
        nodes.keys().collect::<Vec<_>>(),
        ["raw_data_set", "age", "age_mean", "age_std_dev", "age_z", "folder"]
    );
    assert_eq!(svg["legend"], json!(["config", "node", "override", "output", "pii"]));
    assert_eq!((&svg["edges"], &svg["clusters"]), (&json!(6), &json!(["loader", "features"])));
    assert_has(&nodes["raw_data_set"]["text"], &["work_load_average_day: f64"]);
    let fills: std::collections::HashSet<_> =
        ["folder", "age", "age_mean", "age_z"].map(|name| &nodes[name]["fill"]).into();
    assert_eq!((fills.len(), &nodes["age"]["stroke"]), (4, &json!("crimson")));

    let place = |flags: &str, axis: &str| {
        let svg = parsed(&absenteeism(&format!("graph --between age age_z {flags}")).ok());
        svg["nodes"]["age_z"][axis].as_f64().unwrap() > svg["nodes"]["age"][axis].as_f64().unwrap()
    };
    assert!(
        place("", "x")
            && place("--direction down", "y")
            && !place("--direction left", "x")
            && !place("--direction up", "y")
    );
    let bare = parsed(&absenteeism("graph --upstream-of age --hide-inputs --hide-legend").ok());
    assert_eq!((bare["nodes"].as_object().unwrap().len(), &bare["legend"]), (2, &json!([])));
}

#[test]
fn five_hundred_nodes_do_not_overlap() {
    let node = |n: usize| format!("nodes.add.each.n{n} = {{ a = 'n{}', b = 'n{}' }}\n", n / 2, n * 2 / 3);
    let project = kit_project(&(1..500).map(node).collect::<String>());
    let svg = parsed(&wadi(&project, "graph --downstream-of n0 --clusters").ok());
    assert_eq!((svg["nodes"].as_object().unwrap().len(), &svg["overlaps"]), (500, &json!(0)));
}

#[test]
fn the_extension_picks_the_format_and_docs_stay_text() {
    let hostile = r#"</title><script>alert(1)</script> "] --> x \N & `b` \u001b"#;
    let project = kit_project(&format!(
        "nodes.add.doc = {0}\nconfig.b = {0}",
        json!(hostile.replace("\\u001b", "\u{1b}"))
    ));
    for file in ["g.svg", "g.dot", "g.mmd"] {
        wadi(&project, &format!("graph add -o {file}")).ok();
    }
    let read = |file| fs::read_to_string(project.path().join(file)).unwrap();
    let svg = parsed(&read("g.svg"));
    assert_has(svg["nodes"]["add"]["title"].as_str().unwrap(), &[&hostile.replace("\\u001b", "\u{fffd}")]);
    for (file, start) in [("g.dot", "digraph"), ("g.mmd", "flowchart LR")] {
        assert!(
            read(file).starts_with(start)
                && !read(file).contains("<script")
                && !read(file).contains('\u{1b}')
        );
    }
    assert_has(wadi(&project, "graph -o g.png").failure(), &["\"png\" is not a format"]);
    assert_eq!(wadi(&project, "graph --style pii:red;x").code, 2);
}

#[test]
fn diff_says_what_changes_and_what_lies_downstream() {
    assert_eq!(absenteeism("diff").ok(), "no change\n");
    assert_has(
        absenteeism("diff --config hemisphere=north").ok(),
        &[
            "rewired    is_summer",
            "+ is_summer__north(month_of_absence)",
            "downstream feature_set, weights, linear_model",
            "no consumer breaks",
        ],
    );
    let swap = absenteeism("diff --module loader=modules/parquet_loader --format json").json();
    assert_eq!(
        (&swap["changes"][0]["node"], &swap["changes"][0]["kind"], &swap["breaks"]),
        (&json!("raw_data_set"), &json!("code"), &json!([]))
    );
}

#[test]
fn diff_exits_1_when_a_swap_breaks_a_consumer() {
    let project = kit_project(
        r#"
        outputs = ["top", "side"]
        nodes.x.use = "add"
        nodes.top = { use = "scaled", bind.a = "x" }
        nodes.side = { use = "add", unless.lean = true }
        profile.text.nodes.x.use = "longer"
        profile.lean.config.lean = true
        profile.more.nodes.x.bind.b = "extra"
        profile.new.nodes.fresh = { use = "add", bind.b = "extra" }
        "#,
    );
    for (profile, expected) in [
        ("text", ["retyped    x", "breaks     `top` takes `x` as f64, but it is string"]),
        ("lean", ["removed    side", "breaks     `side` is gone, but is an output"]),
        ("more", ["added      extra: f64 (input)", "breaks     `extra` must now be supplied, for `x`"]),
    ] {
        let outcome = wadi(&project, &format!("diff --profile {profile}"));
        assert_eq!(outcome.code, 1);
        assert_has(outcome.stdout, &expected);
    }
    assert_has(wadi(&project, "diff --profile new").ok(), &["added      fresh", "no consumer breaks"]);
    assert_has(wadi(&project, "diff --old-profile lean").ok(), &["added      side"]);
}

#[test]
fn diff_compares_two_versions_of_a_module_with_no_project() {
    let project = crate::building::new_project();
    let build = |source: &str, name: &str| {
        fs::write(
            project.path().join(crate::building::SOURCE),
            format!("use wadi_sdk::prelude::*;\n{source}"),
        )
        .unwrap();
        wadi(&project, &format!("build modules/features -o {name}.wasm")).ok();
    };
    let (kept, template) =
        ("#[node] fn total(price: f64) -> f64 { price }", "#[node(template)] fn clip(x: f64) -> f64 { x }");
    build(&format!("{kept} {template} #[node] fn units(n: i32) -> i32 {{ n }}"), "v1");
    build(
        &format!(
            "{kept} {template} #[node] fn units(n: i64) -> i16 {{ n as _ }} #[node] fn more(m: f64) -> f64 {{ m }}"
        ),
        "v2",
    );
    build(
        "#[node(template)] fn clip(x: f64, top: f64) -> f64 { x.min(top) } #[node] fn units(n: i16) -> f64 { n.into() }",
        "v3",
    );
    assert_has(
        wadi(&project, "diff v1.wasm v2.wasm").ok(),
        &["retyped    units", "added      more", "no consumer breaks"],
    );
    let broken = wadi(&project, "diff v1.wasm v3.wasm --format json");
    assert_eq!(broken.code, 1);
    // Nodes that share a line of source come in the linker's order.
    let mut breaks = serde_json::from_str::<Value>(&broken.stdout).unwrap()["breaks"].take();
    breaks.as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(
        breaks,
        json!([
            "`clip` now takes `top` as f64",
            "`total` is gone",
            "`units` was i32, and is now f64",
            "the input `n` was read as i32, and is now read as i16",
        ])
    );
}

#[test]
fn ls_and_diff_show_no_credentials_of_a_url() {
    let manifest = b"nodes.t.load = 'http://ann:hunter2@127.0.0.1:1/a.csv?token=s3cret'
        profile.other.nodes.t.load = 'http://ann:hunter2@127.0.0.1:1/b.csv?token=s3cret'";
    let project = folder_with(&[("wadi.toml", manifest)]);
    for arguments in ["ls --format json", "diff --profile other", "diff --profile other --format json"] {
        let shown = wadi(&project, arguments).ok();
        assert_has(&shown, &["load http://127.0.0.1:1/a.csv"]);
        assert!(!shown.contains("hunter2") && !shown.contains("s3cret"), "{shown}");
    }
}
