//! Checks what a caller supplies against a plan, before anything runs.

use std::sync::Arc;

use wadi_graph::plan::{Binding, Bound, Planned, Scan, ScanOrigin};
use wadi_graph::{Error, ErrorKind, Result};

use crate::values::chunks::Chunks;
use crate::values::convert::{check_convertible, convert};
use crate::values::literal::literal_array;
use crate::{OpenTable, Value};

/// A plan's bindings and supplied tables, each known to fit.
pub struct Bindings {
    pub(crate) values: Vec<Arc<Chunks>>,
    /// For each of the plan's scans. A deferred one is opened during the run.
    pub(crate) tables: Vec<Option<OpenTable>>,
}

/// Reports the planner's problems and those of the values together.
/// `supplied` matches the request's, with each table as a [`Value::Source`].
pub fn check(planned: &Planned, supplied: &[Value]) -> Result<Bindings> {
    let mut errors: Vec<Error> = planned.plan.as_ref().err().cloned().into_iter().collect();
    let mut values = Vec::with_capacity(planned.bindings.len());
    let mut caller_rows: Option<(&Binding, usize)> = None;
    for binding in &planned.bindings {
        match bind(binding, supplied) {
            Ok(chunks) => {
                if binding.shares_caller_rows {
                    let (first, rows) = *caller_rows.get_or_insert((binding, chunks.len()));
                    errors.extend((rows != chunks.len()).then(|| {
                        let message = format!(
                            "{} has {} rows, but {} has {rows}",
                            binding.label,
                            chunks.len(),
                            first.label
                        );
                        Error::new(ErrorKind::Request, message)
                            .hint("the columns that a caller passes are one table")
                    }));
                }
                values.push(Arc::new(chunks));
            }
            Err(error) => errors.push(error.context(format!("cannot use {}", binding.label))),
        }
    }
    let open = |scan: &Scan| match scan.origin {
        ScanOrigin::Supplied(position) => {
            let Value::Source(source) = &supplied[position] else {
                unreachable!("a table is supplied as a source")
            };
            OpenTable::new(source.clone(), scan).map_err(|error| errors.push(error)).ok()
        }
        _ => None,
    };
    let tables = planned.scans.iter().map(open).collect();
    Error::all(errors).map(|()| Bindings { values, tables })
}

fn bind(binding: &Binding, supplied: &[Value]) -> Result<Chunks> {
    let ty = binding.ty.as_ref();
    let literal = |literal| Ok(Chunks::new(vec![literal_array(literal, ty, binding.is_column)?]));
    match &binding.source {
        Bound::Literal(value) => literal(value),
        Bound::Supplied(position) => match &supplied[*position] {
            Value::Literal(value) => literal(value),
            Value::Scalar(array) if array.len() == 1 => {
                Ok(Chunks::new(vec![ty.map_or(Ok(array.clone()), |ty| convert(array, ty, None))?]))
            }
            Value::Column(arrays)
                if !arrays.is_empty()
                    && arrays.iter().all(|array| array.data_type() == arrays[0].data_type()) =>
            {
                ty.map(|ty| check_convertible(arrays[0].data_type(), ty)).transpose()?;
                Ok(Chunks::new(arrays.clone()))
            }
            _ => Err(Error::new(
                ErrorKind::Request,
                "a scalar is an array of one row, and a column is one or more arrays of one type",
            )),
        },
    }
}
