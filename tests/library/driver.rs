//! The driver and its plans.

use std::sync::{Arc, Mutex};

use wadi::graph::plan::Kind;
use wadi::{Builder, Driver, Event, Monitor, Request};
use wadi_tests::{assert_close, builder, component, cutting, kit, load, nonzero, repository, wire};

/// The names of each stage's nodes, pass by pass.
fn stages(driver: &Driver, request: &Request) -> Vec<String> {
    let checked = driver.check(request).unwrap();
    let operations = checked.plan().passes.iter().flat_map(|pass| &pass.operations);
    let names = |nodes: &[usize]| {
        nodes.iter().map(|&id| driver.graph().nodes()[id].name.as_str()).collect::<Vec<_>>().join(" ")
    };
    operations
        .filter_map(
            |operation| {
                if let Kind::Stage(stage) = &operation.kind { Some(names(&stage.nodes)) } else { None }
            },
        )
        .collect()
}

#[test]
fn the_six_row_example() {
    let project = wadi::Project::open(repository().join("examples/marketing"), None).unwrap();
    let request = project.request(["spend_per_signup", "avg_3wk_spend", "spend_std_dev", "spend_z"]);
    let outputs = project.builder().build().unwrap().execute(&request).unwrap();
    assert_eq!(outputs["spend_per_signup"].to_vec::<f64>().unwrap(), [10.0, 1.0, 0.4, 0.4, 0.2, 0.125]);
    assert_eq!(
        outputs["avg_3wk_spend"].to_vec::<f64>().unwrap(),
        [10.0, 10.0, 40.0 / 3.0, 70.0 / 3.0, 100.0 / 3.0, 130.0 / 3.0]
    );
    assert_close(&[outputs["spend_std_dev"].get().unwrap()], &[17.224014243685083], 1e-15);
    let z = [-1.0644053746, -1.0644053746, -0.4838206248, 0.6773488748, 0.6773488748, 1.2579336245];
    assert_close(&outputs["spend_z"].to_vec().unwrap(), &z, 1e-10);
    assert!(component("examples/marketing/modules/features").len() < 250_000);
}

#[test]
fn one_modules_nodes_fuse_but_never_around_anothers() {
    let first = wire(load("kit"), "a = add(x, x); a2 = add(a, x); c = add(b, a); side = add(x, x)");
    let driver = Builder::new()
        .module("first", first)
        .module("second", wire(load("kit"), "b = add(a2, x)"))
        .build()
        .unwrap();
    let request = Request::new(["c", "side"]).input("x", vec![1.0]);
    assert_eq!(stages(&driver, &request), ["a a2 side", "b", "c"]);
    assert_eq!(driver.execute(&request).unwrap()["c"].to_vec::<f64>().unwrap(), [6.0]);
}

#[test]
fn folds_of_one_column_share_a_state() {
    let request = Request::new(["m", "d"]).input("x", vec![1.0]);
    assert_eq!(stages(&kit("m = mean(x); d = deviation(x)"), &request), ["m", "m", "m d"]);
}

#[test]
fn a_driver_keeps_its_plans_and_serves_many_threads() {
    let driver = kit("y = add(x, x)");
    let request = |x: f64| Request::new(["y"]).input("x", x);
    let (first, second) = (driver.check(&request(1.0)).unwrap(), driver.check(&request(2.0)).unwrap());
    assert!(std::ptr::eq(first.plan(), second.plan()));
    // More threads than the sandbox has instances.
    std::thread::scope(|scope| {
        for thread in 0..200 {
            let (driver, x) = (&driver, f64::from(thread));
            scope.spawn(move || {
                (0..20).for_each(|_| {
                    assert_eq!(driver.execute(&request(x)).unwrap()["y"].get::<f64>().unwrap(), 2.0 * x)
                })
            });
        }
    });
}

#[test]
fn float_folds_have_the_same_bits_for_any_threads_and_chunks() {
    let values: Vec<f64> = (0..600_000).map(|row| f64::from(row).sin() * 1e6).collect();
    let whole = wadi::Value::from(values.clone()).to_array().unwrap();
    let driver = kit("m = mean(x); d = deviation(x)");
    let bits = |threads, chunk: usize| {
        let chunks =
            (0..values.len()).step_by(chunk).map(|start| whole.slice(start, chunk.min(values.len() - start)));
        let request = Request::new(["m", "d"])
            .input("x", wadi::Value::Column(chunks.collect()))
            .threads(nonzero(threads));
        driver
            .execute(&request)
            .unwrap()
            .values
            .values()
            .map(|value| value.get::<f64>().unwrap().to_bits())
            .collect::<Vec<_>>()
    };
    let expected = bits(1, values.len());
    for (threads, chunk) in [(2, 1000), (3, 77_777), (8, 4096)] {
        assert_eq!(bits(threads, chunk), expected);
    }
}

#[test]
fn progress_counts_the_rows_of_each_pass() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let events = seen.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Progress { pass, passes, rows, .. } = event {
            events.lock().unwrap().push((pass, passes, rows));
        }
    });
    let driver = builder(&[("kit", "m = mean(x); y = add(x, m)")]).build().unwrap();
    driver
        .execute(&Request::new(["y"]).input("x", vec![1.0; 20]).cutting(cutting(10, 1)).monitor(monitor))
        .unwrap();
    assert_eq!(*seen.lock().unwrap(), [(1, 2, 10), (1, 2, 20), (2, 2, 10), (2, 2, 20)]);
}

#[test]
fn long_rows_stream_through_a_module_with_less_memory_than_a_batch() {
    let module = wadi_tests::load_with("kit", wadi::Limits { memory: 16 << 20, ..Default::default() });
    let wired = wadi_tests::wire(module, "same = longer(text, text); n = length(same)");
    let driver = wadi::Builder::new().module("kit", wired).build().unwrap();
    let texts = Vec::from_iter((0..700).map(|row| (row % 7 > 0).then(|| "x".repeat(40_000 + row))));
    let request =
        Request::new(["same", "n"]).input("text", Vec::from_iter(texts.iter().map(Option::as_deref)));
    let outputs = driver.execute(&request).unwrap();
    assert!(outputs["same"].to_vec::<Option<String>>().unwrap() == texts);
    let lengths = texts.iter().map(|text| text.as_ref().map(|text| text.len() as i64));
    assert_eq!(outputs["n"].to_vec::<Option<i64>>().unwrap(), Vec::from_iter(lengths));
}
