//! The mean and deviation of numbers that come in pieces.

use arrow_array::{Array, Float64Array};
use serde::{Deserialize, Serialize};

/// Of the numbers that are not null.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub count: f64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
}

impl Spread {
    pub fn of(numbers: &Float64Array) -> Self {
        let sum = |term: &dyn Fn(f64) -> f64| numbers.iter().flatten().map(term).sum::<f64>();
        let count = (numbers.len() - numbers.null_count()) as f64;
        // Distances from a rough mean give what rounding took from it, so equal values deviate by 0.
        let rough = sum(&|x| x) / count;
        let mean = if rough.is_finite() { rough + sum(&|x| x - rough) / count } else { rough };
        Self { count, mean, squares: sum(&|x| (x - mean).powi(2)) }
    }

    pub fn add(&mut self, later: Self) {
        if later.count > 0.0 {
            let (distance, share) = (later.mean - self.mean, later.count / (self.count + later.count));
            self.squares += later.squares + distance * distance * self.count * share;
            let step = if self.mean.is_infinite() { later.mean } else { distance * share };
            (self.mean, self.count) = (self.mean + step, self.count + later.count);
        }
    }
}
