//! Keeps the protected tags that modules declare, so that no later module can drop one.

use std::io::ErrorKind::NotFound;
use std::path::PathBuf;

use wadi_data::io_error;
use wadi_graph::attributes::Tag;
use wadi_graph::{Graph, Mark, Result, TagFilter, Wiring};
use wadi_manifest::Lock;
use wadi_store::write_whole;

use crate::grants::Grants;

pub(crate) const LOCK_FILE: &str = "wadi.lock";

pub(crate) struct LockFile {
    path: PathBuf,
    lock: Lock,
}

/// Whether the project gives or lifts this tag itself. Its word needs no keeping, and beats what is kept.
fn is_projects_word(wiring: &Wiring, grants: &Grants, node: &str, tag: &TagFilter) -> bool {
    let has_key = |tags: &std::collections::BTreeMap<String, Tag>| tags.contains_key(&tag.key);
    let mounted = node.split_once('.').and_then(|(name, inner)| Some((wiring.mount.get(name)?, inner)));
    let own =
        wiring.nodes.get(node).into_iter().chain(mounted.and_then(|(mount, inner)| mount.nodes.get(inner)));
    grants.is_lifted(node)
        || mounted.is_some_and(|(mount, _)| has_key(&mount.tag))
        || own.into_iter().any(|attributes| has_key(&attributes.tag))
}

impl LockFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        let lock = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == NotFound => Ok(Lock::default()),
            read => read.map_err(io_error).and_then(|text| Lock::parse(&text)),
        };
        Ok(Self {
            lock: lock.map_err(|error| error.context(format!("cannot use {}", path.display())))?,
            path,
        })
    }

    pub fn marks(&self, tag: &TagFilter, wiring: &Wiring, grants: &Grants) -> Vec<Mark> {
        let kept = self.lock.tags.get(&tag.to_string()).into_iter().flatten();
        let kept = kept.filter(|(node, _)| !is_projects_word(wiring, grants, node, tag));
        kept.flat_map(|(_, marks)| marks.iter().cloned()).collect()
    }

    /// Adds what these graphs' modules declare, and writes the file if that is new.
    pub fn learn<'a>(
        self,
        graphs: impl Iterator<Item = &'a Graph>,
        tags: &[&TagFilter],
        wiring: &Wiring,
        grants: &Grants,
    ) -> Result<()> {
        let mut lock = self.lock.clone();
        for graph in graphs {
            for tag in tags {
                for node in
                    graph.bearers(tag).into_iter().filter(|node| !is_projects_word(wiring, grants, node, tag))
                {
                    let kept =
                        lock.tags.entry(tag.to_string()).or_default().entry(node.to_owned()).or_default();
                    kept.extend(graph.marks(&[node], |node| grants.is_lifted(node)));
                }
            }
        }
        if lock == self.lock {
            return Ok(());
        }
        write_whole(&self.path, lock.to_toml()?.as_bytes()).map_err(|error| {
            error
                .hint("it keeps the tags that modules declare; run `wadi check` once where it can be written")
        })
    }
}
