//! The states of a fold by key, as a table that outlives the run. Its last row is for every other key.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, StructArray, new_null_array};
use arrow_schema::{DataType, Field};
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::keys::Keys;
use super::take;
use super::views::views;
use crate::values::chunks::concat;
use crate::values::convert::{convert, plain};
use crate::values::types::nearest_type;

/// In the order that numbering gives them.
pub(crate) fn new_keys(grouped: &[ArrayRef], seen: &mut Keys) -> Result<ArrayRef> {
    let (distinct, known) = (grouped[0].as_dictionary::<UInt32Type>().values(), seen.len() as u32);
    let numbers = (0..).zip(seen.number(distinct.as_struct().columns())?);
    take(distinct, numbers.filter(|(_, number)| *number >= known).map(|(row, _)| row).collect::<Vec<u32>>())
}

pub(crate) fn table(
    positions: &[usize],
    keys: &ArrayRef,
    states: &ArrayRef,
    empty: &ArrayRef,
) -> Result<ArrayRef> {
    let column = |name: String, known: &ArrayRef, other: ArrayRef| {
        Ok((Arc::new(Field::new(name, known.data_type().clone(), true)), concat(&[known.clone(), other])?))
    };
    let keys = positions.iter().zip(keys.as_struct().columns());
    let keys =
        keys.map(|(position, key)| column(position.to_string(), key, new_null_array(key.data_type(), 1)));
    let columns = keys.chain([column("state".into(), states, empty.clone())]);
    Ok(Arc::new(StructArray::from(columns.collect::<Result<Vec<_>>>()?)))
}

/// The indexes of the tables that a plan was last given, since a server gives the same ones with every request.
#[derive(Default)]
pub(crate) struct LastRecalled(Mutex<Vec<Arc<Recalled>>>);

pub(crate) struct Recalled {
    table: ArrayRef,
    keys: Keys,
}

fn misfit() -> Error {
    Error::new(ErrorKind::Data, "it is not the state of this node's keys")
}

/// Keys are compared in the wide type. Casting to a narrower one could make two of them equal.
fn widened(key: &ArrayRef, fitted_as: &DataType) -> Result<ArrayRef> {
    nearest_type(fitted_as).map_or_else(|| plain(key), |ty| convert(key, &ty, None))
}

impl LastRecalled {
    pub fn of(&self, table: &ArrayRef) -> Result<Arc<Recalled>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // One that nobody else has cannot be given again.
        kept.retain(|own| Arc::strong_count(&own.table) > 1);
        if let Some(found) = kept.iter().find(|own| Arc::ptr_eq(&own.table, table)) {
            return Ok(found.clone());
        }
        let known = table.slice(0, table.len().checked_sub(1).ok_or_else(misfit)?);
        let (states, columns) =
            known.as_struct_opt().and_then(|known| known.columns().split_last()).ok_or_else(misfit)?;
        let columns = columns.iter().map(|key| widened(key, key.data_type())).collect::<Result<Vec<_>>>()?;
        let mut keys = Keys::default();
        if columns.is_empty()
            || *states.data_type() != DataType::Binary
            || keys.number(&columns)?.len() != keys.len()
        {
            return Err(misfit());
        }
        kept.push(Arc::new(Recalled { table: table.clone(), keys }));
        Ok(kept[kept.len() - 1].clone())
    }
}

impl Recalled {
    /// `by` has one batch of each of the node's keys.
    pub fn views(&self, by: &[&ArrayRef]) -> Result<ArrayRef> {
        let table = self.table.as_struct();
        let count = table.num_columns() - 1;
        let wanted = table.fields()[..count].iter().map(|field| {
            let key =
                field.name().parse().ok().and_then(|position: usize| by.get(position)).ok_or_else(misfit)?;
            widened(key, field.data_type())
        });
        let found = self.keys.find(&wanted.collect::<Result<Vec<_>>>()?)?;
        let starts: Vec<_> =
            found.into_iter().map(|row| row.unwrap_or(self.keys.len() as u32) as i32).collect();
        let sizes = vec![1; starts.len()];
        views(&Type::Bytes, starts, sizes, table.column(count).clone())
    }
}

#[test]
fn a_key_past_the_fitted_type_is_not_the_null_key() {
    use arrow_array::{BinaryArray, Int32Array, Int64Array};

    let keys: ArrayRef = Arc::new(Int32Array::from(vec![Some(7), None]));
    let keys = crate::table_array(arrow_array::RecordBatch::try_from_iter([("key", keys)]).unwrap());
    let states = |count| Arc::new(BinaryArray::from_iter_values(vec![b"x"; count])) as ArrayRef;
    let fitted = table(&[0], &keys, &states(2), &states(1)).unwrap();
    let asked: ArrayRef = Arc::new(Int64Array::from(vec![Some(7), None, Some(3_000_000_000)]));
    let found = LastRecalled::default().of(&fitted).unwrap().views(&[&asked]).unwrap();
    assert_eq!(found.as_list_view::<i32>().offsets()[..], [0, 1, 2]);
}
