//! Finds a Rust toolchain that can build for Wasm, or installs one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wadi_graph::{Error, ErrorKind, Result};

use crate::BuildEvent;

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";
/// The oldest that conda-forge has with the Wasm target and that builds the SDK.
const CONDA_RUST: &str = "1.96.0";

pub struct Toolchain {
    /// Where its programs are, if not on `PATH`.
    bin: Option<PathBuf>,
}

impl Toolchain {
    /// Prefers one that the machine has. Otherwise it installs one in the cache from conda-forge, which
    /// changes nothing else, or failing that adds the target with rustup.
    pub fn provide(cache: &Path, observer: &dyn Fn(BuildEvent<'_>)) -> Result<Self> {
        let prefix = cache.join(format!("rust-{CONDA_RUST}"));
        let (own, system, marker) =
            (Self { bin: Some(prefix.join("bin")) }, Self { bin: None }, prefix.join("installed"));
        if marker.exists() {
            return Ok(own);
        }
        if system.has_target() {
            return Ok(system);
        }
        let missing = |cause: String| {
            Error::new(ErrorKind::Module, "no Rust toolchain here can build for Wasm")
                .cause(cause)
                .hint(format!("install Rust from https://rustup.rs, then run `rustup target add {TARGET}`"))
        };
        if let Some(conda) = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find(|program| succeeds(Command::new(program).arg("--version")).is_ok())
        {
            observer(BuildEvent::Status(&format!(
                "installing Rust {CONDA_RUST} for Wasm in {}",
                prefix.display()
            )));
            // What an interrupted install left.
            _ = std::fs::remove_dir_all(&prefix);
            let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
            let mut create = Command::new(conda);
            create.args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ]);
            succeeds(create.arg(&prefix).args(packages)).map_err(missing)?;
            return crate::write_unsynced(&marker, b"").map(|()| own);
        }
        observer(BuildEvent::Status(&format!("running `rustup target add {TARGET}`")));
        succeeds(Command::new("rustup").args(["target", "add", TARGET])).map_err(missing)?;
        Ok(system)
    }

    fn has_target(&self) -> bool {
        let printed = succeeds(self.command("rustc").args(["--print", "target-libdir", "--target", TARGET]));
        printed.is_ok_and(|folder| Path::new(folder.trim()).exists())
    }

    /// One of its programs, clear of settings that were meant for a native build.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.as_ref().map_or(program.into(), |bin| bin.join(program)));
        for inherited in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_BUILD_DIR"] {
            command.env_remove(inherited);
        }
        if let Some(bin) = &self.bin {
            let path = env::var_os("PATH").unwrap_or_default();
            command.env(
                "PATH",
                env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path))).unwrap_or(path),
            );
            command.env_remove("RUSTC").env_remove("CARGO");
        }
        command
    }
}

/// The program's stdout, or why it failed.
pub fn succeeds(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(String::from_utf8_lossy(&output.stderr).into_owned())
}
