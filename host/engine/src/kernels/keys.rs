//! Numbers keys in order of first appearance. Null is a key, NaN equals NaN, and -0 equals 0.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, downcast_integer_array, downcast_temporal_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use wadi_graph::{Error, ErrorKind, Result};

use crate::arrow_error;
use crate::values::convert::plain;

/// Every call must bring keys of the same types.
#[derive(Default)]
pub(crate) struct Keys {
    /// A lone number or time is its own key, which is several times as fast as encoding it.
    words: HashMap<u64, u32>,
    encoded: HashTable<Encoded>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
    null: Option<u32>,
    count: u32,
}

struct Encoded {
    start: usize,
    len: u32,
    number: u32,
}

fn canonical(column: &ArrayRef) -> Result<ArrayRef> {
    let column = plain(column)?;
    Ok(match column.data_type() {
        DataType::Float64 => Arc::new(
            column
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }),
        ),
        DataType::Float32 => Arc::new(
            column
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x + 0.0 }),
        ),
        _ => column,
    })
}

impl Keys {
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// The number of each row's key. A key that is new gets the next one.
    pub fn number(&mut self, columns: &[ArrayRef]) -> Result<Vec<u32>> {
        if u32::try_from(self.len() + columns[0].len()).is_err() {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("there may be more than {} distinct keys", u32::MAX),
            ));
        }
        let columns = columns.iter().map(canonical).collect::<Result<Vec<_>>>()?;
        if let [column] = &columns[..] {
            let column = column.as_ref();
            downcast_integer_array!(
                column => return Ok(self.each(column, |keys, row| keys.word(column.value(row) as u64))),
                DataType::Utf8 => {
                    let texts = column.as_string::<i32>();
                    return Ok(self.each(column, |keys, row| keys.bytes(texts.value(row).as_bytes())));
                }
                _ => {}
            );
            downcast_temporal_array!(
                column => return Ok(self.each(column, |keys, row| keys.word(column.value(row) as u64))),
                _ => {}
            );
        }
        let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
        let rows = RowConverter::new(fields)
            .and_then(|converter| converter.convert_columns(&columns))
            .map_err(arrow_error)?;
        Ok(rows.iter().map(|row| self.bytes(row.data())).collect())
    }

    #[inline]
    fn each(&mut self, column: &dyn Array, mut number: impl FnMut(&mut Self, usize) -> u32) -> Vec<u32> {
        let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) else {
            return (0..column.len()).map(|row| number(self, row)).collect();
        };
        let number = |(row, is_valid)| match is_valid {
            true => number(self, row),
            false => *self.null.get_or_insert_with(|| next(&mut self.count)),
        };
        nulls.iter().enumerate().map(number).collect()
    }

    #[inline]
    fn word(&mut self, key: u64) -> u32 {
        *self.words.entry(key).or_insert_with(|| next(&mut self.count))
    }

    #[inline]
    fn bytes(&mut self, key: &[u8]) -> u32 {
        let Self { encoded, bytes, hasher, count, .. } = self;
        let hash = hasher.hash_one(key);
        if let Some(found) = encoded.find(hash, |entry| entry.within(bytes) == key) {
            return found.number;
        }
        let entry = Encoded { start: bytes.len(), len: key.len() as u32, number: next(count) };
        bytes.extend_from_slice(key);
        encoded.insert_unique(hash, entry, |entry| hasher.hash_one(entry.within(bytes))).get().number
    }
}

impl Encoded {
    #[inline]
    fn within<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start..][..self.len as usize]
    }
}

fn next(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}
