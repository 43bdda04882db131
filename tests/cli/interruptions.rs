//! A kill or a full disk during each kind of write leaves the old output or the new one.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use tempfile::TempDir;
use wadi_tests::assert_has;
use wadi_tests::proxy::{Cut, proxy};
use wadi_tests::servers::{Environment, SECRET, Server, credentials, wait_until};

use crate::clouds::numbers;
use crate::databases::{connection, environment};
use crate::{COPIER, command_in, folder_with, outcome, wadi_in};

fn project(more: &str, new_rows: u64) -> TempDir {
    let manifest = [COPIER, b"\n", more.as_bytes()].concat();
    folder_with(&[
        ("wadi.toml", &manifest),
        ("old.csv", numbers(8).as_bytes()),
        ("new.csv", numbers(new_rows).as_bytes()),
    ])
}

fn rows(project: &TempDir, environment: &Environment, url: &str) -> usize {
    wadi_in(project, environment, &format!("run id --from {url} --format csv")).ok().lines().count() - 1
}

/// Kills the write later and later, until one gets to its end.
fn kill_in_time(project: &TempDir, url: &str, options: &str) {
    let (write, none) = (|file: &str| format!("run --from t={file}.csv --to t={url} {options}"), Vec::new());
    wadi_in(project, &none, &write("old")).ok();
    for kills in 0.. {
        let mut child = command_in(project, &none, &write("new")).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(10).mul_f64(1.3f64.powi(kills)));
        child.kill().unwrap();
        let (has_ended, found) = (child.wait().unwrap().success(), rows(project, &none, url));
        assert!(found == 60_000 || (found == 8 && !has_ended), "{url} has {found} rows");
        if has_ended {
            return assert!(kills > 0);
        }
    }
}

/// Kills the write just before each of its messages in turn, and gives what each kill left.
fn kill_at_each_message(
    project: &TempDir,
    server: &Server,
    environment: impl Fn(u16) -> Environment,
    (url, options): (&str, &str),
    messages: &'static [&'static str],
) -> Vec<usize> {
    let (write, direct) =
        (|file: &str| format!("run --from t={file}.csv --to t={url} {options}"), environment(server.port));
    let mut left = Vec::new();
    loop {
        wadi_in(project, &direct, &write("old")).ok();
        assert_eq!(rows(project, &direct, url), 8);
        let (port, traffic) = proxy(server.port, Cut::AtMessage(messages, left.len()));
        let mut child =
            command_in(project, &environment(port), &write("new")).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| traffic.is_cut.load(Ordering::SeqCst) || child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        let has_ended = child.wait().unwrap().success();
        traffic.hang_up();
        left.push(rows(project, &direct, url));
        if has_ended {
            assert!(
                left.len() > 2 && left.is_sorted() && left.iter().all(|rows| [8, 100].contains(rows)),
                "{url}: {left:?}"
            );
            return left;
        }
    }
}

#[test]
fn a_killed_write_to_disk_or_to_an_embedded_database() {
    let project = project(&(connection("duckdb") + &connection("sqlite")), 60_000);
    kill_in_time(&project, "t.parquet", "");
    kill_in_time(&project, "parts/", "--write-option partition_by=day");
    kill_in_time(&project, "db://duckdb/t", "");
    kill_in_time(&project, "db://sqlite/t", "--write-option partition_by=day");
}

#[test]
fn a_killed_write_to_a_bucket() {
    const CHANGES: &[&str] = &["PUT /", "POST /", "DELETE /"];
    let (project, server) = (project("", 100), Server::minio("private"));
    let kill = |place| {
        kill_at_each_message(&project, &server, |port| credentials("s3", port, SECRET), place, CHANGES)
    };
    kill(("s3://people/t.parquet", ""));
    // Some of these kills fall after the commit, between one partition's move and the next.
    let left = kill(("s3://people/parts/", "--write-option partition_by=day"));
    assert!(left.iter().filter(|&&rows| rows == 100).count() > 4, "{left:?}");
}

#[test]
fn a_killed_write_to_postgresql() {
    const CHANGES: &[&str] = &["CREATE", "COPY", "DELETE", "INSERT", "COMMIT"];
    let (project, server) = (project(&connection("postgresql"), 100), Server::postgres());
    for options in ["", "--write-option partition_by=day"] {
        kill_at_each_message(&project, &server, environment, ("db://postgresql/t", options), CHANGES);
    }
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let project = project(&connection("sqlite").replace("sqlite.db", "small/sqlite.db"), 60_000);
    fs::create_dir(project.path().join("small")).unwrap();
    for (place, url, words) in [
        ("small/t.csv", "small/t.csv", "No space left"),
        ("small/t.parquet", "small/t.parquet", "No space left"),
        ("small/parts/ --write-option partition_by=day", "small/parts", "No space left"),
        ("db://sqlite/t", "db://sqlite/t", "disk is full"),
    ] {
        // The disk is one of 1 MiB, which only this shell and its children can see.
        let script = format!(
            "mount -t tmpfs -o size=1m none small && \"$0\" run --from t=old.csv --to t={place} 2>/dev/null && \
             ! \"$0\" run --from t=new.csv --to t={place} && \"$0\" run id --from {url} --format csv && find small -name '*wadi*'"
        );
        let mut shell = Command::new("unshare");
        shell.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_wadi")]);
        let done = outcome(shell.current_dir(&project));
        assert_has(&done.stderr, &[&format!("cannot write {url}"), words]);
        assert_eq!(done.ok(), "id\n0\n1\n2\n3\n4\n5\n6\n7\n");
    }
}
