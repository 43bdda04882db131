//! Any serde type, as CBOR.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Decode, Type, Value};
use crate::Result;
use crate::vector::Vector;

/// A value that the host carries without looking inside, such as a fitted model. Derive it.
///
/// Take it by reference in a node that runs for each row: it is then decoded once, not for each row.
pub trait Opaque: Value + Serialize + DeserializeOwned + 'static {}

pub(crate) fn from_cbor<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // The usual buffer is 4 KiB, and clearing it takes longer than decoding a small value.
    const SMALL: usize = 64;
    let decoded = match bytes.len() {
        ..=SMALL => ciborium::from_reader_with_buffer(bytes, &mut [0; SMALL]),
        _ => ciborium::from_reader(bytes),
    };
    decoded.map_err(|error| {
        let reason = if let ciborium::de::Error::Semantic(_, reason) = &error { reason } else { "not CBOR" };
        format!("cannot decode {}: {reason}", std::any::type_name::<T>()).into()
    })
}

pub(crate) fn to_cbor<T: Serialize>(value: &T, bytes: &mut Vec<u8>) -> Result<()> {
    ciborium::into_writer(value, bytes).map_err(|error| match error {
        ciborium::ser::Error::Value(reason) => reason.into(),
        ciborium::ser::Error::Io(error) => error.into(),
    })
}

impl Vector {
    pub fn opaque<T: Opaque>(&self, row: usize) -> Result<T> {
        from_cbor(self.bytes(row))
    }

    pub fn push_opaque(&mut self, value: &impl Serialize) -> Result<()> {
        to_cbor(value, &mut self.values)?;
        self.end_row();
        Ok(())
    }
}

impl<T: Opaque> Value for &T {
    const TYPE: Type = T::TYPE;
}

impl<'a, T: Opaque> Decode<'a> for &'a T {
    fn decode(vector: &'a Vector, row: usize) -> Result<Self> {
        vector.decode_once(row, || vector.opaque(row))
    }
}
