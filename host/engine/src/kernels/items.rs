//! Between whole lists and their items. A null list has no items.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::{take, too_large};
use crate::values::types::field;

pub(crate) fn lists(
    element: &Type,
    lengths: impl IntoIterator<Item = usize>,
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    i32::try_from(elements.len()).map_err(too_large)?;
    let lists = ListArray::try_new(
        Arc::new(field("item", element)),
        OffsetBuffer::from_lengths(lengths),
        elements,
        nulls,
    );
    Ok(Arc::new(lists.map_err(too_large)?))
}

fn spans(lists: &ListArray) -> impl Iterator<Item = std::ops::Range<u32>> {
    let spans = lists.offsets().windows(2).map(|ends| ends[0] as u32..ends[1] as u32);
    spans.enumerate().map(|(row, span)| if lists.is_null(row) { 0..0 } else { span })
}

/// A column that a caller supplied may not fit the rows that it stands for.
fn expect_rows(values: &ArrayRef, rows: usize) -> Result<()> {
    if values.len() == rows {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Data, format!("it has {} rows, but it goes with {rows} rows", values.len())))
}

pub(crate) fn count(lists: &ArrayRef) -> usize {
    spans(lists.as_list()).map(|span| span.len()).sum()
}

pub(crate) fn flatten(lists: &ArrayRef) -> Result<ArrayRef> {
    take(lists.as_list::<i32>().values(), spans(lists.as_list()).flatten().collect::<Vec<_>>())
}

/// Each list's value, once for each of its items.
pub(crate) fn spread(lists: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    expect_rows(values, lists.len())?;
    let parents = spans(lists.as_list()).zip(0..).flat_map(|(span, row)| span.map(move |_| row));
    take(values, parents.collect::<Vec<u32>>())
}

/// Lists of the same lengths, with these items.
pub(crate) fn regroup(element: &Type, shape: &ArrayRef, items: &ArrayRef) -> Result<ArrayRef> {
    let lengths = || spans(shape.as_list()).map(|span| span.len());
    expect_rows(items, lengths().sum())?;
    lists(element, lengths(), items.clone(), shape.nulls().cloned())
}
