//! Finds, for each row, the one row of another table that has its key. A null key matches nothing.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, UInt32Array};
use arrow_buffer::NullBuffer;
use arrow_cast::display::array_value_to_string;
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::keys::Keys;
use crate::values::convert::{child, convert};
use crate::values::types::{nearest_type, type_name};
use crate::{arrow_error, column_key};

pub(crate) struct Index {
    keys: Keys,
    /// The row of each key's number, unless part of that key is null.
    rows: Vec<Option<u32>>,
    /// What both sides' keys are compared as.
    types: Vec<Option<Type>>,
}

impl Index {
    /// `wanted` is a batch of the keys that will be looked for.
    pub fn of(columns: &[ArrayRef], wanted: &[ArrayRef]) -> Result<Self> {
        let common = |(own, wanted): (&ArrayRef, &ArrayRef)| match (
            nearest_type(own.data_type()),
            nearest_type(wanted.data_type()),
        ) {
            (Some(own), Some(wanted)) if own.widens_to(&wanted) => Ok(Some(wanted)),
            (Some(Type::U64), Some(Type::I64)) => Ok(Some(Type::I64)),
            (Some(own), Some(wanted))
                if wanted.widens_to(&own) || (own == Type::I64 && wanted == Type::U64) =>
            {
                Ok(Some(own))
            }
            (_, Some(wanted)) if own.logical_null_count() == own.len() => Ok(Some(wanted)),
            (Some(own), _) if wanted.data_type().is_null() => Ok(Some(own)),
            _ if own.data_type() == wanted.data_type() => Ok(None),
            _ => {
                let [wanted, own] = [wanted, own].map(|keys| type_name(keys.data_type()));
                let message = format!("its key is {wanted}, but the table's is {own}");
                Err(Error::new(ErrorKind::Data, message)
                    .hint("give both one type: `schema` on the table's node types its columns"))
            }
        };
        let types = columns.iter().zip(wanted).map(common).collect::<Result<_>>()?;
        let mut index = Self { keys: Keys::default(), rows: Vec::new(), types };
        let columns = index.comparable(columns)?;
        let nulls = columns
            .iter()
            .fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref()));
        for (row, number) in index.keys.number(&columns)?.into_iter().enumerate() {
            match index.rows.get(number as usize) {
                None => index
                    .rows
                    .push(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(row as u32)),
                Some(None) => {}
                Some(Some(first)) => {
                    let key: Vec<_> =
                        columns.iter().flat_map(|column| array_value_to_string(column, row)).collect();
                    let message =
                        format!("rows {first} and {row} of its table both have the key {}", key.join(", "));
                    return Err(Error::new(ErrorKind::Data, message)
                        .hint("a lookup finds one row for each key; join in SQL to get several"));
                }
            }
        }
        Ok(index)
    }

    pub fn find(&self, wanted: &[ArrayRef]) -> Result<ArrayRef> {
        let numbers = self.keys.find(&self.comparable(wanted)?)?;
        Ok(Arc::new(numbers.into_iter().map(|number| self.rows[number? as usize]).collect::<UInt32Array>()))
    }

    fn comparable(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let column = |(column, ty): (&ArrayRef, &Option<Type>)| match ty {
            Some(ty) => convert(column, ty, None),
            None => Ok(column.clone()),
        };
        columns.iter().zip(&self.types).map(column).collect()
    }
}

/// The matching rows. A table loses these columns, and has a row of nulls where nothing matched.
pub(crate) fn pick(whole: &ArrayRef, matches: &ArrayRef, without: &[String]) -> Result<ArrayRef> {
    let picked = arrow_select::take::take(whole, matches, None).map_err(arrow_error)?;
    if without.is_empty() {
        return Ok(picked);
    }
    let (table, mut fields, mut columns) = (picked.as_struct(), Vec::new(), Vec::new());
    for (position, field) in table.fields().iter().enumerate() {
        if without.iter().all(|name| column_key(name) != column_key(field.name())) {
            fields.push(field.as_ref().clone().with_nullable(true));
            columns.push(child(table, position)?);
        }
    }
    Ok(Arc::new(
        StructArray::try_new_with_length(fields.into(), columns, None, table.len()).map_err(arrow_error)?,
    ))
}
