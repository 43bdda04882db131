//! What the host computes itself. Each takes one array for each batch of a morsel, or one whole array.

pub(crate) mod columns;
pub(crate) mod draws;
pub(crate) mod frame;
pub(crate) mod groups;
mod history;
pub(crate) mod items;
pub(crate) mod keys;
pub(crate) mod lookup;
pub(crate) mod pins;
pub(crate) mod reduce;
pub(crate) mod spread;
pub(crate) mod views;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_select::take::TakeOptions;
use wadi_graph::{Error, ErrorKind, Result};

/// For `map_err`: these kernels fail only when an array would outgrow its 32-bit offsets.
pub(crate) fn too_large(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Limit, "these rows do not fit in one array").cause(error)
}

pub(crate) fn take(values: &dyn Array, rows: impl Into<UInt32Array>) -> Result<ArrayRef> {
    arrow_select::take::take(values, &rows.into(), Some(TakeOptions { check_bounds: true }))
        .map_err(too_large)
}

/// Picks each element from an array and a row.
pub(crate) fn interleave(arrays: &[ArrayRef], picks: &[(usize, usize)]) -> Result<ArrayRef> {
    let arrays: Vec<_> = arrays.iter().map(AsRef::as_ref).collect();
    arrow_select::interleave::interleave(&arrays, picks).map_err(too_large)
}
