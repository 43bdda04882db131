//! Values made of other values.

use std::collections::{BTreeMap, HashMap};

use super::{Decode, Encode, Type, Value};
use crate::Result;
use crate::vector::Vector;

/// A struct that passes between nodes field by field, and can be a table's row. Derive it.
pub trait Record: Encode + for<'a> Decode<'a> {}

impl<T: Value> Value for Option<T> {
    const TYPE: Type = T::TYPE;
    const NULLABLE: bool = true;
    const PLAIN_WIDTH: usize = T::PLAIN_WIDTH;
    const IS_SPAN: bool = T::IS_SPAN;

    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> Self {
        Some(T::from_bytes(bytes))
    }

    #[inline(always)]
    fn unless(self, is_null: bool) -> Self {
        self.filter(|_| !is_null)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    #[inline(always)]
    fn decode(vector: &'a Vector, row: usize) -> Result<Self> {
        if vector.is_null(row) { Ok(None) } else { T::decode(vector, row).map(Some) }
    }

    #[inline(always)]
    unsafe fn from_span(bytes: &'a [u8]) -> Self {
        // SAFETY: the caller's promise.
        Some(unsafe { T::from_span(bytes) })
    }
}

impl<T: Encode> Encode for Option<T> {
    #[inline(always)]
    fn encode(self, vector: &mut Vector) -> Result<()> {
        match self {
            Some(value) => value.encode(vector)?,
            None => vector.push_null(),
        }
        Ok(())
    }
}

impl<T: Value> Value for Vec<T> {
    const TYPE: Type =
        if matches!(T::TYPE, Type::U8) && !T::NULLABLE { Type::Bytes } else { Type::List(&T::TYPE) };
}

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn decode(vector: &'a Vector, row: usize) -> Result<Self> {
        if matches!(Self::TYPE, Type::Bytes) {
            return Ok(vector.bytes(row).chunks(1).map(T::from_bytes).collect());
        }
        let null = || Err("a list holds a null, but its elements are not Options".into());
        vector.span(row).map(|element| vector.children[0].get(element).unwrap_or_else(null)).collect()
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(self, vector: &mut Vector) -> Result<()> {
        for element in self {
            if matches!(Self::TYPE, Type::Bytes) {
                element.to_bytes(std::slice::from_mut(vector.values.push_mut(0)));
            } else {
                element.encode(&mut vector.children[0])?;
            }
        }
        vector.end_row();
        Ok(())
    }
}

/// A map is a list of records, each with a `key` and a `value`.
macro_rules! map {
    ($($map:ident),*) => {$(
        impl<T: Value> Value for $map<String, T> {
            const TYPE: Type = Type::List(&Type::Record(&[("key", Type::String), ("value", T::TYPE)]));
        }

        impl<'a, T: Decode<'a>> Decode<'a> for $map<String, T> {
            fn decode(vector: &'a Vector, row: usize) -> Result<Self> {
                let entries = &vector.children[0];
                let map = vector.span(row).map(|entry| Ok((entries.field(0, entry)?, entries.field(1, entry)?)));
                let map: Self = map.collect::<Result<_>>()?;
                if map.len() < vector.span(row).len() { Err("a map has a key twice".into()) } else { Ok(map) }
            }
        }

        impl<T: Encode> Encode for $map<String, T> {
            fn encode(self, vector: &mut Vector) -> Result<()> {
                for (key, value) in self {
                    let fields = vector.children[0].push_record();
                    key.encode(&mut fields[0])?;
                    value.encode(&mut fields[1])?;
                }
                vector.end_row();
                Ok(())
            }
        }
    )*};
}

map!(BTreeMap, HashMap);
