//! A fitted model, as `models` makes it and `mlflow` stores it.
//!
//! It is plain numbers, and not a library's own type, so that a saved one outlives the library's versions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wadi_sdk::prelude::*;

/// One row's features, by name.
pub type Features = BTreeMap<String, Option<f64>>;

#[derive(Opaque, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[opaque("wadi.Model")]
pub struct Model {
    /// In the order of the weights, which is that of their names.
    pub features: Vec<String>,
    /// What it was fitted with.
    pub parameters: BTreeMap<String, String>,
    pub predictor: Predictor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Predictor {
    Linear(Line),
    /// The class whose line is highest.
    Logistic {
        classes: Vec<f64>,
        lines: Vec<Line>,
    },
    /// The class that wins most of its duels. Each is a line over the RBF kernel of some of `vectors`.
    Svm {
        classes: Vec<f64>,
        gamma: f64,
        vectors: Vec<Vec<f64>>,
        duels: Vec<Duel>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub weights: Vec<f64>,
    pub intercept: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duel {
    /// The class that wins at or below 0, and the one that wins above.
    pub classes: [usize; 2],
    pub vectors: Vec<usize>,
    pub line: Line,
}

impl Line {
    fn at(&self, values: impl Iterator<Item = f64>) -> f64 {
        self.weights.iter().zip(values).map(|(weight, value)| weight * value).sum::<f64>() + self.intercept
    }
}

/// The first, in a tie.
fn best(classes: &[f64], scores: impl Iterator<Item = f64>) -> Option<f64> {
    classes
        .iter()
        .zip(scores)
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map(|(class, _)| *class)
}

/// Fails unless the features are exactly these. `None` if one is null or not finite.
pub fn values_of(features: &Features, names: &[String]) -> Result<Option<Vec<f64>>> {
    if !features.keys().eq(names) {
        let mut odd = names
            .iter()
            .filter(|name| !features.contains_key(*name))
            .chain(features.keys().filter(|name| !names.contains(name)));
        return Err(format!(
            "these are not the features that the model is fitted on: see `{}`",
            odd.next().map_or("", String::as_str)
        )
        .into());
    }
    Ok(features.values().map(|value| value.filter(|value| value.is_finite())).collect())
}

impl Model {
    /// `None` for a row that lacks a value.
    pub fn predict(&self, features: &Features) -> Result<Option<f64>> {
        let Some(row) = values_of(features, &self.features)? else { return Ok(None) };
        Ok(match &self.predictor {
            Predictor::Linear(line) => Some(line.at(row.into_iter())),
            Predictor::Logistic { classes, lines } => {
                best(classes, lines.iter().map(|line| line.at(row.iter().copied())))
            }
            Predictor::Svm { classes, gamma, vectors, duels } => {
                let distance =
                    |vector: &Vec<f64>| vector.iter().zip(&row).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
                let kernel: Vec<_> = vectors.iter().map(|vector| (-gamma * distance(vector)).exp()).collect();
                let mut wins = vec![0.0; classes.len()];
                for Duel { classes, vectors, line } in duels {
                    wins[classes
                        [usize::from(line.at(vectors.iter().map(|&vector| kernel[vector])) > 0.0)]] += 1.0;
                }
                best(classes, wins.into_iter())
            }
        })
    }
}
