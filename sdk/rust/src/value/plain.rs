//! Numbers, bools, text and bytes.

use super::{Decode, Encode, Type, Value};
use crate::Result;
use crate::vector::Vector;

/// Implements a fixed-width value, given its conversions from and to an array of bytes.
macro_rules! plain {
    ($(<const $n:ident>)? [$rust:ty] $ty:expr, $from:expr, $to:expr) => {
        impl$(<const $n: u8>)? Value for $rust {
            const TYPE: Type = $ty;
            const PLAIN_WIDTH: usize = size_of::<Self>();

            #[inline(always)]
            fn from_bytes(bytes: &[u8]) -> Self {
                $from(*bytes.first_chunk().expect("a whole value"))
            }

            #[inline(always)]
            fn to_bytes(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&$to(self));
            }
        }

        impl$(<const $n: u8>)? Decode<'_> for $rust {
            #[inline(always)]
            fn decode(vector: &Vector, row: usize) -> Result<Self> {
                Ok($from(vector.values.as_chunks().0[row]))
            }
        }

        impl$(<const $n: u8>)? Encode for $rust {
            #[inline(always)]
            fn encode(self, vector: &mut Vector) -> Result<()> {
                vector.values.extend_from_slice(&$to(self));
                vector.count_row();
                Ok(())
            }
        }
    };
}
pub(super) use plain;

macro_rules! numbers {
    ($($rust:ident $ty:ident),*) => { $(plain!([$rust] Type::$ty, $rust::from_le_bytes, $rust::to_le_bytes);)* };
}

numbers!(i8 I8, i16 I16, i32 I32, i64 I64, u8 U8, u16 U16, u32 U32, u64 U64, f32 F32, f64 F64);
plain!([bool] Type::Bool, |[byte]: [u8; 1]| byte != 0, |flag| [u8::from(flag)]);

/// Implements a value that converts to and from another, or fails.
macro_rules! converted {
    ($rust:ty: $ty:expr, as $stored:ty, $from:expr, $to:expr) => {
        impl Value for $rust {
            const TYPE: Type = $ty;
        }

        impl Decode<'_> for $rust {
            #[inline]
            fn decode(vector: &Vector, row: usize) -> Result<Self> {
                let stored = <$stored>::decode(vector, row)?;
                $from(stored)
                    .ok_or_else(|| format!("{stored} is out of range for {}", stringify!($rust)).into())
            }
        }

        impl Encode for $rust {
            #[inline]
            fn encode(self, vector: &mut Vector) -> Result<()> {
                let stored: Option<$stored> = $to(self);
                stored.ok_or(concat!("this ", stringify!($rust), " is too large to store"))?.encode(vector)
            }
        }
    };
}
pub(super) use converted;

// Sizes are 64 bits wide outside, so that a node's type is the same natively and in Wasm.
converted!(usize: Type::U64, as u64, |n| usize::try_from(n).ok(), |n| u64::try_from(n).ok());
converted!(isize: Type::I64, as i64, |n| isize::try_from(n).ok(), |n| i64::try_from(n).ok());

/// Implements a value that is a row's bytes, given its conversion from them.
macro_rules! spans {
    ($($rust:ty: $ty:ident, $from:expr;)*) => {$(
        #[allow(clippy::extra_unused_lifetimes, reason = "a borrowed type uses it")]
        impl<'a> Value for $rust {
            const TYPE: Type = Type::$ty;
            const IS_SPAN: bool = true;
        }

        impl<'a> Decode<'a> for $rust {
            #[inline(always)]
            fn decode(vector: &'a Vector, row: usize) -> Result<Self> {
                assert!(vector.can_be_read_as(Self::TYPE));
                // SAFETY: just checked.
                Ok(unsafe { Self::from_span(vector.bytes(row)) })
            }

            #[inline(always)]
            unsafe fn from_span(bytes: &'a [u8]) -> Self {
                $from(bytes)
            }
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "a borrowed type uses it")]
        impl<'a> Encode for $rust {
            #[inline(always)]
            fn encode(self, vector: &mut Vector) -> Result<()> {
                vector.push_bytes(self.as_span());
                Ok(())
            }

            #[inline(always)]
            fn as_span(&self) -> &[u8] {
                self.as_ref()
            }
        }
    )*};
}

spans! {
    &'a [u8]: Bytes, std::convert::identity;
    // SAFETY: the rows of a string vector were pushed from a `str`, or are those of an Arrow string array,
    // which the host or arrow-rs has validated.
    &'a str: String, |bytes| unsafe { str::from_utf8_unchecked(bytes) };
    // SAFETY: as above.
    String: String, |bytes| unsafe { str::from_utf8_unchecked(bytes) }.to_owned();
}
