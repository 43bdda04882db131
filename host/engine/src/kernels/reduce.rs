//! Keeps the states of a fold by key, so that memory grows with the keys and not with the rows.

use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_schema::DataType;
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::groups::Groups;
use super::{interleave, items};

/// States wait to be merged until they take this much memory, and twice as much as those merged already.
const WAITING_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Reducer {
    /// In row order: states, and the group of each.
    parts: Vec<(ArrayRef, Vec<u32>)>,
    groups: usize,
    merged_bytes: usize,
    waiting_bytes: usize,
}

impl Reducer {
    /// A group whose rows were all left out has no state, if it comes after those that do.
    pub fn add(&mut self, groups: &ArrayRef, states: &ArrayRef) -> Result<()> {
        let numbers = Groups::of(groups).numbers;
        let Some(own) = numbers.get(..states.len()) else {
            let message = format!("the module gave {} states for {} groups", states.len(), numbers.len());
            return Err(Error::new(ErrorKind::Module, message));
        };
        self.groups = numbers.iter().map(|&number| number as usize + 1).fold(self.groups, usize::max);
        self.waiting_bytes += states.get_buffer_memory_size();
        self.parts.push((states.clone(), own.to_vec()));
        Ok(())
    }

    pub fn is_due(&self) -> bool {
        self.waiting_bytes > WAITING_BYTES.max(2 * self.merged_bytes)
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    /// Leaves one state for each group. `merge` gets each group's states as a list, in these batches.
    pub fn merge(
        &mut self,
        batches: &[usize],
        merge: impl FnOnce(Vec<ArrayRef>) -> Result<Vec<ArrayRef>>,
    ) -> Result<Vec<ArrayRef>> {
        let mut ends = vec![0; self.groups + 1];
        self.parts.iter().flat_map(|(_, groups)| groups).for_each(|&group| ends[group as usize + 1] += 1);
        let total = ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let mut picks = vec![(0, 0); total];
        for (part, (_, groups)) in self.parts.iter().enumerate() {
            for (row, &group) in groups.iter().enumerate() {
                picks[ends[group as usize + 1]] = (part, row);
                ends[group as usize + 1] += 1;
            }
        }
        let states: Vec<_> = self
            .parts
            .drain(..)
            .map(|(states, _)| states)
            .chain([new_empty_array(&DataType::Binary)])
            .collect();
        let spans: Vec<_> = batches
            .iter()
            .scan(0, |first, &rows| Some(std::mem::replace(first, *first + rows)..*first))
            .collect();
        let lists = spans.iter().map(|span| {
            let lengths = ends[span.start..=span.end].windows(2).map(|ends| ends[1] - ends[0]);
            items::lists(
                &Type::Bytes,
                lengths,
                interleave(&states, &picks[ends[span.start]..ends[span.end]])?,
                None,
            )
        });
        let lists = lists.collect::<Result<_>>()?;
        drop(states);
        let merged = merge(lists)?;
        if merged.iter().any(|states| states.null_count() > 0) {
            return Err(Error::new(ErrorKind::Module, "the module merged states into a null"));
        }
        self.parts.extend(
            merged
                .iter()
                .cloned()
                .zip(spans.into_iter().map(|span| span.map(|group| group as u32).collect())),
        );
        (self.merged_bytes, self.waiting_bytes) =
            (merged.iter().map(|states| states.get_buffer_memory_size()).sum(), 0);
        Ok(merged)
    }
}
