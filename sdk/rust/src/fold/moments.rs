//! Count, sum, mean and deviation in one fold.

use serde::{Deserialize, Serialize};

use super::Fold;
use crate::Result;

/// Values are summed a block at a time, in two passes while the block is in cache. That is more exact
/// than a running update, and needs no division for each row.
const BLOCK: usize = 512;

/// Count, sum, mean and deviation. Nulls are left out. A NaN makes all but the count NaN, and so do
/// too few rows: none for the mean, one for the deviation.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    sum: f64,
    /// What rounding has dropped from `sum`.
    lost: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

impl Moments {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> f64 {
        if self.sum.is_finite() { self.sum + self.lost } else { self.sum }
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.count as f64
    }

    /// The sample variance, which divides by one less than the count.
    pub fn variance(&self) -> f64 {
        if self.count < 2 { f64::NAN } else { self.squares / (self.count - 1) as f64 }
    }

    /// The sample standard deviation.
    pub fn std_dev(&self) -> f64 {
        self.variance().sqrt()
    }

    fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let sum = total(values, |value| value);
        // Distances from a rough mean give what rounding took from it, so equal values deviate by 0.
        let rough = sum / count;
        let mean = rough + total(values, |value| value - rough) / count;
        Self {
            count: values.len() as u64,
            sum,
            lost: 0.0,
            squares: total(values, |value| (value - mean).powi(2)),
        }
    }
}

/// Eight running sums, which the compiler can keep in vector registers.
fn total(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let sums = blocks.iter().fold([0.0; 8], |sums, block| std::array::from_fn(|i| sums[i] + term(block[i])));
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

impl Fold for Moments {
    type Row<'a> = f64;

    #[inline]
    fn update(&mut self, value: f64) {
        let squares = if value.is_finite() { 0.0 } else { f64::NAN };
        self.merge(Self { count: 1, sum: value, lost: 0.0, squares });
    }

    /// Chan's formula for the squares, and Knuth's exact addition for the sum.
    #[inline]
    fn merge(&mut self, later: Self) {
        if later.count == 0 {
            return;
        }
        if self.count > 0 {
            let (before, after) = (self.count as f64, later.count as f64);
            self.squares += (later.mean() - self.mean()).powi(2) * (before * after / (before + after));
        }
        let sum = self.sum + later.sum;
        let added = sum - self.sum;
        self.lost += (self.sum - (sum - added)) + (later.sum - added) + later.lost;
        self.sum = sum;
        self.squares += later.squares;
        self.count += later.count;
    }

    fn save(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let words = [self.count, self.sum.to_bits(), self.lost.to_bits(), self.squares.to_bits()];
        bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        Ok(())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        let [count, sum, lost, squares]: [[u8; 8]; 4] = bytes.as_chunks().0.try_into()?;
        let [sum, lost, squares] = [sum, lost, squares].map(f64::from_le_bytes);
        Ok(Self { count: u64::from_le_bytes(count), sum, lost, squares })
    }

    fn update_all<'a>(&mut self, mut rows: impl Iterator<Item = Self::Row<'a>>) {
        let mut block = [0.0; BLOCK];
        loop {
            let filled = block.iter_mut().zip(&mut rows).map(|(place, value)| *place = value).count();
            self.merge(Self::of(&block[..filled]));
            if filled < BLOCK {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Folded;

    #[test]
    fn a_large_offset_costs_no_precision() {
        let moments = Folded::<Moments>::over((0..3000).map(|row| 1e12 + f64::from(row % 3)));
        assert_eq!(moments.mean(), 1e12 + 1.0);
        assert!((moments.variance() - 2000.0 / 2999.0).abs() < 1e-6, "{}", moments.variance());
    }

    #[test]
    fn too_few_rows_and_nan_give_nan() {
        assert!(Folded::<Moments>::over([]).mean().is_nan());
        assert!(Folded::<Moments>::over([1.0]).std_dev().is_nan());
        let with_nan = Folded::<Moments>::over([1.0, f64::NAN, 2.0]);
        assert!(with_nan.mean().is_nan() && with_nan.std_dev().is_nan());
        assert_eq!(with_nan.count(), 3);
        assert_eq!(Folded::<Moments>::over([1.0, f64::INFINITY]).mean(), f64::INFINITY);
    }
}
