//! The samples in the docs.

use std::fs;
use std::process::Command;

use wadi::manifest::Manifest;
use wadi_tests::repository;

use crate::outcome;

/// Each block in this language, with its page.
fn samples(language: &str) -> Vec<(String, String)> {
    let mut git = Command::new("git");
    let pages = outcome(git.args(["ls-files", "*.md"]).current_dir(repository())).ok();
    let blocks = |page: &str| {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        let fence = format!("```{language}\n");
        let blocks = text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap());
        Vec::from_iter(blocks.map(|block| (page.to_owned(), block.to_owned())))
    };
    let all = Vec::from_iter(pages.lines().flat_map(blocks));
    assert!(all.len() > 20);
    all
}

#[test]
fn each_wadi_toml_is_read() {
    // Data tests have a format of their own.
    for (page, text) in samples("toml").into_iter().filter(|(page, _)| page != "docs/testing.md") {
        Manifest::parse(&text, None).unwrap_or_else(|error| panic!("{page}: {error}"));
    }
}

#[test]
fn each_command_has_only_flags_that_exist() {
    let folder = tempfile::tempdir().unwrap();
    for (page, text) in samples("sh") {
        let text = text.replace("\\\n", "");
        let lines = Vec::from_iter(text.lines().filter(|line| line.starts_with("wadi "))).join("\n");
        let script = format!("wadi() {{ \"$0\" \"$@\" --help; }}\n{lines}");
        let mut shell = Command::new("sh");
        let ran = outcome(shell.args(["-ec", &script, env!("CARGO_BIN_EXE_wadi")]).current_dir(&folder));
        assert_eq!(ran.code, 0, "{page}: {}", ran.stderr);
    }
}
