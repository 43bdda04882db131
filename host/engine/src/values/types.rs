//! The one Arrow encoding of each type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field, TimeUnit};
use wadi_graph::Type;

const OPAQUE: &str = "wadi.opaque";

/// A table's type is that of a struct with no fields, as its columns are not part of it.
pub fn data_type(ty: &Type) -> DataType {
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
        Type::Decimal(scale) => DataType::Decimal128(38, *scale as i8),
        Type::List(element) => DataType::List(Arc::new(field("item", element))),
        Type::Window(element) => DataType::ListView(Arc::new(field("item", element))),
        Type::Record(fields) => {
            DataType::Struct(fields.iter().map(|each| field(&each.name, &each.ty)).collect())
        }
        Type::Table => DataType::Struct(Default::default()),
        Type::Any => DataType::Null,
    }
}

/// The plain type that holds values of any encoding of numbers, text or times.
pub fn nearest_type(found: &DataType) -> Option<Type> {
    Some(match plain_encoding(found) {
        DataType::Boolean => Type::Bool,
        DataType::UInt64 => Type::U64,
        integer if integer.is_integer() => Type::I64,
        DataType::Float16 | DataType::Float32 => Type::F32,
        DataType::Float64 => Type::F64,
        DataType::Decimal32(_, scale) | DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) => {
            Type::Decimal(scale.try_into().ok()?)
        }
        DataType::Utf8 => Type::String,
        DataType::Binary | DataType::FixedSizeBinary(_) => Type::Bytes,
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Timestamp(_, None) => Type::DateTime,
        DataType::Timestamp(_, Some(_)) => Type::Timestamp,
        DataType::Duration(_) => Type::Duration,
        _ => return None,
    })
}

pub(crate) fn field(name: &str, ty: &Type) -> Field {
    let field = Field::new(name, data_type(ty), true);
    let Type::Opaque(declared) = ty else { return field };
    let entries = [(EXTENSION_TYPE_NAME_KEY, OPAQUE), (EXTENSION_TYPE_METADATA_KEY, declared)];
    field.with_metadata(HashMap::from(entries.map(|(key, value)| (key.to_owned(), value.to_owned()))))
}

/// Whether a binary field holds CBOR.
pub fn is_opaque(field: &Field) -> bool {
    field.extension_type_name() == Some(OPAQUE)
}

/// The plainest encoding of the same values, in which a module receives a table's columns. It leaves
/// behind the buffers of views and dictionaries, which can hold rows that the module was not given.
pub fn plain_encoding(data_type: &DataType) -> DataType {
    let plain =
        |field: &Arc<Field>| Arc::new(Field::clone(field).with_data_type(plain_encoding(field.data_type())));
    match data_type {
        DataType::Dictionary(_, values) => plain_encoding(values),
        DataType::RunEndEncoded(_, values) => plain_encoding(values.data_type()),
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element) => DataType::List(plain(element)),
        DataType::FixedSizeList(element, size) => DataType::FixedSizeList(plain(element), *size),
        DataType::Map(entries, sorted) => DataType::Map(plain(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(plain).collect()),
        other => other.clone(),
    }
}

/// As Wadi spells it, if it has such a type.
pub(crate) fn type_name(ty: &DataType) -> String {
    nearest_type(ty).map_or_else(|| ty.to_string(), |ty| ty.to_string())
}
