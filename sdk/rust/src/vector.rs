//! A column as it lies in a module's memory.

use std::any::Any;
use std::cell::OnceCell;
use std::ops::Range;

use crate::Result;
use crate::copy::append;
use crate::value::{Decode, Type};

/// `len` values of one type, laid out as in Arrow, except that a bool or a null flag takes a byte.
///
/// Buffers are bytes because Wasm loads need no alignment: one from the host is used as it comes.
#[derive(Clone, Default)]
pub struct Vector {
    pub(crate) ty: Type,
    pub(crate) len: usize,
    /// 1 for a null row. Rows past its end are not null, so pushing a value need not touch it.
    pub(crate) nulls: Vec<u8>,
    pub(crate) offsets: Vec<u8>,
    /// The length of each window, since windows overlap.
    pub(crate) sizes: Vec<u8>,
    pub(crate) values: Vec<u8>,
    pub(crate) children: Vec<Vector>,
    decoded: Decoded,
}

impl Vector {
    pub(crate) fn new(ty: Type) -> Self {
        let mut vector = Self::default();
        vector.reset(ty, 0);
        vector
    }

    /// Starts again with `rows` fixed-width rows of stale bytes, keeping the allocations.
    #[inline]
    pub(crate) fn reset(&mut self, ty: Type, rows: usize) {
        let was_flat = self.ty.width() > 0 && self.decoded.0.get().is_none();
        self.ty = ty;
        self.len = rows;
        self.nulls.clear();
        self.values.resize(rows * ty.width(), 0);
        if !(was_flat && ty.width() > 0) {
            self.reset_structure();
        }
    }

    fn reset_structure(&mut self) {
        let ty = self.ty;
        self.offsets.clear();
        self.decoded = Decoded::default();
        if ty.has_offsets() {
            self.push_offset(0);
        }
        self.children.resize_with(ty.children().count(), Self::default);
        for (child, ty) in self.children.iter_mut().zip(ty.children()) {
            child.reset(ty, 0);
        }
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.get(row) == Some(&1)
    }

    /// Leaves a flag for every row, or none at all if no row is null.
    #[inline]
    pub(crate) fn settle_nulls(&mut self) {
        if !self.nulls.is_empty() {
            self.nulls.resize(if self.null_count() > 0 { self.len } else { 0 }, 0);
        }
    }

    pub(crate) fn null_count(&self) -> usize {
        let (blocks, rest) = self.nulls.as_chunks::<128>();
        let count = |flags: &[u8]| usize::from(flags.iter().copied().fold(0, u8::wrapping_add));
        blocks.iter().map(|block| count(block)).sum::<usize>() + count(rest)
    }

    /// Any span can be read as bytes, but only text as text.
    #[inline(always)]
    pub(crate) fn can_be_read_as(&self, span: Type) -> bool {
        matches!(self.ty, Type::String) || !matches!(span, Type::String)
    }

    /// `row & mask` is the row to read: a single row stands for every row.
    #[inline]
    pub(crate) fn row_mask(&self) -> usize {
        if self.len == 1 { 0 } else { usize::MAX }
    }

    /// Where a row's bytes or elements are.
    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        index_at(&self.offsets, row)..index_at(&self.offsets, row.wrapping_add(1))
    }

    #[inline]
    pub(crate) fn window(&self, row: usize) -> Range<usize> {
        let start = index_at(&self.offsets, row);
        start..start.wrapping_add(index_at(&self.sizes, row))
    }

    #[inline]
    pub(crate) fn bytes(&self, row: usize) -> &[u8] {
        &self.values[self.span(row)]
    }

    /// Reads a row that may be null, or gives `None` if `T` cannot hold that null.
    #[inline]
    pub(crate) fn get<'a, T: Decode<'a>>(&'a self, row: usize) -> Option<Result<T>> {
        (T::NULLABLE || !self.is_null(row)).then(|| T::decode(self, row))
    }

    pub fn field<'a, T: Decode<'a>>(&'a self, position: usize, row: usize) -> Result<T> {
        self.children[position].get(row).unwrap_or_else(|| {
            let name = self.ty.fields()[position].0;
            Err(format!("the field `{name}` is null, but it is not an Option").into())
        })
    }

    #[inline(always)]
    fn push_offset(&mut self, offset: usize) {
        self.offsets.extend_from_slice(&(offset as u32).to_le_bytes());
    }

    /// Ends a row whose bytes or elements have been pushed.
    #[inline]
    pub(crate) fn end_row(&mut self) {
        self.push_offset(self.children.first().map_or(self.values.len(), |elements| elements.len));
        self.count_row();
    }

    #[inline(always)]
    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        append(&mut self.values, bytes);
        self.push_offset(self.values.len());
        self.count_row();
    }

    /// Ends `rows` rows whose offsets are set, except those of nulls, which are 0.
    pub(crate) fn end_spans(&mut self, rows: usize) {
        self.len = rows;
        if self.nulls.is_empty() {
            return;
        }
        let mut end = 0;
        let mut carry = |offset: &mut [u8; 4]| {
            end = end.max(u32::from_le_bytes(*offset));
            *offset = end.to_le_bytes();
        };
        let (eights, rest) = self.offsets.as_chunks_mut().0.as_chunks_mut::<8>();
        eights.iter_mut().for_each(|eight| eight.iter_mut().for_each(&mut carry));
        rest.iter_mut().for_each(carry);
    }

    /// With no check for overflow: memory would run out first.
    #[inline(always)]
    pub(crate) fn count_row(&mut self) {
        self.len = self.len.wrapping_add(1);
    }

    /// Starts a row. The caller pushes one value to each field.
    pub fn push_record(&mut self) -> &mut [Vector] {
        self.count_row();
        &mut self.children
    }

    #[inline(always)]
    pub(crate) fn push_nulls_up_to(&mut self, row: usize) {
        while self.len < row {
            self.push_null();
        }
    }

    pub(crate) fn push_null(&mut self) {
        if self.nulls.len() <= self.len {
            // Filling leaves the sandbox, so it is not done for each null.
            self.nulls.resize(self.len + self.len / 2 + 1, 0);
        }
        self.nulls[self.len] = 1;
        if self.ty.has_offsets() {
            return self.end_row();
        }
        self.values.extend_from_slice(&[0; 16][..self.ty.width()]);
        self.push_record().iter_mut().for_each(Self::push_null);
    }

    /// Decodes a row at most once, so that a model is not parsed again for each row that it scores.
    pub(crate) fn decode_once<T: Any>(&self, row: usize, decode: impl FnOnce() -> Result<T>) -> Result<&T> {
        let cell = &self.decoded.rows::<T>(self.len)[row];
        if let Some(value) = cell.get() {
            return Ok(value);
        }
        let value = decode()?;
        Ok(cell.get_or_init(|| value))
    }
}

#[inline]
fn index_at(indices: &[u8], position: usize) -> usize {
    u32::from_le_bytes(indices.as_chunks().0[position]) as usize
}

/// Decoded rows, kept for each Rust type that has read the vector.
#[derive(Default)]
struct Decoded(OnceCell<Box<(Box<dyn Any>, Decoded)>>);

impl Decoded {
    fn rows<T: Any>(&self, len: usize) -> &[OnceCell<T>] {
        let (rows, others) = &**self.0.get_or_init(|| {
            let rows: Vec<OnceCell<T>> = (0..len).map(|_| OnceCell::new()).collect();
            Box::new((Box::new(rows), Self::default()))
        });
        rows.downcast_ref::<Vec<OnceCell<T>>>().map_or_else(|| others.rows(len), Vec::as_slice)
    }
}

impl Clone for Decoded {
    fn clone(&self) -> Self {
        Self::default()
    }
}
