//! Publishing, finding and pinning modules.

mod faults;
mod registry;
mod releases;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use wadi_tests::servers::Environment;

use crate::{Outcome, folder_with, wadi_in};

/// Someone with a folder, a cache and a Docker config of their own, and no program to run but those in `bin/`.
struct User {
    folder: TempDir,
    environment: Environment,
}

impl User {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = folder_with(files);
        let places =
            [("WADI_CACHE_DIR", "cache"), ("DOCKER_CONFIG", "docker"), ("HOME", "home"), ("PATH", "bin")];
        let environment =
            places.map(|(name, path)| (name, folder.path().join(path).to_str().unwrap().to_owned())).into();
        Self { folder, environment }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn forget_downloads(&self) {
        _ = fs::remove_dir_all(self.path("cache/hub"));
    }

    fn wadi(&self, arguments: &str) -> Outcome {
        wadi_in(&self.folder, &self.environment, arguments)
    }

    /// A module whose one view, `answer`, has this one number.
    fn publish(&self, answer: u8, reference_and_flags: &str) -> Outcome {
        self.write("answer.sql", format!("CREATE VIEW answer AS SELECT {answer} AS n;"));
        self.wadi(&format!("publish answer.sql {reference_and_flags}"))
    }

    #[track_caller]
    fn answer(&self, flags: &str) -> u64 {
        self.wadi(&format!("run answer --format json {flags}")).json()["answer"][0]["n"].as_u64().unwrap()
    }

    #[track_caller]
    fn found(&self, query: &str) -> Vec<String> {
        let listings = self.wadi(&format!("search --format json {query}")).json();
        listings
            .as_array()
            .unwrap()
            .iter()
            .map(|listing| listing["repository"].as_str().unwrap().to_owned())
            .collect()
    }
}
