//! A column in pieces.

use arrow_array::ArrayRef;
use wadi_graph::Result;

use crate::kernels::too_large;

/// One or more arrays of one type, end to end.
#[derive(Debug)]
pub(crate) struct Chunks {
    arrays: Vec<ArrayRef>,
    /// Where each array ends.
    ends: Vec<usize>,
}

impl Chunks {
    pub fn new(arrays: Vec<ArrayRef>) -> Self {
        let ends = arrays.iter().scan(0, |end, array| {
            *end += array.len();
            Some(*end)
        });
        Self { ends: ends.collect(), arrays }
    }

    pub fn len(&self) -> usize {
        self.ends[self.ends.len() - 1]
    }

    pub fn arrays(&self) -> &[ArrayRef] {
        &self.arrays
    }

    pub fn whole(&self) -> Result<ArrayRef> {
        concat(&self.arrays)
    }

    /// These rows with no copy, in at least one array.
    pub fn slice(&self, start: usize, rows: usize) -> Vec<ArrayRef> {
        if rows == 0 {
            return vec![self.arrays[0].slice(0, 0)];
        }
        let (first, last) = (
            self.ends.partition_point(|&end| end <= start),
            self.ends.partition_point(|&end| end < start + rows),
        );
        let piece = |(array, &end): (&ArrayRef, &usize)| {
            let begins = end - array.len();
            let (from, to) = (start.max(begins) - begins, (start + rows).min(end) - begins);
            if to - from == array.len() { array.clone() } else { array.slice(from, to - from) }
        };
        self.arrays[first..=last].iter().zip(&self.ends[first..]).map(piece).collect()
    }

    /// One array for each of `lengths`, from row `start`. Only a batch that spans two arrays is copied.
    pub fn cut(&self, mut start: usize, lengths: &[usize]) -> Result<Vec<ArrayRef>> {
        let batch = |&rows: &usize| {
            start += rows;
            concat(&self.slice(start - rows, rows))
        };
        lengths.iter().map(batch).collect()
    }
}

pub(crate) fn concat(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    if let [only] = arrays {
        return Ok(only.clone());
    }
    let arrays: Vec<_> = arrays.iter().map(AsRef::as_ref).collect();
    arrow_select::concat::concat(&arrays).map_err(too_large)
}
