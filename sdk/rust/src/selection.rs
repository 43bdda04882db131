//! Which rows of a batch a function is called on.
//!
//! Nulls are too irregular to predict, so no loop branches on them: it goes through a list of the other rows.

use std::ops::Range;

use crate::vector::Vector;

/// Rows for each turn of the vectorised loop. The host checks its timeout on every turn, and saves
/// registers around that, which costs as much as sixteen rows of arithmetic.
pub(crate) const TURN: usize = 64;

/// Some whole turns in which no argument is null, and then some rows that go one at a time.
pub(crate) struct Part {
    pub turns: Range<usize>,
    /// Positions in the list of rows.
    pub singles: Range<usize>,
}

/// A stage keeps one, for its buffers.
#[derive(Default)]
pub struct Selection {
    parts: Vec<Part>,
    listed: Vec<u32>,
    /// 0, 1, 2 and so on, for a batch with no nulls.
    every_row: Vec<u32>,
}

impl Selection {
    /// The rows that are not `skipped`, which is empty or has a flag for each.
    pub(crate) fn rows(&mut self, rows: usize, skipped: &[u8]) -> &[u32] {
        if skipped.is_empty() {
            return self.every_row(rows);
        }
        self.listed.clear();
        list(&mut self.listed, 0, skipped);
        &self.listed
    }

    #[inline]
    fn every_row(&mut self, rows: usize) -> &[u32] {
        if self.every_row.len() < rows {
            self.every_row = Vec::from_iter(0..rows as u32);
        }
        &self.every_row[..rows]
    }

    /// All the rows, with the first `turns` vectorised.
    #[inline]
    pub(crate) fn without_nulls(&mut self, rows: usize, turns: usize) -> (&[Part], &[u32]) {
        self.every_row(rows);
        self.parts.clear();
        self.parts.push(Part { turns: 0..turns, singles: turns * TURN..rows });
        (&self.parts, &self.every_row)
    }

    /// The rows that are not `skipped`. Each of the first `turns` is vectorised if no argument has a null in it.
    pub(crate) fn around_nulls<'a>(
        &mut self,
        arguments: impl Iterator<Item = &'a Vector> + Clone,
        skipped: &[u8],
        turns: usize,
    ) -> (&[Part], &[u32]) {
        let is_clear = |turn: usize| {
            arguments.clone().all(|vector| match vector.nulls.as_chunks::<TURN>().0.get(turn) {
                Some(flags) => {
                    flags.as_chunks().0.iter().fold(0, |any, &word| any | u64::from_le_bytes(word)) == 0
                }
                None => vector.nulls.is_empty(),
            })
        };
        self.parts.clear();
        self.listed.clear();
        let mut first = 0;
        while first * TURN < skipped.len() {
            let unclear = (first..turns).find(|&turn| !is_clear(turn)).unwrap_or(turns);
            let next = (unclear + 1..turns).find(|&turn| is_clear(turn));
            let (next, start) = (next.unwrap_or(skipped.len().div_ceil(TURN)), self.listed.len());
            list(&mut self.listed, unclear * TURN, &skipped[unclear * TURN..skipped.len().min(next * TURN)]);
            self.parts.push(Part { turns: first..unclear, singles: start..self.listed.len() });
            first = next;
        }
        (&self.parts, &self.listed)
    }
}

/// Adds the rows from `first` on whose flag is 0.
fn list(listed: &mut Vec<u32>, first: usize, skipped: &[u8]) {
    /// For each four flags, as bits, the positions of those that are 0.
    static KEPT: [[u32; 4]; 16] = {
        let (mut kept, mut flags) = ([[0; 4]; 16], 0);
        while flags < 16 {
            let (mut count, mut position) = (0, 0);
            while position < 4 {
                kept[flags][count] = position;
                count += 1 - (flags >> position & 1);
                position += 1;
            }
            flags += 1;
        }
        kept
    };
    let (blocks, rest) = skipped.as_chunks::<32>();
    listed.reserve(skipped.len());
    let (mut row, mut len) = (first as u32, listed.len());
    for block in blocks {
        for &flags in block.as_chunks().0 {
            // The multiplication moves the bottom bit of byte n to bit n of the top byte.
            let flags = u32::from_le_bytes(flags).wrapping_mul(0x0102_0408) >> 24 & 15;
            let rows = KEPT[flags as usize].map(|position| row.wrapping_add(position));
            // SAFETY: there is room for a row for each flag, and these four have not been counted.
            unsafe { listed.as_mut_ptr().add(len).cast::<[u32; 4]>().write(rows) };
            (row, len) = (row.wrapping_add(4), len.wrapping_add((flags ^ 15).count_ones() as usize));
        }
    }
    // SAFETY: each row that was counted has been written.
    unsafe { listed.set_len(len) };
    listed.extend((row..).zip(rest).filter(|&(_, &flag)| flag == 0).map(|(row, _)| row));
}

/// Adds an argument's null flags to those of `rows` rows. A single null stands for every row.
pub(crate) fn skip_nulls(skipped: &mut Vec<u8>, rows: usize, nulls: &[u8]) {
    match nulls {
        [_] => *skipped = vec![1; rows],
        _ if skipped.is_empty() => skipped.extend_from_slice(nulls),
        _ => {
            let ((blocks, rest), (others, last)) =
                (skipped.as_chunks_mut::<TURN>(), nulls.as_chunks::<TURN>());
            for (block, other) in blocks.iter_mut().zip(others) {
                *block = std::array::from_fn(|row| block[row] | other[row]);
            }
            rest.iter_mut().zip(last).for_each(|(flag, other)| *flag |= other);
        }
    }
}

#[test]
fn parts_have_each_row_that_is_not_skipped_once_and_in_order() {
    let mut random = crate::Rng::new(1);
    for _ in 0..500 {
        let (rows, rarity) = (random.integer(2..700) as usize, random.integer(1..300));
        let [required, optional] = [(); 2].map(|()| {
            let mut vector = Vector::default();
            vector.nulls = (0..rows).map(|_| u8::from(random.integer(0..rarity) == 0)).collect();
            vector
        });
        let (mut selection, mut skipped) = (Selection::default(), vec![0; rows]);
        skip_nulls(&mut skipped, rows, &required.nulls);
        let kept = Vec::from_iter((0..rows as u32).filter(|&row| !required.is_null(row as usize)));
        assert_eq!(selection.rows(rows, &skipped), kept);

        let turns = [0, rows / TURN][random.integer(0..2) as usize];
        let (parts, listed) = selection.around_nulls([&required, &optional].into_iter(), &skipped, turns);
        let mut found = Vec::new();
        for Part { turns, singles } in parts {
            let vectorised = turns.start * TURN..turns.end * TURN;
            assert!(vectorised.clone().all(|row| !optional.is_null(row)));
            found.extend(vectorised.map(|row| row as u32).chain(listed[singles.clone()].iter().copied()));
        }
        assert_eq!(found, kept);
    }
}
