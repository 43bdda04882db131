//! Converts any Arrow array to a type's one encoding, unless a value would change.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, ListArray, StructArray, make_array, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::CastOptions;
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use wadi_graph::{Error, ErrorKind, Result, Type};

use super::types::{data_type, field, plain_encoding};
use crate::arrow_error;
use crate::names::ColumnIndex;

/// Whether some values of this type convert. Outside data is judged by its values, so a column of
/// 64-bit integers can feed an `i32`.
pub(crate) fn check_convertible(found: &DataType, to: &Type) -> Result<()> {
    use DataType as From;
    let is_integer = to.integer_range().is_some();
    let fits = match (&plain_encoding(found), to) {
        (From::Null, _) => *to != Type::Table,
        (From::List(element) | From::FixedSizeList(element, _), Type::List(to)) => {
            return check_convertible(element.data_type(), to);
        }
        (From::Struct(fields), Type::Record(wanted)) => {
            let index = ColumnIndex::new(fields.iter().map(|field| field.name().as_str()))?;
            return wanted.iter().try_for_each(|each| {
                check_convertible(fields[index.find(&each.name)?].data_type(), &each.ty)
            });
        }
        (from, _) if from.is_integer() => {
            is_integer || matches!(to, Type::F32 | Type::F64 | Type::Decimal(_))
        }
        // Spark has no other way to hold a `u64`.
        (From::Decimal128(_, 0), _) if is_integer => true,
        (from, Type::Decimal(_)) => from.is_decimal(),
        (From::Struct(_), Type::Table)
        | (From::Float16 | From::Float32, Type::F32 | Type::F64)
        | (From::FixedSizeBinary(_), Type::Bytes)
        | (From::Date64 | From::Timestamp(_, None), Type::Date)
        | (From::Timestamp(_, None), Type::DateTime)
        | (From::Timestamp(_, Some(_)), Type::Timestamp)
        | (From::Duration(_), Type::Duration) => true,
        (from, _) => *from == data_type(to),
    };
    if fits {
        return Ok(());
    }
    let hint = match (found, to) {
        (From::Timestamp(..), Type::Timestamp) => "it has no time zone; take it as a DateTime",
        (From::Timestamp(..), Type::DateTime) => "it has a time zone; take it as a Timestamp",
        _ => "only lossless conversions are automatic; take it as it is, and convert it in a node",
    };
    Err(Error::new(ErrorKind::Data, format!("it is {found}, which does not convert to {to}")).hint(hint))
}

/// `first_row` numbers the array's rows for messages.
pub fn convert(array: &ArrayRef, to: &Type, first_row: Option<u64>) -> Result<ArrayRef> {
    if *to != Type::Table && *array.data_type() == data_type(to) {
        return Ok(array.clone());
    }
    check_convertible(array.data_type(), to)?;
    exact(array, to).ok_or_else(|| {
        let Some(row) = (0..array.len()).find(|&row| exact(&array.slice(row, 1), to).is_none()) else {
            return Error::new(ErrorKind::Limit, "one batch of it holds more than 2 GiB");
        };
        let value = array_value_to_string(array, row).unwrap_or_default();
        let place = first_row.map(|first| format!(" at row {}", first + row as u64)).unwrap_or_default();
        Error::new(ErrorKind::Data, format!("{value}{place} cannot be held exactly as {to}"))
    })
}

/// The same values in the plainest encoding.
pub fn plain(array: &ArrayRef) -> Result<ArrayRef> {
    cast(array, &plain_encoding(array.data_type()))
}

fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    arrow_cast::cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })
        .map_err(arrow_error)
}

/// A struct's field, null wherever the struct is.
pub(crate) fn child(parent: &StructArray, position: usize) -> Result<ArrayRef> {
    let child = parent.column(position);
    if parent.null_count() == 0 || child.data_type().is_null() {
        return Ok(child.clone());
    }
    let nulls = NullBuffer::union(parent.nulls(), child.nulls());
    child.to_data().into_builder().nulls(nulls).build().map(make_array).map_err(arrow_error)
}

/// `None` if a value would change. The types are known to convert.
pub(crate) fn exact(array: &ArrayRef, to: &Type) -> Option<ArrayRef> {
    let array = plain(array).ok()?;
    let target = data_type(to);
    match (array.data_type(), to) {
        (DataType::Null, _) => Some(new_null_array(&target, array.len())),
        (DataType::FixedSizeList(element, _), _) => {
            exact(&cast(&array, &DataType::List(element.clone())).ok()?, to)
        }
        (_, Type::List(element)) => {
            let list = array.as_list::<i32>();
            let (start, end) = (list.offsets()[0] as usize, list.offsets()[list.len()] as usize);
            let elements = exact(&list.values().slice(start, end - start), element)?;
            let offsets = OffsetBuffer::from_lengths(list.offsets().lengths());
            Some(Arc::new(ListArray::new(
                Arc::new(field("item", element)),
                offsets,
                elements,
                list.nulls().cloned(),
            )))
        }
        (DataType::Struct(fields), Type::Record(wanted)) => {
            let index = ColumnIndex::new(fields.iter().map(|field| field.name().as_str())).ok()?;
            let column = |each: &wadi_graph::Field| {
                exact(&child(array.as_struct(), index.find(&each.name).ok()?).ok()?, &each.ty)
            };
            let columns = wanted.iter().map(column).collect::<Option<_>>()?;
            let fields = wanted.iter().map(|each| field(&each.name, &each.ty)).collect();
            Some(Arc::new(
                StructArray::try_new_with_length(fields, columns, array.nulls().cloned(), array.len())
                    .ok()?,
            ))
        }
        // A table has no null rows, only rows of nulls.
        (DataType::Struct(fields), _) => {
            let columns = (0..fields.len())
                .map(|position| child(array.as_struct(), position).ok())
                .collect::<Option<_>>()?;
            let fields = fields.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
            Some(Arc::new(StructArray::try_new_with_length(fields, columns, None, array.len()).ok()?))
        }
        (from, _) if *from == target => Some(array),
        // The commonest conversion, and almost always of numbers too small to need the round trip below.
        (DataType::Int64, Type::F64) if is_small(array.as_primitive::<Int64Type>().values()) => {
            Some(Arc::new(array.as_primitive::<Int64Type>().unary::<_, Float64Type>(|value| value as f64)))
        }
        (DataType::Float16 | DataType::Float32, _) => cast(&array, &target).ok(),
        (from, _) => {
            let converted = cast(&array, &target).ok()?;
            (cast(&converted, from).ok()?.as_ref() == array.as_ref()).then_some(converted)
        }
    }
}

fn is_small(values: &[i64]) -> bool {
    values.iter().fold(0, |bits, value| bits | value.unsigned_abs()) < 1 << f64::MANTISSA_DIGITS
}
