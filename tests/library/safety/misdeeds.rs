//! Each misdeed gets a named error in good time, costs the host little memory, and leaves the driver whole.

use std::time::{Duration, Instant};

use serde_json::json;
use wadi::ErrorKind::{Denied, Limit, Module, Node};
use wadi::{Builder, ErrorKind, Limits, ModuleSource, Request};
use wadi_tests::{assert_has, component, cutting, json_of, under_memory_cap};

use super::stranger;
use crate::files::Folder;

const TIMEOUT: Duration = Duration::from_secs(2);

fn limits() -> Limits {
    Limits { memory: 64 << 20, timeout: TIMEOUT, output: 32 << 20, ..Limits::default() }
}

#[track_caller]
fn refused<T>(case: &str, kind: ErrorKind, expected: &str, run: impl FnOnce() -> wadi::Result<T>) {
    let started = Instant::now();
    let error = run().err().unwrap_or_else(|| panic!("{case} went through"));
    assert!(
        error.kind() == kind && error.to_string().contains(expected),
        "{case}: {:?}: {error}",
        error.kind()
    );
    // Wide of the mark, so that a busy machine passes and a hang does not.
    assert!(started.elapsed() < 10 * TIMEOUT && error.to_string().len() < 8192, "{case}");
}

#[test]
fn of_running_nodes() {
    under_memory_cap(|| {
        let driver = stranger(limits()).build().unwrap();
        for (node, kind, expected) in [
            ("panics", Node, "nothing there"),
            ("overflows_stack", Node, "overflowed its stack"),
            ("overflows_integer", Node, "overflow"),
            ("aborts", Node, "unreachable"),
            ("reads_wild_pointer", Node, "outside its memory"),
            ("rambles", Node, "..."),
            ("exits", Node, "tried to end the process"),
            ("adds_rows", Node, "one row for each of 2, but it returned 3"),
            ("drops_rows", Node, "one row for each of 2, but it returned 1"),
            ("spins", Limit, "timeout of 2s"),
            ("spins_on_host_calls", Limit, "timeout of 2s"),
            ("sleeps", Limit, "timeout of 2s"),
            ("sleeps_in_naps", Limit, "timeout of 2s"),
            ("hoards", Limit, "memory limit of 64.0 MiB"),
            ("grows_at_once", Limit, "memory limit of 64.0 MiB"),
            ("hoards_handles", Limit, "1024 handles"),
            ("emits_one_piece_often", Limit, "memory limit"),
            ("copies", Limit, "fan-out limit of 1000000 items"),
            ("opens_socket", Denied, "wasi:sockets/tcp-create-socket, which is closed"),
            ("looks_up_name", Denied, "wasi:sockets/ip-name-lookup, which is closed"),
            ("starts_request", Denied, "wasi:http/types, which is closed"),
            ("reads_clock", Denied, "needs(clock)"),
            ("reads_wasi_clock", Denied, "needs(clock)"),
            ("draws_entropy", Denied, "needs(entropy)"),
            ("wants_all_randomness", Module, "random bytes at once"),
            ("emits_twice", Module, "more than one stream"),
            ("emits_wild_pointer", Module, "broke the contract"),
        ] {
            refused(node, kind, expected, || {
                json_of(&driver, node, json!({ "x": [1, -1] }))
                    .inspect_err(|error| assert_has(error, &[node]))
            });
            assert_eq!(json_of(&driver, node, json!({ "x": [1, 2] })).unwrap(), json!([1.0, 2.0]), "{node}");
        }
        for (case, x) in [("stalls in finish", -1), ("stalls in a merge", -2)] {
            refused(case, Limit, "timeout of 2s", || json_of(&driver, "stalls_in_fold", json!({ "x": [x] })));
            assert_eq!(json_of(&driver, "stalls_in_fold", json!({ "x": [1, 2] })).unwrap(), json!(3.0));
        }
        let padding = |x: f64| {
            driver.execute(&Request::new(["padding"]).input("x", vec![x; 100]).cutting(cutting(1, 256)))
        };
        refused("much output in small pieces", Limit, "output limit of 32.0 MiB", || padding(-1.0));
        assert_eq!(padding(1.0).unwrap()["padding"].to_array().unwrap().len(), 100);
    });
}

#[test]
fn of_loaders_and_savers() {
    under_memory_cap(|| {
        let folder = Folder::new();
        for name in ["open/a.csv", "open-not/a.csv", "secret.csv"] {
            folder.write(name, "a\n1\n");
        }
        std::os::unix::fs::symlink(folder.path("secret.csv"), folder.path("open/link.csv")).unwrap();
        std::os::unix::fs::symlink(folder.path("open-not"), folder.path("open/folder")).unwrap();
        let granted = stranger(limits())
            .root(folder.path(""))
            .grant_read("stranger", "open")
            .grant_write("stranger", "open");
        let driver = granted.cache(Some(folder.path("open/cache").into())).build().unwrap();
        let save = |url: &str| {
            driver.execute(&Request::new(["saved"]).input("url", url).input("table", json!([{ "a": 2 }])))
        };
        let scan = |url: &str| json_of(&driver, "scanned", json!({ "url": url }));
        let absolute = format!("file://{}", folder.path("secret.csv"));
        for url in [
            "secret.csv",
            "open/../secret.csv",
            "open/link.csv",
            "open/folder/a.csv",
            "open-not/a.csv",
            &absolute,
            "-",
            "db://shop/t",
        ] {
            refused(url, Denied, "may not read", || scan(url));
            refused(url, Denied, "may not write", || save(url));
            assert_eq!(scan("open/a.csv").unwrap(), json!([{ "a": 1 }]));
        }
        refused("a glob over a link", Denied, "leads outside", || scan("open/*.csv"));
        refused("escaped dots", ErrorKind::Io, "no such file", || scan("open/%2e%2e/secret.csv"));
        for url in ["open/wadi.toml", "open/wadi.lock", "open/cache/compiled/a.cwasm"] {
            refused(url, Denied, "no grant covers", || save(url));
        }
        for node in ["retries_for_ever", "retries_much_later"] {
            refused(node, Limit, "would wait too long", || {
                json_of(&driver, node, json!({ "path": "open/absent.csv" }))
            });
        }
        assert_eq!(save("open/b.csv").unwrap().written[0].rows, 1);
        assert_eq!(std::fs::read_to_string(folder.path("secret.csv")).unwrap(), "a\n1\n");
    });
}

/// A component that gets as far as starting this core module, twice.
fn starting(core: &str) -> Vec<u8> {
    let exports =
        ["describe", "open", "push", "finish"].map(|name| format!("(export \"{name}\" (func $f))")).concat();
    let text = format!(
        r#"(component (core module $m {core} (func (export "f"))) (core instance (instantiate $m)) (core instance $i (instantiate $m))
           (func $f (canon lift (core func $i "f"))) (instance $n {exports}) (export "wadi:module/nodes@1.0.0" (instance $n)))"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn of_components() {
    under_memory_cap(|| {
        let honest = component("tests/modules/faulty");
        let load = |bytes: &[u8], limits| {
            Builder::new()
                .cache(None)
                .module("m", ModuleSource::Bytes(bytes.to_vec()))
                .limits("m", limits)
                .build()
        };
        let wat = |text: &str| wat::parse_str(text).unwrap();
        let compiled = std::fs::read_dir(wadi::cache_folder().unwrap().join("compiled"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let native = compiled
            .filter(|path| path.extension().is_some_and(|own| own == "cwasm"))
            .min_by_key(|path| path.metadata().unwrap().len());
        for (case, bytes, kind, expected) in [
            ("spins as it starts", starting("(func $s (loop br 0)) (start $s)"), Limit, "timeout of 2s"),
            ("two memories", starting("(memory 600)"), Limit, "memory limit"),
            ("a memory and a table", starting("(memory 480) (table 1000000 funcref)"), Limit, "memory limit"),
            ("the wrong types", starting(""), Module, "broke the contract"),
            (
                "own handles",
                wat("(component (type $r (resource (rep i32))) (core func (canon resource.new $r)))"),
                Denied,
                "handles of its own",
            ),
            (
                "another import",
                wat(r#"(component (import "other:any/thing" (func)))"#),
                Denied,
                "other:any/thing",
            ),
            ("native code", std::fs::read(native.unwrap()).unwrap(), Module, "not a Wadi module"),
        ] {
            refused(case, kind, expected, || load(&bytes, limits()));
        }
        for (limits, expected) in [
            (Limits { size: 1000, ..limits() }, "`size`"),
            (Limits { descriptor: 100, ..limits() }, "`descriptor`"),
            (Limits { compile: Duration::from_nanos(1), ..limits() }, "`compile`"),
        ] {
            refused(expected, Limit, expected, || load(&honest, limits));
        }
        assert_eq!(
            json_of(&load(&honest, limits()).unwrap(), "errs", json!({ "a": 1 })).unwrap(),
            json!(1.0)
        );
    });
}

#[test]
fn of_queries() {
    under_memory_cap(|| {
        let folder = Folder::new();
        let endless =
            "WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT 1 FROM n) SELECT count(*) AS i FROM n";
        folder.write("a.sql", format!("CREATE VIEW endless AS {endless}; CREATE VIEW one AS SELECT 1 AS i"));
        folder.write("b.sql", "CREATE VIEW reader AS SELECT i FROM endless");
        let toml = "modules = { a = 'a.sql', b = 'b.sql' }\nlimits.a.query = '1s'";
        let driver = super::project(&folder, toml, None).unwrap();
        for node in ["endless", "reader"] {
            refused(node, Limit, "query time of 1s", || json_of(&driver, node, json!({})));
            assert_eq!(json_of(&driver, "one", json!({})).unwrap(), json!([{ "i": 1 }]));
        }
    });
}
