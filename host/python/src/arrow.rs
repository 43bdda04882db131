//! Arrow's PyCapsule interface. All that crosses is a stream of record batches, whose buffers are not copied.

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{DataType, SchemaRef};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use wadi::Value;
use wadi::engine::arrow_error;

use crate::errors::{from_json, raise};

const STREAM: &std::ffi::CStr = c"arrow_array_stream";

#[pyclass(frozen, module = "wadi._native")]
pub struct Batches {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Batches {
    /// There is at least one.
    pub fn of(batches: Vec<RecordBatch>) -> Self {
        Self { schema: batches[0].schema(), batches }
    }

    pub fn none(schema: SchemaRef) -> Self {
        Self { schema, batches: Vec::new() }
    }
}

#[pymethods]
impl Batches {
    /// The first value, if Python has it as it is. Asking pyarrow takes longer than a small run does.
    fn plain<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let column = self.batches[0].column(0);
        match column.data_type() {
            _ if column.is_null(0) => Ok(py.None().into_bound(py)),
            DataType::Boolean => column.as_boolean().value(0).into_bound_py_any(py),
            DataType::Int64 => column.as_primitive::<Int64Type>().value(0).into_bound_py_any(py),
            DataType::Float64 => column.as_primitive::<Float64Type>().value(0).into_bound_py_any(py),
            DataType::Utf8 => column.as_string::<i32>().value(0).into_bound_py_any(py),
            _ => Ok(py.None().into_bound(py)),
        }
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep its own.
        drop(requested_schema);
        let reader = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}

pub fn reader(table: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: a capsule of this name holds a valid stream. It is moved out, and left marked as released.
    unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) }
        .map_err(|error| raise(arrow_error(error)))
}

/// At least one.
pub fn batches(table: &Bound<'_, PyAny>) -> PyResult<Vec<RecordBatch>> {
    let reader = reader(table)?;
    let none = RecordBatch::new_empty(reader.schema());
    let all = reader.collect::<Result<Vec<_>, _>>().map_err(|error| raise(arrow_error(error)))?;
    Ok(if all.is_empty() { vec![none] } else { all })
}

/// Its kind, and then JSON text or a table. A scalar or a column is a table's only column.
pub type Tagged<'py> = (String, Bound<'py, PyAny>);

pub fn value(name: &str, (kind, payload): &Tagged<'_>) -> PyResult<Value> {
    let column =
        || Ok::<_, PyErr>(Vec::from_iter(batches(payload)?.iter().map(|batch| batch.column(0).clone())));
    Ok(match kind.as_str() {
        "json" => from_json::<serde_json::Value>(&payload.extract::<String>()?)?.into(),
        "scalar" => Value::Scalar(column()?.swap_remove(0)),
        "column" => Value::Column(column()?),
        "stream" => wadi::streamed(name, Box::new(reader(payload)?)),
        _ => Value::Table(batches(payload)?),
    })
}

pub fn tagged(value: Value) -> (&'static str, Batches) {
    let table = |array: ArrayRef| {
        RecordBatch::try_from_iter_with_nullable([("value", array, true)]).expect("one column is a table")
    };
    match value {
        Value::Scalar(array) => ("scalar", Batches::of(vec![table(array)])),
        Value::Column(arrays) => ("column", Batches::of(arrays.into_iter().map(table).collect())),
        Value::Table(batches) => ("table", Batches::of(batches)),
        Value::Literal(_) | Value::Source(_) => unreachable!("these are never outputs"),
    }
}
