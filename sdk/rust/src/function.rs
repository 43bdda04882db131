//! What `#[node]` records about a function, and the types that it may take and return.

use std::fmt::Display;
use std::rc::Rc;

use crate::Result;
use crate::call::{Call, Failure};
use crate::fold::Accumulator;
use crate::selection::skip_nulls;
use crate::value::{Decode, Encode, Type, Value};
use crate::vector::Vector;

pub struct Function {
    pub name: &'static str,
    pub doc: &'static str,
    pub location: &'static str,
    pub parameters: &'static [(&'static str, View)],
    pub returns: Returns,
    pub columns: &'static [(&'static str, Type)],
    pub attributes: &'static str,
    pub call: fn(Call<'_>) -> Result<(), Failure>,
}

inventory::collect!(Function);

impl Function {
    /// An entry whose attributes say all that it is.
    pub const fn declaration(
        name: &'static str,
        doc: &'static str,
        location: &'static str,
        attributes: &'static str,
    ) -> Self {
        let call = |_: Call<'_>| unreachable!("the host does not call a declaration");
        Self { name, doc, location, parameters: &[], returns: Returns::Table, columns: &[], attributes, call }
    }
}

#[derive(Clone, Copy)]
pub enum View {
    Value(Type),
    Window(&'static Type),
    Folded(Accumulator),
    Column(Type),
    Batch,
    Table,
    Relation,
}

impl View {
    /// The type of the vector that such a parameter reads.
    pub(crate) fn vector_type(self) -> Type {
        match self {
            Self::Value(ty) | Self::Column(ty) => ty,
            Self::Window(element) => Type::Window(element),
            Self::Folded(_) => Type::Window(&Type::Bytes),
            Self::Batch | Self::Table => Type::Table,
            Self::Relation => Type::Bool,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Returns {
    Value(Type),
    Column(Type),
    Table,
    Deferred,
    Saved,
}

#[diagnostic::on_unimplemented(
    message = "a node cannot take `{Self}`",
    note = "derive `Record` for a struct of values, or `Opaque` for any serde type"
)]
pub trait Parameter<'a>: Sized {
    const VIEW: View;
    /// See [`Value::PLAIN_WIDTH`](crate::value::Value::PLAIN_WIDTH).
    const PLAIN_WIDTH: usize = 0;

    /// Flags the rows for which the node is not called, and its result is null. `skipped` is empty until there is one.
    fn skip(_vector: &Vector, _rows: usize, _skipped: &mut Vec<u8>) {}

    fn read(vector: &'a Rc<Vector>, row: usize) -> Result<Self>;

    fn from_bytes(_bytes: &[u8], _is_null: bool) -> Self {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Decode<'a>> Parameter<'a> for T {
    const VIEW: View = View::Value(T::TYPE);
    const PLAIN_WIDTH: usize = T::PLAIN_WIDTH;

    #[inline(always)]
    fn skip(vector: &Vector, rows: usize, skipped: &mut Vec<u8>) {
        if !T::NULLABLE && !vector.nulls.is_empty() {
            skip_nulls(skipped, rows, &vector.nulls);
        }
    }

    #[inline(always)]
    fn read(vector: &'a Rc<Vector>, row: usize) -> Result<Self> {
        T::decode(vector, row)
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8], is_null: bool) -> Self {
        T::from_bytes(bytes).unless(is_null)
    }
}

#[diagnostic::on_unimplemented(
    message = "a node cannot return `{Self}`",
    note = "derive `Record` for a struct of values, or `Opaque` for any serde type"
)]
pub trait Output: Sized {
    const RETURNS: Returns;
    /// See [`Value::PLAIN_WIDTH`](crate::value::Value::PLAIN_WIDTH).
    const PLAIN_WIDTH: usize = 0;

    /// A value adds a row to the vector. A column or a table replaces it.
    fn write(self, vector: &mut Vector) -> Result<()>;

    fn to_bytes(self, _bytes: &mut [u8]) {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Encode> Output for T {
    const RETURNS: Returns = Returns::Value(T::TYPE);
    const PLAIN_WIDTH: usize = if T::NULLABLE { 0 } else { T::PLAIN_WIDTH };

    #[inline(always)]
    fn write(self, vector: &mut Vector) -> Result<()> {
        self.encode(vector)
    }

    #[inline(always)]
    fn to_bytes(self, bytes: &mut [u8]) {
        Value::to_bytes(self, bytes);
    }
}

impl<T: Output, E: Display> Output for Result<T, E> {
    const RETURNS: Returns = T::RETURNS;

    #[inline]
    fn write(self, vector: &mut Vector) -> Result<()> {
        // The alternate form makes anyhow's errors show their causes.
        self.map_err(|error| format!("{error:#}"))?.write(vector)
    }
}
