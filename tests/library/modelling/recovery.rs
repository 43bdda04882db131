//! Retries, and runs that keep going.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use wadi::{ErrorKind, Event, Monitor, Request};
use wadi_tests::{assert_has, builder, cutting, json_with, nonzero, wired};

use super::refusal;
use crate::files::Folder;

/// Runs a scan whose file appears after this many failed attempts. Gives the delays too.
fn scan_late_file(appears_after: u32, is_granted: bool) -> (wadi::Result<serde_json::Value>, Vec<Duration>) {
    let folder = Folder::new();
    let builder = wired(&["tables"], "nodes.scan.retry = { attempts = 4, delay = '2ms' }");
    let driver =
        builder.grant_read("tables", folder.path(if is_granted { "" } else { "other" })).build().unwrap();
    let (path, delays) = (folder.path("late.csv"), Arc::new(Mutex::new(Vec::new())));
    let (late, seen) = (path.clone(), delays.clone());
    let monitor = Monitor::new(move |event| {
        if let Event::Retry { node: "scan", attempt, delay, .. } = event {
            seen.lock().unwrap().push(delay);
            if attempt == appears_after {
                std::fs::write(&late, "a\n1\n").unwrap();
            }
        }
    });
    let outcome = json_with(&driver, "scan", Request::default().input("url", path).monitor(monitor));
    (outcome, delays.lock().unwrap().clone())
}

#[test]
fn a_scan_is_tried_again_with_longer_and_longer_delays() {
    let (table, delays) = scan_late_file(2, true);
    assert_eq!((table.unwrap(), delays), (json!([{ "a": 1 }]), [2, 4].map(Duration::from_millis).to_vec()));
    let (never, delays) = scan_late_file(9, true);
    assert_has(never.unwrap_err(), &["node `scan`", "gave up after 4 attempts", "late.csv"]);
    assert_eq!(delays.len(), 3);
}

#[test]
fn what_would_fail_the_same_way_is_not_retried() {
    let (denied, delays) = scan_late_file(1, false);
    assert_eq!((denied.unwrap_err().kind(), delays.len()), (ErrorKind::Denied, 0));
    assert_has(refusal("nodes.add.retry.attempts = 2"), &["`retry` is for a node that has effects"]);
}

#[test]
fn cancelling_ends_the_wait() {
    let builder = wired(&["tables"], "nodes.scan.retry = { attempts = 2, delay = '55s' }");
    let (folder, monitor) = (Folder::new(), Arc::new(Mutex::new(Monitor::default())));
    let own = monitor.clone();
    *monitor.lock().unwrap() = Monitor::new(move |_| own.lock().unwrap().cancel());
    let request =
        Request::new(["scan"]).input("url", folder.path("no.csv")).monitor(monitor.lock().unwrap().clone());
    let error = builder.grant_read("tables", folder.path("")).build().unwrap().execute(&request).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[test]
fn a_run_that_keeps_going_finishes_other_branches_and_reports_each_failure_once() {
    let driver = builder(&[
        ("faulty", "trap = panics(x); error = errs(y); fine = panics(z); after_trap = panics(trap)"),
        (
            "kit",
            "m = mean(trap); shifted = add(trap, m); fine_mean = mean(fine); good = add(fine, fine_mean)",
        ),
    ]);
    let (driver, folder) = (driver.build().unwrap(), Folder::new());
    let column = |bad: usize| (0..100).map(|row| if row >= bad { -1.0 } else { 1.0 }).collect::<Vec<_>>();
    for threads in [1, 2, 5] {
        let request = Request::new(["after_trap", "shifted", "good", "error", "m"])
            .to(["good"], folder.path("good.csv"))
            .to(["good", "error"], folder.path("both.csv"))
            .input("x", column(57))
            .input("y", column(3))
            .input("z", column(100))
            .cutting(cutting(4, 2))
            .threads(nonzero(threads));
        let outputs = driver.execute(&request.keep_going(true)).unwrap();
        assert_eq!(outputs.finished, [false, false, true, false, false, true, false]);
        assert_eq!(outputs["good"].to_vec::<f64>().unwrap(), [2.0; 100]);
        let failures = outputs.failures.iter().map(|error| error.problems()[0].failure.clone().unwrap());
        let failures: Vec<_> = failures.map(|failure| (failure.node, failure.row.unwrap())).collect();
        assert_eq!(failures, [("trap".into(), 57), ("error".into(), 3)]);
        assert!(
            std::fs::exists(folder.path("good.csv")).unwrap()
                && !std::fs::exists(folder.path("both.csv")).unwrap()
        );
    }
}

#[test]
fn a_failed_check_or_source_stops_only_what_rests_on_it() {
    let folder = Folder::new();
    let toml = r#"
        nodes.y = { use = "add", bind = { a = "x", b = 1 }, check.range.max = 2 }
        nodes.from_y = { use = "mean", bind.a = "y" }
        nodes.from_x = { use = "mean", bind.a = "x" }
        nodes.from_age = { use = "mean", bind.a = "age" }
    "#;
    let driver = wired(&["kit", "tables"], toml).grant_read("tables", folder.path("")).build().unwrap();
    for file in [folder.path("absent.csv"), folder.write("bad.csv", "age,name\nold,x\n")] {
        let request = Request::new(["from_y", "from_x", "from_age", "name"])
            .input("x", vec![1.0, 2.0])
            .input("url", file);
        let outputs = driver.execute(&request.keep_going(true)).unwrap();
        assert_eq!(
            (outputs.finished.as_slice(), outputs.failures.len()),
            ([false, true, false, false].as_slice(), 2)
        );
        assert_eq!(outputs["from_x"].get::<f64>().unwrap(), 1.5);
    }
}
