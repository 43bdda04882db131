//! Fits a model with linfa, and keeps its numbers.

use std::collections::BTreeMap;

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_linear::LinearRegression;
use linfa_logistic::MultiLogisticRegression;
use linfa_svm::Svm;
use ndarray::{Array1, Array2, Axis, concatenate};
use wadi_plugin_model::{Duel, Features, Line, Model, Predictor, values_of};
use wadi_sdk::prelude::*;

/// Ten times scikit-learn's default, which often stops short on features that are not scaled.
const MOST_ITERATIONS: u64 = 1000;
/// More than this, and the target is not a class.
const MOST_CLASSES: usize = 256;

/// Fitted on the rows where `is_train` holds. `algorithm` is "svm", "logistic" or "linear". A greater `c` is
/// a weaker penalty. `gamma` is the width of the SVM's kernel: by default, 1 over the number of features.
#[node(subgraph = fitting, default(c = 1.0, gamma = None, nulls = "refuse"))]
fn model(
    features: Column<Option<Features>>,
    target: Column<Option<f64>>,
    is_train: Column<Option<bool>>,
    algorithm: &str,
    c: f64,
    gamma: Option<f64>,
    nulls: &str,
) -> Result<Model> {
    if features.len() != target.len() || features.len() != is_train.len() {
        return Err("`features`, `target` and `is_train` must have the same rows".into());
    }
    let names: Vec<_> = features.iter().flatten().next().unwrap_or_default().into_keys().collect();
    let (mut rows, mut targets, mut incomplete) = (Vec::new(), Vec::new(), 0);
    for ((features, target), is_train) in features.iter().zip(target.iter()).zip(is_train.iter()) {
        let row = features.map(|features| values_of(&features, &names)).transpose()?.flatten();
        match (is_train, row, target.filter(|target| target.is_finite())) {
            (Some(false), ..) => {}
            (Some(true), Some(row), Some(target)) => {
                rows.extend(row);
                targets.push(target);
            }
            _ => incomplete += 1,
        }
    }
    crate::check_incomplete(incomplete, nulls)?;
    let gamma = gamma.unwrap_or(1.0 / names.len() as f64);
    if targets.is_empty() || ![c, gamma].iter().all(|value| value.is_finite() && *value > 0.0) {
        return Err("it needs a training row, a feature, and `c` and `gamma` above 0".into());
    }
    log::info!("fitting {algorithm} on {} rows of {} features", targets.len(), names.len());
    let rows = Array2::from_shape_vec((targets.len(), names.len()), rows)?;

    let mut parameters =
        BTreeMap::from([("algorithm".into(), algorithm.into()), ("c".into(), c.to_string())]);
    parameters.extend((algorithm == "svm").then(|| ("gamma".into(), gamma.to_string())));
    let predictor = match algorithm {
        "linear" => linear(&rows, &targets.into(), c)?,
        "logistic" => logistic(rows, &targets, c)?,
        "svm" => svm(&rows, &targets, c, gamma)?,
        other => {
            return Err(
                format!("`algorithm` is {other:?}, and must be \"svm\", \"logistic\" or \"linear\"").into()
            );
        }
    };
    Ok(Model { features: names, parameters, predictor })
}

/// The distinct targets in order, and each row's position among them.
fn classes_of(targets: &[f64]) -> Result<(Vec<f64>, Vec<usize>)> {
    let mut classes = targets.to_vec();
    classes.sort_by(f64::total_cmp);
    classes.dedup();
    if !(2..=MOST_CLASSES).contains(&classes.len()) {
        return Err(format!(
            "a classifier needs 2 to {MOST_CLASSES} classes, and the training rows have {}",
            classes.len()
        )
        .into());
    }
    let labels = targets.iter().map(|target| classes.partition_point(|class| class < target)).collect();
    Ok((classes, labels))
}

/// Ridge regression: least squares with one more row for each weight, which pulls it towards 0. The columns
/// are centred, so that the intercept has no penalty.
fn linear(rows: &Array2<f64>, targets: &Array1<f64>, c: f64) -> Result<Predictor> {
    let (means, mean) = rows.mean_axis(Axis(0)).zip(targets.mean()).ok_or("it has no rows")?;
    let rows = concatenate![Axis(0), rows - &means, Array2::eye(means.len()) / c.sqrt()];
    let targets = concatenate![Axis(0), targets - mean, Array1::zeros(means.len())];
    let fitted = LinearRegression::new().with_intercept(false).fit(&Dataset::new(rows, targets))?;
    Ok(Predictor::Linear(Line {
        weights: fitted.params().to_vec(),
        intercept: mean - fitted.params().dot(&means),
    }))
}

fn logistic(rows: Array2<f64>, targets: &[f64], c: f64) -> Result<Predictor> {
    let (classes, labels) = classes_of(targets)?;
    // linfa sums the loss over the rows, so its gradient is held to 1e-4 for each of them.
    let settings =
        MultiLogisticRegression::new().alpha(1.0 / c).gradient_tolerance(1e-4 * labels.len() as f64);
    let fitted = settings.max_iterations(MOST_ITERATIONS).fit(&Dataset::new(rows, Array1::from(labels)))?;
    let lines = fitted.params().columns().into_iter().zip(fitted.intercept());
    let lines = lines.map(|(weights, &intercept)| Line { weights: weights.to_vec(), intercept });
    Ok(Predictor::Logistic { classes, lines: lines.collect() })
}

/// One duel for each pair of classes. They share most of their vectors, so each of those is kept once.
fn svm(rows: &Array2<f64>, targets: &[f64], c: f64, gamma: f64) -> Result<Predictor> {
    let (classes, labels) = classes_of(targets)?;
    let settings = Svm::<f64, bool>::params().pos_neg_weights(c, c).gaussian_kernel(1.0 / gamma).eps(1e-3);
    let (mut vectors, mut positions, mut duels) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (low, high) in (0..classes.len()).flat_map(|high| (0..high).map(move |low| (low, high))) {
        let pair: Vec<_> = (0..labels.len()).filter(|&row| [low, high].contains(&labels[row])).collect();
        let sides: Array1<_> = pair.iter().map(|&row| labels[row] == high).collect();
        let fitted = settings.fit(&Dataset::new(rows.select(Axis(0), &pair), sides))?;
        let (mut own, mut weights) = (Vec::new(), Vec::new());
        for (&row, &weight) in pair.iter().zip(&fitted.alpha).filter(|(_, weight)| **weight != 0.0) {
            own.push(*positions.entry(row).or_insert_with(|| {
                vectors.push(rows.row(row).to_vec());
                vectors.len() - 1
            }));
            weights.push(weight);
        }
        duels.push(Duel {
            classes: [low, high],
            vectors: own,
            line: Line { weights, intercept: -fitted.rho },
        });
    }
    Ok(Predictor::Svm { classes, gamma, vectors, duels })
}
