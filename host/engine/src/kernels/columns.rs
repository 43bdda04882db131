//! Takes tables apart, and puts columns together.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, StructArray, UInt32Array, new_empty_array};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use hashbrown::HashSet;
use wadi_graph::plan::Part;
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::{interleave, items, take};
use crate::arrow_error;
use crate::names::ColumnIndex;
use crate::values::convert::child;
use crate::values::types::{data_type, field};

pub(crate) fn extract(name: &str, tables: &[ArrayRef], fill: Option<&ArrayRef>) -> Result<Vec<ArrayRef>> {
    let Some(first) = tables[0].as_struct_opt() else {
        return Err(Error::new(
            ErrorKind::Data,
            format!("it is {}, which has no columns", tables[0].data_type()),
        ));
    };
    let names = || first.fields().iter().map(|field| field.name().as_str());
    let position = match (names().position(|column| column == name), fill) {
        (Some(exact), _) => exact,
        (None, None) => ColumnIndex::new(names())?.find(name)?,
        (None, Some(fill)) => match ColumnIndex::new(names())?.position(name) {
            Some(position) => position,
            None => return repeat(fill, &tables.iter().map(|table| table.len()).collect::<Vec<_>>()),
        },
    };
    tables.iter().map(|table| child(table.as_struct(), position)).collect()
}

/// An array of one row as an array of each of these lengths.
pub fn repeat(scalar: &ArrayRef, batches: &[usize]) -> Result<Vec<ArrayRef>> {
    let longest = batches.iter().copied().max().unwrap_or(0);
    let repeated = take(scalar, UInt32Array::from_value(0, longest))?;
    Ok(batches.iter().map(|&rows| repeated.slice(0, rows)).collect())
}

/// For each row, its members as a list of `element`, or with keys as a list of entries.
pub(crate) fn pack(
    element: &Type,
    keys: Option<&[String]>,
    members: &[&[ArrayRef]],
    batches: &[usize],
) -> Result<Vec<ArrayRef>> {
    let (longest, width) = (batches.iter().copied().max().unwrap_or(0), members.len());
    let picks: Vec<_> = (0..longest).flat_map(|row| (0..width).map(move |member| (member, row))).collect();
    let keys = keys.map(|keys| StringArray::from_iter_values(picks.iter().map(|&(member, _)| &keys[member])));
    let lists = |(batch, &rows): (usize, &usize)| {
        let columns: Vec<_> = members.iter().map(|member| member[batch].clone()).collect();
        let elements = match (&keys, data_type(element)) {
            (_, ty) if width == 0 => new_empty_array(&ty),
            (Some(keys), DataType::Struct(fields)) => {
                let entries = vec![
                    Arc::new(keys.slice(0, rows * width)) as _,
                    interleave(&columns, &picks[..rows * width])?,
                ];
                Arc::new(StructArray::try_new(fields, entries, None).map_err(arrow_error)?)
            }
            _ => interleave(&columns, &picks[..rows * width])?,
        };
        items::lists(element, std::iter::repeat_n(width, rows), elements, None)
    };
    batches.iter().enumerate().map(lists).collect()
}

fn nullable(field: &FieldRef) -> FieldRef {
    if field.is_nullable() { field.clone() } else { Arc::new(Field::clone(field).with_nullable(true)) }
}

pub(crate) fn assemble(parts: &[Part], inputs: &[&[ArrayRef]], batches: &[usize]) -> Result<Vec<ArrayRef>> {
    let is_table = |part: &Part| part.ty == Some(Type::Table);
    let mut fields = Vec::with_capacity(parts.len());
    for (part, input) in parts.iter().zip(inputs) {
        match (&part.ty, input[0].data_type()) {
            (Some(Type::Table), DataType::Struct(columns)) => fields.extend(columns.iter().map(nullable)),
            (Some(ty @ Type::Opaque(_)), _) => fields.push(Arc::new(field(&part.name, ty))),
            (_, data_type) => fields.push(Arc::new(Field::new(&part.name, data_type.clone(), true))),
        }
    }
    let fields = Fields::from(fields);
    let mut names = HashSet::with_capacity(fields.len());
    if let Some(twice) = fields.iter().find(|field| parts.len() > 1 && !names.insert(field.name())) {
        return Err(Error::new(
            ErrorKind::Request,
            format!("the table would have two columns named `{}`", twice.name()),
        ));
    }
    let table = |batch: usize| {
        let mut columns = Vec::with_capacity(fields.len());
        for (part, input) in parts.iter().zip(inputs) {
            let array = &input[batch];
            columns.extend_from_slice(if is_table(part) {
                array.as_struct().columns()
            } else {
                std::slice::from_ref(array)
            });
        }
        let len = inputs.first().map_or(batches[batch], |input| input[batch].len());
        Ok(Arc::new(
            StructArray::try_new_with_length(fields.clone(), columns, None, len).map_err(arrow_error)?,
        ) as ArrayRef)
    };
    (0..batches.len()).map(table).collect()
}
