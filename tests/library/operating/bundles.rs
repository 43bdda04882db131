//! Fitted state, and the plugins that make it.

use serde_json::{Value as Json, json};
use wadi::{Bundle, Driver, Request};
use wadi_tests::{assert_close, assert_has, cutting, json_of, json_with, repository};

use super::{KIT, builder};
use crate::files::Folder;

const PLUGINS: &str = "modules.features = 'ROOT/plugins/features'\nmodules.models = 'ROOT/plugins/models'\n";

fn driver(toml: &[&str]) -> Driver {
    builder(&Folder::new(), &toml.concat()).build().unwrap()
}

fn with(inputs: Json, request: Request) -> Request {
    inputs
        .as_object()
        .unwrap()
        .iter()
        .fold(request, |request, (name, value)| request.input(name, value.clone()))
}

fn fit(driver: &Driver, output: &str, inputs: Json) -> Bundle {
    let bundle = driver.fit(&with(inputs, Request::new([output]).cutting(cutting(2, 1)))).unwrap();
    Bundle::from_bytes(&bundle.to_bytes().unwrap()).unwrap()
}

fn infer(driver: &Driver, bundle: &Bundle, output: &str, inputs: Json) -> wadi::Result<Json> {
    json_with(driver, output, driver.pin(bundle, with(inputs, Request::default()))?)
}

#[test]
fn features_learn_from_the_training_rows_and_keep_that_for_inference() {
    let driver = driver(&[PLUGINS, "[nodes]
        z = { use = 'standardize', bind.value = 'x' }
        own_z = { use = 'standardize', bind = { value = 'x', key = 'city' } }
        unit = { use = 'min_max', bind.value = 'x' }
        filled = { use = 'impute_mean', bind.value = 'x' }
        zeroed = { use = 'impute_constant', bind.value = 'x' }
        hot = { use = 'one_hot', bind = { value = 'city', prefix.value = 'city' } }
        all = { use = 'combine', bind = { numbers = ['z', 'own_z', 'unit', 'filled', 'zeroed'], categories = ['hot'] } }"]);
    let training = json!({ "x": [1, 3, 5, 100, null], "city": ["a", "a", null, "b", "a"], "is_train": [true, true, true, false, true] });
    let (batch, bundle) = (json_of(&driver, "all", training.clone()).unwrap(), fit(&driver, "all", training));
    let inferred =
        infer(&driver, &bundle, "all", json!({ "x": [null, 100, 5, 3], "city": ["a", "b", null, "a"] }))
            .unwrap();
    assert_eq!(inferred, json!([batch[4], batch[3], batch[2], batch[1]]));
    let values = |row: usize| {
        batch[row].as_array().unwrap().iter().map(|pair| pair["value"].clone()).collect::<Json>()
    };
    // city=a, filled, own_z, unit, z, zeroed
    assert_eq!(
        [values(3), values(4)],
        [json!([0.0, 100.0, null, 24.75, 48.5, 100.0]), json!([1.0, 3.0, null, null, null, 0.0])]
    );
    assert_eq!(infer(&driver, &bundle, "own_z", json!({ "x": 2, "city": "a" })).unwrap(), json!(0.0));
    assert_eq!(
        infer(&driver, &bundle, "own_z", json!({ "x": [2], "city": ["new"] })).unwrap(),
        json!([null])
    );
}

#[test]
fn lags_and_rolling_values_keep_to_their_keys() {
    let driver = driver(&[
        PLUGINS,
        "[nodes]
        before = { use = 'lag', bind.value = 'x' }
        mean = { use = 'rolling_mean', bind = { value = 'x', length = 2 } }
        sum = { use = 'rolling_sum', bind = { value = 'x', length = 3 } }
        spread = { use = 'rolling_std_dev', bind = { value = 'x', length = 3 } }",
    ]);
    let of = |node| json_of(&driver, node, json!({ "x": [1, 10, 3, 5], "key": [1, 2, 1, 1] })).unwrap();
    assert_eq!(
        [of("before"), of("mean"), of("sum")],
        [json!([null, null, 1.0, 3.0]), json!([1.0, 10.0, 2.0, 4.0]), json!([1.0, 10.0, 4.0, 9.0])]
    );
    assert_eq!((&of("spread")[1], &of("spread")[3]), (&Json::Null, &json!(2.0)));
}

#[test]
fn splits_hold_out_keys_strata_and_the_future() {
    let driver = driver(&[
        PLUGINS,
        "[nodes]
        by_key = { use = 'split_by_id', bind.key = 'id' }
        by_stratum = { use = 'split_by_stratum', bind.stratum = 'id' }
        by_date = { use = 'split_by_date', bind.test_from = 2024-02-01 }",
    ]);
    let flags = |node, ids: Vec<i64>| {
        driver.execute(&Request::new([node]).input("id", ids)).unwrap()[node].to_vec::<bool>().unwrap()
    };
    let by_key = flags("by_key", (0..2000).map(|row| row % 1000).collect());
    assert!(
        by_key[..1000] == by_key[1000..]
            && (1500..1700).contains(&by_key.iter().filter(|&&flag| flag).count())
    );
    let by_stratum = flags("by_stratum", (0..110).map(|row| row / 100).collect());
    assert_eq!(
        [&by_stratum[..100], &by_stratum[100..]].map(|own| own.iter().filter(|&&flag| !flag).count()),
        [20, 2]
    );
    assert_eq!(
        json_of(&driver, "by_date", json!({ "day": ["2024-01-31", "2024-02-01"] })).unwrap(),
        json!([true, false])
    );
}

fn fitting(config: &str) -> Driver {
    driver(&[
        PLUGINS,
        &format!(
            "config.names = ['a', 'b']\nmount.m = {{ of = 'fitting', bind.features.config = 'names', config = {{ {config} }} }}"
        ),
    ])
}

#[test]
fn each_algorithm_learns_and_is_scored_on_the_rows_held_out() {
    let rows = |target: fn(f64, f64) -> f64| {
        let (a, b): (Vec<_>, Vec<_>) = (0..60).map(|row| (f64::from(row % 10), f64::from(row % 7))).unzip();
        let targets: Vec<_> = a.iter().zip(&b).map(|(a, b)| target(*a, *b)).collect();
        json!({ "a": a, "b": b, "target": targets, "is_train": (0..60).map(|row| row < 50).collect::<Json>() })
    };
    let metrics = |config, inputs| {
        let pairs = json_of(&fitting(config), "m.metrics", inputs).unwrap();
        pairs.as_array().unwrap().iter().map(|pair| pair["value"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    // mae, r2, rmse, rows
    assert_close(
        &metrics("algorithm = 'linear', c = 1e9", rows(|a, b| 2.0 * a - b + 7.0)),
        &[0.0, 1.0, 0.0, 10.0],
        1e-6,
    );
    for config in ["algorithm = 'logistic', c = 100", "algorithm = 'svm', c = 100, gamma = 0.05"] {
        assert_eq!(
            metrics(config, rows(|a, _| if a < 5.0 { 3.0 } else { 8.0 })),
            [1.0, 1.0, 10.0],
            "{config}"
        );
    }
}

#[test]
fn fit_and_metrics_refuse_nulls_unless_they_are_told_what_to_do() {
    let rows = |a: Json| json!({ "a": a, "b": [0, 1, 0, 1, 1, 0], "target": [1, 2, 3, 4, 5, 6], "is_train": [true, true, true, true, false, false] });
    for (a, node) in [(json!([1, 2, 3, null, 5, 6]), "m.model"), (json!([1, 2, 3, 4, null, 6]), "m.metrics")]
    {
        let refused = json_of(&fitting("algorithm = 'linear'"), "m.metrics", rows(a.clone())).unwrap_err();
        assert_has(refused, &[&format!("node `{node}`"), "1 rows have a null", "set `nulls`"]);
        json_of(&fitting("algorithm = 'linear', nulls = 'drop'"), "m.metrics", rows(a)).unwrap();
    }
}

#[test]
fn a_bundle_is_refused_by_a_graph_that_it_was_not_fitted_with() {
    let with = |k: i64, order: &str, last: &str| {
        let folder = Folder::new();
        folder.write(
            "m.py",
            format!("def score(parts: list[float], m: float) -> float:\n    return parts[0] - m {last}\n"),
        );
        let toml = format!("{KIT}modules.m = 'm.py'\nconfig = {{ k = {k}, order = {order} }}\n[nodes]
            s = {{ use = 'add', bind = {{ a = 'x', b = 'k' }} }}\nm = {{ use = 'mean', bind.a = 's' }}\nscore.bind.parts.config = 'order'");
        builder(&folder, &toml).build().unwrap()
    };
    let bundle = fit(&with(1, "['x', 's']", ""), "score", json!({ "x": [1, 3] }));
    let score = |driver: Driver| infer(&driver, &bundle, "score", json!({ "x": [10] }));
    assert_eq!(score(with(1, "['x', 's']", "+ 100")).unwrap(), json!([107.0]));
    assert_has(
        score(with(2, "['x', 's']", "")).unwrap_err(),
        &["`k` was the config value 1, and is the config value 2"],
    );
    assert_has(
        score(with(1, "['s', 'x']", "")).unwrap_err(),
        &["`score` was score([x, s], m), and is score([s, x], m)"],
    );

    let mut bytes = bundle.to_bytes().unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    assert_has(Bundle::from_bytes(&bytes).unwrap_err(), &["`m` does not match its digest"]);
    assert_has(Bundle::from_bytes(b"x,y\n").unwrap_err(), &["not a whole bundle"]);
}

#[test]
fn a_bundle_is_refused_once_the_module_that_made_it_changes() {
    let with = |comment: &str| {
        let folder = Folder::new();
        folder.write(
            "m.py",
            format!(
                "from wadi_sdk import *\ndef top(x: Column[float]) -> float:\n    return max(x) # {comment}\n"
            ),
        );
        builder(&folder, "modules.m = 'm.py'").build().unwrap()
    };
    let bundle = fit(&with("a"), "top", json!({ "x": [1, 3] }));
    assert_eq!(infer(&with("a"), &bundle, "top", json!({})).unwrap(), json!(3.0));
    assert_has(
        infer(&with("b"), &bundle, "top", json!({})).unwrap_err(),
        &["`top` was top(x) in the module", "wadi fit"],
    );
}

#[test]
fn a_bundle_of_version_1_opens_whole() {
    let bytes = std::fs::read(repository().join("tests/formats/fitted-1.bundle")).unwrap();
    let bundle = Bundle::from_bytes(&bytes).unwrap();
    assert_eq!(bundle.pins().iter().map(|pin| pin.name()).collect::<Vec<_>>(), ["m", "z#1"]);
    assert_eq!(bundle.to_bytes().unwrap(), bytes);
}

#[test]
fn a_column_that_varies_by_rounding_alone_is_only_centred() {
    let driver = driver(&[PLUGINS, "nodes.z = { use = 'standardize', bind.value = 'x' }"]);
    let z: Vec<f64> =
        serde_json::from_value(json_of(&driver, "z", json!({ "x": vec![0.1; 1000] })).unwrap()).unwrap();
    assert!(z.iter().all(|z| z.abs() < 1e-12), "{}", z[0]);
}

#[test]
fn a_bundle_is_refused_once_a_default_upstream_of_it_changes() {
    let with = |k: i64| {
        driver(&[
            KIT,
            &format!(
                "[nodes]\ns = {{ use = 'add', bind.a = 'x', default.b = {k} }}\nm = {{ use = 'mean', bind.a = 's' }}"
            ),
        ])
    };
    let bundle = fit(&with(1), "m", json!({ "x": [1, 3] }));
    assert_eq!(infer(&with(1), &bundle, "m", json!({})).unwrap(), json!(3.0));
    assert_has(infer(&with(100), &bundle, "m", json!({})).unwrap_err(), &["is 100 by default"]);
}
