//! The Rust types that can pass between nodes.

mod decimal;
mod nested;
mod opaque;
mod plain;
mod time;

pub use decimal::Decimal;
pub use nested::Record;
pub use opaque::Opaque;
pub(crate) use opaque::{from_cbor, to_cbor};
pub use time::{Date, DateTime, Duration, Timestamp};

use crate::Result;
use crate::vector::Vector;

/// The type of a [`Vector`]: a value type of `wit/module.wit`, a column of windows, or a table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    String,
    Bytes,
    Date,
    DateTime,
    Timestamp,
    Duration,
    Decimal(u8),
    List(&'static Type),
    Record(&'static [(&'static str, Type)]),
    Opaque(&'static str),
    Window(&'static Type),
    /// One row, whose values are a whole IPC stream.
    Table,
}

impl Type {
    /// Bytes for each row, or 0 if that is not fixed.
    #[inline]
    pub(crate) const fn width(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::Date => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::DateTime | Self::Timestamp | Self::Duration => 8,
            Self::Decimal(_) => 16,
            _ => 0,
        }
    }

    pub(crate) fn has_offsets(self) -> bool {
        matches!(self, Self::String | Self::Bytes | Self::Opaque(_) | Self::List(_))
    }

    pub(crate) fn fields(self) -> &'static [(&'static str, Type)] {
        if let Self::Record(fields) = self { fields } else { &[] }
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Type> {
        let element =
            if let Self::List(element) | Self::Window(element) = self { Some(*element) } else { None };
        element.into_iter().chain(self.fields().iter().map(|(_, ty)| *ty))
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot pass between nodes",
    note = "derive `Record` for a struct of values, or `Opaque` for any serde type"
)]
pub trait Value: Sized {
    const TYPE: Type;
    /// Whether null is one of this type's values.
    const NULLABLE: bool = false;
    /// The width of a type that `from_bytes` and `to_bytes` convert with no way to fail, else 0.
    const PLAIN_WIDTH: usize = 0;
    /// Whether a row is the bytes between two offsets, which `from_span` and `as_span` convert with no way to fail.
    const IS_SPAN: bool = false;

    fn from_bytes(_bytes: &[u8]) -> Self {
        unreachable!()
    }

    /// Null in its place if `is_null`, for a type that has one.
    #[inline(always)]
    fn unless(self, _is_null: bool) -> Self {
        self
    }

    fn to_bytes(self, _bytes: &mut [u8]) {
        unreachable!()
    }
}

#[diagnostic::on_unimplemented(
    message = "a node cannot take `{Self}`",
    note = "derive `Record` for a struct of values, or `Opaque` for any serde type"
)]
pub trait Decode<'a>: Value {
    /// The vector has this type, and the row is not null unless the type is nullable.
    fn decode(vector: &'a Vector, row: usize) -> Result<Self>;

    /// For a type that [is a span](Value::IS_SPAN).
    ///
    /// # Safety
    ///
    /// The bytes must be a row of a vector of this type.
    unsafe fn from_span(_bytes: &'a [u8]) -> Self {
        unreachable!()
    }
}

#[diagnostic::on_unimplemented(
    message = "a node cannot return `{Self}`",
    note = "derive `Record` for a struct of values, or `Opaque` for any serde type"
)]
pub trait Encode: Value {
    fn encode(self, vector: &mut Vector) -> Result<()>;

    /// For a type that [is a span](Value::IS_SPAN), and not nullable.
    fn as_span(&self) -> &[u8] {
        unreachable!()
    }
}
