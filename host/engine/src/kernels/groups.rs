//! Which group each row is in.
//!
//! Groups are a dictionary array. Its keys number a morsel's groups from 0, which any thread can work
//! out. Its values then say which group of the whole pass each of those is, which takes turns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, RecordBatch, StructArray, UInt32Array};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use wadi_graph::Result;

use super::keys::Keys;
use super::{interleave, take};
use crate::values::convert::plain;

/// A batch's groups, once they are numbered.
#[derive(Clone, Copy)]
pub(crate) struct Groups<'a> {
    /// For each row, its group in the morsel.
    pub local: &'a ScalarBuffer<u32>,
    /// For each group of the morsel, its number in the pass.
    pub numbers: &'a [u32],
}

impl<'a> Groups<'a> {
    pub fn of(array: &'a ArrayRef) -> Self {
        let groups = array.as_dictionary::<UInt32Type>();
        Self { local: groups.keys().values(), numbers: groups.values().as_primitive::<UInt32Type>().values() }
    }

    pub fn numbered(self) -> impl Iterator<Item = u32> {
        self.local.iter().map(move |&local| self.numbers[local as usize])
    }
}

pub(crate) fn group(columns: &[&[ArrayRef]]) -> Result<Vec<ArrayRef>> {
    let columns =
        columns.iter().map(|column| column.iter().map(plain).collect()).collect::<Result<Vec<Vec<_>>>>()?;
    let (mut keys, mut locals, mut firsts) = (Keys::default(), Vec::new(), Vec::new());
    for batch in 0..columns[0].len() {
        let local = keys.number(&columns.iter().map(|column| column[batch].clone()).collect::<Vec<_>>())?;
        if keys.len() > firsts.len() {
            for (row, &number) in local.iter().enumerate() {
                firsts.extend((number as usize == firsts.len()).then_some((batch, row)));
            }
        }
        locals.push(local);
    }
    let distinct = columns.iter().map(|column| {
        let distinct = interleave(column, &firsts)?;
        Ok((Arc::new(Field::new("key", distinct.data_type().clone(), true)), distinct))
    });
    let distinct: ArrayRef = Arc::new(StructArray::from(distinct.collect::<Result<Vec<_>>>()?));
    Ok(locals
        .into_iter()
        .map(|local| Arc::new(DictionaryArray::new(UInt32Array::from(local), distinct.clone())) as _)
        .collect())
}

pub(crate) fn number(grouped: &[ArrayRef], seen: &mut Keys) -> Result<Vec<ArrayRef>> {
    let distinct = grouped[0].as_dictionary::<UInt32Type>().values().as_struct();
    let numbers: ArrayRef = Arc::new(UInt32Array::from(seen.number(distinct.columns())?));
    Ok(grouped
        .iter()
        .map(|batch| Arc::new(batch.as_dictionary::<UInt32Type>().with_values(numbers.clone())) as _)
        .collect())
}

/// The inputs are groups, a mask, or both. A row is left out unless its mask is true.
pub(crate) fn members(inputs: &[&[ArrayRef]]) -> Vec<ArrayRef> {
    let (masks, groups): (Vec<&[ArrayRef]>, Vec<_>) =
        inputs.iter().partition(|input| *input[0].data_type() == DataType::Boolean);
    let members = |batch: usize| {
        let alone = || vec![0; inputs[0][batch].len()].into();
        let local = groups.first().map_or_else(alone, |groups| Groups::of(&groups[batch]).local.clone());
        let mask = masks.first().map(|mask| mask[batch].as_boolean());
        let taken =
            mask.and_then(|mask| NullBuffer::union(mask.nulls(), Some(&mask.values().clone().into())));
        Arc::new(UInt32Array::new(local, taken)) as _
    };
    (0..inputs[0].len()).map(members).collect()
}

/// From a value for each group of the pass, that value for each row.
pub(crate) fn land(values: &ArrayRef, groups: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    groups.iter().map(|batch| take(values, Groups::of(batch).numbered().collect::<Vec<_>>())).collect()
}

/// For each distinct row of these batches, the batch and row of each that equals it.
pub fn rows_by_key(batches: &[RecordBatch]) -> Result<Vec<Vec<(usize, usize)>>> {
    let (mut keys, mut groups) = (Keys::default(), Vec::new());
    for (position, batch) in batches.iter().enumerate() {
        let numbers = keys.number(batch.columns())?;
        groups.resize(keys.len(), Vec::new());
        numbers
            .into_iter()
            .enumerate()
            .for_each(|(row, number)| groups[number as usize].push((position, row)));
    }
    Ok(groups)
}
