//! A function's parameters taken together, a row or a block of rows at a time.

use std::rc::Rc;

use crate::Result;
use crate::call::{Arguments, LANES};
use crate::function::Parameter;
use crate::selection::TURN;
use crate::vector::Vector;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    vector: &'a Rc<Vector>,
    values: &'a [u8],
    nulls: &'a [u8],
    offsets: &'a [[u8; 4]],
    mask: usize,
}

/// Any number of parameters, nested as `(A, (B, ()))`.
pub trait Parameters<'a>: Sized {
    const PLAIN: bool;
    type Inputs: Copy;
    /// The bytes of [`LANES`] rows of each parameter.
    type Blocks: Copy;

    /// Checks that each argument has these rows, or one that stands for them all.
    fn inputs(arguments: Arguments<'a>, rows: usize) -> Self::Inputs;
    /// See [`Parameter::skip`].
    fn skip(arguments: Arguments<'a>, rows: usize, skipped: &mut Vec<u8>);
    /// Checking bounds here and in `blocks` would add a third to the loops.
    ///
    /// # Safety
    ///
    /// The row must be one of those that `inputs` was given.
    unsafe fn read(inputs: Self::Inputs, row: usize) -> Result<Self>;
    /// # Safety
    ///
    /// The block must be in a whole turn of those rows.
    unsafe fn blocks(inputs: Self::Inputs, block: usize) -> Self::Blocks;
    fn lane(blocks: Self::Blocks, lane: usize) -> Self;
}

impl Parameters<'_> for () {
    const PLAIN: bool = true;
    type Inputs = ();
    type Blocks = ();

    #[inline(always)]
    fn inputs(_: Arguments<'_>, _: usize) {}

    #[inline(always)]
    fn skip(_: Arguments<'_>, _: usize, _: &mut Vec<u8>) {}

    #[inline(always)]
    unsafe fn read((): (), _: usize) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    unsafe fn blocks((): (), _: usize) {}

    #[inline(always)]
    fn lane((): (), _: usize) {}
}

impl<'a, First: Parameter<'a>, Rest: Parameters<'a>> Parameters<'a> for (First, Rest) {
    const PLAIN: bool = First::PLAIN_WIDTH > 0 && Rest::PLAIN;
    type Inputs = (Input<'a>, Rest::Inputs);
    type Blocks = (&'a [u8], Rest::Blocks);

    #[inline(always)]
    fn inputs(arguments: Arguments<'a>, rows: usize) -> Self::Inputs {
        let (vector, rest) = arguments.split_first();
        let needed = if vector.len == 1 && rows < TURN {
            1
        } else if vector.len == 1 {
            LANES
        } else {
            rows
        };
        assert!(vector.values.len().checked_div(First::PLAIN_WIDTH).is_none_or(|have| have >= needed));
        let offsets = vector.offsets.as_chunks().0;
        assert!(First::SPAN.is_none_or(
            |ty| vector.can_be_read_as(ty) && offsets.len() > if vector.len == 1 { 1 } else { rows }
        ));
        (
            Input { vector, values: &vector.values, nulls: &vector.nulls, offsets, mask: vector.row_mask() },
            Rest::inputs(rest, rows),
        )
    }

    #[inline(always)]
    fn skip(arguments: Arguments<'a>, rows: usize, skipped: &mut Vec<u8>) {
        let (vector, rest) = arguments.split_first();
        First::skip(vector, rows, skipped);
        Rest::skip(rest, rows, skipped);
    }

    #[inline(always)]
    unsafe fn read((input, rest): Self::Inputs, row: usize) -> Result<Self> {
        let own = row & input.mask;
        let first = if First::PLAIN_WIDTH > 0 {
            let start = own.wrapping_mul(First::PLAIN_WIDTH);
            // SAFETY: a mask is all ones or none, so `inputs` found this row.
            let bytes = unsafe { input.values.get_unchecked(start..start.wrapping_add(First::PLAIN_WIDTH)) };
            First::from_bytes(bytes, input.nulls.get(own) == Some(&1))
        } else if First::SPAN.is_some() {
            // SAFETY: `inputs` found this row's offsets, and the type. Offsets rise, and lie within the values: they
            // were pushed so, or are those of an Arrow array, which the host or arrow-rs has validated.
            unsafe {
                let [start, end] = [own, own.wrapping_add(1)]
                    .map(|at| u32::from_le_bytes(*input.offsets.get_unchecked(at)) as usize);
                First::from_span(input.values.get_unchecked(start..end), input.nulls.get(own) == Some(&1))
            }
        } else {
            First::read(input.vector, own)?
        };
        // SAFETY: the caller's promise holds for every parameter.
        Ok((first, unsafe { Rest::read(rest, row) }?))
    }

    #[inline(always)]
    unsafe fn blocks((input, rest): Self::Inputs, block: usize) -> Self::Blocks {
        let size = LANES * First::PLAIN_WIDTH;
        let start = (block * size) & input.mask;
        // SAFETY: a mask is all ones or none, so `inputs` found this block.
        unsafe { (input.values.get_unchecked(start..start + size), Rest::blocks(rest, block)) }
    }

    #[inline(always)]
    fn lane((bytes, rest): Self::Blocks, lane: usize) -> Self {
        (First::from_bytes(&bytes[lane * First::PLAIN_WIDTH..], false), Rest::lane(rest, lane))
    }
}
