//! A caller's record batches, which can be read only once.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::RecordBatchReader;
use wadi_engine::{
    Monitor, Pruner, Scanner, Source, SourceColumn, StreamScanner, Usage, Value, arrow_error, copy,
};
use wadi_graph::{Error, ErrorKind, Result, Type};

struct Batches {
    name: String,
    columns: Vec<SourceColumn>,
    reader: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
    /// That of a run which reads it several times, and so keeps it on disk.
    rereader: OnceLock<Monitor>,
    kept: OnceLock<Result<Arc<dyn Source>>>,
}

/// A table that is read as the run goes. If the run needs it twice, it goes to a temporary file first.
pub fn streamed(name: &str, reader: Box<dyn RecordBatchReader + Send>) -> Value {
    Value::Source(Arc::new(Batches::new(name, reader)))
}

pub(crate) fn for_use(source: Arc<dyn Source>, usage: Usage, monitor: &Monitor) -> Arc<dyn Source> {
    // A query may scan its table more than once.
    if let Some(batches) =
        (&*source as &dyn Any).downcast_ref::<Batches>().filter(|_| usage.passes > 1 || usage.readers > 0)
    {
        _ = batches.rereader.set(monitor.clone());
    }
    source
}

impl Batches {
    fn new(name: &str, reader: Box<dyn RecordBatchReader + Send>) -> Self {
        let (columns, (rereader, kept)) = (SourceColumn::of(reader.schema().fields()), Default::default());
        Self { name: name.to_owned(), columns, reader: Mutex::new(Some(reader)), rereader, kept }
    }

    fn take(&self) -> Result<Box<dyn RecordBatchReader + Send>> {
        let reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner).take();
        reader.ok_or_else(|| {
            Error::new(ErrorKind::Request, format!("{} is a stream, and has been read already", self.name))
        })
    }
}

impl Source for Batches {
    fn name(&self) -> &str {
        &self.name
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        if let Some(monitor) = self.rereader.get() {
            let keep = || {
                let spool = wadi_store::spool(&self.name)?;
                copy(&Self::new(&self.name, self.take()?), &*spool, monitor).and_then(|()| spool.finish())
            };
            return self.kept.get_or_init(keep).clone()?.scan(columns, None);
        }
        let (reader, positions) =
            (self.take()?, Vec::from_iter(columns.iter().map(|(position, _)| *position)));
        let schema = reader.schema().project(&positions).map_err(arrow_error)?;
        let batches =
            reader.map(move |batch| batch.and_then(|batch| batch.project(&positions)).map_err(arrow_error));
        Ok(Box::new(StreamScanner::new(Arc::new(schema), batches, || 0.0)))
    }
}
