//! The digits example, with a real MLflow server.

use std::fs;

use serde_json::{Value as Json, json};
use wadi_tests::servers::Server;
use wadi_tests::web::send;
use wadi_tests::{assert_has, public_data, repository};

use crate::serving::Serving;
use crate::{folder_with, wadi};

fn example(port: u16) -> Option<tempfile::TempDir> {
    let (data, example) =
        (fs::read(public_data("digits.csv")?).unwrap(), repository().join("examples/digits"));
    let toml = fs::read_to_string(example.join("wadi.toml")).unwrap().replace(":5000", &format!(":{port}"));
    let toml = toml
        .replace("\"modules/", &format!("\"{}/modules/", example.display()))
        .replace("../..", repository().to_str().unwrap());
    let traced = format!(
        "\n[profile.traced]\nruns.otlp = {{ url = 'http://127.0.0.1:{port}/v1/traces', headers.x-mlflow-experiment-id = '0' }}"
    );
    Some(folder_with(&[("wadi.toml", (toml + &traced).as_bytes()), ("data/digits.csv", &data)]))
}

#[test]
fn two_models_are_fitted_saved_loaded_three_ways_traced_and_served() {
    let mlflow = Server::mlflow();
    let Some(folder) = example(mlflow.port) else { return };
    let run = |arguments: &str| wadi(&folder, &format!("run --format json {arguments}")).json();
    let get = |path: &str| {
        serde_json::from_slice::<Json>(&send(mlflow.port, &format!("GET /api/{path}"), "", b"").unwrap().1)
            .unwrap()
    };

    let scores = run("");
    for (model, scikit_learn) in [("svm.metrics", 354.0), ("logistic.metrics", 345.0)] {
        assert_eq!(
            (&scores[model][0]["key"], &scores[model][2]["value"]),
            (&json!("accuracy"), &json!(360.0))
        );
        assert!(
            (scores[model][0]["value"].as_f64().unwrap() - scikit_learn / 360.0).abs() <= 0.02,
            "{scores}"
        );
    }

    let ids = run("saved_svm.run_id saved_logistic.run_id");
    let saved =
        &get(&format!("2.0/mlflow/runs/get?run_id={}", ids["saved_svm.run_id"].as_str().unwrap()))["run"];
    assert_eq!(
        (&saved["info"]["status"], &saved["data"]["metrics"][0]["value"]),
        (&json!("FINISHED"), &scores["svm.metrics"][0]["value"])
    );
    assert_has(&saved["data"]["params"], &["\"gamma\"", "\"0.256\""]);

    let misnamed = r#"run saved_svm.run_id --override svm.metrics=[{"key":"top@5","value":1}]"#;
    assert_has(wadi(&folder, misnamed).failure(), &["`top@5` is no name to MLflow"]);

    let digits = run("digit")["digit"].clone();
    wadi(&folder, "run --to svm.model=out/model.json").ok();
    assert_eq!(run("digit --from model=out/model.json")["digit"], digits);
    assert_eq!(run("digit --config model_from=file")["digit"], digits);
    let from_mlflow = "digit --config model_from=mlflow";
    assert_eq!(run(from_mlflow)["digit"], digits);
    let logistic = run("logistic.prediction")["logistic.prediction"].clone();
    assert_ne!(logistic, digits);
    for choice in [
        "tag=algorithm=logistic".to_owned(),
        format!("run={}", ids["saved_logistic.run_id"].as_str().unwrap()),
    ] {
        let toml = fs::read_to_string(folder.path().join("wadi.toml")).unwrap();
        fs::write(
            folder.path().join("wadi.toml"),
            toml.replace("config = { name = \"digits\", alias = \"champion\" }", "config.name = 'digits'"),
        )
        .unwrap();
        assert_eq!(run(&format!("{from_mlflow} --config registry.{choice}"))["digit"], logistic);
    }

    wadi(&folder, "run features is_train target --to out/features.parquet").ok();
    let from =
        ["", "features=", "is_train="].map(|node| format!("--from {node}out/features.parquet")).join(" ");
    assert_eq!(run(&format!("{from} --no-cache")), scores);

    run("--profile traced --no-cache");
    let id = wadi(&folder, "runs --format json").json()[0]["id"].as_str().unwrap().replace('-', "");
    let trace = get(&format!("3.0/mlflow/traces/get?trace_id=tr-{id}"));
    assert_has(trace, &["\"state\":\"OK\"", "pass over", "stage models: svm.model", "wadi.rows_in"]);

    wadi(&folder, "fit -o out/digits.bundle").ok();
    let csv = fs::read_to_string(folder.path().join("data/digits.csv")).unwrap();
    let image = |line: &str| {
        line.split(',')
            .take(64)
            .enumerate()
            .map(|(at, pixel)| (format!("p{at}"), json!(pixel.parse::<f64>().unwrap())))
            .collect::<Json>()
    };
    let (status, served) = Serving::start(folder.path(), "").ask(&csv.lines().skip(1).map(image).collect());
    assert_eq!(
        (status, served.as_array().unwrap().iter().map(|row| row["digit"].clone()).collect::<Json>()),
        (200, digits)
    );
}
