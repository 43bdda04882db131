//! Limits, grants, and what a module cannot keep or reach.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use wadi::{Builder, Driver, ErrorKind, Event, Limits, ModuleSource, Monitor, Request};
use wadi_tests::{assert_has, builder, component, cutting, kit, load_with, nonzero, wire};

use crate::files::Folder;

fn limited(module: &str, definitions: &str, limits: Limits) -> Driver {
    Builder::new().module(module, wire(load_with(module, limits), definitions)).build().unwrap()
}

fn fails_then_recovers(driver: &Driver, expected: &[&str]) {
    let run = |x: f64| driver.execute(&Request::new(["y"]).input("x", vec![1.0, x]));
    let error = run(-1.0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_has(error, expected);
    assert_eq!(run(2.0).unwrap()["y"].to_vec::<f64>().unwrap(), [1.0, 2.0]);
}

#[test]
fn memory_is_limited_by_default() {
    fails_then_recovers(
        &builder(&[("faulty", "y = hoards(x)")]).build().unwrap(),
        &["node `y`", "memory limit of 1.0 GiB"],
    );
}

#[test]
fn a_whole_column_past_the_limit_is_refused_while_a_fold_streams() {
    let driver =
        limited("kit", "all = sorted(x); m = mean(x)", Limits { memory: 8 << 20, ..Limits::default() });
    let run = |output| driver.execute(&Request::new([output]).input("x", vec![2; 3_000_000]));
    let error = run("all").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_has(error, &["takes all of the input `x` at once", "8 MiB"]);
    assert_eq!(run("m").unwrap()["m"].get::<f64>().unwrap(), 2.0);
}

#[test]
fn an_honest_result_may_pass_the_128_mib_that_wasmtime_allows_a_call() {
    let request = Request::new(["y"]).input("x", vec![1.5; 20_000_000]);
    assert_eq!(kit("y = sorted(x)").execute(&request).unwrap()["y"].to_array().unwrap().len(), 20_000_000);
}

#[test]
fn cancelling_stops_a_running_node() {
    let (driver, monitor) = (builder(&[("faulty", "y = spins(x)")]).build().unwrap(), Monitor::default());
    let request = Request::new(["y"]).input("x", -1.0).monitor(monitor.clone());
    std::thread::scope(|scope| {
        let run = scope.spawn(|| driver.execute(&request));
        std::thread::sleep(Duration::from_millis(100));
        monitor.cancel();
        assert_eq!(run.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn hidden_state_depends_on_neither_threads_nor_earlier_runs() {
    let driver = kit("y = calls_so_far(x)");
    for threads in [1, 4, 1] {
        let request =
            Request::new(["y"]).input("x", vec![0.0; 1000]).cutting(cutting(10, 1)).threads(nonzero(threads));
        assert_eq!(
            driver.execute(&request).unwrap()["y"].to_vec::<i64>().unwrap(),
            (0..1000).map(|row| row % 10).collect::<Vec<_>>()
        );
    }
}

#[test]
fn logs_reach_the_monitor_up_to_a_limit() {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let seen = lines.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Log { slot, message, .. } = event {
            seen.lock().unwrap().push(format!("{slot}: {message}"));
        }
    });
    kit("y = chatty(x)").execute(&Request::new(["y"]).input("x", vec![1.0; 4_000]).monitor(monitor)).unwrap();
    let lines = lines.lock().unwrap();
    assert!(lines[0].starts_with("kit: saw 1") && lines.len() < 4_000, "{}", lines.len());
    assert_has(lines.last().unwrap(), &["dropped"]);
}

#[test]
fn a_scan_stays_inside_its_own_slots_grant() {
    let folder = Folder::new();
    for name in ["open/a.csv", "secret.csv", "open-not/a.csv"] {
        folder.write(name, "a\n1\n");
    }
    std::os::unix::fs::symlink(folder.path("secret.csv"), folder.path("open/link.csv")).unwrap();
    let base = || builder(&[("tables", "y = scan(url)"), ("kit", "")]).root(folder.path(""));
    let scan = |driver: &Driver, url: &str| driver.execute(&Request::new(["y"]).input("url", url));

    let granted = base().grant_read("tables", "open").build().unwrap();
    for url in ["open/a.csv", "open/../open/a.csv", &format!("file://{}", folder.path("open/a.csv"))] {
        assert_eq!(scan(&granted, url).unwrap()["y"].to_array().unwrap().len(), 1);
    }
    let outside = [
        "secret.csv",
        "absent.csv",
        "open/../secret.csv",
        "open/link.csv",
        "open-not/a.csv",
        "open/none/../../secret.csv",
    ];
    for url in outside.into_iter().chain([folder.path("secret.csv").as_str()]) {
        assert_eq!(scan(&granted, url).unwrap_err().kind(), ErrorKind::Denied, "{url}");
    }
    assert_eq!(scan(&granted, "open/absent.csv").unwrap_err().kind(), ErrorKind::Io);
    for ungranted in [base(), base().grant_read("kit", "open")] {
        assert_has(
            scan(&ungranted.build().unwrap(), "open/a.csv").unwrap_err(),
            &["may not read open/a.csv", "[grants.tables]"],
        );
    }
}

#[test]
fn only_a_wadi_module_loads() {
    for (bytes, expected) in [
        (wat::parse_str("(component)").unwrap(), "does not export `describe`"),
        (wat::parse_str("(module)").unwrap(), "not a Wadi module"),
        (component("tests/modules/faulty")[..5000].to_vec(), "not a Wadi module"),
    ] {
        let error = Builder::new().module("stranger", ModuleSource::Bytes(bytes)).build().err().unwrap();
        assert_has(error, &["cannot load the module `stranger`", expected]);
    }
}

#[test]
fn the_compile_cache_is_used_is_private_and_survives_damage() {
    use std::os::unix::fs::MetadataExt;
    let (folder, bytes) = (Folder::new(), component("tests/modules/faulty"));
    let run = || {
        let driver = Builder::new()
            .cache(Some(folder.path("").into()))
            .module("m", ModuleSource::Bytes(bytes.clone()));
        let outputs = driver.build().unwrap().execute(&Request::new(["errs"]).input("a", 1.0)).unwrap();
        assert_eq!(outputs["errs"].get::<f64>().unwrap(), 1.0);
        let files = std::fs::read_dir(folder.path("compiled")).unwrap().map(|entry| entry.unwrap().path());
        let code = files.into_iter().find(|path| path.extension().unwrap() == "cwasm").unwrap();
        (code.metadata().unwrap().ino(), code)
    };
    let (inode, code) = run();
    assert_eq!(run().0, inode);
    assert_eq!(code.parent().unwrap().metadata().unwrap().mode() & 0o077, 0);
    // Somebody else may have written such a file.
    std::fs::set_permissions(&code, std::os::unix::fs::PermissionsExt::from_mode(0o666)).unwrap();
    assert_ne!(run().0, inode);
    std::fs::write(&code, "damaged").unwrap();
    assert!(run().1.metadata().unwrap().len() > 1000);
}
