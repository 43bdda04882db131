//! A cached run gives what an uncached one would.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use wadi::engine::CacheUse;
use wadi::{Driver, Event, Monitor, Request};
use wadi_tests::web::{Web, text};
use wadi_tests::{assert_has, cutting, json_with, seeded};

use super::{KIT, builder};
use crate::files::Folder;

const ALL: &str = "cache.keep = 'all'\n";

/// What a cached run did.
#[derive(Debug, Default)]
struct Ran {
    value: Json,
    /// The nodes that a module was called for.
    computed: Vec<String>,
    passes_over_rows: usize,
    reasons: String,
}

/// Runs with the cache, and checks the result against a run without.
#[track_caller]
fn run(driver: &Driver, output: &str, request: Request) -> Ran {
    let ran = Arc::new(Mutex::new(Ran::default()));
    let seen = ran.clone();
    let monitor = Monitor::new(move |event| match (event, &mut *seen.lock().unwrap()) {
        (Event::Stage(stage), ran) if stage.cached_morsels < stage.morsels => {
            ran.computed.extend(stage.nodes.clone())
        }
        (Event::Pass(pass), ran) => {
            if let CacheUse::Miss { reason, .. } = &pass.cache {
                ran.passes_over_rows += usize::from(!pass.source.is_empty());
                ran.reasons += reason;
            }
        }
        (Event::Warning(error), _) => panic!("{error}"),
        _ => {}
    });
    let value =
        json_with(driver, output, request.clone().cache(true).observe(true).monitor(monitor)).unwrap();
    assert_eq!(value, json_with(driver, output, request).unwrap());
    Ran { value, ..std::mem::take(&mut ran.lock().unwrap()) }
}

fn driver(folder: &Folder, toml: &[&str]) -> Driver {
    builder(folder, &toml.concat()).build().unwrap()
}

/// Until a file's times can be trusted.
fn settle() {
    std::thread::sleep(Duration::from_millis(60));
}

/// In place, leaving its modification time as it was.
fn overwrite(path: &str, contents: &str) {
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    fs::write(path, contents).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

const CENTRED: &str =
    "nodes.m = { use = 'mean', bind.a = 'x' }\nnodes.y = { use = 'add', bind = { a = 'x', b = 'm' } }\n";

#[test]
fn an_unchanged_run_neither_reads_nor_computes() {
    let folder = Folder::new();
    let (driver, file) = (driver(&folder, &[KIT, ALL, CENTRED]), folder.write("in.csv", "x\n1\n3\n"));
    settle();
    assert_eq!(run(&driver, "y", Request::default().from(&file)).passes_over_rows, 2);
    let again = run(&driver, "y", Request::default().from(&file));
    assert_eq!((again.value, again.computed.len(), again.passes_over_rows), (json!([3.0, 5.0]), 0, 0));
    for file in fs::read_dir(folder.path("results")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn an_edited_helper_or_constant_is_seen() {
    let folder = Folder::new();
    let with = |constant: i64, helper: &str| {
        folder.write("m.py", format!("RATE = {constant}\ndef _helper(x):\n    return {helper}\ndef y(x: int) -> int:\n    return _helper(x)\n"));
        run(&driver(&folder, &[ALL, "modules.m = 'm.py'"]), "y", Request::default().input("x", 5))
    };
    assert_eq!(with(2, "x * RATE").value, 10);
    assert_eq!(with(3, "x * RATE").value, 15);
    let edited = with(3, "x + RATE");
    assert_eq!((edited.value, edited.reasons.as_str()), (json!(8), "the module `m` changed"));
    assert!(with(2, "x * RATE").computed.is_empty());
}

#[test]
fn a_file_that_changes_in_place_is_seen_whatever_its_size_and_mtime() {
    let folder = Folder::new();
    let (driver, file) = (driver(&folder, &[KIT, ALL, CENTRED]), folder.write("in.csv", "x\n0\n"));
    for number in 1..10 {
        overwrite(&file, &format!("x\n{number}\n"));
        if number % 3 == 0 {
            settle();
        }
        assert_eq!(run(&driver, "m", Request::default().from(&file)).value, f64::from(number));
    }
    folder.write("parts/a.csv", "x\n1\n");
    assert_eq!(run(&driver, "m", Request::default().from(folder.path("parts"))).value, 1.0);
    folder.write("parts/b.csv", "x\n2\n");
    assert_eq!(run(&driver, "m", Request::default().from(folder.path("parts"))).value, 1.5);
}

#[test]
fn names_types_and_read_options_are_part_of_the_key() {
    let folder = Folder::new();
    folder.write(
        "m.py",
        "from wadi_sdk import Table\ndef shown(t: Table) -> str:\n    return repr([(n, t[n]) for n in t])\n",
    );
    let driver = driver(&folder, &[ALL, "modules.m = 'm.py'"]);
    let shown = |rows: Json| run(&driver, "shown", Request::default().input("t", rows)).value;
    let all = [shown(json!([{ "a": 1 }])), shown(json!([{ "b": 1 }])), shown(json!([{ "a": "1" }]))];
    assert_eq!(all, ["[('a', (1,))]", "[('b', (1,))]", "[('a', ('1',))]"]);

    let file = folder.write("in.csv", "a;b\n1,5;x\n");
    settle();
    let read = |mark| {
        run(&driver, "shown", Request::default().node_from("t", &file).read_option("decimal", mark)).value
    };
    assert_ne!(read(","), read("."));
}

#[test]
fn reordered_items_are_seen() {
    let folder = Folder::new();
    let fan = "nodes.item = { alias = 'items', fan_out = true }\nnodes.items.input = 'list<i64>'\nnodes.l = { use = 'label', bind.a = 'item' }\n";
    let driver = driver(&folder, &[KIT, ALL, fan]);
    let labels = |items: Json| run(&driver, "l", Request::default().input("items", items));
    let (first, second) = (labels(json!([1, 2, 3])), labels(json!([3, 1, 2])));
    assert_eq!((&second.value[0], &second.value[1]), (&first.value[2], &first.value[0]));
    assert!(second.computed.is_empty(), "each item is known by its own value");
}

#[test]
fn bound_values_groups_config_and_the_seed_are_seen() {
    let folder = Folder::new();
    folder.write("m.py", "from wadi_sdk import Rng\ndef y(parts: list[float], k: float, rng: Rng) -> list[float]:\n    return [*parts, k, rng.uniform()]\n");
    let with = |parts: &str, k: i64, a: i64, seed: i64| {
        let toml = format!(
            "modules.m = 'm.py'\nnodes.y.bind = {{ parts.config = 'parts', k = {k} }}\nconfig = {{ parts = {parts}, a = {a}, b = 2, seed = {seed} }}"
        );
        run(&driver(&folder, &[ALL, &toml]), "y", Request::default()).value.to_string()
    };
    let mut all = vec![with("['a', 'b']", 1, 1, 0), with("['b', 'a']", 1, 1, 0), with("['a']", 1, 1, 0)];
    all.extend([with("['a', 'b']", 2, 1, 0), with("['a', 'b']", 1, 3, 0), with("['a', 'b']", 1, 1, 7)]);
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 6);
}

#[test]
fn a_saved_file_that_was_deleted_is_written_again() {
    let folder = Folder::new();
    let saver = "nodes.saved.save = { of = 'y', url = 'out.csv' }";
    let (driver, file) = (driver(&folder, &[KIT, ALL, CENTRED, saver]), folder.write("in.csv", "x\n1\n3\n"));
    settle();
    let request = Request::new(["saved"]).from(&file).to(["y"], folder.path("to.csv")).cache(true);
    for _ in 0..3 {
        driver.execute(&request).unwrap();
        for name in ["out.csv", "to.csv"] {
            assert_eq!(fs::read_to_string(folder.path(name)).unwrap(), "y\n3.0\n5.0\n");
            fs::remove_file(folder.path(name)).unwrap();
        }
    }
}

#[test]
fn requests_clocks_and_queries_are_never_assumed_unchanged() {
    let (folder, web) = (Folder::new(), Web::start(|_, _| text(200, "same")));
    folder.write(
        "m.py",
        "import os
from wadi_sdk import *
def reply(url: str) -> Http:
    return Http.get(url)
def size(reply: Response) -> int:
    return len(reply.body)
@needs(entropy=True)
def noise() -> str:
    return os.urandom(8).hex()
",
    );
    folder.write("q.sql", "CREATE VIEW drawn AS SELECT random() AS r");
    let toml = format!(
        "modules = {{ m = 'm.py', q = 'q.sql' }}\ngrants.m = {{ http = '{}', entropy = true }}",
        web.url
    );
    let driver = driver(&folder, &[ALL, &toml]);
    for node in ["noise", "drawn"] {
        let draw = || json_with(&driver, node, Request::default().cache(true)).unwrap();
        assert_ne!(draw(), draw());
    }
    let size = || run(&driver, "size", Request::default().input("url", web.url.as_str()));
    assert_eq!(size().computed, ["reply", "size"]);
    let again = size();
    assert_eq!(
        (again.computed.len(), web.requests().len(), again.reasons.as_str()),
        (0, 4, "`reply` sends requests")
    );
}

#[test]
fn an_equal_result_stops_a_change_from_spreading() {
    let folder = Folder::new();
    let file = folder.write("in.csv", "w\n1\n2\n");
    settle();
    let with = |comment: &str| {
        folder.write("m.py", format!("# {comment}\ndef x(w: float) -> float:\n    return w * 2\ndef k() -> float:\n    return 1.0\n"));
        let by_scalar = "nodes.z = { use = 'add', bind = { a = 'w', b = 'k' } }\n";
        driver(&folder, &[KIT, ALL, "modules.m = 'm.py'\n", CENTRED, by_scalar])
    };
    let (first, edited, request) = (with("first"), with("edited"), Request::default().from(&file));
    run(&first, "y", request.clone());
    run(&first, "z", request.clone());
    assert_eq!(run(&edited, "y", request.clone()).computed, ["x"]);
    let after_scalar = run(&edited, "z", request);
    assert_eq!((after_scalar.computed, after_scalar.passes_over_rows), (vec!["k".into()], 0));
}

#[test]
fn a_failed_run_resumes_from_its_last_good_stage() {
    let folder = Folder::new();
    let with = |body: &str| {
        folder.write("m.py", format!("def last(y: float) -> float:\n    {body}\n"));
        driver(&folder, &[KIT, ALL, "modules.m = 'm.py'\n", CENTRED])
    };
    let request = Request::default().input("x", vec![1.0, 3.0]);
    json_with(&with("raise ValueError()"), "last", request.clone().cache(true)).unwrap_err();
    assert_eq!(run(&with("return y"), "last", request).computed, ["last"]);
}

#[test]
fn a_gathered_column_that_is_too_large_to_keep_is_made_only_if_it_is_needed() {
    let folder = Folder::new();
    let file =
        folder.write("in.csv", (0..100_000).fold("x\n".to_owned(), |text, row| text + &format!("{row}\n")));
    settle();
    let with = |k: i64| {
        folder.write(
            "m.py",
            format!(
                "from wadi_sdk import *\ndef fitted(x: Column[float]) -> float:\n    return sum(x) * {k}\n"
            ),
        );
        run(
            &driver(&folder, &[ALL, "cache.size = '100KB'\nmodules.m = 'm.py'\nnodes.x.check.range.min = 0"]),
            "fitted",
            Request::default().from(&file),
        )
    };
    assert_eq!([with(1).passes_over_rows, with(1).passes_over_rows], [1, 0]);
    let edited = with(2);
    assert_eq!((edited.passes_over_rows, edited.value), (1, json!(9_999_900_000.0)));
    assert_has(edited.reasons, &["too large to keep"]);
}

#[test]
fn each_node_can_say_whether_it_is_kept() {
    let folder = Folder::new();
    let computed = |toml: &str| {
        let driver =
            driver(&folder, &[KIT, toml, "nodes.y = { use = 'add', bind = { a = 'x', b = 'x' } }\n"]);
        let once = || run(&driver, "z", Request::default().input("x", vec![1.0; 10_000])).computed;
        (once(), once()).1
    };
    assert_eq!(
        computed("cache.keep = 'all'\nnodes.z = { use = 'add', bind = { a = 'y', b = 1 }, cache = false }\n"),
        ["z"]
    );
    assert!(
        !computed("nodes.z = { use = 'add', bind = { a = 'y', b = 2 }, cache = true }\n")
            .contains(&"z".into())
    );
}

#[test]
fn a_check_fails_or_warns_every_time() {
    let folder = Folder::new();
    let request = Request::new(["y"]).input("x", vec![1.0, 3.0]).cache(true);
    let with = |warn| {
        driver(&folder, &[KIT, ALL, CENTRED, &format!("nodes.x.check = {{ range.max = 2, warn = {warn} }}")])
            .execute(&request)
    };
    for _ in 0..2 {
        assert_eq!(with(true).unwrap().checks[0].failing_rows, 1);
        assert_has(with(false).unwrap_err(), &["fails the check"]);
    }
}

#[test]
fn damage_and_other_runs_cost_only_time_and_the_folder_keeps_to_its_size() {
    let folder = Folder::new();
    let driver = driver(&folder, &[KIT, ALL, "cache.size = '60KB'\n", CENTRED]);
    let request = |number: i32| Request::default().input("x", vec![f64::from(number); 500]);
    let files = || {
        fs::read_dir(folder.path("results"))
            .unwrap()
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension().is_some_and(|own| own == "result"))
    };
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[0] ^= 1, |bytes| bytes.truncate(bytes.len() / 2), Vec::clear];
    for damage in damages {
        run(&driver, "y", request(0));
        for path in files() {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert!(run(&driver, "y", request(0)).computed.contains(&"y".into()));
    }
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..40).for_each(|number| _ = run(&driver, "y", request(number % 20))));
        }
    });
    run(&driver, "y", request(99));
    assert!((1..=60_000).contains(&files().map(|path| path.metadata().unwrap().len()).sum::<u64>()));
    assert!(run(&driver, "y", request(99)).computed.is_empty());
}

#[test]
fn protected_data_stays_out_of_the_shared_cache() {
    let folder = Folder::new();
    let (shared, request) = ("cache.shared = 'shared'\n", Request::default().input("x", vec![1.0, 3.0]));
    run(&driver(&folder, &[KIT, ALL, shared, CENTRED, "nodes.x.tag.pii = true"]), "y", request.clone());
    assert!(!folder.names().contains(&"shared".into()));
    for computes in [true, false] {
        fs::remove_dir_all(folder.path("results")).unwrap();
        assert_eq!(
            run(&driver(&folder, &[KIT, ALL, shared, CENTRED]), "y", request.clone()).computed.is_empty(),
            !computes
        );
    }
}

#[test]
fn after_any_edits_cached_equals_uncached() {
    const OUTPUTS: [&str; 6] = ["m", "y", "w", "r", "p", "t"];
    proptest!(seeded(12), |(edits in prop::collection::vec((0..8usize, 0..3usize), 1..25), is_small: bool)| {
        let (folder, mut choices) = (Folder::new(), [0; 8]);
        let file = folder.write("in.csv", "");
        for (step, (what, choice)) in edits.into_iter().enumerate() {
            choices[what] = choice;
            let [function, bound, config, contents, header, input, batch, output] = choices;
            if what == 3 || what == 4 || step == 0 {
                let rows: String = (0..9).map(|row| format!("{},{}\n", (row * 7 + contents) % 5 + 1, row % 2 + 1)).collect();
                overwrite(&file, &format!("{}\n{rows}", ["x,v", "v,x", "X,V"][header]));
                (choice == 0).then(settle);
            }
            let toml = format!(
                "cache.size = '{}'
                config.c = {config}
                [nodes]
                s = {{ use = '{}', bind = {{ a = 'x', b = {bound} }} }}
                m = {{ use = 'mean', bind.a = 's', by = 'v' }}
                y = {{ use = 'add', bind = {{ a = 'm', b = 'c' }} }}
                w = {{ use = 'sum_of_3', bind.a = 'y' }}
                r = {{ use = 'reversed', bind.a = 'w' }}
                line = {{ use = 'fit', bind = {{ a = 'x', b = 'r' }} }}
                p = {{ use = 'predict', bind = {{ a = 'line', b = 'i' }} }}
                t.assemble = ['y', 'p', 'i']",
                if is_small { "8KB" } else { "1GB" },
                ["add", "divide", "or_else"][function],
            );
            let driver = driver(&folder, &[KIT, ALL, &toml]);
            let request = Request::default().from(&file).input("i", input as f64).cutting(cutting(batch + 2, 2));
            OUTPUTS[2 * output..][..2].iter().for_each(|output| _ = run(&driver, output, request.clone()));
        }
    });
}
