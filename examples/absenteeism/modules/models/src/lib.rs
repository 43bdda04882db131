use serde::{Deserialize, Serialize};
use wadi_sdk::prelude::*;

/// One employee in five is held out.
#[node]
fn is_train(employee: i64) -> bool {
    employee % 5 != 0
}

/// Predicts the mean of the training rows in the same season.
#[node(by = seasons, where = is_train, tag(model))]
fn seasonal_model(absenteeism_time_in_hours: Folded<Moments>) -> f64 {
    absenteeism_time_in_hours.mean()
}

/// A ridge regression's weights, with the intercept last.
#[node(bind(rows = [config(features), absenteeism_time_in_hours]), where = is_train)]
fn weights(rows: Folded<NormalEquations>) -> Vec<f64> {
    rows.solve()
}

/// Predicts from the features that the config lists.
#[node(bind(features = config(features)), tag(model))]
fn linear_model(features: Vec<f64>, weights: Vec<f64>) -> f64 {
    features.iter().chain(&[1.0]).zip(weights).map(|(feature, weight)| feature * weight).sum()
}

/// One equation for each weight: its coefficients, then its right-hand side.
#[derive(Default, Serialize, Deserialize)]
struct NormalEquations(Vec<Vec<f64>>);

impl Fold for NormalEquations {
    type Row<'a> = (Vec<f64>, f64);

    fn update(&mut self, (mut terms, target): (Vec<f64>, f64)) {
        terms.push(1.0);
        let equation = |own: &f64| terms.iter().chain([&target]).map(|other| own * other).collect();
        self.merge(Self(terms.iter().map(equation).collect()));
    }

    fn merge(&mut self, later: Self) {
        if self.0.is_empty() {
            return *self = later;
        }
        self.0.iter_mut().flatten().zip(later.0.iter().flatten()).for_each(|(sum, term)| *sum += term);
    }
}

impl NormalEquations {
    /// Gauss-Jordan. The penalty of 1 on each weight keeps every pivot above zero.
    fn solve(&self) -> Vec<f64> {
        let mut rows = self.0.clone();
        rows.iter_mut().enumerate().for_each(|(own, row)| row[own] += 1.0);
        for own in 0..rows.len() {
            let pivot: Vec<_> = rows[own].iter().map(|term| term / rows[own][own]).collect();
            for row in &mut rows {
                let factor = row[own];
                row.iter_mut().zip(&pivot).for_each(|(term, pivot)| *term -= factor * pivot);
            }
            rows[own] = pivot;
        }
        rows.iter().map(|row| row[rows.len()]).collect()
    }
}
