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
    /// Its type, if it [is a span](crate::value::Value::IS_SPAN).
    const SPAN: Option<Type> = None;

    /// Flags the rows for which the node is not called, and its result is null. `skipped` is empty until there is one.
    fn skip(_vector: &Vector, _rows: usize, _skipped: &mut Vec<u8>) {}

    fn read(vector: &'a Rc<Vector>, row: usize) -> Result<Self>;

    fn from_bytes(_bytes: &[u8], _is_null: bool) -> Self {
        unreachable!()
    }

    /// # Safety
    ///
    /// As for [`Decode::from_span`].
    unsafe fn from_span(_bytes: &'a [u8], _is_null: bool) -> Self {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Decode<'a>> Parameter<'a> for T {
    const VIEW: View = View::Value(T::TYPE);
    const PLAIN_WIDTH: usize = T::PLAIN_WIDTH;
    const SPAN: Option<Type> = if T::IS_SPAN { Some(T::TYPE) } else { None };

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

    #[inline(always)]
    unsafe fn from_span(bytes: &'a [u8], is_null: bool) -> Self {
        // SAFETY: the caller's promise.
        unsafe { <T as Decode>::from_span(bytes) }.unless(is_null)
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
    const MAY_FAIL: bool = false;
    /// See [`Value::IS_SPAN`](crate::value::Value::IS_SPAN).
    const IS_SPAN: bool = false;

    /// A value adds a row to the vector. A column or a table replaces it.
    fn write(self, vector: &mut Vector) -> Result<()>;

    fn to_bytes(self, _bytes: &mut [u8]) -> Result<()> {
        unreachable!()
    }

    fn with_span(self, _take: impl FnOnce(&[u8])) -> Result<()> {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Encode> Output for T {
    const RETURNS: Returns = Returns::Value(T::TYPE);
    const PLAIN_WIDTH: usize = if T::NULLABLE { 0 } else { T::PLAIN_WIDTH };
    const IS_SPAN: bool = T::IS_SPAN && !T::NULLABLE;

    #[inline(always)]
    fn write(self, vector: &mut Vector) -> Result<()> {
        self.encode(vector)
    }

    #[inline(always)]
    fn to_bytes(self, bytes: &mut [u8]) -> Result<()> {
        Value::to_bytes(self, bytes);
        Ok(())
    }

    #[inline(always)]
    fn with_span(self, take: impl FnOnce(&[u8])) -> Result<()> {
        take(self.as_span());
        Ok(())
    }
}

impl<T: Output, E: Display> Output for Result<T, E> {
    const RETURNS: Returns = T::RETURNS;
    const PLAIN_WIDTH: usize = T::PLAIN_WIDTH;
    const MAY_FAIL: bool = true;
    const IS_SPAN: bool = T::IS_SPAN;

    #[inline]
    fn write(self, vector: &mut Vector) -> Result<()> {
        self.map_err(described)?.write(vector)
    }

    #[inline(always)]
    fn to_bytes(self, bytes: &mut [u8]) -> Result<()> {
        self.map_err(described)?.to_bytes(bytes)
    }

    #[inline(always)]
    fn with_span(self, take: impl FnOnce(&[u8])) -> Result<()> {
        self.map_err(described)?.with_span(take)
    }
}

#[cold]
fn described(error: impl Display) -> crate::Error {
    // The alternate form makes anyhow's errors show their causes.
    format!("{error:#}").into()
}
