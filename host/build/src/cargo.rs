//! Runs Cargo on a module's crate.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use wadi_graph::{Error, ErrorKind, Result};

use crate::toolchain::{TARGET, Toolchain, succeeds};
use crate::{BuildEvent, io_error, write_unsynced};

const SETTINGS: [&str; 3] = [
    // Overflow in a node is an error, not a wrapped number.
    "profile.release.overflow-checks=true",
    // Functions keep their names until they are rewritten.
    "profile.release.strip='debuginfo'",
    // Many crates link getrandom and never call it. It does not build for Wasm unless it is told to fail.
    r#"target.wasm32-unknown-unknown.rustflags=['--cfg=getrandom_backend="unsupported"', '-Ctarget-feature=+simd128']"#,
];

/// Names each dependency's files by its name and version, so that a module holds no path of this machine. In
/// `rustflags`, a folder would differ from project to project, and they could not share their builds.
const COMPILER: &str = r#"#!/bin/sh
[ -n "$CARGO_MANIFEST_DIR" ] || exec "$@"
exec "$@" "--remap-path-prefix=$CARGO_MANIFEST_DIR=/$CARGO_PKG_NAME-$CARGO_PKG_VERSION"
"#;

pub(crate) struct Cargo<'a> {
    pub toolchain: &'a Toolchain,
    pub folder: &'a Path,
    /// One for every module on the machine, so that the SDK's dependencies are built once.
    pub target: PathBuf,
}

pub(crate) struct Artifact {
    pub module: PathBuf,
    /// Every local file that it was made from.
    pub sources: Vec<PathBuf>,
}

/// The part of Cargo's JSON messages that matters here.
#[derive(Deserialize)]
struct Built {
    package_id: String,
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

fn failed(output: String) -> Error {
    Error::new(ErrorKind::Module, "its crate does not build").cause(output)
}

impl Cargo<'_> {
    fn command(&self, subcommand: &str) -> Command {
        let mut command = self.toolchain.command("cargo");
        command.current_dir(self.folder).arg(subcommand).args([
            "--release",
            "--target",
            TARGET,
            "--color",
            "never",
        ]);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["--config", setting]))
            .arg("--target-dir")
            .arg(&self.target);
        // ahash would otherwise build a random seed into the module.
        command.env("CONST_RANDOM_SEED", "wadi").env("RUSTC_WRAPPER", self.compiler());
        command
    }

    fn compiler(&self) -> PathBuf {
        self.target.join("rustc-without-paths")
    }

    fn provide_compiler(&self) -> Result<()> {
        let path = self.compiler();
        if fs::read(&path).ok().as_deref() != Some(COMPILER.as_bytes()) {
            write_unsynced(&path, COMPILER.as_bytes())?;
        }
        fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).map_err(io_error(&path))
    }

    /// With `distrust`, the workspace's own crates are built again whatever Cargo thinks of them.
    pub fn build(&self, distrust: bool, observer: &dyn Fn(BuildEvent<'_>)) -> Result<Artifact> {
        self.provide_compiler()?;
        let mut locate = self.toolchain.command("cargo");
        locate.current_dir(self.folder).args(["locate-project", "--workspace", "--message-format", "plain"]);
        let workspace = succeeds(&mut locate).map_err(failed)?;
        // Cargo knows a crate by its path inside its workspace, so it would take one project's
        // `modules/features` for another's.
        let last_built = self.target.join("last-workspace");
        if distrust || fs::read_to_string(&last_built).ok().as_ref() != Some(&workspace) {
            succeeds(self.command("clean").arg("--workspace")).map_err(failed)?;
            write_unsynced(&last_built, workspace.as_bytes())?;
        }

        let messages = self.compile(observer)?;
        let built: Vec<Built> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let mut files = built.iter().rev().flat_map(|built| &built.filenames);
        let module = files.find(|file| file.extension().is_some_and(|extension| extension == "wasm"));
        let module = module.ok_or_else(|| failed("Cargo made no .wasm file".into()))?.clone();

        let workspace = PathBuf::from(workspace.trim_end());
        let mut sources = dependencies(&module.with_extension("d"))?;
        sources.retain(|source| !source.starts_with(&self.target));
        sources.extend(
            built
                .into_iter()
                .filter(|built| built.package_id.starts_with("path+"))
                .map(|built| built.manifest_path),
        );
        sources.extend([workspace.with_file_name("Cargo.lock"), workspace]);
        Ok(Artifact { module, sources })
    }

    /// Gives Cargo's JSON messages.
    fn compile(&self, observer: &dyn Fn(BuildEvent<'_>)) -> Result<String> {
        let mut command = self.command("rustc");
        command.args(["--lib", "--crate-type", "cdylib", "--message-format", "json-render-diagnostics"]);
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut cargo = spawned.map_err(io_error(Path::new("cargo")))?;
        let (mut stdout, stderr) = (cargo.stdout.take().expect("piped"), cargo.stderr.take().expect("piped"));
        let (mut messages, mut diagnostics) = (String::new(), String::new());
        std::thread::scope(|scope| {
            scope.spawn(|| stdout.read_to_string(&mut messages));
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                if is_status(&line) {
                    observer(BuildEvent::Status(line.trim()));
                } else {
                    diagnostics.extend([&line, "\n"]);
                }
            }
        });
        if !cargo.wait().is_ok_and(|status| status.success()) {
            return Err(failed(diagnostics));
        }
        if !diagnostics.is_empty() {
            observer(BuildEvent::Warnings(diagnostics.trim_end()));
        }
        Ok(messages)
    }
}

/// Cargo right-aligns a status line's verb in twelve columns.
fn is_status(line: &str) -> bool {
    line.split_at_checked(12).is_some_and(|(verb, rest)| {
        let verb = verb.trim_start();
        rest.starts_with(' ') && verb.starts_with(char::is_uppercase) && verb.chars().all(char::is_alphabetic)
    })
}

/// Reads a rule in Make's notation: `target: first second\ with\ spaces`.
fn dependencies(path: &Path) -> Result<Vec<PathBuf>> {
    let rule = fs::read_to_string(path).map_err(io_error(path))?.replace("\\ ", "\0");
    Ok(rule.split_ascii_whitespace().skip(1).map(|file| file.replace('\0', " ").into()).collect())
}
