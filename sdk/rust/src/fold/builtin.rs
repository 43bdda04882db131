//! The built-in folds other than [`Moments`](super::Moments). Each leaves nulls out.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::Add;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fold;
use crate::value::Decode;

/// How many rows are not null. NaN counts. `Count<Option<T>>` counts nulls too.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Count<T = f64>(u64, #[serde(skip)] PhantomData<T>);

impl<T> Count<T> {
    pub fn count(&self) -> u64 {
        self.0
    }
}

impl<T> Default for Count<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<T: for<'a> Decode<'a> + 'static> Fold for Count<T> {
    type Row<'a> = T;

    fn update(&mut self, _: T) {
        self.0 += 1;
    }

    fn merge(&mut self, later: Self) {
        self.0 += later.0;
    }
}

/// The total in the column's own type, so integers and decimals stay exact; overflow fails the node.
/// No rows give zero, and a NaN gives NaN.
#[derive(Default, Serialize, Deserialize)]
pub struct Sum<T = f64>(T);

impl<T: Copy> Sum<T> {
    pub fn sum(&self) -> T {
        self.0
    }
}

impl<T> Fold for Sum<T>
where
    T: for<'a> Decode<'a> + Add<Output = T> + Copy + Default + Serialize + DeserializeOwned + 'static,
{
    type Row<'a> = T;

    fn update(&mut self, value: T) {
        self.0 = self.0 + value;
    }

    fn merge(&mut self, later: Self) {
        self.update(later.0);
    }
}

/// Whether `value` is past `best` on this side. NaN is past everything, so it is never hidden.
pub(crate) fn is_further<T: PartialOrd>(value: &T, best: &T, side: Ordering) -> bool {
    value.partial_cmp(best).map_or_else(|| value.partial_cmp(value).is_none(), |order| order == side)
}

macro_rules! extreme {
    ($(#[$doc:meta])* $name:ident, $get:ident, $side:expr) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize)]
        pub struct $name<T = f64>(Option<T>);

        impl<T: Clone> $name<T> {
            pub fn $get(&self) -> Option<T> {
                self.0.clone()
            }
        }

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self(None)
            }
        }

        impl<T: for<'a> Decode<'a> + PartialOrd + Serialize + DeserializeOwned + 'static> Fold for $name<T> {
            type Row<'a> = T;

            fn update(&mut self, value: T) {
                if self.0.as_ref().is_none_or(|best| is_further(&value, best, $side)) {
                    self.0 = Some(value);
                }
            }

            fn merge(&mut self, later: Self) {
                self.update_all(later.0.into_iter());
            }
        }
    };
}

extreme! {
    /// The least value. No rows give `None`, and a NaN gives NaN.
    Min, min, Ordering::Less
}

extreme! {
    /// The greatest value. No rows give `None`, and a NaN gives NaN.
    Max, max, Ordering::Greater
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Folded;

    #[test]
    fn nan_wins_wherever_it_stands() {
        for values in [[f64::NAN, 1.0, 2.0], [1.0, f64::NAN, 2.0], [1.0, 2.0, f64::NAN]] {
            assert!(Folded::<Min>::over(values).min().unwrap().is_nan());
            assert!(Folded::<Max>::over(values).max().unwrap().is_nan());
            assert!(Folded::<Sum>::over(values).sum().is_nan());
            assert_eq!(Folded::<Count>::over(values).count(), 3);
        }
    }

    #[test]
    fn no_rows() {
        assert_eq!(Folded::<Min<i64>>::over([]).min(), None);
        assert_eq!(Folded::<Sum<i64>>::over([]).sum(), 0);
    }
}
