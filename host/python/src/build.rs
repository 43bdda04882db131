//! Makes a driver from what a Python builder has been told, or from a pickle.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use wadi::engine::{Module, NativeModule};
use wadi::graph::descriptor::{Returns, View};
use wadi::{BuildEvent, ModuleSource, NativeFunction, Project, Snapshot, Type, Value};

use crate::arrow::{self, Tagged};
use crate::driver::{Defaults, Driver};
use crate::errors::{describe, from_json, raise};
use crate::request::log;

#[derive(FromPyObject)]
pub enum Source {
    Component(PyBackedBytes),
    Text(String, String),
}

#[derive(Deserialize)]
struct Signature {
    name: String,
    doc: String,
    location: String,
    /// Each with whether it is a column, and its type.
    parameters: Vec<(String, bool, String)>,
    returns: (bool, String),
    attributes: Map<String, Json>,
    version: Option<String>,
}

/// For each slot, each function's signature as JSON, and what to call with its arguments.
type Functions = BTreeMap<String, Vec<(String, Py<PyAny>)>>;

fn function((signature, callable): (String, Py<PyAny>)) -> PyResult<NativeFunction> {
    let Signature { name, doc, location, parameters, returns, attributes, version } = from_json(&signature)?;
    let call = move |arguments: &[Value]| {
        Python::attach(|py| {
            let returned =
                callable.bind(py).call1((Vec::from_iter(arguments.iter().cloned().map(arrow::tagged)),));
            returned
                .and_then(|returned| arrow::value("its result", &returned.extract::<Tagged<'_>>()?))
                .map_err(|error| describe(py, error))
        })
    };
    let returns = match (returns.0, returns.1.parse().map_err(raise)?) {
        (_, Type::Table) => Returns::Table(Vec::new()),
        (true, ty) => Returns::Column(ty),
        (false, ty) => Returns::Value(ty),
    };
    let mut function = NativeFunction::new(name, returns, call).doc(doc, location);
    for (name, is_column, ty) in parameters {
        let view = match ty.parse().map_err(raise)? {
            Type::Table => View::Table,
            ty if is_column => View::Column(ty),
            ty => View::Value(ty),
        };
        function = function.parameter(name, view);
    }
    function = attributes.into_iter().fold(function, |function, (key, value)| function.attribute(key, value));
    Ok(version.into_iter().fold(function, NativeFunction::version))
}

fn native_modules(functions: Functions) -> PyResult<BTreeMap<String, Arc<dyn Module>>> {
    let module = |(slot, functions): (String, Vec<_>)| {
        let module = NativeModule::new(functions.into_iter().map(function).collect::<PyResult<_>>()?)
            .map_err(raise)?;
        Ok((slot, Arc::new(module) as _))
    };
    functions.into_iter().map(module).collect()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Recipe {
    folder: Option<PathBuf>,
    profile: Option<String>,
    /// Each is JSON, spelt as wadi.toml is.
    settings: Vec<String>,
    config: String,
    modules: Vec<(String, Source)>,
    functions: Functions,
    locked: bool,
    offline: bool,
}

#[pyfunction]
pub fn build(py: Python<'_>, recipe: Recipe) -> PyResult<Driver> {
    let Recipe { folder, profile, settings, config, modules, functions, locked, offline } = recipe;
    let mut project = folder
        .map(|folder| Project::open(folder, profile.as_deref()))
        .transpose()
        .map_err(raise)?
        .unwrap_or_default();
    for settings in settings {
        project = project.with(from_json(&settings)?).map_err(raise)?;
    }
    let mut builder = project.builder().locked(locked).offline(offline).on_build(|event| match event {
        BuildEvent::Status(status) => log("info", status),
        BuildEvent::Warnings(warnings) => log("warning", warnings),
    });
    if project.root().as_os_str().is_empty() {
        // So that grants mean the same after a change of folder, and in another process.
        builder = builder.root(std::env::current_dir()?);
    }
    builder = from_json::<Map<String, Json>>(&config)?
        .into_iter()
        .fold(builder, |builder, (key, value)| builder.config(key, value));
    for (slot, source) in modules {
        let source = match source {
            Source::Component(bytes) => ModuleSource::Bytes(bytes.to_vec()),
            Source::Text(name, text) => ModuleSource::Text { name, text },
        };
        builder = builder.module(slot, source);
    }
    builder = native_modules(functions)?
        .into_iter()
        .fold(builder, |builder, (slot, module)| builder.module(slot, ModuleSource::Loaded(module)));
    let driver = py.detach(|| builder.build()).map_err(raise)?;
    Ok(Driver { driver: Arc::new(driver), defaults: Defaults::of(&project), recording: project.recording() })
}

#[pyfunction]
pub fn restore(
    py: Python<'_>,
    description: &str,
    blobs: HashMap<String, PyBackedBytes>,
    functions: Functions,
) -> PyResult<Driver> {
    let ((description, defaults), loaded) = (from_json(description)?, native_modules(functions)?);
    let snapshot = Snapshot {
        description,
        blobs: blobs.into_iter().map(|(digest, bytes)| (digest, Arc::new(bytes.to_vec()))).collect(),
    };
    let driver = py.detach(|| wadi::Driver::restore(&snapshot, &loaded)).map_err(raise)?;
    Ok(Driver { driver: Arc::new(driver), defaults, recording: Default::default() })
}
