//! Values as callers give and get them, and their conversions.

pub(crate) mod chunks;
pub(crate) mod convert;
pub(crate) mod literal;
pub(crate) mod text;
pub(crate) mod types;

use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray, UInt64Array,
};
use wadi_graph::{Error, ErrorKind, Literal, Result, Shape, Type};

use crate::source::MemorySource;
use crate::{Source, column_key, table_array};

/// An input, an override or an output. Cloning copies no data.
#[derive(Clone)]
pub enum Value {
    /// An array of one row.
    Scalar(ArrayRef),
    /// One or more arrays of one type, end to end.
    Column(Vec<ArrayRef>),
    /// One or more batches of one schema, end to end.
    Table(Vec<RecordBatch>),
    /// Takes its type from the parameter that reads it. Never an output.
    Literal(Literal),
    /// A table that is streamed. Never an output.
    Source(Arc<dyn Source>),
}

impl Value {
    /// The same value as the engine takes it, and its shape for planning. `label` is for messages.
    pub fn for_request(self, label: &str) -> Result<(Self, Shape)> {
        let shape = match &self {
            Self::Table(batches) => {
                return Self::Source(Arc::new(MemorySource::new(label, batches.clone())?)).for_request(label);
            }
            Self::Scalar(_) => Shape::Scalar,
            Self::Column(_) => Shape::Column,
            Self::Literal(literal) => Shape::Literal { array: literal.is_array() },
            Self::Source(source) => Shape::Table {
                columns: source
                    .columns()
                    .iter()
                    .map(|column| column_key(&column.name).into_owned())
                    .collect(),
            },
        };
        Ok((self, shape))
    }

    /// All the rows in one array: of structs, for a table. This copies a column that is in pieces.
    pub fn to_array(&self) -> Result<ArrayRef> {
        match self {
            Self::Scalar(array) => Ok(array.clone()),
            Self::Column(arrays) => chunks::concat(arrays),
            Self::Table(batches) => {
                chunks::concat(&batches.iter().cloned().map(table_array).collect::<Vec<_>>())
            }
            Self::Literal(_) | Self::Source(_) => {
                Err(Error::new(ErrorKind::Request, "this value is not in memory"))
            }
        }
    }

    /// The rows as Rust values. Ask for `Option`s if there may be nulls.
    pub fn to_vec<T: FromValue>(&self) -> Result<Vec<T>> {
        let array = convert::convert(&self.to_array()?, &T::TYPE, Some(0))?;
        let null = |row| Error::new(ErrorKind::Data, format!("row {row} is null")).hint("ask for an Option");
        (0..array.len()).map(|row| T::read(&array, row).ok_or_else(|| null(row))).collect()
    }

    /// A scalar as a Rust value.
    pub fn get<T: FromValue>(&self) -> Result<T> {
        match self {
            Self::Scalar(_) => Ok(self.to_vec()?.swap_remove(0)),
            _ => Err(Error::new(ErrorKind::Request, "this value is not a scalar").hint("use `to_vec`")),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(array) => write!(f, "Scalar({array:?})"),
            Self::Column(arrays) => write!(f, "Column({arrays:?})"),
            Self::Table(batches) => write!(f, "Table({batches:?})"),
            Self::Literal(literal) => write!(f, "Literal({literal})"),
            Self::Source(source) => write!(f, "Source({})", source.name()),
        }
    }
}

/// A Rust type that a [`Value`]'s rows can be read as.
pub trait FromValue: Sized {
    const TYPE: Type;

    /// `None` for a null that this type cannot hold.
    fn read(array: &ArrayRef, row: usize) -> Option<Self>;
}

impl<T: FromValue> FromValue for Option<T> {
    const TYPE: Type = T::TYPE;

    fn read(array: &ArrayRef, row: usize) -> Option<Self> {
        Some(T::read(array, row))
    }
}

macro_rules! into_value {
    ($($rust:ty => $array:ty),*) => {$(
        impl From<$rust> for Value {
            fn from(scalar: $rust) -> Self {
                Self::Scalar(Arc::new(<$array>::from(vec![scalar])))
            }
        }

        impl From<Vec<$rust>> for Value {
            fn from(column: Vec<$rust>) -> Self {
                Self::Column(vec![Arc::new(<$array>::from(column))])
            }
        }
    )*};
}

macro_rules! both_ways {
    ($($rust:ty, $ty:ident, $array:ty, $read:expr;)*) => {$(
        into_value!($rust => $array, Option<$rust> => $array);

        impl FromValue for $rust {
            const TYPE: Type = Type::$ty;

            fn read(array: &ArrayRef, row: usize) -> Option<Self> {
                array.is_valid(row).then(|| $read(array).value(row).to_owned())
            }
        }
    )*};
}

into_value!(&str => StringArray, Option<&str> => StringArray);
both_ways! {
    bool, Bool, BooleanArray, AsArray::as_boolean;
    i32, I32, Int32Array, AsArray::as_primitive::<Int32Type>;
    i64, I64, Int64Array, AsArray::as_primitive::<Int64Type>;
    u64, U64, UInt64Array, AsArray::as_primitive::<UInt64Type>;
    f64, F64, Float64Array, AsArray::as_primitive::<Float64Type>;
    String, String, StringArray, AsArray::as_string::<i32>;
}

impl From<ArrayRef> for Value {
    fn from(column: ArrayRef) -> Self {
        Self::Column(vec![column])
    }
}

impl From<RecordBatch> for Value {
    fn from(table: RecordBatch) -> Self {
        Self::Table(vec![table])
    }
}

impl From<Literal> for Value {
    fn from(literal: Literal) -> Self {
        Self::Literal(literal)
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        Self::Literal(Literal::Json(json))
    }
}
