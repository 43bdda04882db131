//! `wadi._native`: the library as the Python package calls it. `wadi/_native.pyi` has the signatures.

mod arrow;
mod build;
mod cluster;
mod driver;
mod errors;
mod request;
mod stream;
mod waiting;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| wadi_cli::main(arguments))
}

#[pyfunction]
fn column_key(name: &str) -> String {
    wadi::engine::column_key(name).into_owned()
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("BUCKET", wadi::cluster::BUCKET)?;
    module.add_class::<arrow::Batches>()?;
    module.add_class::<cluster::Task>()?;
    module.add_class::<driver::Driver>()?;
    module.add_class::<request::Request>()?;
    module.add_class::<stream::Stream>()?;
    module.add_function(wrap_pyfunction!(build::build, module)?)?;
    module.add_function(wrap_pyfunction!(build::restore, module)?)?;
    module.add_function(wrap_pyfunction!(column_key, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
