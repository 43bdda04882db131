//! The clock, randomness, and what WASI shows.

use serde_json::json;
use wadi::{Driver, ErrorKind, Grant, Limits, Request};
use wadi_tests::{assert_close, assert_has, cutting, json_of, logged, nonzero, wired};

use super::stranger;

fn granted(nodes: &str) -> Driver {
    wired(&["stranger", "kit"], nodes)
        .grant("stranger", Grant::Clock)
        .grant("stranger", Grant::Entropy)
        .build()
        .unwrap()
}

#[test]
fn wasi_is_empty_and_fixed_unless_the_node_declares_and_the_slot_is_granted() {
    let (monitor, lines) = logged();
    let seen = |driver: &Driver| {
        let request = Request::default().monitor(monitor.clone());
        serde_json::from_value::<Vec<u64>>(wadi_tests::json_with(driver, "surroundings", request).unwrap())
            .unwrap()
    };
    let undeclared = granted("");
    let fixed = seen(&undeclared);
    assert_eq!((&fixed[..5], &fixed), (&[0; 5][..], &seen(&undeclared)));
    assert_eq!(lines.lock().unwrap()[..2], ["printed", "in two lines"]);

    let declared = granted("nodes.surroundings.needs = { clock = true, entropy = true }");
    let (first, second) = (seen(&declared), seen(&declared));
    assert!(first[..4] == [0; 4] && first[4] > 0 && first[5] != second[5]);
    assert!(json_of(&declared, "year", json!({})).unwrap().as_i64().unwrap() > 2024);
}

#[test]
fn planning_names_each_missing_grant_and_its_line() {
    let check = |builder: wadi::Builder| {
        builder.build().unwrap().check(&Request::new(["needy"]).input("x", 1.0)).map(drop)
    };
    let error = check(stranger(Limits::default())).unwrap_err();
    assert_eq!((error.kind(), error.problems().len()), (ErrorKind::Denied, 5));
    let lines = [
        "`clock = true`",
        "`entropy = true`",
        "\"data/\" to `read`",
        "\"out/\" to `write`",
        "\"GET POST https://api.example.com/v1/\" to `http`",
    ];
    assert_has(&error, &[&lines[..], &["[grants.stranger]"]].concat());

    let with_http = |allow: &str| {
        let http = Grant::Http { allow: allow.into(), headers: Default::default() };
        let grants =
            [Grant::Clock, Grant::Entropy, Grant::Read("data".into()), Grant::Write("out".into()), http];
        check(
            grants
                .into_iter()
                .fold(stranger(Limits::default()), |builder, grant| builder.grant("stranger", grant)),
        )
    };
    assert_eq!(with_http("GET https://api.example.com").unwrap_err().problems().len(), 1);
    with_http("POST GET https://api.example.com").unwrap();
}

#[test]
fn what_could_differ_is_computed_once_for_all_passes() {
    let driver = granted(
        r#"[nodes]
        noise_mean = { use = "mean", bind.a = "noise" }
        shifted = { use = "add", bind = { a = "noise", b = "noise_mean" } }
        sampled.extract.n = { type = "f64" }
        n_mean = { use = "mean", bind.a = "n" }
        n_shifted = { use = "add", bind = { a = "n", b = "n_mean" } }
        n_noise = { use = "noise", bind.x = "n" }
        n_noise_mean = { use = "mean", bind.a = "n_noise" }
        n_noise_shifted = { use = "add", bind = { a = "n_noise", b = "n_noise_mean" } }"#,
    );
    let rows: serde_json::Value = (0..500).map(|n| json!({ "n": n })).collect();
    for (mean, shifted) in
        [("noise_mean", "shifted"), ("n_mean", "n_shifted"), ("n_noise_mean", "n_noise_shifted")]
    {
        let request = Request::new([mean, shifted]).input("x", vec![0.0; 500]).input("table", rows.clone());
        let outputs = driver.execute(&request.cutting(cutting(7, 3))).unwrap();
        let values = outputs[shifted].to_vec::<f64>().unwrap();
        let found = values.iter().sum::<f64>() / values.len() as f64;
        assert_close(&[found], &[2.0 * outputs[mean].get::<f64>().unwrap()], 1e-12);
    }
}

#[test]
fn draws_depend_on_the_seed_the_node_and_the_row_alone() {
    let driver = stranger(Limits::default()).build().unwrap();
    let request = |node: &str, rows: usize| Request::new([node]).input("x", vec![0.0; rows]);
    let run = |request: Request| driver.execute(&request).unwrap().values[0].to_vec::<f64>().unwrap();
    let draws = run(request("draw", 20_000));
    for (batch_rows, threads) in [(1000, 1), (77, 4)] {
        assert_eq!(
            run(request("draw", 20_000).cutting(cutting(batch_rows, 2)).threads(nonzero(threads))),
            draws
        );
    }
    assert_eq!(run(request("draw", 10).input("seed", 0)), draws[..10]);
    for other in [run(request("draw", 20_000).input("seed", 1)), run(request("other_draw", 20_000))] {
        assert!(other.iter().zip(&draws).all(|(a, b)| a != b));
    }

    let moments = |values: &[f64]| {
        [1, 2].map(|power| values.iter().map(|x| x.powi(power)).sum::<f64>() / values.len() as f64)
    };
    assert_close(&moments(&draws), &[0.5, 1.0 / 3.0], 0.01);
    assert_close(&moments(&run(request("normal", 20_000))), &[0.0, 1.0], 0.03);
    let faces = driver.execute(&request("die", 1000)).unwrap()["die"].to_vec::<i64>().unwrap();
    assert_eq!(std::collections::BTreeSet::from_iter(faces), (1..7).collect());
}
