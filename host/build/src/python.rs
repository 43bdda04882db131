//! Builds the one component that runs every Python module.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use wadi_graph::{Error, ErrorKind, Result};

use crate::toolchain::succeeds;
use crate::{BuildEvent, CrateBuilder, io_error, sdk};

const COMPONENTIZE: &str = "componentize-py==0.25.1";

impl CrateBuilder<'_> {
    /// The path of the interpreter, which is built if this version of the SDK has not been yet.
    pub fn python_interpreter(&self) -> Result<PathBuf> {
        let digest = blake3::hash(format!("{COMPONENTIZE} {}", sdk::PYTHON.digest()).as_bytes()).to_hex();
        let component = self.cache.join("built").join(format!("python-{}.wasm", &digest[..32]));
        if component.exists() {
            return Ok(component);
        }
        let _lock = self.lock("python")?;
        if component.exists() {
            return Ok(component);
        }
        (self.observer)(BuildEvent::Status("building the Python interpreter, which is needed only once"));
        let scratch = tempfile::tempdir_in(self.cache).map_err(io_error(self.cache))?;
        let (folder, programs) = (scratch.path().join(sdk::FOLDER), scratch.path().join("venv/bin"));
        sdk::PYTHON.unpack(scratch.path())?;
        let mut componentize = Command::new(programs.join("componentize-py"));
        // It would search the machine's own packages, and keep the environment in its snapshot.
        componentize.env_clear().current_dir(&folder);
        componentize
            .args("-d wit -w interpreter componentize wadi_interpreter -p sdk/python -o out.wasm".split(' '));
        succeeds(Command::new("python3").args(["-m", "venv"]).arg(scratch.path().join("venv")))
            .and_then(|_| {
                succeeds(Command::new(programs.join("pip")).args(["install", "--quiet", COMPONENTIZE]))
            })
            .and_then(|_| succeeds(&mut componentize))
            .map_err(|cause| {
                Error::new(ErrorKind::Module, "cannot build the Python interpreter")
                    .cause(cause)
                    .hint("that takes python3 with venv, and pip's package index")
            })?;
        let built = folder.join("out.wasm");
        crate::write_unsynced(&component, &fs::read(&built).map_err(io_error(&built))?).map(|()| component)
    }
}
