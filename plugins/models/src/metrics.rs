//! Scores on the rows that were held out. They are folds, so they stream.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wadi_sdk::prelude::*;

/// A target, its prediction and `is_train`.
type Row = (Option<f64>, Option<f64>, Option<bool>);
type Metrics = BTreeMap<String, f64>;

/// A fold over the held-out rows that have both values, and a count of those that do not.
#[derive(Default, Serialize, Deserialize)]
struct HeldOut<A> {
    scores: A,
    rows: u64,
    incomplete: u64,
}

impl<A: for<'a> Fold<Row<'a> = (f64, f64)>> Fold for HeldOut<A> {
    type Row<'a> = Row;

    fn update(&mut self, row: Row) {
        match row {
            (.., Some(true)) => {}
            (Some(target), Some(prediction), Some(false)) if target.is_finite() && prediction.is_finite() => {
                self.scores.update((target, prediction));
                self.rows += 1;
            }
            _ => self.incomplete += 1,
        }
    }

    fn merge(&mut self, later: Self) {
        self.scores.merge(later.scores);
        self.rows += later.rows;
        self.incomplete += later.incomplete;
    }
}

impl<A> HeldOut<A> {
    fn metrics<const N: usize>(
        &self,
        nulls: &str,
        of: impl Fn(&A, f64) -> [(&str, f64); N],
    ) -> Result<Metrics> {
        crate::check_incomplete(self.incomplete, nulls)?;
        if self.rows == 0 {
            return Err("no row is held out to score".into());
        }
        let metrics = of(&self.scores, self.rows as f64).into_iter().chain([("rows", self.rows as f64)]);
        Ok(metrics.map(|(name, value)| (name.to_owned(), value)).collect())
    }
}

/// For each class, by its bits: how often it was rightly predicted, and how often it was a target or a prediction.
#[derive(Default, Serialize, Deserialize)]
struct Confusion(BTreeMap<u64, (u64, u64)>);

impl Fold for Confusion {
    type Row<'a> = (f64, f64);

    fn update(&mut self, (target, prediction): (f64, f64)) {
        // Adding 0 makes -0 the class 0.
        [target, prediction]
            .into_iter()
            .for_each(|class| self.0.entry((class + 0.0).to_bits()).or_default().1 += 1);
        self.0.entry((target + 0.0).to_bits()).or_default().0 += u64::from(target == prediction);
    }

    fn merge(&mut self, later: Self) {
        for (class, (right, named)) in later.0 {
            let own = self.0.entry(class).or_default();
            *own = (own.0 + right, own.1 + named);
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Errors {
    absolute: f64,
    squared: f64,
    targets: Moments,
}

impl Fold for Errors {
    type Row<'a> = (f64, f64);

    fn update(&mut self, (target, prediction): (f64, f64)) {
        self.absolute += (target - prediction).abs();
        self.squared += (target - prediction).powi(2);
        self.targets.update(target);
    }

    fn merge(&mut self, later: Self) {
        self.absolute += later.absolute;
        self.squared += later.squared;
        self.targets.merge(later.targets);
    }
}

/// Accuracy, and the mean F1 of the classes.
#[node(subgraph = fitting, unless(algorithm = "linear"), bind(rows = [target, prediction, is_train]), default(nulls = "refuse"))]
fn metrics__classifier(rows: Folded<HeldOut<Confusion>>, nulls: &str) -> Result<Metrics> {
    rows.metrics(nulls, |Confusion(classes), rows| {
        let right = classes.values().map(|(right, _)| *right).sum::<u64>() as f64;
        let f1 = classes.values().map(|&(right, named)| 2.0 * right as f64 / named as f64).sum::<f64>();
        [("accuracy", right / rows), ("macro_f1", f1 / classes.len() as f64)]
    })
}

/// The mean absolute error, the root of the mean squared error, and R².
#[node(subgraph = fitting, when(algorithm = "linear"), bind(rows = [target, prediction, is_train]), default(nulls = "refuse"))]
fn metrics__regression(rows: Folded<HeldOut<Errors>>, nulls: &str) -> Result<Metrics> {
    rows.metrics(nulls, |Errors { absolute, squared, targets }, rows| {
        [
            ("mae", absolute / rows),
            ("rmse", (squared / rows).sqrt()),
            ("r2", 1.0 - squared / (targets.variance() * (rows - 1.0))),
        ]
    })
}
