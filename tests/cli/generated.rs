//! What is made from the code: the command reference, completions and the schema of wadi.toml.

use std::fs;
use std::process::Command;

use wadi_tests::{assert_has, python, repository};

use crate::{folder_with, outcome, wadi};

/// The help of a command, and then of each under it.
fn reference(command: &str) -> String {
    let help = wadi(".", &format!("{command} -h")).ok();
    let listed = help.split("Commands:\n").nth(1).unwrap_or_default().lines();
    let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let inner: String = names.map(|name| reference(&format!("{command} {name}"))).collect();
    let lines: String = help.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    format!("\n## wadi{command}\n\n```text\n{lines}```\n{inner}")
}

#[test]
fn the_command_reference_is_current() {
    let head = "# Command reference\n\nThis page is generated from `wadi --help`.\n";
    let (path, current) = (repository().join("docs/commands.md"), head.to_owned() + &reference(""));
    assert_has(&current, &["## wadi run\n", "## wadi generate schema\n"]);
    if std::env::var_os("WADI_TEST_UPDATE").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run this test with WADI_TEST_UPDATE=1");
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = wadi(".", "generate completions bash").ok();
    for (words, expected) in [("wadi back", "backfill\n"), ("wadi run --keep", "--keep-going\n")] {
        let complete = r#"COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _wadi wadi "${@: -1}"; echo $COMPREPLY"#;
        let folder = folder_with(&[("complete", format!("{script}\n{complete}").as_bytes())]);
        let mut bash = Command::new("bash");
        assert_eq!(outcome(bash.arg(folder.path().join("complete")).args(words.split(' '))).ok(), expected);
    }
}

#[test]
fn the_schema_takes_every_example_and_refuses_mistakes() {
    let folder = folder_with(&[("schema.json", wadi(".", "generate schema").ok().as_bytes())]);
    let checked = python("manifest_schema.py", &[&folder.path().join("schema.json"), repository()]);
    assert!(checked.trim().parse::<usize>().unwrap() > 30);
}
