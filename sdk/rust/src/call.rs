//! Runs one function over one batch.

use std::rc::Rc;

use crate::function::{Output, Parameter, Returns};
use crate::value::Type;
use crate::vector::Vector;
use crate::{Error, Result};

/// Rows in a block, which the compiler unrolls and vectorises.
pub(crate) const LANES: usize = 16;
/// Rows for each turn of the vectorised loop. The host checks its timeout on every turn, and saves
/// registers around that, which costs as much as a block of arithmetic.
const TURN: usize = 4 * LANES;

/// 1 for each null row of a block.
type Flags = [u8; LANES];
const NO_NULLS: Flags = [0; LANES];

pub struct Failure {
    pub(crate) error: Error,
    pub(crate) row: Option<usize>,
}

impl Failure {
    #[cold]
    pub(crate) fn at(row: usize, error: Error) -> Self {
        Self { error, row: Some(row) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}

/// The slots that a step reads.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub(crate) slots: &'a [Rc<Vector>],
    pub(crate) positions: &'a [u32],
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) fn split_first(self) -> (&'a Rc<Vector>, Self) {
        (&self.slots[self.positions[0] as usize], Self { positions: &self.positions[1..], ..self })
    }

    #[inline]
    pub(crate) fn have_nulls(self) -> bool {
        self.positions.iter().any(|&slot| !self.slots[slot as usize].nulls.is_empty())
    }
}

pub struct Call<'a> {
    pub(crate) arguments: Arguments<'a>,
    pub(crate) rows: usize,
    pub(crate) result: &'a mut Vector,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn run<P: Parameters<'a>, R: Output>(self, function: impl Fn(P) -> R) -> Result<(), Failure> {
        let ty = const {
            match &R::RETURNS {
                Returns::Value(ty) => Some(*ty),
                Returns::Deferred | Returns::Saved => Some(Type::String),
                Returns::Column(_) | Returns::Table => None,
            }
        };
        let Some(ty) = ty else {
            let null = "an argument is null, but its parameter is not an Option";
            let values = P::read(P::inputs(self.arguments), 0).unwrap_or_else(|| Err(null.into()))?;
            return Ok(function(values).write(self.result)?);
        };
        if R::PLAIN_WIDTH == 0 {
            self.result.reset(ty, 0);
            return push_rows(P::inputs(self.arguments), self.rows, self.result, &function);
        }
        let (inputs, blocks, rest, nulls) = &mut self.lay_out::<P, R>();
        match (P::PLAIN && !blocks.is_empty(), nulls.is_empty()) {
            (true, false) => run_blocks::<P, R, true>(*inputs, blocks, nulls, &function),
            (true, true) => run_blocks::<P, R, false>(*inputs, blocks, &mut [], &function),
            (false, _) => {}
        }
        run_rows(inputs, blocks.len() / R::PLAIN_WIDTH, rest, nulls, &function)
    }

    /// For a result of a fixed width: the inputs, the bytes of the rows that are run in blocks and of the rest,
    /// and the null flags. Nodes of one signature share it, since a run on a few rows mostly waits for code.
    #[inline(never)]
    fn lay_out<P: Parameters<'a>, R: Output>(
        self,
    ) -> (P::Inputs, &'a mut [u8], &'a mut [u8], &'a mut Vec<u8>) {
        let (Self { arguments, rows, result }, Returns::Value(ty)) = (self, R::RETURNS) else {
            unreachable!()
        };
        result.reset(ty, rows);
        if arguments.have_nulls() {
            result.nulls.resize(rows, 0);
        }
        let in_blocks = if P::PLAIN { rows - rows % TURN } else { 0 };
        let (blocks, rest) = result.values.split_at_mut(in_blocks * R::PLAIN_WIDTH);
        (P::inputs(arguments), blocks, rest, &mut result.nulls)
    }
}

/// Adds rows whose width is not fixed, or that may fail.
#[inline(always)]
fn push_rows<'a, P: Parameters<'a>, R: Output>(
    inputs: P::Inputs,
    rows: usize,
    result: &mut Vector,
    function: &impl Fn(P) -> R,
) -> Result<(), Failure> {
    for row in 0..rows {
        match P::read(inputs, row) {
            Some(values) => values
                .and_then(|values| function(values).write(result))
                .map_err(|error| Failure::at(row, error))?,
            None => result.push_null(),
        }
    }
    Ok(())
}

/// A function of its own so that the compiler knows that `result` overlaps no input.
#[inline(never)]
fn run_blocks<'a, P: Parameters<'a>, R: Output, const HAS_NULLS: bool>(
    inputs: P::Inputs,
    result: &mut [u8],
    nulls: &mut [u8],
    function: &impl Fn(P) -> R,
) {
    let count = result.len() / (LANES * R::PLAIN_WIDTH);
    assert!(P::have_blocks(inputs, count));
    let parts = if HAS_NULLS { 1 } else { TURN / LANES };
    let (turn_bytes, all_ones) = (parts * LANES * R::PLAIN_WIDTH, std::hint::black_box(usize::MAX));
    for turn in 0..count / parts {
        // The mask hides that this is a sequence. The compiler would then compute each store's address apart.
        let start = (turn * turn_bytes) & all_ones;
        // SAFETY: the mask changes nothing, and `count` blocks fit in `result`.
        let result = unsafe { result.get_unchecked_mut(start..start + turn_bytes) };
        // The compiler would not unroll this much by itself.
        macro_rules! run {
            ($($part:literal)*) => {$(
                if $part < parts {
                    let block = turn * parts + $part;
                    // SAFETY: `block` is below the count that was just checked.
                    let blocks = unsafe { P::blocks(inputs, block) };
                    let result = &mut result[$part * LANES * R::PLAIN_WIDTH..];
                    let skipped = run_block::<P, R, HAS_NULLS>(blocks, result, function);
                    if HAS_NULLS {
                        nulls.as_chunks_mut().0[block] = skipped;
                    }
                }
            )*};
        }
        run!(0 1 2 3);
    }
}

/// Gives the rows whose result is null.
#[inline(always)]
fn run_block<'a, P: Parameters<'a>, R: Output, const HAS_NULLS: bool>(
    blocks: P::Blocks,
    result: &mut [u8],
    function: &impl Fn(P) -> R,
) -> Flags {
    let skipped = if HAS_NULLS { P::skipped(blocks) } else { NO_NULLS };
    // All the loads come before any store, so the compiler need not prove that they do not overlap.
    let mut values: [Option<R>; LANES] = [const { None }; LANES];
    for lane in 0..LANES {
        // Where the function cannot fail or log, the compiler turns this branch into a mask.
        values[lane] = (skipped[lane] == 0).then(|| function(P::lane::<HAS_NULLS>(blocks, lane)));
    }
    for lane in 0..LANES {
        R::to_bytes(values[lane].take(), &mut result[lane * R::PLAIN_WIDTH..][..R::PLAIN_WIDTH]);
    }
    skipped
}

/// Fills rows of a fixed width in place, from `first` on.
#[inline(never)]
fn run_rows<'a, P: Parameters<'a>, R: Output>(
    &inputs: &P::Inputs,
    first: usize,
    values: &mut [u8],
    nulls: &mut Vec<u8>,
    function: &impl Fn(P) -> R,
) -> Result<(), Failure> {
    let rows = first + values.len() / R::PLAIN_WIDTH;
    for (row, value) in (first..).zip(values.chunks_exact_mut(R::PLAIN_WIDTH)) {
        let read = P::read(inputs, row).transpose().map_err(|error| Failure::at(row, error))?;
        match nulls.get_mut(row) {
            Some(null) => *null = read.is_none().into(),
            None if read.is_none() => first_null(nulls, rows, row),
            None => {}
        }
        R::to_bytes(read.map(function), value);
    }
    Ok(())
}

/// A short window can give a null where no argument has one.
#[cold]
fn first_null(nulls: &mut Vec<u8>, rows: usize, row: usize) {
    nulls.resize(rows, 0);
    nulls[row] = 1;
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    vector: &'a Rc<Vector>,
    values: &'a [u8],
    mask: usize,
    nulls: &'a [Flags],
    /// Like `mask`: one block of flags may stand for all.
    null_mask: usize,
}

/// Any number of parameters, nested as `(A, (B, ()))`.
pub trait Parameters<'a>: Sized {
    const PLAIN: bool;
    type Inputs: Copy;
    /// The bytes and null flags of [`LANES`] rows of each parameter.
    type Blocks: Copy;

    fn inputs(arguments: Arguments<'a>) -> Self::Inputs;
    fn read(inputs: Self::Inputs, row: usize) -> Option<Result<Self>>;
    fn have_blocks(inputs: Self::Inputs, count: usize) -> bool;
    /// Checking bounds here, for each block, would add a third to the loop.
    ///
    /// # Safety
    ///
    /// `have_blocks` must hold for a count above `block`.
    unsafe fn blocks(inputs: Self::Inputs, block: usize) -> Self::Blocks;
    /// The rows in which a parameter that is not an `Option` is null.
    fn skipped(blocks: Self::Blocks) -> Flags;
    fn lane<const HAS_NULLS: bool>(blocks: Self::Blocks, lane: usize) -> Self;
}

impl Parameters<'_> for () {
    const PLAIN: bool = true;
    type Inputs = ();
    type Blocks = ();

    #[inline(always)]
    fn inputs(_: Arguments<'_>) {}

    #[inline(always)]
    fn read((): (), _: usize) -> Option<Result<()>> {
        Some(Ok(()))
    }

    #[inline(always)]
    fn have_blocks((): (), _: usize) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn blocks((): (), _: usize) {}

    #[inline(always)]
    fn skipped((): ()) -> Flags {
        NO_NULLS
    }

    #[inline(always)]
    fn lane<const HAS_NULLS: bool>((): (), _: usize) {}
}

impl<'a, First: Parameter<'a>, Rest: Parameters<'a>> Parameters<'a> for (First, Rest) {
    const PLAIN: bool = First::PLAIN_WIDTH > 0 && Rest::PLAIN;
    type Inputs = (Input<'a>, Rest::Inputs);
    type Blocks = (&'a [u8], &'a Flags, Rest::Blocks);

    #[inline(always)]
    fn inputs(arguments: Arguments<'a>) -> Self::Inputs {
        let (vector, rest) = arguments.split_first();
        let (nulls, null_mask): (&[Flags], _) = match vector.nulls[..] {
            [] | [0] => (&[NO_NULLS], 0),
            [_] => (&[[1; LANES]], 0),
            _ => (vector.nulls.as_chunks().0, usize::MAX),
        };
        (
            Input { vector, values: &vector.values, mask: vector.row_mask(), nulls, null_mask },
            Rest::inputs(rest),
        )
    }

    #[inline(always)]
    fn read((input, rest): Self::Inputs, row: usize) -> Option<Result<Self>> {
        let (first, rest) = (First::read(input.vector, row & input.mask)?, Rest::read(rest, row)?);
        Some(first.and_then(|first| Ok((first, rest?))))
    }

    #[inline(always)]
    fn have_blocks((input, rest): Self::Inputs, count: usize) -> bool {
        let blocks = input.values.len() / (LANES * First::PLAIN_WIDTH);
        let last = count.saturating_sub(1);
        (last & input.mask) < blocks
            && (last & input.null_mask) < input.nulls.len()
            && Rest::have_blocks(rest, count)
    }

    #[inline(always)]
    unsafe fn blocks((input, rest): Self::Inputs, block: usize) -> Self::Blocks {
        let size = LANES * First::PLAIN_WIDTH;
        let start = (block * size) & input.mask;
        // SAFETY: a mask is all ones or none, so `have_blocks` found a whole block at or after this one.
        unsafe {
            let nulls = input.nulls.get_unchecked(block & input.null_mask);
            (input.values.get_unchecked(start..start + size), nulls, Rest::blocks(rest, block))
        }
    }

    #[inline(always)]
    fn skipped((_, nulls, rest): Self::Blocks) -> Flags {
        let others = Rest::skipped(rest);
        if First::NULLABLE { others } else { std::array::from_fn(|lane| nulls[lane] | others[lane]) }
    }

    #[inline(always)]
    fn lane<const HAS_NULLS: bool>((bytes, nulls, rest): Self::Blocks, lane: usize) -> Self {
        let first = First::from_bytes(&bytes[lane * First::PLAIN_WIDTH..], HAS_NULLS && nulls[lane] != 0);
        (first, Rest::lane::<HAS_NULLS>(rest, lane))
    }
}
