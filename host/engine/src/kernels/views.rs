//! ListViews: for each row, a span of values that it shares with other rows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListViewArray};
use arrow_schema::DataType;
use wadi_graph::{Result, Type};

use super::groups::Groups;
use super::{take, too_large};
use crate::arrow_error;
use crate::values::types::field;

pub(crate) fn views(element: &Type, starts: Vec<i32>, sizes: Vec<i32>, values: ArrayRef) -> Result<ArrayRef> {
    let (len, field) = (i32::try_from(values.len()).map_err(too_large)?, Arc::new(field("item", element)));
    let spans = starts.iter().zip(&sizes);
    // With no early exit, so that it is vectorised. arrow-rs's own check takes as long as most windows do.
    let outside = spans.fold(0, |signs, (&start, &size)| {
        signs | start | size | len.wrapping_sub(start) | len.wrapping_sub(start).wrapping_sub(size)
    });
    if outside < 0 || starts.len() != sizes.len() || field.data_type() != values.data_type() {
        return Err(arrow_error("a view does not fit its values"));
    }
    // SAFETY: checked above.
    Ok(Arc::new(unsafe { ListViewArray::new_unchecked(field, starts.into(), sizes.into(), values, None) }))
}

/// Each row's state: its own, or with groups that of its group.
pub(crate) fn of_states(states: &[ArrayRef], groups: Option<&[ArrayRef]>) -> Result<Vec<ArrayRef>> {
    let single = |starts: Vec<i32>, states: &ArrayRef| {
        let sizes = vec![1; starts.len()];
        views(&Type::Bytes, starts, sizes, states.clone())
    };
    match groups {
        None => states.iter().map(|batch| single((0..batch.len() as i32).collect(), batch)).collect(),
        Some(groups) => {
            let numbers = |batch| Groups::of(batch).numbered().map(|number| number as i32).collect();
            groups.iter().map(|batch| single(numbers(batch), &states[0])).collect()
        }
    }
}

/// The same views over only the values that they see, so that a module is sent no others.
pub(crate) fn compact(array: ArrayRef) -> Result<ArrayRef> {
    let DataType::ListView(element) = array.data_type() else { return Ok(array) };
    let views = array.as_list_view::<i32>();
    let (starts, sizes) = (views.offsets(), views.sizes());
    let seen = || {
        starts.iter().zip(sizes).filter(|(_, size)| **size > 0).map(|(&start, &size)| (start, start + size))
    };

    // Windows over rows in their own order overlap from one to the next, and are one slice.
    let first = seen().next().map_or(0, |(start, _)| start);
    let end = seen()
        .try_fold(first, |reach, (start, end)| (first..=reach).contains(&start).then_some(reach.max(end)));
    let (moved, values) = match end {
        Some(end) => {
            let moved =
                starts.iter().zip(sizes).map(|(start, &size)| if size > 0 { start - first } else { 0 });
            (moved.collect(), views.values().slice(first as usize, (end - first) as usize))
        }
        None => {
            let (moved, kept) = merge_spans(starts, sizes);
            (moved, take(views.values(), kept)?)
        }
    };
    // SAFETY: each view has moved with the values that it sees. Checking that takes as long as most windows do.
    Ok(Arc::new(unsafe {
        ListViewArray::new_unchecked(element.clone(), moved.into(), sizes.clone(), values, None)
    }))
}

/// Where each span starts once the gaps between them are closed, and the positions that are kept.
fn merge_spans(starts: &[i32], sizes: &[i32]) -> (Vec<i32>, Vec<u32>) {
    let rows = (0..starts.len()).filter(|&row| sizes[row] > 0);
    let mut by_start: Vec<u64> = rows.map(|row| (starts[row] as u64) << 32 | row as u64).collect();
    by_start.sort_unstable();
    let (mut moved, mut kept, mut reach) = (vec![0; starts.len()], Vec::new(), 0);
    for row in by_start.into_iter().map(|packed| packed as u32 as usize) {
        let (start, end) = (starts[row], starts[row] + sizes[row]);
        reach = reach.max(start);
        moved[row] = kept.len() as i32 - (reach - start);
        kept.extend(reach as u32..end as u32);
        reach = reach.max(end);
    }
    (moved, kept)
}
