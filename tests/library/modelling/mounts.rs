use serde_json::json;
use wadi::{Builder, Request};
use wadi_tests::{assert_has, json_of, json_with, load, wire};

use super::modelling;

/// `lib` has `y = x * rate + offset`, and `main` has `x = seed + seed`.
fn mounted(toml: &str, config: serde_json::Value) -> wadi::Driver {
    let builder = Builder::new()
        .module("main", wire(load("kit"), "x = add(seed, seed)"))
        .module("lib", wire(load("kit"), "product = scaled(x, rate); y = add(product, offset)"))
        .wiring(wadi::parse_wiring(toml).unwrap());
    let config = config.as_object().into_iter().flatten();
    config.fold(builder, |builder, (key, value)| builder.config(key, value.clone())).build().unwrap()
}

#[test]
fn a_module_mounts_its_own_subgraph_twice() {
    let driver = modelling(json!({}));
    let inputs = || Request::default().input("x", vec![1.0, 3.0]).input("sales", vec![4.0, 4.0]);
    assert_eq!(json_with(&driver, "plain.fitted", inputs()).unwrap(), json!([2.0, 6.0]));
    assert_eq!(json_with(&driver, "shrunk.slope", inputs()).unwrap(), 1.0);
    assert_eq!(json_with(&driver, "shrunk.slope", inputs().override_node("plain.slope", 8.0)).unwrap(), 4.0);
    assert!(driver.graph().find("slope").is_err());
}

#[test]
fn each_mount_has_its_own_bindings_and_config_and_the_rest_stays_global() {
    let toml = r#"
        mount.low = { of = "lib" }
        mount.high = { of = "lib", bind.x = "low.y", config.rate = 10, tag.costly = true }
        mount.given = { of = "lib", bind.product = "seed" }
        nodes."high.y".tag.last = true
    "#;
    let inputs = || json!({ "seed": 1, "offset": 0.5 });
    let run = |output, config| json_of(&mounted(toml, config), output, inputs()).unwrap();
    assert_eq!(
        [run("low.y", json!({})), run("high.y", json!({})), run("given.y", json!({}))],
        [4.5, 45.5, 1.5]
    );
    // Global config reaches a mount that does not set the key. A mount's own is set under its name.
    assert_eq!(run("high.y", json!({ "rate": 1 })), 25.5);
    assert_eq!(run("high.y", json!({ "high.rate": 0 })), 0.5);
    assert_eq!(run("low.y", json!({ "low": { "rate": 0 } })), 0.5);

    let driver = mounted(toml, json!({}));
    assert!(driver.graph().find("y").is_err());
    assert_eq!(driver.graph().outputs_tagged(&["costly".into(), "last".into()]).unwrap(), ["high.y"]);
}

#[test]
fn mounts_nest_and_the_nearest_name_wins() {
    let driver = mounted(
        r#"
        [mount.outer]
        of = "lib"
        config.offset = 1
        mount.inner = { of = "lib", bind.x = "y", config.rate = 3 }
        nodes.both = { use = "main.x", bind = { a = "y", b = "inner.y" } }
        "#,
        json!({}),
    );
    let run = |output| json_of(&driver, output, json!({ "seed": 1 })).unwrap();
    assert_eq!([run("outer.y"), run("outer.inner.y"), run("outer.both")], [5.0, 16.0, 21.0]);
}

#[test]
fn there_is_a_mount_for_each_config_entry() {
    let toml = r#"
        mount.rate = { of = "lib", each = "rates", config.offset = 0 }
        nodes.all.assemble = "rate.*.y"
    "#;
    let run = |rates| json_of(&mounted(toml, json!({ "rates": rates })), "all", json!({ "seed": 1 }));
    assert_eq!(run(json!([1, 5])).unwrap(), json!([{ "rate.1.y": 2.0, "rate.5.y": 10.0 }]));
    let tables = json!({ "low": { "rate": 1 }, "high": { "rate": 2, "offset": 1 } });
    assert_eq!(run(tables).unwrap(), json!([{ "rate.low.y": 2.0, "rate.high.y": 5.0 }]));
    assert_has(run(json!([0.5])).unwrap_err(), &["`rates` must be a list of names or a table of tables"]);
}

#[test]
fn a_mounts_config_chooses_variants_inside_it() {
    let toml = r#"
        mount.eu = { of = "modelling", config = { pricing = "peak", region = "eu" } }
        mount.us = { of = "modelling", config.pricing = "peak", bind.demand = 5 }
        mount.off = { of = "modelling", when.on = true }
    "#;
    let driver = super::configured(&["modelling"], toml, json!({ "pricing": "flat" }));
    let run = |output| json_of(&driver, output, json!({ "base": 1, "demand": 3 }));
    assert_eq!([run("eu.price").unwrap(), run("us.price").unwrap()], [2.0, 5.0]);
    assert_has(run("off.price").unwrap_err(), &["no variant of `off.price`", "on is not set"]);
}

#[test]
fn mistakes_in_a_mount_are_named() {
    for (toml, expected) in [
        ("mount.a.of = 'lip'", ["no slot or subgraph is named `lip`", "did you mean `lib`?"]),
        (
            "mount.a = { of = 'lib', bind.ofset = 1 }",
            ["nothing in it reads `ofset`", "did you mean `offset`?"],
        ),
        ("mount.a = { of = 'lib', config.rtae = 1 }", ["config key `rtae`", "did you mean `rate`?"]),
        (
            "mount.a = { of = 'lib', config.product = 1 }",
            ["`product` is the name of a computed node", "bind it"],
        ),
        ("mount.a = { of = 'lib', bind.x = 'a.y' }", ["cycle", "a.product"]),
    ] {
        assert_has(mounted(toml, json!({})).graph().validate().unwrap_err(), &expected);
    }
    assert_has(wadi::parse_wiring("[nodes.svm.fit]\ntag.a = true").unwrap_err(), &["[nodes.\"svm.fit\"]"]);
}

#[test]
fn mounts_that_multiply_or_nest_without_end_are_refused() {
    let nested = |depth: usize, keys: &str| {
        (1..=depth)
            .map(|level| format!("[{}]\nof = 'lib'\n{keys}\n", vec!["mount.m"; level].join(".")))
            .collect::<String>()
    };
    assert_has(
        mounted(&nested(17, ""), json!({})).graph().validate().unwrap_err(),
        &["nested more than 16 deep"],
    );
    let many = mounted(&nested(8, "each = 'many'"), json!({ "many": Vec::from_iter(0..100) }));
    assert_has(many.graph().validate().unwrap_err(), &["more than 1000000 nodes"]);
}
