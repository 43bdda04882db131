//! A [`Fold`] with its type erased, for the runtime to drive.

use std::any::TypeId;

use super::Fold;
use crate::Result;
use crate::call::{Arguments, Call, Failure};
use crate::parameters::Parameters;
use crate::selection::Selection;
use crate::value::{Decode, Type};

#[derive(Clone, Copy)]
pub struct Accumulator {
    pub(crate) id: TypeId,
    pub(crate) columns: &'static [Type],
    pub(crate) start: fn() -> Box<dyn Running>,
    pub(crate) merge: fn(Call<'_>) -> Result<(), Failure>,
}

impl Accumulator {
    pub(crate) const fn of<A: Fold>() -> Self {
        Self {
            id: TypeId::of::<A>(),
            columns: <A::Row<'static>>::TYPES,
            start: || Box::new(Groups::<A>(Vec::new())),
            merge: |call| call.run(|(states, ())| merge::<A>(states)),
        }
    }
}

fn merge<A: Fold>(states: Vec<&[u8]>) -> Result<Vec<u8>> {
    let mut merged = A::default();
    for state in states {
        merged.merge(A::load(state)?);
    }
    let mut bytes = Vec::new();
    merged.save(&mut bytes).map(|()| bytes)
}

/// End to end, and the length of each.
pub(crate) type States = (Vec<u8>, Vec<u32>);

pub(crate) trait Running {
    fn update(
        &mut self,
        arguments: Arguments<'_>,
        rows: usize,
        selection: &mut Selection,
    ) -> Result<(), Failure>;
    fn update_groups(
        &mut self,
        arguments: Arguments<'_>,
        rows: usize,
        selection: &mut Selection,
    ) -> Result<(), Failure>;
    fn states(&self) -> Result<States>;
}

struct Groups<A>(Vec<A>);

impl<A: Fold> Groups<A> {
    fn group(&mut self, group: usize) -> &mut A {
        if group >= self.0.len() {
            self.0.resize_with(group + 1, A::default);
        }
        &mut self.0[group]
    }
}

impl<A: Fold> Running for Groups<A> {
    fn update(
        &mut self,
        arguments: Arguments<'_>,
        rows: usize,
        selection: &mut Selection,
    ) -> Result<(), Failure> {
        with_rows(arguments, rows, selection, |rows| self.group(0).update_all(rows.map(Row::flatten)))
    }

    fn update_groups(
        &mut self,
        arguments: Arguments<'_>,
        rows: usize,
        selection: &mut Selection,
    ) -> Result<(), Failure> {
        with_rows::<(u32, _)>(arguments, rows, selection, |rows| {
            rows.for_each(|(group, row)| self.group(group as usize).update(Row::flatten(row)));
        })
    }

    fn states(&self) -> Result<States> {
        let mut bytes = Vec::with_capacity(size_of_val(&self.0[..]));
        let length = |accumulator: &A| {
            let start = bytes.len();
            accumulator.save(&mut bytes).map(|()| (bytes.len() - start) as u32)
        };
        let lengths = self.0.iter().map(length).collect::<Result<_>>()?;
        Ok((bytes, lengths))
    }
}

fn with_rows<'a, P: Parameters<'a>>(
    arguments: Arguments<'a>,
    rows: usize,
    selection: &mut Selection,
    consume: impl FnOnce(Present<'a, '_, P>),
) -> Result<(), Failure> {
    let (mut failure, mut skipped) = (None, Vec::new());
    P::skip(arguments, rows, &mut skipped);
    let (inputs, rows) = (P::inputs(arguments, rows), selection.rows(rows, &skipped).iter());
    consume(Present { inputs, rows, failure: &mut failure });
    failure.map_or(Ok(()), Err)
}

/// The rows that are not null, up to the first that does not convert.
struct Present<'a, 'f, P: Parameters<'a>> {
    inputs: P::Inputs,
    rows: std::slice::Iter<'f, u32>,
    failure: &'f mut Option<Failure>,
}

impl<'a, P: Parameters<'a>> Iterator for Present<'a, '_, P> {
    type Item = P;

    #[inline]
    fn next(&mut self) -> Option<P> {
        let row = *self.rows.next()? as usize;
        // SAFETY: a selection has only rows of the batch.
        unsafe { P::read(self.inputs, row) }
            .map_err(|error| *self.failure = Some(Failure::at(row, error)))
            .ok()
    }
}

/// What an accumulator takes from a row: a value, or a tuple of two to six.
pub trait Row<'a> {
    const TYPES: &'static [Type];
    type Nested: Parameters<'a>;

    fn flatten(nested: Self::Nested) -> Self;
}

impl<'a, T: Decode<'a>> Row<'a> for T {
    const TYPES: &'static [Type] = &[T::TYPE];
    type Nested = (T, ());

    #[inline]
    fn flatten((value, ()): (T, ())) -> T {
        value
    }
}

macro_rules! nest {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, nest!($($rest)*)) };
}

macro_rules! tuples {
    ($(($($ty:ident $value:ident),*))*) => {$(
        impl<'a, $($ty: Decode<'a>),*> Row<'a> for ($($ty),*) {
            const TYPES: &'static [Type] = &[$($ty::TYPE),*];
            type Nested = nest!($($ty)*);

            #[inline]
            fn flatten(nest!($($value)*): Self::Nested) -> Self {
                ($($value),*)
            }
        }
    )*};
}

tuples! {
    (A a, B b)
    (A a, B b, C c)
    (A a, B b, C c, D d)
    (A a, B b, C c, D d, E e)
    (A a, B b, C c, D d, E e, F f)
}
