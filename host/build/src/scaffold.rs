//! What `wadi new` writes: the marketing example, with a workspace and a copy of the SDK.

use std::fs;
use std::path::Path;

use wadi_graph::{Error, ErrorKind, Result};

use crate::{io_error, sdk};

const MODULE_MANIFEST: &str = r#"[package]
name = "features"
version = "0.1.0"
edition = "2024"

[dependencies]
serde = { version = "1", features = ["derive"] }
wadi-sdk.workspace = true
"#;

pub fn new_project(folder: &Path) -> Result<()> {
    let workspace = format!(
        r#"[workspace]
resolver = "3"
members = ["modules/*"]
exclude = ["{}"]

[workspace.dependencies]
# wadi keeps this copy of the SDK in step with itself, and restores it in a fresh clone.
wadi-sdk = {{ path = "{}" }}
"#,
        sdk::FOLDER,
        sdk::CRATE
    );
    let ignored = format!("/{}/\n/build/\n/target/\n", sdk::FOLDER);
    let files = [
        ("wadi.toml", include_str!("../../../examples/marketing/wadi.toml")),
        ("data/marketing.csv", include_str!("../../../examples/marketing/data/marketing.csv")),
        (
            "modules/features/src/lib.rs",
            include_str!("../../../examples/marketing/modules/features/src/lib.rs"),
        ),
        ("modules/features/Cargo.toml", MODULE_MANIFEST),
        ("Cargo.toml", &workspace),
        // The versions that are tested, and that other projects on the machine have built. Cargo drops what is not used.
        ("Cargo.lock", include_str!("../../../examples/Cargo.lock")),
        (".gitignore", &ignored),
    ];
    if let Some(path) =
        files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
    {
        return Err(Error::new(ErrorKind::Io, format!("{} already exists", path.display()))
            .hint("name a new or empty folder"));
    }
    for (name, contents) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, contents))
            .map_err(io_error(&path))?;
    }
    sdk::RUST.unpack(folder)
}
