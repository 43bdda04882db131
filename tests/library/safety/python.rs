//! Python modules, in the real interpreter component.

use std::time::Duration;

use serde_json::{Value as Json, json};
use wadi::{Builder, Driver, Grant, Limits, Request};
use wadi_tests::{assert_has, json_of, json_with, logged, repository};

use crate::files::Folder;

fn builder(name: &str) -> Builder {
    Builder::new().module("py", repository().join(format!("tests/modules/python/{name}.py")))
}

#[track_caller]
fn gives(driver: &Driver, inputs: Json, expected: Json) {
    for (node, value) in expected.as_object().unwrap() {
        assert_eq!(json_of(driver, node, inputs.clone()).unwrap(), *value, "{node}");
    }
}

#[test]
fn values_and_nulls_map_as_in_rust() {
    let driver = builder("values").build().unwrap();
    let numbers = json!({
        "doubled": [2, null, 8], "or_zero": [1, 0, 4], "if_even": [null, null, 4], "point_x": [1.0, null, 4.0],
        "span": { "low": 1, "high": 4 }, "width": 3, "answer": 42,
    });
    gives(&driver, json!({ "n": [1, null, 4] }), numbers);
    gives(
        &driver,
        json!({ "text": ["é b é", "", null] }),
        json!({ "shouted": ["É B É", "", null], "size": [7, 0, null] }),
    );
    gives(&driver, json!({ "day": "2024-02-28" }), json!({ "next_day": "2024-02-29" }));
    gives(
        &driver,
        json!({ "instant": "2024-01-31T23:30:00Z" }),
        json!({ "next_hour": "2024-02-01T00:30:00Z" }),
    );
}

#[test]
fn windows_folds_columns_and_tables() {
    let inputs = json!({ "x": [1, null, 3, 5], "key": ["a", "b", "a", "b"], "weight": [1, 2, 3, 4] });
    let expected = json!({
        "pair_sum": [1.0, 1.0, 3.0, 8.0], "key_mean": [2.0, 5.0, 2.0, 5.0], "present": 3, "weighted_mean": 3.75,
        "descending": [4, 3, 2, 1], "age": [36, 9, 18], "oldest": "Ada",
    });
    gives(&builder("rows").build().unwrap(), inputs, expected);
}

#[test]
fn decorators_give_variants_copies_tags_and_checks() {
    let driver =
        builder("attributes").config("pricing", json!("peak")).config("clean", json!(true)).build().unwrap();
    gives(&driver, json!({ "base": 10 }), json!({ "price": 15.0, "best_score": 9 }));
    gives(
        &driver,
        json!({ "season": [1, 2, 3] }),
        json!({ "is_spring": [true, false, false], "is_summer": [false, true, false] }),
    );
    let graph = driver.graph();
    assert_eq!(graph.nodes()[graph.find("is_summer").unwrap()].doc, "Whether season is 2.");
    assert_eq!(graph.outputs_tagged(&["owner=growth".into()]).unwrap().len(), 1);
    assert_eq!(
        json_of(&driver, "share", json!({ "base": [10, 200] })).unwrap_err().kind(),
        wadi::ErrorKind::Check
    );
}

#[test]
fn an_error_has_its_row_and_its_traceback_and_the_driver_goes_on() {
    let limits = Limits { timeout: Duration::from_secs(3), memory: 128 << 20, ..Limits::default() };
    let driver = builder("faulty").limits("py", limits).build().unwrap();
    for (node, expected) in [
        (
            "divides",
            &["at row 2", "ZeroDivisionError", "File \"faulty.py\", line 13, in _reciprocal", "return 1 / n"]
                [..],
        ),
        ("exits", &["at row 2", "SystemExit: 3"]),
        ("recurses", &["RecursionError"]),
        ("gives_text", &["expected i64, but got 'zero'"]),
        ("overflows", &["does not fit in i64"]),
        ("reads_file", &["FileNotFoundError"]),
        ("spins", &["timeout of 3s"]),
        ("hoards", &["memory limit"]),
    ] {
        assert_has(json_of(&driver, node, json!({ "n": [1, 1, 0] })).unwrap_err(), expected);
        assert_eq!(json_of(&driver, "divides", json!({ "n": [2] })).unwrap(), json!([0.5]));
    }
    let (monitor, lines) = logged();
    json_with(&driver, "talks", Request::default().monitor(monitor)).unwrap();
    assert_eq!(*lines.lock().unwrap(), ["to stdout", "to the log", "unfinished"]);
}

#[test]
fn a_broken_file_is_refused_as_it_loads() {
    for (name, expected) in [
        ("syntax", "SyntaxError"),
        ("raises", "line 2, in _load"),
        ("imports", "no module named 'numpy'"),
        ("untyped", "the parameter `signups` has no type"),
        ("unsupported", "`set[int]` is not the type of a value"),
        ("attribute", "unknown field `gpu`"),
    ] {
        assert_has(
            builder(&format!("broken/{name}")).build().and_then(|driver| driver.validate()).unwrap_err(),
            &[expected],
        );
    }
}

#[test]
fn the_standard_library_works_and_sees_nothing_of_the_machine() {
    let driver = builder("library").build().unwrap();
    gives(&driver, json!({}), json!({ "faults": [], "surroundings": [] }));
    for (node, need) in [("now", "needs(clock)"), ("drawn", "needs(entropy)")] {
        assert_has(json_of(&driver, node, json!({})).unwrap_err(), &[need]);
    }
}

#[test]
fn requests_draws_and_grants_work_as_in_rust() {
    let web = wadi_tests::web::Web::start(|path, _| wadi_tests::web::text(200, path));
    let grants =
        [Grant::Clock, Grant::Entropy, Grant::Http { allow: web.url.clone(), headers: Default::default() }];
    let driver = grants
        .into_iter()
        .fold(builder("reach"), |builder, grant| builder.grant("py", grant))
        .build()
        .unwrap();
    gives(&driver, json!({ "url": [format!("{}/a", web.url), null] }), json!({ "body": ["/a", null] }));
    let (rust, x) = (super::stranger(Limits::default()).build().unwrap(), json!({ "x": [0, 0, 0] }));
    gives(&driver, x.clone(), json!({ "draw": json_of(&rust, "draw", x).unwrap() }));
    let scalar = |node| json_of(&driver, node, json!({})).unwrap();
    assert!(scalar("year").as_i64().unwrap() > 2024 && scalar("token") != scalar("token"));
}

#[test]
fn an_edit_counts_at_once_and_no_state_outlives_a_run() {
    let folder = Folder::new();
    let load = |source: &str| {
        let limits = Limits { timeout: Duration::from_secs(3), ..Limits::default() };
        Builder::new().module("py", folder.write("m.py", source)).limits("py", limits).build()
    };
    for start in [1, 2] {
        let driver = load(&format!(
            "seen = []\ndef y() -> int:\n    seen.append(1)\n    return {start} * len(seen)\n"
        ))
        .unwrap();
        (0..2).for_each(|_| gives(&driver, json!({}), json!({ "y": start })));
    }
    for (source, expected) in [
        ("while True: pass", "timeout"),
        ("import time\ntime.sleep(1000)", "timeout"),
        ("def y() -> int: return 1\ny.__doc__ = 'x' * 20_000_000", "descriptor limit"),
    ] {
        assert_has(load(source).err().unwrap(), &[expected]);
    }
}
