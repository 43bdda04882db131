//! Converts between vectors and arrow-rs arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, TimeUnit};

use crate::Result;
use crate::value::{Encode, Type, Value};
use crate::vector::Vector;

fn data_type(ty: Type) -> DataType {
    match ty {
        Type::Bool => DataType::Boolean,
        Type::I8 => DataType::Int8,
        Type::I16 => DataType::Int16,
        Type::I32 => DataType::Int32,
        Type::I64 => DataType::Int64,
        Type::U8 => DataType::UInt8,
        Type::U16 => DataType::UInt16,
        Type::U32 => DataType::UInt32,
        Type::U64 => DataType::UInt64,
        Type::F32 => DataType::Float32,
        Type::F64 => DataType::Float64,
        Type::String => DataType::Utf8,
        Type::Bytes | Type::Opaque(_) => DataType::Binary,
        Type::Date => DataType::Date32,
        Type::DateTime => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Type::Duration => DataType::Duration(TimeUnit::Microsecond),
        Type::Decimal(scale) => DataType::Decimal128(38, scale as i8),
        Type::List(element) => DataType::List(Arc::new(Field::new_list_field(data_type(*element), true))),
        Type::Record(fields) => DataType::Struct(
            fields.iter().map(|(name, ty)| Field::new(*name, data_type(*ty), true)).collect(),
        ),
        Type::Window(_) | Type::Table => unreachable!("no value has this type"),
    }
}

pub(super) fn to_arrow(vector: &Vector) -> Result<ArrayRef> {
    let bits = |bit: &dyn Fn(usize) -> bool| BooleanBuffer::collect_bool(vector.len, bit);
    let (offsets, values) = (Buffer::from(vector.offsets.as_slice()), Buffer::from(vector.values.as_slice()));
    let buffers = match vector.ty {
        Type::Bool => vec![bits(&|row| vector.values[row] != 0).into_inner()],
        Type::Record(_) => vec![],
        Type::List(_) => vec![offsets],
        ty if ty.has_offsets() => vec![offsets, values],
        _ => vec![values],
    };
    let children = vector.children.iter().map(|child| Ok(to_arrow(child)?.to_data()));
    let data = ArrayData::builder(data_type(vector.ty))
        .len(vector.len)
        .nulls((!vector.nulls.is_empty()).then(|| NullBuffer::new(bits(&|row| !vector.is_null(row)))))
        .buffers(buffers)
        .child_data(children.collect::<Result<_>>()?)
        .align_buffers(true);
    Ok(make_array(data.build()?))
}

pub(super) fn from_arrow(array: &ArrayRef, ty: Type) -> Result<Vector> {
    let mut vector = Vector::new(ty);
    // A column with no values, such as an empty one of a CSV file, has no type of its own.
    if array.logical_null_count() == array.len() {
        (0..array.len()).for_each(|_| vector.push_null());
        return Ok(vector);
    }
    let mismatch = || format!("it holds {}, not {}", array.data_type(), data_type(ty));
    let data = array.to_data();
    let rows = |buffer: usize, width: usize, extra: usize| {
        data.buffers()[buffer][data.offset() * width..][..(data.len() + extra) * width].to_vec()
    };
    match (ty, array.data_type()) {
        (Type::Bool, DataType::Boolean) => {
            vector.values = array.as_boolean().values().iter().map(u8::from).collect()
        }
        (Type::List(element), DataType::List(_)) => {
            vector.offsets = rows(0, 4, 1);
            vector.children = vec![from_arrow(array.as_list::<i32>().values(), *element)?];
        }
        (Type::Record(fields), DataType::Struct(_)) => {
            for (child, (name, ty)) in vector.children.iter_mut().zip(fields) {
                *child = from_arrow(array.as_struct().column_by_name(name).ok_or_else(mismatch)?, *ty)?;
            }
        }
        (Type::String, DataType::Utf8) | (Type::Bytes | Type::Opaque(_), DataType::Binary) => {
            (vector.offsets, vector.values) = (rows(0, 4, 1), data.buffers()[1].to_vec());
        }
        (_, found) => {
            let (stored, unit) = stored_as(found).ok_or_else(mismatch)?;
            vector.values = rows(0, stored.width(), 0);
            if (stored, unit) != (ty, Unit::SAME) {
                let values = std::mem::take(&mut vector.values);
                for (row, bytes) in values.chunks_exact(stored.width()).enumerate() {
                    if array.is_null(row) {
                        vector.push_null();
                    } else if !convert(bytes, stored, unit, &mut vector).ok_or_else(mismatch)? {
                        return Err(format!("{}, and row {row} would lose its value", mismatch()).into());
                    }
                }
            }
        }
    }
    vector.len = array.len();
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        vector.nulls = nulls.iter().map(|valid| u8::from(!valid)).collect();
    }
    Ok(vector)
}

/// The power of ten that turns an array's unit into that of its [`Type`].
#[derive(Clone, Copy, PartialEq)]
struct Unit(i32);

impl Unit {
    const SAME: Self = Self(0);
}

fn stored_as(found: &DataType) -> Option<(Type, Unit)> {
    use Type::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let micros = |unit: &TimeUnit| match unit {
        TimeUnit::Second => Unit(6),
        TimeUnit::Millisecond => Unit(3),
        TimeUnit::Microsecond => Unit::SAME,
        TimeUnit::Nanosecond => Unit(-3),
    };
    Some(match found {
        DataType::Timestamp(unit, None) => (Type::DateTime, micros(unit)),
        DataType::Timestamp(unit, Some(_)) => (Type::Timestamp, micros(unit)),
        DataType::Duration(unit) => (Type::Duration, micros(unit)),
        DataType::Decimal128(_, scale) => (Type::Decimal(u8::try_from(*scale).ok()?), Unit::SAME),
        _ => {
            let plain = [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Type::Date];
            (plain.into_iter().find(|ty| data_type(*ty) == *found)?, Unit::SAME)
        }
    })
}

/// Pushes one value as the vector's type. `None` if the types do not convert; false if this value does not.
fn convert(bytes: &[u8], from: Type, unit: Unit, vector: &mut Vector) -> Option<bool> {
    use Type::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    if (from, vector.ty) == (F32, F64) {
        return Some(f64::from(f32::from_bytes(bytes)).encode(vector).is_ok());
    }
    let unsigned = matches!(from, U8 | U16 | U32 | U64);
    let mut wide = [if !unsigned && bytes[bytes.len() - 1] >= 0x80 { 0xff } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    let value = i128::from_le_bytes(wide);
    let scaled = |power: i32| match 10i128.checked_pow(power.unsigned_abs())? {
        factor if power >= 0 => value.checked_mul(factor),
        factor => (value % factor == 0).then(|| value / factor),
    };
    fn push<T: TryFrom<i128> + Encode>(value: Option<i128>, vector: &mut Vector) -> bool {
        value.and_then(|value| T::try_from(value).ok()).is_some_and(|value| value.encode(vector).is_ok())
    }
    let push_decimal = |units: Option<i128>, vector: &mut Vector| {
        units.is_some_and(|units| crate::Decimal::<0>::from_units(units).encode(vector).is_ok())
    };
    let integer = unsigned || matches!(from, I8 | I16 | I32 | I64);
    Some(match (from, vector.ty) {
        (Type::DateTime | Type::Timestamp | Type::Duration, to) if to == from => {
            push::<i64>(scaled(unit.0), vector)
        }
        (Type::Decimal(from), Type::Decimal(to)) => {
            push_decimal(scaled(i32::from(to) - i32::from(from)), vector)
        }
        _ if !integer => return None,
        (_, I8) => push::<i8>(Some(value), vector),
        (_, I16) => push::<i16>(Some(value), vector),
        (_, I32) => push::<i32>(Some(value), vector),
        (_, I64) => push::<i64>(Some(value), vector),
        (_, U8) => push::<u8>(Some(value), vector),
        (_, U16) => push::<u16>(Some(value), vector),
        (_, U32) => push::<u32>(Some(value), vector),
        (_, U64) => push::<u64>(Some(value), vector),
        (_, F32) => value as f32 as i128 == value && (value as f32).encode(vector).is_ok(),
        (_, F64) => value as f64 as i128 == value && (value as f64).encode(vector).is_ok(),
        (_, Type::Decimal(to)) => push_decimal(scaled(to.into()), vector),
        _ => return None,
    })
}
