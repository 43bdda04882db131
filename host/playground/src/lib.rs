//! Builds the browser playground, and serves a project in it. `core/` and `web/` are the playground itself.

mod project;
mod server;
mod site;

use std::fs;
use std::path::{Path, PathBuf};

pub use server::serve;
pub use site::{export, site};
use wadi::Result;
use wadi::data::io_error;

/// The file itself, or those in a folder at any depth. Hidden ones and links inside it are left out.
fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let (mut unread, mut files) = (vec![path.to_owned()], Vec::new());
    while let Some(path) = unread.pop() {
        if !path.is_dir() {
            files.extend(path.is_file().then_some(path));
            continue;
        }
        for entry in fs::read_dir(path).map_err(io_error)? {
            let entry = entry.map_err(io_error)?;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            unread.extend((!is_hidden && !entry.path().is_symlink()).then(|| entry.path()));
        }
    }
    files.sort();
    Ok(files)
}
