//! Lists the source that the site is built from, so that an installed wadi needs no checkout.

use std::path::Path;
use std::{env, fs};

const SOURCES: [&str; 22] = [
    "Cargo.toml",
    "examples/Cargo.lock",
    "examples/Cargo.toml",
    "examples/absenteeism/data/absenteeism.csv",
    "examples/absenteeism/modules",
    "examples/absenteeism/wadi.toml",
    "examples/marketing/data",
    "examples/marketing/modules",
    "examples/python/features.py",
    "host/data",
    "host/engine",
    "host/grants",
    "host/graph",
    "host/manifest",
    "host/picture",
    "host/playground/core",
    "host/playground/web",
    "host/sandbox/src/descriptor.rs",
    "host/sandbox/src/program.rs",
    "plugins/web-time",
    "sdk",
    "wit",
];
const MADE: [&str; 6] = ["__pycache__", "components", "dist", "node_modules", "target", "test-results"];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (mut paths, mut entries) = (Vec::from(SOURCES.map(str::to_owned)), Vec::new());
    while let Some(path) = paths.pop() {
        let whole = root.join(&path);
        let Ok(folder) = fs::read_dir(&whole) else {
            entries.push(format!("({path:?}, include_bytes!({whole:?}))"));
            continue;
        };
        // `include_bytes!` notices a changed file, but not a new one.
        if path.ends_with("/src") {
            println!("cargo::rerun-if-changed={}", whole.display());
        }
        let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let is_source =
            |name: &String| !MADE.contains(&name.as_str()) && (name == ".npmrc" || !name.starts_with('.'));
        paths.extend(names.filter(is_source).map(|name| format!("{path}/{name}")));
    }
    entries.sort();
    fs::write(
        Path::new(&env::var("OUT_DIR").unwrap()).join("source.rs"),
        format!("&[{}]", entries.join(",\n")),
    )
    .unwrap();
}
