//! Windows and folds by key, against Polars and against a naive evaluation.

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::Request;
use wadi_tests::{assert_has, cutting, json_of, json_with, nonzero, python, seeded, wired};

use super::{configured, kit_with, modelling, refusal};
use crate::files::Folder;

/// `tests/python/polars_keyed.py` has the same nodes in Polars.
const FEATURES: &str = r#"
    [nodes.rolling.each]
    by_rows = { value = "spend", length = 5, key = "customer" }
    at_least = { value = "spend", length = 4, fewest = 3, key = ["customer", "store"] }
    without_this = { value = "spend", length = 3, lag = 1, key = "store" }
    lagged = { value = "spend", length = 1, lag = 2, key = "customer" }
    in_order = { value = "spend", length = 3, time = "day", key = "customer" }
    no_key = { value = "spend", length = "long" }

    [nodes.average.each]
    customer_mean = { value = "spend", key = "customer" }
    train_mean = { value = "spend", mask = "is_train" }
    store_train_mean = { value = "spend", mask = "is_train", key = "store" }

    [nodes.before_today]
    use = "weekly_spend"
    window = { duration = "3d", lag = 1, order = "seen", sorted = true }
"#;

#[test]
fn random_data_gives_what_polars_gives() {
    let folder = Folder::new();
    let file = folder.path("random.parquet");
    let expected: Json = serde_json::from_str(&python("polars_keyed.py", &[file.as_ref()])).unwrap();
    let driver = configured(&["modelling"], FEATURES, json!({ "long": 300 }));
    for (name, expected) in expected.as_object().unwrap() {
        let run = |request: Request| json_with(&driver, name, request.from(&file)).unwrap();
        let found = run(Request::default().cutting(cutting(64, 4)).threads(nonzero(1)));
        assert_eq!(found, run(Request::default().cutting(cutting(64, 4)).threads(nonzero(4))), "{name}");
        for found in [found, run(Request::default())] {
            let rows = |json: &Json| json.as_array().cloned().unwrap_or_else(|| vec![json.clone()]);
            assert_eq!(rows(&found).len(), rows(expected).len());
            for (row, (found, expected)) in rows(&found).iter().zip(rows(expected)).enumerate() {
                let is_close =
                    found.as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9);
                assert!(is_close || *found == expected, "{name}, row {row}: {found} is not {expected}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_window_holds_the_rows_that_its_settings_say(
        rows in prop::collection::vec((prop::option::of(0..3i64), prop::option::of(0..9i64), 0..6i64), 0..60),
        (length, days, lag, min) in (1..6usize, prop::option::of(1..4i64), 0..3usize, 0..3usize),
        (has_key, order, batch_rows) in (any::<bool>(), 0..3, 1..9usize),
    ) {
        let mut rows = rows;
        let days = days.filter(|_| order > 0);
        if order == 2 {
            rows.sort_by_key(|row| row.2);
        }
        let toml = format!(
            "nodes.t.input = 'date'\n[nodes.w]\nuse = 'sum_of_3'\nby = {}\nwindow = {{ rows = {length}, lag = {lag}, min = {min} {} {} }}",
            if has_key { "'k'" } else { "[]" },
            ["", ", order = 't'", ", order = 't', sorted = true"][order as usize],
            days.map(|days| format!(", duration = '{days}d'")).unwrap_or_default(),
        );
        let naive = |this: usize| {
            let place = |row: usize| (if order > 0 { rows[row].2 } else { 0 }, row);
            let mut seen: Vec<_> = (0..rows.len())
                .filter(|&row| place(row) <= place(this) && (!has_key || rows[row].0 == rows[this].0))
                .filter(|&row| days.is_none_or(|days| rows[this].2 - rows[row].2 < days))
                .collect();
            seen.sort_by_key(|&row| place(row));
            let values: Vec<_> = seen.iter().rev().skip(lag).take(length).filter_map(|&row| rows[row].1).collect();
            (values.len() >= min.max(1)).then(|| values.iter().sum::<i64>() as f64)
        };
        let mut request = Request::default()
            .input("a", rows.iter().map(|row| row.1).collect::<Vec<_>>())
            .input("t", rows.iter().map(|row| format!("2024-01-0{}", row.2 + 1)).collect::<Json>())
            .cutting(cutting(batch_rows, 2));
        if has_key {
            request = request.input("k", rows.iter().map(|row| row.0).collect::<Vec<_>>());
        }
        let found = json_with(&kit_with(&toml), "w", request).unwrap();
        prop_assert_eq!(found, json!((0..rows.len()).map(naive).collect::<Vec<_>>()));
    }
}

#[test]
fn states_merge_in_row_order_for_each_key() {
    let driver = kit_with("nodes.last_letters.by = 'k'");
    let inputs = Request::default()
        .input("text", json!(["a", "b", "c", "d", "e", "f", "g"]))
        .input("wanted", json!([true, true, true, true, true, true, false]))
        .input("k", vec![Some(0.0), Some(f64::NAN), Some(-0.0), None, Some(-f64::NAN), Some(0.0), Some(7.0)]);
    let letters = json_with(&driver, "last_letters", inputs.cutting(cutting(1, 2))).unwrap();
    assert_eq!(letters, json!(["acf", "be", "acf", "d", "be", "acf", ""]));
}

#[test]
fn very_many_keys_are_merged_along_the_way() {
    let (rows, keys) = (1_500_000, 300_007);
    let driver = kit_with("nodes.total.by = 'k'\nnodes.mean.by = 'k'");
    let request = Request::new(["total", "mean"])
        .input("a", Vec::from_iter(0..rows))
        .input("k", Vec::from_iter((0..rows).map(|row| row % keys)));
    let outputs = driver.execute(&request).unwrap();
    let (totals, means) =
        (outputs["total"].to_vec::<i64>().unwrap(), outputs["mean"].to_vec::<f64>().unwrap());
    for row in (0..rows).step_by(997) {
        let own = (row % keys..rows).step_by(keys as usize);
        assert_eq!(totals[row as usize], own.clone().sum::<i64>());
        assert_eq!(means[row as usize], own.clone().sum::<i64>() as f64 / own.count() as f64);
    }
}

#[test]
fn no_rows_give_no_rows() {
    let driver = configured(&["modelling"], FEATURES, json!({}));
    for output in ["by_rows", "customer_mean", "spend_z"] {
        assert_eq!(json_of(&driver, output, json!({ "spend": [], "customer": [] })).unwrap(), json!([]));
    }
}

#[test]
fn a_module_uses_its_own_template() {
    assert_eq!(
        json_of(&modelling(json!({})), "last_two", json!({ "spend": [1, 3, 7] })).unwrap(),
        json!([1.0, 2.0, 5.0])
    );
}

#[test]
fn an_order_that_cannot_be_used_is_an_error() {
    let toml = "nodes.day.input = 'date'\nnodes.streamed = { use = 'weekly_spend', window.sorted = true }";
    let driver = wired(&["modelling"], toml).build().unwrap();
    let run = |output, days| {
        let request =
            Request::default().input("spend", vec![1, 2]).input("customer", vec![1, 1]).input("day", days);
        json_with(&driver, output, request.cutting(cutting(1, 1)))
    };
    assert_eq!(run("weekly_spend", json!(["2024-01-02", "2024-01-01"])).unwrap(), json!([3.0, 2.0]));
    assert_has(
        run("streamed", json!(["2024-01-02", "2024-01-01"])).unwrap_err(),
        &["row 1 comes before", "`sorted`"],
    );
    assert_has(
        run("weekly_spend", json!(["2024-01-02", null])).unwrap_err(),
        &["its order is null at row 1"],
    );
    let inputs = json!({ "spend": [1], "customer": [1], "day": [1] });
    assert_has(
        json_of(&modelling(json!({})), "weekly_spend", inputs).unwrap_err(),
        &["needs dates or times"],
    );
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    assert_has(refusal("nodes.add.by = 'k'"), &["`by` is for a node that takes a `Window` or a `Folded`"]);
    assert_has(refusal("nodes.sum_of_3.where = 'k'"), &["`where` is for a node that takes a `Folded`"]);
    assert_has(refusal("nodes.sum_of_3.window.duration = '1d'"), &["needs an `order`"]);
    let run = |toml| json_of(&kit_with(toml), "sum_of_3", json!({ "a": [1] })).unwrap_err();
    assert_has(run("nodes.sum_of_3.window.rows = 0"), &["`rows` must be at least 1, but it is 0"]);
    assert_has(
        run("nodes.sum_of_3.window.rows = 'length'\nnodes.length.bind.a = 'label'"),
        &["a window has one length"],
    );
}

#[test]
fn a_window_of_nulls_is_too_short_and_unsigned_integers_are_an_order() {
    let folder = Folder::new();
    let source = "from wadi_sdk import *\n@window(rows=2, min=1, order='id', sorted=True)\n\
        def seen(x: Window[float | None]) -> int:\n    return len(x)\ndeclare('id', input='u64')\n";
    let driver = wadi::Builder::new().module("m", folder.write("m.py", source)).build().unwrap();
    let inputs = json!({ "x": [1, null, null], "id": [1, 2, 3] });
    assert_eq!(json_of(&driver, "seen", inputs).unwrap(), json!([1, 2, null]));
}
