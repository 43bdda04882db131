//! Numbers keys in order of first appearance. Null is a key, NaN equals NaN, and -0 equals 0.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, downcast_integer_array, downcast_temporal_array, make_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use wadi_graph::{Error, ErrorKind, Result};

use crate::arrow_error;
use crate::values::convert::plain;

/// Every call must bring keys of the same types.
#[derive(Default)]
pub struct Keys {
    /// A lone number or time is its own key, which is several times as fast as encoding it.
    words: HashMap<u64, u32>,
    /// Ids are often small, and then an index is faster still. Each entry is a number plus one, or 0.
    small: Vec<u32>,
    /// Words below this are in `small`.
    indexed: u64,
    encoded: HashTable<Encoded>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
    null: Option<u32>,
    count: u32,
}

/// Keys below this go in an index, which then takes at most 16 MiB.
const SMALL: u64 = 1 << 22;
/// For fewer rows, clearing an index would take longer than hashing them.
const LEAST_INDEXED_ROWS: usize = 4096;

enum Key<'a> {
    Null,
    Word(u64),
    Bytes(&'a [u8]),
}

struct Encoded {
    start: usize,
    len: u32,
    number: u32,
}

/// Equal keys get equal bits.
pub fn canonical(column: &ArrayRef) -> Result<ArrayRef> {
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
        nested if nested.is_nested() => {
            let data = column.to_data();
            let children =
                data.child_data().iter().map(|child| Ok(canonical(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build().map_err(arrow_error)?)
        }
        _ => column,
    })
}

fn each_key<T>(columns: &[ArrayRef], mut visit: impl FnMut(Key<'_>) -> T) -> Result<Vec<T>> {
    #[inline]
    fn each<'a, T>(
        column: &dyn Array,
        key: impl Fn(usize) -> Key<'a>,
        mut visit: impl FnMut(Key<'_>) -> T,
    ) -> Result<Vec<T>> {
        let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) else {
            return Ok((0..column.len()).map(|row| visit(key(row))).collect());
        };
        let key = |(row, is_valid)| if is_valid { key(row) } else { Key::Null };
        Ok(nulls.iter().enumerate().map(key).map(visit).collect())
    }

    let columns = columns.iter().map(canonical).collect::<Result<Vec<_>>>()?;
    if let [column] = &columns[..] {
        let column = column.as_ref();
        downcast_integer_array!(
            column => return each(column, |row| Key::Word(column.value(row) as u64), visit),
            DataType::Utf8 => {
                let texts = column.as_string::<i32>();
                return each(column, |row| Key::Bytes(texts.value(row).as_bytes()), visit);
            }
            _ => {}
        );
        downcast_temporal_array!(
            column => return each(column, |row| Key::Word(column.value(row) as u64), visit),
            _ => {}
        );
    }
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    let rows = RowConverter::new(fields)
        .and_then(|converter| converter.convert_columns(&columns))
        .map_err(arrow_error)?;
    Ok(rows.iter().map(|row| visit(Key::Bytes(row.data()))).collect())
}

impl Keys {
    pub(crate) fn len(&self) -> usize {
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
        // The first rows choose for all, so that a key is always looked for in the same place.
        if self.count == 0 && columns[0].len() >= LEAST_INDEXED_ROWS {
            self.indexed = SMALL;
        }
        each_key(
            columns,
            #[inline(always)]
            |key| match key {
                Key::Null => *self.null.get_or_insert_with(|| next(&mut self.count)),
                Key::Word(word) if word < self.indexed => self.small_word(word as usize),
                Key::Word(word) => *self.words.entry(word).or_insert_with(|| next(&mut self.count)),
                Key::Bytes(bytes) => self.bytes(bytes),
            },
        )
    }

    /// The number of each row's key, if it has one.
    pub fn find(&self, columns: &[ArrayRef]) -> Result<Vec<Option<u32>>> {
        each_key(columns, |key| match key {
            Key::Null => self.null,
            Key::Word(word) if word < self.indexed => self.small.get(word as usize)?.checked_sub(1),
            Key::Word(word) => self.words.get(&word).copied(),
            Key::Bytes(key) => {
                let found =
                    self.encoded.find(self.hasher.hash_one(key), |entry| entry.within(&self.bytes) == key);
                found.map(|entry| entry.number)
            }
        })
    }

    #[inline]
    fn small_word(&mut self, word: usize) -> u32 {
        if word >= self.small.len() {
            self.small.resize((word + 1).next_power_of_two(), 0);
        }
        if self.small[word] == 0 {
            self.small[word] = next(&mut self.count) + 1;
        }
        self.small[word] - 1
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
