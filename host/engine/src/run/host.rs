//! The operations that the host does itself, a batch at a time and with no memory.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray, UInt32Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use wadi_graph::plan::{HostOp, Part};
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::morsel::Rows;
use crate::arrow_error;
use crate::source::ColumnIndex;
use crate::values::convert::{child, convert};
use crate::values::types::field;

pub(super) fn apply(op: &HostOp, label: &str, inputs: &[&[ArrayRef]], rows: &Rows) -> Result<Vec<ArrayRef>> {
    let result = match op {
        HostOp::Field(name) => extract(name, inputs[0]),
        HostOp::Convert(ty) => inputs[0]
            .iter()
            .enumerate()
            .map(|(batch, array)| convert(array, ty, rows.start_of(batch)))
            .collect(),
        HostOp::Repeat => repeat(&inputs[0][0], &rows.batches),
        HostOp::Listify(element) => {
            let (elements, element) = (inputs[0][0].clone(), Arc::new(field("item", element)));
            let offsets = OffsetBuffer::from_lengths([elements.len()]);
            Ok(vec![Arc::new(ListArray::new(element, offsets, elements, None)) as ArrayRef])
        }
        HostOp::Assemble(parts) => assemble(parts, inputs, rows),
        HostOp::Frame(..) | HostOp::Write(_) => unreachable!("these keep state"),
    };
    result.map_err(|error| error.context(format!("cannot use {label}")))
}

fn extract(name: &str, tables: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    let names = || tables[0].as_struct().fields().iter().map(|field| field.name().as_str());
    let exact = names().position(|column| column == name);
    let position = exact.map_or_else(|| ColumnIndex::new(names())?.find(name), Ok)?;
    tables.iter().map(|table| child(table.as_struct(), position)).collect()
}

fn repeat(scalar: &ArrayRef, batches: &[usize]) -> Result<Vec<ArrayRef>> {
    let longest = batches.iter().copied().max().unwrap_or(0);
    let repeated =
        arrow_select::take::take(scalar, &UInt32Array::from_value(0, longest), None).map_err(arrow_error)?;
    Ok(batches.iter().map(|&rows| repeated.slice(0, rows)).collect())
}

fn nullable(field: &FieldRef) -> FieldRef {
    if field.is_nullable() { field.clone() } else { Arc::new(Field::clone(field).with_nullable(true)) }
}

fn assemble(parts: &[Part], inputs: &[&[ArrayRef]], rows: &Rows) -> Result<Vec<ArrayRef>> {
    let is_table = |part: &Part| part.ty == Some(Type::Table);
    let mut fields = Vec::with_capacity(parts.len());
    for (part, input) in parts.iter().zip(inputs) {
        match (&part.ty, input[0].data_type()) {
            (Some(Type::Table), DataType::Struct(columns)) => fields.extend(columns.iter().map(nullable)),
            (Some(ty @ Type::Opaque(_)), _) => fields.push(Arc::new(field(&part.name, ty))),
            (_, data_type) => fields.push(Arc::new(Field::new(&part.name, data_type.clone(), true))),
        }
    }
    let mut names = HashSet::new();
    if let Some(twice) = fields.iter().find(|field| parts.len() > 1 && !names.insert(field.name())) {
        return Err(Error::new(
            ErrorKind::Request,
            format!("the table would have two columns named `{}`", twice.name()),
        ));
    }
    let fields = Fields::from(fields);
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
        let len = inputs.first().map_or(rows.batches[batch], |input| input[batch].len());
        Ok(Arc::new(
            StructArray::try_new_with_length(fields.clone(), columns, None, len).map_err(arrow_error)?,
        ) as ArrayRef)
    };
    (0..rows.batches.len()).map(table).collect()
}
