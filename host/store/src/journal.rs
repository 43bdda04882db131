//! Replaces several files in one step, on storage that can replace only one.
//!
//! New files are staged under names that readers skip. Writing the journal, which lists what is to move
//! and to go, is the commit. If the process dies before the moves are made, readers see the files as the
//! journal has them, and the next writer finishes the moves.

use std::collections::HashMap;
use std::io::Read;

use serde::{Deserialize, Serialize};
use wadi_graph::{Error, ErrorKind, Result};

use crate::volume::{Entry, Volume, join};

pub(crate) const PREFIX: &str = "_wadi-";
const SUFFIX: &str = ".commit";
const VERSION: u32 = 1;
const LARGEST: u64 = 64 << 20;

/// Keys start at the journal's own folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Journal {
    version: u32,
    /// From a staged file to its place.
    moves: Vec<(String, String)>,
    removes: Vec<String>,
}

/// The journals among a listing, oldest first, each with its folder.
fn journals<'a>(volume: &dyn Volume, listed: &'a [Entry]) -> Result<Vec<(&'a Entry, &'a str, Journal)>> {
    let mut found = Vec::new();
    for entry in listed {
        let (folder, name) = entry.key.rsplit_once('/').unwrap_or(("", &entry.key));
        if name.starts_with(PREFIX) && name.ends_with(SUFFIX) {
            let journal = Journal::read(volume, entry);
            found.push((
                entry,
                folder,
                journal
                    .map_err(|error| error.context(format!("cannot use {}", volume.describe(&entry.key))))?,
            ));
        }
    }
    found.sort_by_key(|(entry, ..)| &entry.key);
    Ok(found)
}

/// Each listed file under the key that it has once every journal is carried out. `above` is a listing of
/// folders above those files, which may have journals too.
pub(crate) fn as_committed(
    volume: &dyn Volume,
    listed: Vec<Entry>,
    above: Vec<Entry>,
) -> Result<HashMap<String, Entry>> {
    let all = [listed, above].concat();
    let mut files: HashMap<_, _> = all.iter().map(|entry| (entry.key.clone(), entry.clone())).collect();
    for (_, folder, journal) in journals(volume, &all)? {
        journal.removes.iter().for_each(|key| _ = files.remove(&join(folder, key)));
        for (from, to) in &journal.moves {
            files.remove(&join(folder, from)).map(|staged| files.insert(join(folder, to), staged));
        }
    }
    Ok(files)
}

/// Carries out what earlier writers of this folder committed.
pub(crate) fn recover(volume: &dyn Volume, folder: &str) -> Result<()> {
    let listed = volume.list(folder, 1)?;
    journals(volume, &listed)?
        .into_iter()
        .try_for_each(|(entry, folder, journal)| journal.carry_out(volume, folder, &entry.key))
}

impl Journal {
    pub fn new(moves: Vec<(String, String)>, removes: Vec<String>) -> Self {
        Self { version: VERSION, moves, removes }
    }

    fn read(volume: &dyn Volume, entry: &Entry) -> Result<Self> {
        let text = wadi_data::BlobReader::new(&volume.open(entry, &entry.key)?).take(LARGEST);
        let journal: Self = serde_json::from_reader(std::io::BufReader::new(text))
            .map_err(Error::wrap(ErrorKind::Data, "it is not a journal"))?;
        let leaves = |key: &String| key.split(['/', '\\']).any(|part| matches!(part, "" | "." | ".."));
        let moves_out = journal.moves.iter().any(|(from, to)| leaves(from) || leaves(to));
        if journal.version != VERSION || moves_out || journal.removes.iter().any(leaves) {
            return Err(Error::new(
                ErrorKind::Data,
                "it is from a later wadi, or names files outside its folder",
            ));
        }
        Ok(journal)
    }

    /// Writes it, and gives its key. `id` ascends with time.
    pub fn commit(&self, volume: &dyn Volume, folder: &str, id: &str) -> Result<String> {
        let key = join(folder, &format!("{PREFIX}{id}{SUFFIX}"));
        let draft = volume.create(&key)?;
        draft.append(&serde_json::to_vec(self).expect("it is only text"))?;
        draft.prepare().and_then(|()| draft.commit()).map(|()| key)
    }

    /// Can be done again from any point.
    pub fn carry_out(&self, volume: &dyn Volume, folder: &str, own_key: &str) -> Result<()> {
        let staged: HashMap<_, _> =
            volume.list(folder, 1)?.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
        crate::save::in_parallel(&self.moves, |(from, to)| {
            let Some(from) = staged.get(&join(folder, from)) else { return Ok(()) };
            // Another writer may be carrying it out too.
            volume.rename(from, &join(folder, to)).or_else(|error| match volume.find(&from.key) {
                Ok(None) if matches!(volume.find(&join(folder, to)), Ok(Some(_))) => Ok(()),
                _ => Err(error),
            })
        })?;
        crate::save::in_parallel(&self.removes, |key| volume.remove(&join(folder, key)))?;
        volume.remove(own_key)
    }
}
