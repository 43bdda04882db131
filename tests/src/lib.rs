//! Helpers for the end-to-end tests. Every module here is a real component, in the real sandbox.

pub mod proxy;
pub mod servers;
pub mod untrusted;
pub mod web;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::Value as Json;
use wadi::data::write::{JsonValue, to_json};
use wadi::engine::{Collect, Module, Runnable};
use wadi::graph::descriptor::{Descriptor, Function};
use wadi::graph::plan::Program;
use wadi::{Builder, Cutting, Driver, Event, Limits, ModuleSource, Monitor, Request, WasmModule};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A public data set that is not part of the repository, from `WADI_TEST_DATA` or `../shared/data`.
pub fn public_data(name: &str) -> Option<PathBuf> {
    let folder =
        std::env::var_os("WADI_TEST_DATA").map_or_else(|| repository().join("../shared/data"), PathBuf::from);
    let path = folder.join(name).canonicalize().ok();
    if path.is_none() {
        // Not `eprintln!`, which the test harness hides.
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: {name} is not in {}\n", folder.display()).as_bytes(),
        );
    }
    path
}

/// The component of a crate in this repository.
pub fn component(folder: &str) -> Vec<u8> {
    wadi::build_component(&repository().join(folder), wadi::cache_folder().as_deref(), &|_| {}).unwrap()
}

/// A crate of `tests/modules`, under these limits.
pub fn load_with(name: &str, limits: Limits) -> Arc<dyn Module> {
    let cache = wadi::cache_folder().unwrap().join("compiled");
    Arc::new(
        WasmModule::load(name, &component(&format!("tests/modules/{name}")), limits, Some(&cache)).unwrap(),
    )
}

pub fn load(name: &str) -> Arc<dyn Module> {
    static LOADED: LazyLock<Mutex<HashMap<String, Arc<dyn Module>>>> = LazyLock::new(Mutex::default);
    LOADED
        .lock()
        .unwrap()
        .entry(name.to_owned())
        .or_insert_with(|| load_with(name, Limits::default()))
        .clone()
}

/// A module's own code under other names.
struct Rewired {
    module: Arc<dyn Module>,
    descriptor: Arc<Descriptor>,
}

impl Module for Rewired {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        self.module.digest()
    }

    fn limits(&self) -> wadi::Limits {
        self.module.limits()
    }

    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable> {
        self.module.prepare(program, output_schema)
    }
}

/// Makes a module's nodes from definitions such as `z = add(x, y); m = mean(z)`.
pub fn wire(module: Arc<dyn Module>, definitions: &str) -> ModuleSource {
    let define = |definition: &str| {
        let words: Vec<_> =
            definition.split([' ', '\n', '=', '(', ',', ')']).filter(|word| !word.is_empty()).collect();
        let [name, function, arguments @ ..] = &words[..] else { return None };
        let found = module.descriptor().functions.iter().find(|each| each.name == *function);
        let mut function =
            Function { name: name.to_string(), ..found.unwrap_or_else(|| panic!("no {function}")).clone() };
        // Attributes name parameters, so those stay; `bind` says what each reads.
        let mut document =
            serde_json::from_str(&function.attributes).unwrap_or(serde_json::json!({ "version": 1 }));
        let mut arguments = arguments.iter().copied();
        for parameter in &function.parameters {
            let read: Vec<_> = arguments.by_ref().take(parameter.view.types().len()).collect();
            document["required"]["bind"][&parameter.name] =
                if let [one] = read[..] { one.into() } else { read.into() };
        }
        function.attributes = document.to_string();
        Some(function)
    };
    let functions = definitions.split(';').filter_map(define).collect();
    ModuleSource::Loaded(redescribed(module, functions))
}

pub fn redescribed(module: Arc<dyn Module>, functions: Vec<Function>) -> Arc<dyn Module> {
    Arc::new(Rewired { module, descriptor: Arc::new(Descriptor { functions }) })
}

/// Each module in a slot of its own name, wired by its definitions.
pub fn builder(modules: &[(&str, &str)]) -> Builder {
    modules.iter().fold(Builder::new(), |builder, (name, definitions)| {
        builder.module(*name, wire(load(name), definitions))
    })
}

pub fn kit(definitions: &str) -> Driver {
    builder(&[("kit", definitions)]).build().unwrap()
}

/// The modules of `tests/modules` as they are written, under these `[nodes]` and `[mount]` tables.
pub fn wired(modules: &[&str], toml: &str) -> Builder {
    let builder = Builder::new().wiring(wadi::parse_wiring(toml).unwrap());
    modules.iter().fold(builder, |builder, name| builder.module(*name, ModuleSource::Loaded(load(name))))
}

/// Runs one output with these inputs, and gives it as `--format json` would.
pub fn json_of(driver: &Driver, output: &str, inputs: Json) -> wadi::Result<Json> {
    let inputs = inputs.as_object().into_iter().flatten();
    json_with(
        driver,
        output,
        inputs.fold(Request::default(), |request, (name, value)| request.input(name, value.clone())),
    )
}

pub fn json_with(driver: &Driver, output: &str, request: Request) -> wadi::Result<Json> {
    let sink = Arc::new(Collect::default());
    let request = request.to_sink([output], sink.clone());
    let form = JsonValue::of(&driver.check(&request)?.plan().targets[0]);
    driver.execute(&request).and_then(|_| to_json(sink.take(), form))
}

/// A monitor, and what modules have logged to it.
pub fn logged() -> (Monitor, Arc<Mutex<Vec<String>>>) {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let kept = lines.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Log { message, .. } = event {
            kept.lock().unwrap().push(message.to_owned());
        }
    });
    (monitor, lines)
}

pub fn nonzero(number: usize) -> NonZeroUsize {
    NonZeroUsize::new(number).unwrap()
}

pub fn cutting(batch_rows: usize, morsel_batches: usize) -> Cutting {
    Cutting { batch_rows: nonzero(batch_rows), morsel_batches: nonzero(morsel_batches) }
}

/// Asserts that the text has each of these parts.
#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}

/// The same cases on every run, with nothing written to disk.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let seed = std::env::var("WADI_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rng_seed = proptest::test_runner::RngSeed::Fixed(seed);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Runs a script of `tests/python` with the interpreter of `WADI_TEST_PYTHON`, and gives its stdout.
pub fn python(script: &str, arguments: &[&Path]) -> String {
    let python = std::env::var_os("WADI_TEST_PYTHON").unwrap_or("python3".into());
    let script = repository().join("tests/python").join(script);
    let output = std::process::Command::new(python).arg(script).args(arguments).output().unwrap();
    assert!(
        output.status.success(),
        "{}\n`scripts/test` installs what this needs",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a test, and then again as the only one in its process, whose peak memory must stay under a cap.
/// The first run has built and compiled its modules, which is not what is measured.
pub fn under_memory_cap(test: impl FnOnce()) {
    const CAP_KB: usize = 500 << 10;
    test();
    if std::env::var_os("WADI_TEST_ALONE").is_some() {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        return assert!(peak.parse::<usize>().unwrap() < CAP_KB, "it took {peak} KB");
    }
    let (mut again, test) =
        (std::process::Command::new(std::env::current_exe().unwrap()), std::thread::current());
    let output = again.args(["--exact", test.name().unwrap()]).env("WADI_TEST_ALONE", "1").output().unwrap();
    assert_has(String::from_utf8_lossy(&output.stdout), &["1 passed"]);
}
