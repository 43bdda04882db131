//! Runs one function over one batch.

use std::ops::Range;
use std::rc::Rc;

use crate::copy::append;
use crate::function::{Output, Returns};
use crate::parameters::Parameters;
use crate::selection::{Part, Selection, TURN};
use crate::value::Type;
use crate::vector::Vector;
use crate::{Error, Result};

/// Rows in a block, which the compiler unrolls and vectorises.
pub(crate) const LANES: usize = 16;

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
    fn vectors(self) -> impl Iterator<Item = &'a Vector> + Clone {
        self.positions.iter().map(move |&slot| &*self.slots[slot as usize])
    }
}

pub struct Call<'a> {
    pub(crate) arguments: Arguments<'a>,
    pub(crate) rows: usize,
    pub(crate) result: &'a mut Vector,
    pub(crate) selection: &'a mut Selection,
}

/// A call whose result has a fixed width, and so is filled in place.
struct Layout<'a, Inputs> {
    inputs: Inputs,
    parts: &'a [Part],
    listed: &'a [u32],
    values: &'a mut [u8],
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
            let mut skipped = Vec::new();
            P::skip(self.arguments, 1, &mut skipped);
            if skipped.first() == Some(&1) {
                return Err(Error::from("an argument is null, but its parameter is not an Option").into());
            }
            // SAFETY: it is the one row.
            let values = unsafe { P::read(P::inputs(self.arguments, 1), 0) }?;
            return Ok(function(values).write(self.result)?);
        };
        if R::PLAIN_WIDTH == 0 {
            let Self { arguments, rows, result, selection } = self;
            result.reset(ty, 0);
            P::skip(arguments, rows, &mut result.nulls);
            let (inputs, listed) = (P::inputs(arguments, rows), selection.rows(rows, &result.nulls));
            if R::IS_SPAN {
                let Vector { offsets, values, .. } = result;
                offsets.resize((rows + 1) * size_of::<u32>(), 0);
                *values = push_spans(
                    &inputs,
                    listed,
                    offsets.as_chunks_mut().0,
                    std::mem::take(values),
                    &function,
                )?;
                result.end_spans(rows);
                return Ok(());
            }
            push_rows(&inputs, listed, result, &function)?;
            result.push_nulls_up_to(rows);
            return Ok(());
        }
        let Layout { inputs, parts, listed, values } = &mut self.lay_out::<P, R>();
        for Part { turns, singles } in *parts {
            if P::PLAIN && !R::MAY_FAIL && !turns.is_empty() {
                run_turns(*inputs, turns.clone(), values, &function);
            }
            run_rows(inputs, &listed[singles.clone()], values, &function)?;
        }
        Ok(())
    }

    /// Nodes of one signature share it, since a run on a few rows mostly waits for code.
    #[inline(never)]
    fn lay_out<P: Parameters<'a>, R: Output>(self) -> Layout<'a, P::Inputs> {
        let (Self { arguments, rows, result, selection }, Returns::Value(ty)) = (self, R::RETURNS) else {
            unreachable!()
        };
        result.reset(ty, rows);
        P::skip(arguments, rows, &mut result.nulls);
        let turns = if P::PLAIN && !R::MAY_FAIL { rows / TURN } else { 0 };
        let (parts, listed) =
            if result.nulls.is_empty() && arguments.vectors().all(|vector| vector.nulls.is_empty()) {
                selection.without_nulls(rows, turns)
            } else {
                if !result.nulls.is_empty() {
                    // What lies under a null would otherwise be left from another column.
                    result.values.fill(0);
                }
                result.nulls.resize(rows, 0);
                selection.around_nulls(arguments.vectors(), &result.nulls, turns)
            };
        Layout { inputs: P::inputs(arguments, rows), parts, listed, values: &mut result.values }
    }
}

/// Sets each row's end in `offsets`. It owns `values`, so that their length can stay in a register.
#[inline(never)]
fn push_spans<'a, P: Parameters<'a>, R: Output>(
    &inputs: &P::Inputs,
    rows: &[u32],
    offsets: &mut [[u8; 4]],
    mut values: Vec<u8>,
    function: &impl Fn(P) -> R,
) -> Result<Vec<u8>, Failure> {
    for row in rows.iter().map(|&row| row as usize) {
        // SAFETY: a selection has only rows of the batch.
        let arguments = unsafe { P::read(inputs, row) };
        let pushed =
            arguments.and_then(|arguments| function(arguments).with_span(|bytes| append(&mut values, bytes)));
        pushed.map_err(|error| Failure::at(row, error))?;
        offsets[row.wrapping_add(1)] = (values.len() as u32).to_le_bytes();
    }
    Ok(values)
}

/// Adds rows of any other type whose width is not fixed.
#[inline(never)]
fn push_rows<'a, P: Parameters<'a>, R: Output>(
    &inputs: &P::Inputs,
    rows: &[u32],
    result: &mut Vector,
    function: &impl Fn(P) -> R,
) -> Result<(), Failure> {
    for row in rows.iter().map(|&row| row as usize) {
        result.push_nulls_up_to(row);
        // SAFETY: a selection has only rows of the batch.
        let pushed = unsafe { P::read(inputs, row) }.and_then(|values| function(values).write(result));
        pushed.map_err(|error| Failure::at(row, error))?;
    }
    Ok(())
}

/// A function of its own so that the compiler knows that `result` overlaps no input.
#[inline(never)]
fn run_turns<'a, P: Parameters<'a>, R: Output>(
    inputs: P::Inputs,
    turns: Range<usize>,
    result: &mut [u8],
    function: &impl Fn(P) -> R,
) {
    const BLOCKS: usize = TURN / LANES;
    let (turn_bytes, all_ones) = (TURN * R::PLAIN_WIDTH, std::hint::black_box(usize::MAX));
    assert!(turns.end <= result.len() / turn_bytes);
    for turn in turns {
        // The mask hides that this is a sequence. The compiler would then compute each store's address apart.
        let start = turn.wrapping_mul(turn_bytes) & all_ones;
        // SAFETY: the mask changes nothing, and the turns fit in `result`.
        let result = unsafe { result.get_unchecked_mut(start..start + turn_bytes) };
        // The compiler would not unroll this much by itself.
        macro_rules! run {
            ($($block:literal)*) => {$(
                // SAFETY: the turn is one of the batch's.
                let blocks = unsafe { P::blocks(inputs, turn * BLOCKS + $block) };
                run_block(blocks, &mut result[$block * LANES * R::PLAIN_WIDTH..], function);
            )*};
        }
        run!(0 1 2 3);
    }
}

#[inline(always)]
fn run_block<'a, P: Parameters<'a>, R: Output>(
    blocks: P::Blocks,
    result: &mut [u8],
    function: &impl Fn(P) -> R,
) {
    // All the loads come before any store, so the compiler need not prove that they do not overlap.
    let mut values: [Option<R>; LANES] = [const { None }; LANES];
    for (lane, value) in values.iter_mut().enumerate() {
        *value = Some(function(P::lane(blocks, lane)));
    }
    for (lane, value) in values.iter_mut().enumerate() {
        let place = &mut result[lane * R::PLAIN_WIDTH..][..R::PLAIN_WIDTH];
        value.take().expect("just set").to_bytes(place).expect("a node that may fail goes by rows");
    }
}

#[inline(never)]
fn run_rows<'a, P: Parameters<'a>, R: Output>(
    &inputs: &P::Inputs,
    rows: &[u32],
    result: &mut [u8],
    function: &impl Fn(P) -> R,
) -> Result<(), Failure> {
    // A macro, since the compiler would not inline a closure five times.
    macro_rules! run {
        ($($row:ident)*) => {{$(
            let (row, start) = ($row as usize, ($row as usize).wrapping_mul(R::PLAIN_WIDTH));
            // SAFETY: a selection has only rows of the batch, for which `lay_out` has made room.
            let (values, place) = unsafe {
                (P::read(inputs, row), result.get_unchecked_mut(start..start.wrapping_add(R::PLAIN_WIDTH)))
            };
            values.and_then(|values| function(values).to_bytes(place)).map_err(|error| Failure::at(row, error))?;
        )*}};
    }
    let (fours, rest) = if P::PLAIN { rows.as_chunks() } else { (&[][..], rows) };
    for &[a, b, c, d] in fours {
        run!(a b c d);
    }
    for &row in rest {
        run!(row);
    }
    Ok(())
}
