//! More than one row of a column: all of them, or a window.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use crate::Result;
use crate::function::{Output, Parameter, Returns, View};
use crate::value::{Decode, Encode};
use crate::vector::Vector;

/// Every row of a column. It has no nulls unless `T` is an `Option`. Cloning is cheap.
///
/// ```
/// use wadi_sdk::Column;
///
/// let doubled: Column<i64> = Column::from([1, 2]).iter().map(|n: i64| n * 2).collect();
/// assert_eq!(doubled.to_vec(), [2, 4]);
/// ```
pub struct Column<T> {
    pub(crate) vector: Rc<Vector>,
    element: PhantomData<T>,
}

impl<T> Column<T> {
    pub fn len(&self) -> usize {
        self.vector.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All the rows as one window, to call a node that takes a window from a test.
    pub fn window(&self) -> Window<'_, T> {
        Window { vector: &self.vector, rows: 0..self.len(), element: PhantomData }
    }
}

impl<'a, T: Decode<'a>> Column<T> {
    pub(crate) fn new(vector: Rc<Vector>) -> Result<Self> {
        if !T::NULLABLE
            && let Some(row) = vector.nulls.iter().position(|&null| null == 1)
        {
            return Err(format!("a column has a null at row {row}, but its values are not Options").into());
        }
        Ok(Self { vector, element: PhantomData })
    }

    pub fn get(&'a self, row: usize) -> Option<T> {
        (row < self.len()).then(|| decoded(T::decode(&self.vector, row)))
    }

    pub fn iter(&'a self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone {
        (0..self.len()).map(|row| decoded(T::decode(&self.vector, row)))
    }

    pub fn to_vec(&'a self) -> Vec<T> {
        self.iter().collect()
    }
}

/// A value that does not convert fails the node, as it would as a plain parameter.
#[inline]
fn decoded<T>(value: Result<T>) -> T {
    value.unwrap_or_else(|error| panic!("{error}"))
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        Self { vector: self.vector.clone(), element: PhantomData }
    }
}

impl<T: for<'a> Decode<'a> + fmt::Debug> fmt::Debug for Column<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Encode> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut vector = Vector::new(T::TYPE);
        values.into_iter().for_each(|value| decoded(value.encode(&mut vector)));
        vector.settle_nulls();
        Self { vector: Rc::new(vector), element: PhantomData }
    }
}

impl<T: Encode> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Encode, const N: usize> From<[T; N]> for Column<T> {
    fn from(values: [T; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<'a, T: Decode<'a>> Parameter<'a> for Column<T> {
    const VIEW: View = View::Column(T::TYPE);

    fn read(vector: &'a Rc<Vector>, _row: usize) -> Result<Self> {
        Self::new(vector.clone())
    }
}

impl<T: Encode> Output for Column<T> {
    const RETURNS: Returns = Returns::Column(T::TYPE);

    fn write(self, vector: &mut Vector) -> Result<()> {
        *vector = Rc::unwrap_or_clone(self.vector);
        Ok(())
    }
}

/// This row and those just before it, oldest first, as the `window` attribute sets out. The first rows of a column have short windows.
///
/// Nulls are left out, unless `T` is an `Option`. If that leaves nothing, the node's result is null.
/// NaN is a value: it makes the sum, mean, minimum and maximum NaN.
pub struct Window<'a, T> {
    vector: &'a Vector,
    rows: Range<usize>,
    element: PhantomData<T>,
}

impl<'a, T: Decode<'a>> Window<'a, T> {
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> + Clone + use<'a, T> {
        let vector = self.vector;
        self.rows.clone().filter_map(move |row| vector.get(row).map(decoded))
    }

    /// How many values [`iter`](Self::iter) gives.
    #[inline]
    pub fn count(&self) -> usize {
        if T::NULLABLE || self.vector.nulls.is_empty() {
            return self.rows.len();
        }
        let nulls = &self.vector.nulls[self.rows.clone()];
        fold_unrolled(nulls, nulls.len(), |count, null| count.wrapping_sub(null.into()))
    }

    /// The value `rows` before this one, unless it is null or outside the window.
    pub fn lag(&self, rows: usize) -> Option<T> {
        self.vector.get(self.rows.clone().nth_back(rows)?).map(decoded)
    }

    #[inline]
    pub fn sum(&self) -> T
    where
        T: std::iter::Sum,
    {
        if T::PLAIN_WIDTH == 0 || !self.vector.nulls.is_empty() {
            return self.iter().sum();
        }
        let values = &self.vector.values[self.rows.start * T::PLAIN_WIDTH..self.rows.end * T::PLAIN_WIDTH];
        values.chunks_exact(T::PLAIN_WIDTH).map(T::from_bytes).sum()
    }

    pub fn min(&self) -> T
    where
        T: PartialOrd,
    {
        self.extreme(std::cmp::Ordering::Less)
    }

    pub fn max(&self) -> T
    where
        T: PartialOrd,
    {
        self.extreme(std::cmp::Ordering::Greater)
    }

    fn extreme(&self, side: std::cmp::Ordering) -> T
    where
        T: PartialOrd,
    {
        let further = |best, value| if crate::fold::is_further(&value, &best, side) { value } else { best };
        self.iter().reduce(further).expect("a node is not called with an empty window")
    }
}

/// Most windows are short, and each turn of a loop has the host check its timeout.
#[inline(always)]
fn fold_unrolled<T: Copy, A>(items: &[T], start: A, add: impl Fn(A, T) -> A) -> A {
    let (fours, rest) = items.as_chunks::<4>();
    let sum = fours.iter().fold(start, |sum, &four| four.into_iter().fold(sum, &add));
    match *rest {
        [a, b, c] => add(add(add(sum, a), b), c),
        [a, b] => add(add(sum, a), b),
        [a] => add(sum, a),
        _ => sum,
    }
}

impl Window<'_, f64> {
    #[inline]
    pub fn mean(&self) -> f64 {
        // Zeros lie under nulls, so the sum needs no branch. They can change only the sign of a zero.
        let values = &self.vector.values.as_chunks().0[self.rows.clone()];
        let sum = fold_unrolled(values, -0.0, |sum, bytes| sum + f64::from_le_bytes(bytes));
        (if sum == 0.0 { self.sum() } else { sum }) / self.count() as f64
    }

    /// The sample standard deviation; NaN for a single value.
    pub fn std_dev(&self) -> f64 {
        let mean = self.mean();
        (self.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (self.count() as f64 - 1.0)).sqrt()
    }
}

impl<'a, T: Decode<'a>> Parameter<'a> for Window<'a, T> {
    const VIEW: View = View::Window(&T::TYPE);

    fn skip(windows: &Vector, rows: usize, skipped: &mut Vec<u8>) {
        skip_empty(windows, if T::NULLABLE { &[] } else { &windows.children[0].nulls }, rows, skipped);
    }

    #[inline]
    fn read(windows: &'a Rc<Vector>, row: usize) -> Result<Self> {
        Ok(Self { vector: &windows.children[0], rows: windows.window(row), element: PhantomData })
    }
}

/// The longest run of nulls that is searched for. A longer window that is all null has one too.
const RUN: usize = 8;

/// Whether `len` rows in succession are null, up to [`RUN`].
fn has_run(nulls: &[u8], len: usize) -> bool {
    let (eights, rest) = nulls.as_chunks::<RUN>();
    let last = std::array::from_fn(|row| rest.get(row).copied().unwrap_or(0));
    // Sixteen rows, as bits. The multiplication moves the bottom bit of byte n to bit n of the top byte.
    let mut recent = 0;
    len == 0
        || eights.iter().chain([&last]).any(|&flags| {
            recent =
                recent >> RUN | u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56 << RUN;
            (0..RUN).fold(recent, |run, shift| run & recent >> shift.min(len - 1)) != 0
        })
}

/// Flags the rows whose window has nothing but `nulls`.
fn skip_empty(windows: &Vector, nulls: &[u8], rows: usize, skipped: &mut Vec<u8>) {
    let sizes = windows.sizes.as_chunks().0[..windows.len].iter().map(|&size| u32::from_le_bytes(size));
    if !has_run(nulls, sizes.fold(RUN as u32, u32::min) as usize) {
        return;
    }
    let is_empty = |row| windows.window(row).rev().all(|row| nulls.get(row) == Some(&1));
    skipped.resize(rows, 0);
    (0..).zip(skipped).for_each(|(row, flag)| *flag |= u8::from(is_empty(row & windows.row_mask())));
}

#[test]
fn a_run_of_nulls_is_found_wherever_it_lies() {
    let mut random = crate::Rng::new(1);
    for _ in 0..2000 {
        let nulls = Vec::from_iter((0..random.integer(0..40)).map(|_| u8::from(random.integer(0..3) > 0)));
        for len in 1..=RUN {
            assert_eq!(has_run(&nulls, len), nulls.windows(len).any(|run| !run.contains(&0)), "{nulls:?}");
        }
    }
}
