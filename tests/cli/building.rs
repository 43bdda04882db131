//! New projects, and when their modules are rebuilt.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use tempfile::TempDir;
use wadi_tests::assert_has;

use crate::wadi;

pub const SOURCE: &str = "modules/features/src/lib.rs";

/// With the examples' versions of the dependencies, which are built already.
pub fn new_project() -> TempDir {
    let project = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    wadi(&project, "new .").ok();
    project
}

fn set_answer(project: &Path, answer: u8) {
    fs::write(project.join(SOURCE), "mod inner;").unwrap();
    let source = format!("use wadi_sdk::prelude::*;\n#[node]\nfn answer() -> u8 {{ {answer} }}");
    let inner = project.join(SOURCE).with_file_name("inner.rs");
    fs::write(&inner, source).unwrap();
    // As after `cp -p`, or unpacking an archive.
    for path in [inner, project.join(SOURCE)] {
        File::options().write(true).open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
}

#[test]
fn a_run_never_uses_another_projects_build_or_a_stale_one() {
    let (first, second) = (new_project(), new_project());
    assert_has(wadi(&first, "run").ok(), &["-1.06440537460975"]);
    for (project, answer) in [(&second, 2), (&first, 1), (&first, 3)] {
        set_answer(project.path(), answer);
        assert_eq!(wadi(project, "run answer").ok(), format!("answer = {answer}\n"));
    }
    assert_eq!(wadi(&second, "run answer").ok(), "answer = 2\n");

    // A clone has no copy of the SDK.
    fs::remove_dir_all(first.path().join(".wadi")).unwrap();
    wadi(&first, "build").ok();
    assert_eq!(wadi(&first, "run answer --module features=build/features.wasm").ok(), "answer = 3\n");
}

#[test]
fn new_overwrites_nothing() {
    let folder = crate::folder_with(&[("Cargo.toml", b"mine")]);
    assert_has(wadi(&folder, "new .").failure(), &["Cargo.toml already exists"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
