//! A request, with a monitor that speaks to Python.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use pyo3::prelude::*;
use wadi::{Event, Level, Monitor};

use crate::arrow::{self, Tagged};
use crate::driver::Driver;
use crate::errors::{Raised, raise};

/// To the logger `wadi`, by the name of its method.
pub fn log(level: &str, message: &str) {
    let message = wadi::store::inert(message, true);
    Python::try_attach(|py| {
        py.import("logging")?
            .call_method1("getLogger", ("wadi",))?
            .call_method1(level, ("%s", message))
            .map(drop)
    });
}

pub fn logging_monitor() -> Monitor {
    Monitor::new(|event| match event {
        Event::Log { slot, node, level, message, .. } => {
            let level = match level {
                Level::Error => "error",
                Level::Warn => "warning",
                Level::Info => "info",
                Level::Debug => "debug",
            };
            log(level, &format!("{}: {message}", node.unwrap_or(slot)));
        }
        Event::Check(result) if result.warn => {
            result.error().iter().for_each(|error| log("warning", &error.to_string()))
        }
        Event::Warning(error) | Event::Retry { error, .. } => log("warning", &error.to_string()),
        _ => {}
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Supplies<'py> {
    inputs: Vec<(String, Tagged<'py>)>,
    overrides: Vec<(String, Tagged<'py>)>,
    /// A table whose columns are inputs.
    columns: Option<Tagged<'py>>,
    /// Or else its URL.
    url: Option<String>,
    bundle: Option<String>,
    threads: Option<NonZeroUsize>,
    cache: bool,
    /// Called with each line of the run's record, as JSON.
    hook: Option<Py<PyAny>>,
}

/// With no outputs yet.
#[pyclass(frozen, module = "wadi._native")]
pub struct Request {
    pub request: wadi::Request,
    pub monitor: Monitor,
    pub raised: Raised,
}

#[pymethods]
impl Request {
    #[new]
    fn new(py: Python<'_>, driver: &Driver, supplies: Supplies<'_>) -> PyResult<Self> {
        let Supplies { inputs, overrides, columns, url, bundle, threads, cache, hook } = supplies;
        let (monitor, raised, read): (_, _, &BTreeMap<_, _>) =
            (logging_monitor(), Raised::default(), &driver.defaults.read);
        let mut request = wadi::Request::default()
            .default_files(driver.defaults.files.clone())
            .monitor(monitor.clone())
            .cache(cache);
        request = read.iter().fold(request, |request, (key, value)| request.read_option(key, value));
        request = threads
            .into_iter()
            .fold(url.into_iter().fold(request, wadi::Request::from), wadi::Request::threads);
        for (name, value) in &inputs {
            request = request.input(name, arrow::value(name, value)?);
        }
        for (name, value) in &overrides {
            request = request.override_node(name, arrow::value(name, value)?);
        }
        if let Some(table) = &columns {
            request = request.columns(arrow::value("the supplied table", table)?);
        }
        if let Some(url) = bundle {
            request =
                py.detach(|| driver.driver.pin(&driver.driver.load_bundle(&url)?, request)).map_err(raise)?;
        }
        let recording = hook.into_iter().fold(driver.recording.clone(), |recording, hook| {
            let (monitor, raised) = (monitor.clone(), raised.clone());
            recording.hook(move |line| {
                if let Some(Err(error)) =
                    Python::try_attach(|py| hook.call1(py, (serde_json::json!(line).to_string(),)))
                {
                    raised.keep(error);
                    monitor.cancel();
                }
            })
        });
        Ok(Self { request: request.record(recording), monitor, raised })
    }
}

impl Request {
    pub fn asking(&self, outputs: Vec<String>) -> wadi::Request {
        outputs.into_iter().fold(self.request.clone(), wadi::Request::output)
    }
}
