//! Decides for each pass whether it runs or is played back, and keeps what is worth keeping.
//!
//! A held value is known by its content if it is small or is kept, so an equal one stops a change from
//! spreading. Any other is known by its pass's key, and after a hit it is made only if a later pass misses.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError};
use std::time::Duration;

use wadi_graph::Result;
use wadi_graph::plan::{HeldId, Kind, Pass, Source};

use super::tape::{HeldValue, Index, Playback, Recording, Tape};
use super::{Cache, Key, Label, frames};
use crate::values::chunks::Chunks;
use crate::{CacheUse, Environment, Keeping, OpenTable};

/// Hashing or keeping this much costs less than a millisecond.
const SMALL: u64 = 256 << 10;

type Held = [Option<Arc<Chunks>>];
type Parts = Vec<(String, Key)>;

pub(crate) enum Start<'a> {
    /// This pass must run first, for a value that its hit left out.
    After(usize),
    Play(Arc<Playback>),
    Run(Option<Recording<'a>>),
}

struct Known {
    label: String,
    digest: Option<Key>,
    /// The work that a hit of its pass puts off.
    put_off: Duration,
}

pub(crate) struct PassMemo<'a> {
    environment: Environment<'a>,
    cache: &'a dyn Cache,
    known: HashMap<HeldId, Known>,
    /// Each value that a hit left out, and its pass.
    unmade: HashMap<HeldId, usize>,
    /// Why each pass that has been looked up and has not ended is to run.
    misses: HashMap<usize, String>,
}

/// What a pass holds that follows from its key. What a saver wrote does not.
fn outputs(pass: &Pass) -> impl Iterator<Item = (HeldId, &str)> {
    pass.operations.iter().filter_map(|operation| match operation.kind {
        Kind::Hold { held, .. } | Kind::Reduce { held, .. } => Some((held, operation.label.as_str())),
        _ => None,
    })
}

fn key_of(parts: &Parts) -> Key {
    parts
        .iter()
        .fold(&mut blake3::Hasher::new(), |hasher, (_, part)| hasher.update(part.as_bytes()))
        .finalize()
}

fn content(chunks: &Chunks) -> Option<Key> {
    frames::encode(chunks.arrays()).ok().map(|frame| blake3::hash(&frame))
}

impl<'a> PassMemo<'a> {
    pub fn new(environment: Environment<'a>) -> Option<Self> {
        let (known, unmade, misses) = Default::default();
        Some(Self { environment, cache: environment.cache?, known, unmade, misses })
    }

    fn pass(&self, index: usize) -> &'a Pass {
        &self.environment.prepared.plan().expect("it is running").passes[index]
    }

    /// Whether a pass that was put off may yet read this value.
    pub fn still_needs(&self, place: HeldId) -> bool {
        self.unmade.values().any(|&pass| self.pass(pass).reads.binary_search(&place).is_ok())
    }

    /// All that a pass's results follow from; or why that cannot be known.
    fn parts(&mut self, index: usize, held: &Held, tables: &[OnceLock<OpenTable>]) -> Result<Parts, String> {
        let Environment { prepared, cutting, .. } = self.environment;
        let (signature, hash) = (prepared.signature(index), |text: String| blake3::hash(text.as_bytes()));
        let mut parts = vec![(
            "how its nodes are wired".into(),
            hash(format!("{} {cutting:?}", signature.steps.clone()?)),
        )];
        let code = |&module| {
            (format!("the module `{}`", prepared.graph.slot(module)), hash(prepared.modules[module].digest()))
        };
        parts.extend(signature.modules.iter().map(code));
        if let Source::Scan { scan, .. } = self.pass(index).source {
            let (OpenTable { source, types }, label) =
                (tables[scan].get().ok_or("its table is not open")?, &self.pass(index).label);
            let version = source
                .version()
                .ok_or_else(|| format!("{label} has no version that could show it unchanged"))?;
            parts.push((label.clone(), hash(format!("{version} {types:?}"))));
        }
        for &place in &signature.reads {
            // Only a binding or what a saver wrote is new here.
            let Known { label, digest, .. } = self.known.entry(place).or_insert_with(|| Known {
                label: prepared
                    .planned
                    .bindings
                    .get(place)
                    .map_or("what was saved".into(), |own| own.label.clone()),
                digest: held[place].as_deref().and_then(content),
                put_off: Duration::ZERO,
            });
            parts.push((
                label.clone(),
                digest.ok_or_else(|| format!("{label} cannot be shown to be unchanged"))?,
            ));
        }
        Ok(parts)
    }

    fn look_up(&self, index: usize, parts: &Parts) -> Result<Arc<Playback>, String> {
        let subject =
            format!("{} of {}", self.environment.prepared.signature(index).subject, self.pass(index).label);
        let changes = self.cache.changes(&subject, parts);
        self.cache.open(&key_of(parts)).and_then(Playback::of).ok_or_else(|| match changes {
            None => "it has not run before".into(),
            Some(changed) if changed.is_empty() => "nothing changed, but it is not in the cache".into(),
            Some(changed) => format!("{} changed", changed.join(" and ")),
        })
    }

    pub fn start(&mut self, index: usize, held: &Held, tables: &[OnceLock<OpenTable>]) -> Start<'a> {
        let (pass, is_put_off) = (self.pass(index), self.is_late(index));
        let parts = self.parts(index, held, tables);
        if is_put_off {
            self.misses.insert(index, "a later pass needs a value of it that was too large to keep".into());
        } else if !self.misses.contains_key(&index) {
            match parts.clone().and_then(|parts| self.look_up(index, &parts)) {
                Ok(playback) => return Start::Play(playback),
                Err(reason) => _ = self.misses.insert(index, reason),
            }
        }
        if let Some(&earlier) = pass.reads.iter().find_map(|place| self.unmade.get(place)) {
            return Start::After(earlier);
        }
        let put_off = pass.reads.iter().filter_map(|place| self.known.get(place)).map(|known| known.put_off);
        Start::Run((parts.is_ok() && !is_put_off).then(|| Recording::new(self.cache, put_off.sum())))
    }

    pub fn played(&mut self, index: usize, playback: &Playback, held: &mut Held) -> Result<CacheUse> {
        for ((place, label), HeldValue { digest, frame }) in
            outputs(self.pass(index)).zip(&playback.index.held)
        {
            held[place] = frame
                .map(|frame| playback.arrays(frame))
                .transpose()?
                .map(|arrays| Arc::new(Chunks::new(arrays)));
            self.unmade.extend(frame.is_none().then_some((place, index)));
            let put_off = if frame.is_none() { playback.index.work } else { Duration::ZERO };
            self.known
                .insert(place, Known { label: label.to_owned(), digest: Some((*digest).into()), put_off });
        }
        Ok(CacheUse::Hit)
    }

    /// Whether a pass is running only for what its hit left out. The rest of it has been reported.
    pub fn is_late(&self, index: usize) -> bool {
        self.unmade.values().any(|&own| own == index)
    }

    /// `found` has the pass's rows, checks, summaries and work. There is no recording if anything failed.
    pub fn ran(
        &mut self,
        index: usize,
        recording: Option<&Recording<'a>>,
        mut found: Index,
        held: &Held,
        tables: &[OnceLock<OpenTable>],
    ) -> CacheUse {
        let (pass, reason) = (self.pass(index), self.misses.remove(&index).unwrap_or_default());
        if self.is_late(index) {
            self.unmade.retain(|_, own| *own != index);
            // Its file has changed since its hit, so its values may not be what their digests say.
            if self.parts(index, held, tables).is_err() {
                outputs(pass)
                    .for_each(|(place, _)| _ = self.known.get_mut(&place).map(|known| known.digest = None));
            }
            return CacheUse::Miss { reason, keeping: Keeping::NotKept };
        }
        // Asked again, since a file may have changed while it was read.
        let key = recording.and_then(|_| self.parts(index, held, tables).ok()).map(|parts| key_of(&parts));
        found.work += recording.map_or(Duration::ZERO, |recording| recording.earlier_work);
        let mut tape =
            recording.and_then(|own| own.tape.lock().unwrap_or_else(PoisonError::into_inner).take());
        let is_quick = found.work < self.cache.least_work();
        tape.take_if(|_| key.is_none() || is_quick);

        for (position, (place, label)) in outputs(pass).enumerate() {
            let arrays = held[place].as_deref().map(Chunks::arrays);
            let size = arrays.map_or(0, frames::size);
            let is_kept = size <= SMALL
                || tape.as_ref().is_some_and(|tape| self.cache.affords(found.work, tape.bytes + size));
            let encoded = arrays.filter(|_| is_kept).and_then(|arrays| frames::encode(arrays).ok());
            let by_origin = || key.map(|key| blake3::keyed_hash(key.as_bytes(), &position.to_le_bytes()));
            let digest = encoded.as_deref().map(blake3::hash).or_else(by_origin);
            // A pass that writes cannot be run late, or it would write twice.
            tape.take_if(|tape| encoded.is_none() && !tape.index.morsels.is_empty());
            if let (Some(Tape { draft, bytes, .. }), Some(digest)) = (&mut tape, digest) {
                found.held.push(HeldValue {
                    digest: digest.into(),
                    frame: encoded.as_ref().map(|frame| draft.push(frame)),
                });
                *bytes += if is_kept { size } else { 0 };
            }
            let put_off = if tape.is_some() && encoded.is_none() { found.work } else { Duration::ZERO };
            self.known.insert(place, Known { label: label.to_owned(), digest, put_off });
        }

        let otherwise = match (key, &tape) {
            (Some(_), None) if is_quick => Keeping::TooQuick,
            (Some(_), None) => Keeping::TooLarge,
            _ => Keeping::NotKept,
        };
        let is_stored = tape.zip(key).is_some_and(|(Tape { mut draft, index: recorded, .. }, key)| {
            let prepared = self.environment.prepared;
            let subject =
                Some(&prepared.signature(index).subject).filter(|own| !own.is_empty()).unwrap_or(&pass.label);
            let label = Label { subject: subject.clone(), work: found.work };
            serde_json::to_vec(&Index { morsels: recorded.morsels, ..found }).is_ok_and(|index| {
                draft.push(&index);
                draft.commit(&key, label)
            })
        });
        CacheUse::Miss { reason, keeping: if is_stored { Keeping::Kept } else { otherwise } }
    }
}
