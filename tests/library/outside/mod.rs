//! Loaders, savers, formats and embedded SQL.

mod datasets;
mod formats;
mod lookup;
mod savers;
mod sql;

use serde_json::Value as Json;
use wadi::{Builder, Driver, Request, Result};
use wadi_tests::{json_with, wired};

use crate::files::Folder;

/// The modules `outside` and `kit` under these tables of `[nodes]`, with paths that start at the folder.
fn project(folder: &Folder, nodes: &str) -> Builder {
    wired(&["outside", "kit"], &format!("[nodes]\n{nodes}")).root(folder.path(""))
}

fn output(driver: &Driver, name: &str) -> Result<Json> {
    json_with(driver, name, Request::default())
}

/// A file's rows, with no declared types.
fn read(url: &str, options: &[(&str, &str)]) -> Result<Json> {
    let request =
        options.iter().fold(Request::default(), |request, (key, value)| request.read_option(*key, *value));
    json_with(&copier(), "t", request.node_from("t", url))
}

fn copy(from: &str, to: &str, options: &[(&str, &str)]) -> Result<wadi::Written> {
    let request =
        options.iter().fold(Request::default(), |request, (key, value)| request.write_option(*key, *value));
    Ok(copier().execute(&request.node_from("t", from).to(["t"], to))?.written.remove(0))
}

fn copier() -> Driver {
    wired(&[], "nodes.t.input = 'table'").build().unwrap()
}
