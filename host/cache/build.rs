//! Hashes the code that results depend on, so that no other build's results are taken for this one's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    let crates =
        ["cache", "data", "engine", "graph", "sandbox", "store"].map(|name| format!("../{name}/src"));
    let mut unread: Vec<PathBuf> =
        crates.iter().map(String::as_str).chain(["../../Cargo.lock"]).map(Into::into).collect();
    unread.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    let mut hasher = DefaultHasher::new();
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(&path)?.map_while(Result::ok).map(|entry| entry.path()));
            unread.sort();
        } else {
            fs::read(&path)?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=WADI_BUILD={:016x}", hasher.finish());
    Ok(())
}
