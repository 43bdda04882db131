//! A cluster whose four operations are the methods of a Python object.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use wadi::Result;
use wadi::cluster::{self, Cluster, Layout};

use crate::arrow::{Batches, batches};
use crate::driver::{Driver, Values};
use crate::errors::{Raised, raise};
use crate::request::{Request, logging_monitor};
use crate::waiting::interruptibly;

struct Adapter<'a> {
    operations: &'a Py<PyAny>,
    raised: &'a Raised,
}

type Frame = Arc<Py<PyAny>>;

impl Adapter<'_> {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| call(self.operations.bind(py)).map_err(|error| self.raised.keep(error)))
    }

    fn mapped(&self, method: &str, frame: &Frame, task: &cluster::Task, schema: SchemaRef) -> Result<Frame> {
        let task = task.to_bytes()?;
        self.call(|own| {
            Ok(Arc::new(
                own.call_method1(method, (&**frame, PyBytes::new(own.py(), &task), Batches::none(schema)))?
                    .unbind(),
            ))
        })
    }
}

impl Cluster for Adapter<'_> {
    type Frame = Frame;

    fn select(&self, frame: &Frame, columns: &[String]) -> Result<Frame> {
        self.call(|own| Ok(Arc::new(own.call_method1("select", (&**frame, columns))?.unbind())))
    }

    fn map(&self, frame: &Frame, task: &cluster::Task, schema: SchemaRef) -> Result<Frame> {
        self.mapped("map", frame, task, schema)
    }

    fn map_buckets(&self, frame: &Frame, task: &cluster::Task, schema: SchemaRef) -> Result<Frame> {
        self.mapped("map_buckets", frame, task, schema)
    }

    fn collect(&self, frame: &Frame, take: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        self.call(|own| {
            let mut tables = own.call_method1("collect", (&**frame,))?.try_iter()?;
            tables.try_for_each(|table| batches(&table?)?.into_iter().try_for_each(&mut *take).map_err(raise))
        })
    }
}

fn tables(all: &Bound<'_, PyAny>) -> PyResult<Vec<RecordBatch>> {
    Ok(all.try_iter()?.map(|table| batches(&table?)).collect::<PyResult<Vec<_>>>()?.concat())
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    columns: BTreeMap<String, String>,
    order_by: Vec<String>,
    group_by: Vec<String>,
    rows_per_task: Option<NonZeroUsize>,
    largest_shared: Option<usize>,
}

#[pyclass(frozen, module = "wadi._native")]
pub struct Task(cluster::Task);

#[pymethods]
impl Task {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        cluster::Task::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn is_by_row(&self) -> bool {
        self.0.is_by_row()
    }

    fn run(&self, driver: &Driver, piece: &Bound<'_, PyAny>) -> PyResult<Batches> {
        let (rows, monitor) = (batches(piece)?, logging_monitor());
        interruptibly(piece.py(), &monitor, || driver.driver.run_task(&self.0, &rows, &monitor))?
            .map(Batches::of)
            .map_err(raise)
    }

    /// It stays on the caller's thread, to which a cluster's session belongs. `empty` has the frame's schema.
    #[staticmethod]
    fn distribute(
        driver: &Driver,
        request: &Request,
        outputs: Vec<String>,
        operations: Py<PyAny>,
        frame: Py<PyAny>,
        empty: &Bound<'_, PyAny>,
        options: Options,
    ) -> PyResult<Py<PyAny>> {
        let (Options { columns, order_by, group_by, rows_per_task, largest_shared }, usual) =
            (options, Layout::default());
        let (rows_per_task, largest_shared) =
            (rows_per_task.unwrap_or(usual.rows_per_task), largest_shared.unwrap_or(usual.largest_shared));
        let (layout, schema) = (
            Layout { columns, order_by, group_by, rows_per_task, largest_shared },
            batches(empty)?[0].schema(),
        );
        let (adapter, asked) =
            (Adapter { operations: &operations, raised: &request.raised }, request.asking(outputs));
        let done = empty
            .py()
            .detach(|| driver.driver.distribute(&adapter, Arc::new(frame), schema, &asked, &layout));
        request.raised.or(done).map(|(frame, _)| frame.clone_ref(empty.py()))
    }

    #[staticmethod]
    fn scatter(
        py: Python<'_>,
        driver: &Driver,
        request: &Request,
        outputs: Vec<String>,
        run_each: Py<PyAny>,
    ) -> PyResult<Values> {
        let (adapter, asked) =
            (Adapter { operations: &run_each, raised: &request.raised }, request.asking(outputs));
        let run_each = |task: &cluster::Task, items: Vec<RecordBatch>| {
            let (task, items) =
                (task.to_bytes()?, Vec::from_iter(items.into_iter().map(|item| Batches::of(vec![item]))));
            adapter.call(|own| tables(&own.call1((PyBytes::new(own.py(), &task), items))?))
        };
        request
            .raised
            .or(py.detach(|| driver.driver.execute_scattered(&asked, run_each)))
            .map(|outputs| driver.values(outputs))
    }
}
