//! Errors, from Wadi to Python and back.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use wadi::{Error, ErrorKind, Failure, Problem};

pub fn raise(error: Error) -> PyErr {
    let problem = |problem: &Problem| {
        let failure =
            problem.failure.clone().map(|Failure { slot, node, row, location }| (slot, node, row, location));
        (format!("{:?}", problem.kind), wadi::store::inert(&problem.to_string(), true), failure)
    };
    let problems = Vec::from_iter(error.problems().iter().map(problem));
    Python::attach(|py| {
        let made =
            py.import("wadi._errors").and_then(|errors| errors.call_method1("of_problems", (problems,)));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// With the traceback.
pub fn describe(py: Python<'_>, error: PyErr) -> Error {
    let traceback = error.traceback(py).and_then(|traceback| traceback.format().ok());
    traceback.into_iter().fold(Error::new(ErrorKind::Node, error.to_string()), Error::cause)
}

/// Carries the first exception of a callback past the Rust code in between, so that the caller gets it as it was.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn keep(&self, error: PyErr) -> Error {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        Error::new(ErrorKind::Cancelled, "Python raised an exception")
    }

    pub fn or<T>(&self, outcome: wadi::Result<T>) -> PyResult<T> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        kept.map_or_else(|| outcome.map_err(raise), Err)
    }
}
