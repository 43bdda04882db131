//! stdin and stdout.

use std::fs::File;

use wadi_tests::{assert_has, repository};

use crate::{COPIER, command, folder_with, outcome, wadi};

#[test]
fn a_pipe_can_be_read_twice_and_written_in_any_format() {
    let folder = folder_with(&[
        ("wadi.toml", COPIER),
        ("in.jsonl", b"{\"spend\": 1}\n{\"spend\": 3}\n"),
        ("in.csv", b"n\n1\n"),
    ]);
    let stdin = |name: &str| File::open(folder.path().join(name)).unwrap();
    let arguments = "run -C examples/marketing spend spend_mean --from - --read-option format=jsonl --to - --write-option format=tsv";
    assert_eq!(
        outcome(command(repository(), arguments).stdin(stdin("in.jsonl"))).ok(),
        "spend\tspend_mean\n1.0\t2.0\n3.0\t2.0\n"
    );
    assert_eq!(
        outcome(command(folder.path(), "run --from t=- --to t=-").stdin(stdin("in.csv"))).ok(),
        "n\n1\n"
    );
    let failed = wadi(&folder, "run --from t=in.csv --to t=- --to t=in.csv/below.csv").failure();
    assert_has(failed, &["cannot write in.csv/below.csv"]);
}
