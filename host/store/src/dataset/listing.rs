//! Finds the files that a folder has or a glob matches.

use std::collections::HashSet;

use globset::GlobBuilder;
use wadi_graph::{Error, ErrorKind, Result};

use super::hive::is_hidden;
use crate::journal::as_committed;
use crate::volume::{Entry, Volume, join, missing};

pub(super) fn is_glob(key: &str) -> bool {
    key.contains(['*', '?', '['])
}

/// There must be some.
pub(super) fn files(volume: &dyn Volume, key: &str) -> Result<Vec<(String, Entry)>> {
    let files = matching(volume, key)?;
    match files.is_empty() {
        true if is_glob(key) => {
            Err(Error::new(ErrorKind::Io, format!("no file matches {}", volume.describe(key))))
        }
        true => Err(missing(volume, key)),
        false => Ok(files),
    }
}

/// Each with its path under the last folder that is named outright, in order of those.
pub(crate) fn matching(volume: &dyn Volume, key: &str) -> Result<Vec<(String, Entry)>> {
    // A folder may have brackets in its own name.
    let mut wild =
        key.match_indices(['*', '?', '[']).map(|(at, _)| key[..at].rfind('/').map_or(0, |slash| slash + 1));
    let is_real = |start: usize| {
        let end = key[start..].find('/').map_or(key.len(), |slash| start + slash);
        !key[start..end].contains('*') && std::path::Path::new(&volume.describe(&key[..end])).is_dir()
    };
    let (folder, pattern) =
        wild.find(|&start| !is_real(start)).map_or((key, "**"), |start| key.split_at(start));
    let pattern = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob = glob.map_err(Error::wrap(ErrorKind::Request, "it is not a valid glob"))?.compile_matcher();
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };

    let start = join(folder, "");
    let listed = as_committed(volume, volume.list(folder, depth)?, table_root(volume, folder))?;
    let above = |key: &String| Vec::from_iter(key.match_indices('/').map(|(end, _)| key[..end].to_owned()));
    let has_empty = listed.values().any(|entry| entry.size == 0);
    let folders: HashSet<_> = listed.keys().filter(|_| has_empty).flat_map(above).collect();
    let files = listed.into_iter().filter_map(|(key, entry)| {
        let path = key.strip_prefix(&start)?;
        // Some tools mark a folder with an empty object.
        let is_marker =
            entry.size == 0 && (folders.contains(&key) || !path.rsplit('/').next()?.contains('.'));
        (!is_hidden(path) && !is_marker && glob.is_match(path)).then(|| (path.to_owned(), entry))
    });
    let mut files: Vec<_> = files.collect();
    files.sort_by_cached_key(|(path, _)| natural_order(path));
    Ok(files)
}

/// What is in the folder above a partition, where its journal would be. A grant may not reach that far.
fn table_root(volume: &dyn Volume, folder: &str) -> Vec<Entry> {
    let mut root = folder.trim_end_matches('/');
    let partition = root;
    while root.rsplit('/').next().is_some_and(|last| last.contains('=')) {
        root = root.rsplit_once('/').map_or("", |(above, _)| above);
    }
    if root == partition { Vec::new() } else { volume.list(root, 1).unwrap_or_default() }
}

/// So that `part-2` comes before `part-10`.
fn natural_order(path: &str) -> (Vec<(usize, Vec<u8>)>, String) {
    let runs = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
        let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
        if run[0].is_ascii_digit() {
            (run.len() - zeros, run[zeros..].to_vec())
        } else {
            (usize::MAX, run.to_vec())
        }
    });
    (runs.collect(), path.to_owned())
}
