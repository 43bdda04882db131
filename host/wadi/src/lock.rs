//! wadi.lock: the releases that a project uses, and the protected tags that no later module may drop.

use std::collections::BTreeMap;
use std::io::ErrorKind::NotFound;
use std::path::PathBuf;

use wadi_data::io_error;
use wadi_grants::Grants;
use wadi_graph::attributes::Tag;
use wadi_graph::{Graph, Mark, Result, TagFilter, Wiring};
use wadi_manifest::{Lock, Locked};
use wadi_store::write_whole;

/// A project's wadi.lock, with what loading its modules has added.
pub struct LockFile {
    path: PathBuf,
    read: Lock,
    lock: Lock,
}

/// Whether the project gives or lifts this tag itself. Its word needs no keeping, and beats what is kept.
fn is_projects_word(wiring: &Wiring, grants: &Grants, node: &str, tag: &TagFilter) -> bool {
    let has_key = |tags: &BTreeMap<String, Tag>| tags.contains_key(&tag.key);
    let mounted = node.split_once('.').and_then(|(name, inner)| Some((wiring.mount.get(name)?, inner)));
    let own =
        wiring.nodes.get(node).into_iter().chain(mounted.and_then(|(mount, inner)| mount.nodes.get(inner)));
    grants.is_lifted(node)
        || mounted.is_some_and(|(mount, _)| has_key(&mount.tag))
        || own.into_iter().any(|attributes| has_key(&attributes.tag))
}

impl LockFile {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let lock = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == NotFound => Ok(Lock::default()),
            read => read.map_err(io_error).and_then(|text| Lock::parse(&text)),
        };
        let lock = lock.map_err(|error| error.context(format!("cannot use {}", path.display())))?;
        Ok(Self { read: lock.clone(), lock, path })
    }

    pub(crate) fn marks(&self, tag: &TagFilter, wiring: &Wiring, grants: &Grants) -> Vec<Mark> {
        let kept = self.lock.tags.get(&tag.to_string()).into_iter().flatten();
        let kept = kept.filter(|(node, _)| !is_projects_word(wiring, grants, node, tag));
        kept.flat_map(|(_, marks)| marks.iter().cloned()).collect()
    }

    /// Adds what these graphs' modules declare.
    pub(crate) fn learn<'a>(
        &mut self,
        graphs: impl Iterator<Item = &'a Graph>,
        tags: &[&TagFilter],
        wiring: &Wiring,
        grants: &Grants,
    ) {
        for graph in graphs {
            for tag in tags {
                for node in
                    graph.bearers(tag).into_iter().filter(|node| !is_projects_word(wiring, grants, node, tag))
                {
                    let kept = self
                        .lock
                        .tags
                        .entry(tag.to_string())
                        .or_default()
                        .entry(node.to_owned())
                        .or_default();
                    kept.extend(graph.marks(&[node], |node| grants.is_lifted(node)));
                }
            }
        }
    }

    /// Each source's release, as it would be written.
    pub fn modules(&self) -> &BTreeMap<String, Locked> {
        &self.lock.modules
    }

    pub(crate) fn set_modules(&mut self, modules: BTreeMap<String, Locked>) {
        self.lock.modules = modules;
    }

    pub fn has_changed(&self) -> bool {
        self.lock != self.read
    }

    /// Only if it has changed.
    pub fn write(&self) -> Result<()> {
        let written = self.has_changed().then(|| write_whole(&self.path, self.lock.to_toml()?.as_bytes()));
        written
            .unwrap_or(Ok(()))
            .map_err(|error| error.hint("run `wadi check` once where it can be written, and commit it"))
    }
}
