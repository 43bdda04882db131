//! The last rows of each key, which the windows of later morsels reach back to.

use std::ops::Range;

use arrow_array::ArrayRef;
use wadi_graph::Result;

use super::interleave;

/// Each morsel leaves one chunk, with the tails of its keys. So a morsel costs the same however many
/// other keys there are.
#[derive(Default)]
pub(super) struct History {
    pub chunks: Vec<ArrayRef>,
    /// The order of each row of each chunk, if the window has one.
    pub times: Vec<Vec<i64>>,
    tails: Vec<Tail>,
    live: usize,
    kept: usize,
}

#[derive(Clone, Copy, Default)]
struct Tail {
    chunk: u32,
    start: u32,
    len: u32,
}

impl History {
    /// The chunk that has a key's last rows, and which of its rows they are.
    pub fn tail(&self, key: u32) -> (usize, Range<usize>) {
        let Tail { chunk, start, len } = self.tails.get(key as usize).copied().unwrap_or_default();
        (chunk as usize, start as usize..(start + len) as usize)
    }

    /// Keeps these rows of a morsel for each of its keys, in place of what they had.
    pub fn remember(
        &mut self,
        values: &ArrayRef,
        times: &[i64],
        tails: &[(u32, Range<usize>)],
    ) -> Result<()> {
        let mut picks = Vec::new();
        for (key, rows) in tails {
            if self.tails.len() <= *key as usize {
                self.tails.resize(*key as usize + 1, Tail::default());
            }
            let tail =
                Tail { chunk: self.chunks.len() as u32, start: picks.len() as u32, len: rows.len() as u32 };
            self.live =
                self.live + rows.len() - std::mem::replace(&mut self.tails[*key as usize], tail).len as usize;
            picks.extend(rows.clone().map(|row| (0, row)));
        }
        self.chunks.push(interleave(std::slice::from_ref(values), &picks)?);
        self.times.push(picks.iter().filter_map(|&(_, row)| times.get(row).copied()).collect());
        self.kept += picks.len();
        if self.kept > 2 * self.live { self.compact() } else { Ok(()) }
    }

    fn compact(&mut self) -> Result<()> {
        let mut picks = Vec::with_capacity(self.live);
        for key in 0..self.tails.len() {
            let (chunk, rows) = self.tail(key as u32);
            self.tails[key] = Tail { chunk: 0, start: picks.len() as u32, len: rows.len() as u32 };
            picks.extend(rows.map(|row| (chunk, row)));
        }
        self.times =
            vec![picks.iter().filter_map(|&(chunk, row)| self.times[chunk].get(row).copied()).collect()];
        self.chunks = vec![interleave(&self.chunks, &picks)?];
        self.kept = self.live;
        Ok(())
    }
}
