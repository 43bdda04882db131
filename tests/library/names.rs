//! How names resolve: inputs, config, defaults and overrides.

use serde_json::json;
use wadi::{ErrorKind, Request};
use wadi_tests::{assert_has, builder, kit, load, wire, wired};

#[test]
fn every_problem_is_reported_together() {
    let driver = builder(&[
        (
            "kit",
            "twin = add(x, x); text = label(n); clash = add(text, x); a = add(c, x); b = add(a, x); c = add(b, x); sum = add(x, absent)",
        ),
        ("faulty", "twin = panics(x)"),
    ]);
    let request = Request::new(["sum", "text", "clash"]).input("x", 1.0).input("n", "seven");
    let error = driver.build().unwrap().execute(&request).unwrap_err();
    assert_eq!(error.problems().len(), 5, "{error}");
    assert_has(
        error,
        &[
            "two nodes are named `twin`",
            "(module `kit`, kit/src/lib.rs:",
            "(module `faulty`, faulty/src/lib.rs:",
            "`clash` takes `text` as f64, but it is string",
            "cycle: ",
            "a -> b",
            "b -> c",
            "the input `absent` is missing\n  cause: needed by `sum`",
            "cannot use the input `n`",
        ],
    );
}

#[test]
fn a_node_that_reads_itself_is_a_cycle() {
    assert_has(kit("a = add(a, x)").graph().validate().unwrap_err(), &["cycle: a -> a"]);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let driver = kit("total = add(spend, bonus)");
    let good = || Request::new(["total"]).input("spend", 1.0).input("bonus", 1.0);
    for (request, expected) in [
        (Request::new(["totl"]), ["no node is named `totl`", "did you mean `total`?"]),
        (good().input("bonsu", 1.0), ["no node reads the input `bonsu`", "did you mean `bonus`?"]),
        (good().override_node("Total", 1.0), ["cannot replace `Total`", "did you mean `total`?"]),
        (good().input("total", 1.0), ["`total` is computed", "--override total="]),
        (good().input("spend", 2.0), ["`spend` is given twice", ""]),
    ] {
        let error = driver.execute(&request).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Request);
        assert_has(error, &expected);
    }
}

#[test]
fn config_supplies_inputs_but_not_beside_one() {
    let driver = builder(&[("kit", "total = add(spend, bonus)")])
        .config("bonus", 5)
        .config("region", "eu")
        .build()
        .unwrap();
    let request = Request::new(["total"]).input("spend", 1.0);
    assert_eq!(driver.execute(&request).unwrap()["total"].get::<f64>().unwrap(), 6.0);
    assert_has(
        driver.execute(&request.input("bonus", 1.0)).unwrap_err(),
        &["`bonus` is given as both config and input"],
    );
}

#[test]
fn a_misspelt_config_key_cannot_hide_behind_a_default() {
    let driver = builder(&[("kit", "y = scaled(x, rate)")]).config("rtae", 5).build().unwrap();
    assert_has(
        driver.execute(&Request::new(["y"]).input("x", 1.0)).unwrap_err(),
        &["config key `rtae`", "did you mean `rate`?"],
    );
}

#[test]
fn an_input_cannot_be_two_types() {
    let request = Request::new(["a", "b"]).input("x", json!(1));
    assert_has(
        kit("a = length(x); b = add(x, x)").execute(&request).unwrap_err(),
        &["`x` is read as types that clash"],
    );
}

#[test]
fn only_what_the_outputs_need_is_run_or_required() {
    let driver =
        builder(&[("kit", "wanted = add(x, x); other = add(x, absent)"), ("faulty", "fails = panics(x)")]);
    let outputs = driver.build().unwrap().execute(&Request::new(["wanted"]).input("x", -1.0)).unwrap();
    assert_eq!(outputs["wanted"].get::<f64>().unwrap(), -2.0);
}

#[test]
fn an_override_is_type_checked_and_prunes_upstream() {
    let driver = builder(&[
        ("faulty", "early = panics(absent)"),
        ("kit", "middle = add(early, early); late = add(middle, x)"),
    ]);
    let driver = driver.build().unwrap();
    let request = Request::new(["late"]).input("x", 1.0);
    assert_eq!(
        driver.execute(&request.clone().override_node("middle", 4)).unwrap()["late"].get::<f64>().unwrap(),
        5.0
    );
    assert_has(
        driver.check(&request.override_node("middle", "four")).err().unwrap(),
        &["the override of `middle`", "Utf8", "f64"],
    );
}

#[test]
fn a_default_belongs_to_its_consumer() {
    let run = |definitions, request: Request| {
        let outputs = kit(definitions).execute(&request.input("x", 10.0))?;
        outputs.values.values().map(|value| value.get::<Option<f64>>()).collect::<wadi::Result<Vec<_>>>()
    };
    let (both, request) =
        ("up = scaled(x, rate); down = scaled_down(x, rate)", || Request::new(["up", "down"]));
    assert_eq!(run(both, request()).unwrap(), [Some(20.0), Some(-5.0)]);
    assert_eq!(run(both, request().input("rate", 3.0)).unwrap(), [Some(30.0), Some(30.0)]);
    // Null is a value, so the default does not stand in for it.
    assert_eq!(run(both, request().input("rate", json!(null))).unwrap(), [None, None]);
    // Another reader has no share in the default.
    assert_has(
        run("up = scaled(x, rate); down = add(x, rate)", request()).unwrap_err(),
        &["`rate` is missing", "needed by `down`"],
    );
    // A producer runs, and what it lacks is missing.
    assert_eq!(run("up = scaled(x, rate); rate = add(x, x)", Request::new(["up"])).unwrap(), [Some(200.0)]);
    assert_has(
        run("up = scaled(x, rate); rate = add(x, y)", Request::new(["up"])).unwrap_err(),
        &["`y` is missing"],
    );
}

#[test]
fn a_chain_of_100_000_nodes_needs_no_deep_stack() {
    let chain: String = (1..=100_000).map(|n| format!("n{n} = add(n{}, one);", n - 1)).collect();
    let (straight, circular) =
        (wire(load("kit"), &chain), wire(load("kit"), &format!("{chain} n0 = add(n100000, one)")));
    let run = move || {
        let driver = wadi::Builder::new().module("kit", straight).build().unwrap();
        let request = Request::new(["n100000"]).input("n0", vec![0.0, 0.5]).input("one", 1.0);
        assert_eq!(
            driver.execute(&request).unwrap()["n100000"].to_vec::<f64>().unwrap(),
            [100_000.0, 100_000.5]
        );
        let overridden = Request::new(["n100000"]).override_node("n99999", vec![1.0]).input("one", 1.0);
        assert_eq!(driver.execute(&overridden).unwrap()["n100000"].to_vec::<f64>().unwrap(), [2.0]);
        let upstream = wadi::Selection { upstream_of: vec!["n100000".into()], ..Default::default() };
        assert_eq!(driver.graph().select(&upstream).unwrap().len(), 100_002);
        let driver = wadi::Builder::new().module("kit", circular).build().unwrap();
        assert_has(driver.execute(&request).unwrap_err(), &["cycle: n1 -> n2"]);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_parameter_that_is_left_unbound_is_hinted_at() {
    let driver = wired(&["kit"], "nodes.both = { use = 'kit.add', bind.a = 'x' }").build().unwrap();
    let missing =
        |given: &str| driver.execute(&Request::new(["both"]).input(given, 1.0)).unwrap_err().to_string();
    assert_has(missing("x"), &["the input `b` is missing", "`bind` it to another node in `both`"]);
    assert!(!missing("b").contains("bind"));
}

#[test]
fn one_value_for_a_fold_is_hinted_with_the_flag_that_gave_it() {
    let driver = kit("twice = add(x, x); rows = count(twice)");
    let error = driver.execute(&Request::new(["rows"]).override_node("twice", 1.0)).unwrap_err();
    assert_has(error, &["--override 'twice=[1,2,3]'"]);
}
