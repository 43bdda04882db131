use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::json;
use wadi::{Event, Monitor, Request};
use wadi_tests::{assert_has, cutting, json_of, json_with, logged, nonzero, wired};

use super::{kit_with, modelling};

fn takings(shops: i64) -> Vec<Vec<i64>> {
    (0..shops).map(|shop| (0..shop % 4).map(|till| shop * 10 + till).collect()).collect()
}

#[test]
fn nested_results_come_back_in_order_and_no_items_give_an_empty_list() {
    let driver = modelling(json!({}));
    for (shops, threads) in [(0, 1), (1, 2), (7, 1), (7, 4), (3000, 3)] {
        let request = Request::default().input("shops", shops).threads(nonzero(threads));
        assert_eq!(json_with(&driver, "all_takings", request).unwrap(), json!(takings(shops)));
    }
}

#[test]
fn each_row_of_a_column_fans_out_by_itself() {
    let request = Request::default().input("shops", json!([3, null, 0, 2])).cutting(cutting(1, 1));
    let lists = json_with(&modelling(json!({})), "all_takings", request).unwrap();
    assert_eq!(lists, json!([takings(3), null, [], takings(2)]));
}

const COLLECTORS: &str = r#"
    nodes.sum = { use = "list_sum", bind.a = "takings", collect = "a" }
    nodes.tills = { use = "list_sum", bind.a = "till", collect = "a" }
    nodes.grand = { use = "list_sum", bind.a = "sum", collect = "a" }
    nodes.above = { use = "add_integers", bind = { a = "takings", b = "grand" } }
    nodes.mixed = { use = "add_integers", bind = { a = "above", b = "tills" } }
    nodes.mixed_sum = { use = "list_sum", bind.a = "mixed", collect = "a" }
    nodes.again = { use = "count_to", bind.a = "grand", fan_out = true }
    nodes.again_sum = { use = "list_sum", bind.a = "again", collect = "a" }
    nodes.crossed = { use = "add_integers", bind = { a = "again", b = "shop" } }
    nodes.not_fanned = { use = "list_sum", bind.a = "shops", collect = "a" }
"#;

fn collectors() -> wadi::Driver {
    let kit = wadi_tests::wire(
        wadi_tests::load("kit"),
        "list_sum = list_sum(a); add_integers = add_integers(a, b); count_to = count_to(a)",
    );
    wired(&["modelling"], COLLECTORS).module("kit", kit).build().unwrap()
}

#[test]
fn several_collectors_chain_and_each_item_is_computed_once() {
    let (monitor, lines) = logged();
    let request =
        Request::new(["sum", "tills", "grand", "mixed_sum", "again_sum"]).input("shops", 4).monitor(monitor);
    let outputs = collectors().execute(&request).unwrap();
    let rows = |name: &str| outputs[name].to_vec::<i64>().unwrap();
    assert_eq!([rows("sum"), rows("tills")], [[0, 10, 41, 93], [0, 0, 1, 3]]);
    assert_eq!([rows("grand"), rows("again_sum")], [[144], [0]]);
    assert_eq!(rows("mixed_sum"), [0, 10 + 144, 41 + 2 * 145, 93 + 3 * 147]);
    assert_eq!(lines.lock().unwrap().len(), 6);
    assert_eq!(json_of(&collectors(), "again_sum", json!({ "shops": 3 })).unwrap(), 3);
}

#[test]
fn items_run_at_the_same_time() {
    // Each item's log line waits for one from another thread.
    let met = Arc::new((Mutex::new(HashSet::new()), Condvar::new()));
    let waiting = met.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Log { .. } = event {
            let mut threads = waiting.0.lock().unwrap();
            threads.insert(std::thread::current().id());
            waiting.1.notify_all();
            drop(waiting.1.wait_timeout_while(threads, Duration::from_secs(20), |threads| threads.len() < 2));
        }
    });
    let request =
        Request::new(["all_takings"]).override_node("shop", vec![2]).threads(nonzero(2)).monitor(monitor);
    modelling(json!({})).execute(&request).unwrap();
    assert_eq!(met.0.lock().unwrap().len(), 2);
}

#[test]
fn a_fan_out_is_overridden_with_its_items() {
    let driver = modelling(json!({}));
    for items in [wadi::Value::from(json!([3, 1])), vec![3, 1].into()] {
        let request = Request::default().override_node("shop", items);
        assert_eq!(json_with(&driver, "all_takings", request).unwrap(), json!([[30, 31, 32], [10]]));
    }
    let flat = Request::default().override_node("takings", vec![1, 2]);
    assert_has(json_with(&driver, "shop_takings", flat).unwrap_err(), &["hides which parent each item has"]);
}

#[test]
fn a_list_from_outside_fans_out_and_a_failure_names_its_item() {
    let toml = "nodes.rate = { alias = 'rates', fan_out = true }\nnodes.panics.bind.a = 'rate'";
    let driver = wired(&["faulty"], toml).config("rates", json!([1, 2, -3])).build().unwrap();
    assert_has(json_of(&driver, "panics", json!({})).unwrap_err(), &["failed at row 2", "-3 is negative"]);
}

#[test]
fn what_is_not_one_fan_out_is_refused() {
    let run = |output| json_of(&collectors(), output, json!({ "shops": 4 })).unwrap_err();
    assert_has(run("crossed"), &["cannot pair `again` with `shop`"]);
    assert_has(run("not_fanned"), &["collects `shops`, but that is one value"]);
    assert_has(
        kit_with("nodes.add.fan_out = true").graph().validate().unwrap_err(),
        &["needs a list, but it is f64"],
    );
}
