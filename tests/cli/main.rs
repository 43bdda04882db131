//! The `wadi` command, end to end.

mod absenteeism;
mod building;
mod clouds;
mod commands;
mod compile_errors;
mod databases;
mod digits;
mod docs;
mod formats;
mod generated;
mod hub;
mod interruptions;
mod lineage;
mod operating;
mod projects;
mod serving;
mod strangers;
mod streams;

use std::fs;
use std::path::Path;
use std::process::Command;

use wadi_tests::servers::Environment;

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// What a run that failed says. It prints no data.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!((self.code, self.stdout.as_str()), (1, ""), "{}", self.stderr);
        self.stderr
    }
}

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wadi"));
    command.args(arguments.split_whitespace()).current_dir(folder);
    command
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn wadi(folder: impl AsRef<Path>, arguments: &str) -> Outcome {
    outcome(&mut command(folder.as_ref(), arguments))
}

/// A project with no modules, which can still copy the table `t`.
pub const COPIER: &[u8] = b"nodes.t.input = 'table'";

/// With these variables, and none of this machine's own credentials.
pub fn command_in(folder: impl AsRef<Path>, environment: &Environment, arguments: &str) -> Command {
    let mut command = command(folder.as_ref(), arguments);
    for (name, _) in std::env::vars()
        .filter(|(name, _)| ["AWS_", "AZURE_", "GOOGLE_", "PG"].iter().any(|start| name.starts_with(start)))
    {
        command.env_remove(name);
    }
    command.env("NO_PROXY", "127.0.0.1").envs(environment.iter().cloned());
    command
}

pub fn wadi_in(folder: impl AsRef<Path>, environment: &Environment, arguments: &str) -> Outcome {
    outcome(&mut command_in(folder, environment, arguments))
}

/// A temporary folder with these files.
pub fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}
