//! Statistics over all rows, computed in parallel and in bounded memory.

mod accumulator;
mod builtin;
mod moments;

use std::ops::Deref;
use std::rc::Rc;

pub use accumulator::Accumulator;
#[cfg(target_arch = "wasm32")]
pub(crate) use accumulator::{Running, States};
pub(crate) use builtin::is_further;
pub use builtin::{Count, Max, Min, Sum};
pub use moments::Moments;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::function::{Parameter, View};
use crate::value::{from_cbor, to_cbor};
use crate::vector::Vector;

/// An accumulator. The host gives each run of rows a default one, then merges them in row order.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use wadi_sdk::prelude::*;
///
/// #[derive(Default, Serialize, Deserialize)]
/// struct Weighted {
///     total: f64,
///     weight: f64,
/// }
///
/// impl Fold for Weighted {
///     type Row<'a> = (f64, f64);
///
///     fn update(&mut self, (value, weight): (f64, f64)) {
///         self.merge(Self { total: value * weight, weight });
///     }
///
///     fn merge(&mut self, later: Self) {
///         self.total += later.total;
///         self.weight += later.weight;
///     }
/// }
///
/// #[node(bind(prices = [price, quantity]))]
/// fn average_price(prices: Folded<Weighted>) -> f64 {
///     prices.total / prices.weight
/// }
///
/// assert_eq!(average_price(Folded::over([(1.0, 3.0), (5.0, 1.0)])), 2.0);
/// ```
pub trait Fold: Default + Serialize + DeserializeOwned + 'static {
    /// A value, or a tuple of them. A row is left out if it has a null that is not read as an `Option`.
    type Row<'a>: accumulator::Row<'a>;

    fn update(&mut self, row: Self::Row<'_>);

    fn merge(&mut self, later: Self);

    /// Adds a batch of rows. Override it where that is faster or more exact than one at a time.
    fn update_all<'a>(&mut self, rows: impl Iterator<Item = Self::Row<'a>>) {
        rows.for_each(|row| self.update(row));
    }

    /// Appends the state, as CBOR. With very many keys, it pays to override this and `load`.
    fn save(&self, bytes: &mut Vec<u8>) -> Result<()> {
        to_cbor(self, bytes)
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        from_cbor(bytes)
    }
}

/// An accumulator that has seen every row, or with `by` every row that has this row's key.
pub struct Folded<A>(Rc<A>);

impl<A: Fold> Folded<A> {
    /// Folds rows here and now, to call a node from a test.
    pub fn over<'a>(rows: impl IntoIterator<Item = A::Row<'a>>) -> Self {
        let mut accumulator = A::default();
        accumulator.update_all(rows.into_iter());
        Self(Rc::new(accumulator))
    }
}

impl<A> Deref for Folded<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.0
    }
}

impl<A> Clone for Folded<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<'a, A: Fold> Parameter<'a> for Folded<A> {
    const VIEW: View = View::Folded(Accumulator::of::<A>());

    fn read(views: &'a Rc<Vector>, row: usize) -> Result<Self> {
        let (states, state) = (&views.children[0], views.window(row).start);
        let decode = || A::load(states.bytes(state)).map(|state| Self(Rc::new(state)));
        states.decode_once(state, decode).cloned()
    }
}
