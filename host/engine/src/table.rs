//! A source, with the types that a run reads its columns as.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Fields};
use wadi_graph::plan::Scan;
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::kernels::columns::extract;
use crate::names::expect_columns;
use crate::values::chunks::concat;
use crate::{Cutting, Monitor, Pruner, Scanner, Sink, Source, Usage, World, convert, data_type};

#[derive(Clone)]
pub struct OpenTable {
    pub source: Arc<dyn Source>,
    /// For each column, the type that some node declares.
    pub types: Vec<Option<Type>>,
}

impl OpenTable {
    pub(crate) fn new(source: Arc<dyn Source>, scan: &Scan) -> Result<Self> {
        if let Some(reason) = scan.ordered_for.as_ref().filter(|_| !source.is_ordered()) {
            let message = format!("{reason} relies on the order of rows, but {} has none", source.name());
            return Err(Error::new(ErrorKind::Graph, message)
                .hint("end the query with ORDER BY, or give a window an `order`"));
        }
        let expects =
            scan.expects.iter().map(|each| (each.name.as_str(), each.ty.as_ref(), each.is_required));
        match expect_columns(source.columns(), expects) {
            Ok(types) => Ok(Self { source, types }),
            Err(error) => Err(error.context(format!("cannot use {}", source.name()))),
        }
    }

    pub(crate) fn for_use(self, scan: &Scan, world: &dyn World) -> Self {
        Self {
            source: world.for_use(self.source, Usage { passes: scan.passes, readers: scan.readers }),
            ..self
        }
    }

    /// Every column as a scan gives it. For a text file, that may take a read of all of it.
    pub fn fields(&self) -> Result<Fields> {
        let columns = self.source.columns();
        let is_open =
            |&position: &usize| columns[position].data_type.is_none() && self.types[position].is_none();
        let open: Vec<_> = (0..columns.len()).filter(is_open).collect();
        let mut inferred = if open.is_empty() { Vec::new() } else { self.source.infer(&open)? }.into_iter();
        let fields = columns.iter().zip(&self.types).map(|(column, declared)| {
            let text = || data_type(&declared.clone().or_else(|| inferred.next()?).unwrap_or(Type::Any));
            Field::new(&column.name, column.data_type.clone().unwrap_or_else(text), true)
        });
        Ok(fields.collect())
    }

    /// `positions` ascend.
    pub fn scan(&self, positions: &[usize], pruner: Option<Arc<dyn Pruner>>) -> Result<Box<dyn Scanner>> {
        let columns: Vec<_> =
            positions.iter().map(|&position| (position, self.types[position].clone())).collect();
        self.source.scan(&columns, pruner)
    }
}

/// Gives `take` each morsel in turn, on this thread.
fn drain(mut scanner: Box<dyn Scanner>, mut take: impl FnMut(Vec<ArrayRef>) -> Result<()>) -> Result<()> {
    let Cutting { batch_rows, morsel_batches } = Cutting::default();
    loop {
        let claim = scanner.claim(batch_rows.get() * morsel_batches.get(), batch_rows.get())?;
        take((claim.decode)()?)?;
        if claim.is_last {
            return Ok(());
        }
    }
}

/// Writes all of a source to a sink.
pub fn copy(source: &dyn Source, sink: &dyn Sink, monitor: &Monitor) -> Result<()> {
    let columns: Vec<_> = (0..source.columns().len()).map(|position| (position, None)).collect();
    drain(source.scan(&columns, None)?, |tables| {
        monitor.proceed()?;
        sink.encode(tables.iter().map(|table| RecordBatch::from(table.as_struct())).collect())?()
    })
}

/// All the rows of these columns, each as its type.
pub fn read_columns(source: Arc<dyn Source>, columns: &[(String, Type)]) -> Result<Vec<ArrayRef>> {
    let expected =
        expect_columns(source.columns(), columns.iter().map(|(name, ty)| (name.as_str(), Some(ty), true)));
    let table = OpenTable {
        types: expected.map_err(|error| error.context(format!("cannot use {}", source.name())))?,
        source,
    };
    let positions: Vec<_> =
        (0..table.types.len()).filter(|&position| table.types[position].is_some()).collect();
    let mut tables = Vec::new();
    drain(table.scan(&positions, None)?, |more| {
        tables.extend(more);
        Ok(())
    })?;
    columns.iter().map(|(name, ty)| convert(&concat(&extract(name, &tables, None)?)?, ty, Some(0))).collect()
}
