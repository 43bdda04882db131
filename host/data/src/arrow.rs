//! Reads Arrow IPC, as a file or as a stream.

use std::io::BufReader;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;
use wadi_engine::{Pruner, Scanner, Source, SourceColumn, StreamScanner, arrow_error};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::blob::{BlobReader, Counted};
use crate::{Blob, pinned};

pub(crate) struct ArrowSource {
    blob: Arc<dyn Blob>,
    columns: Vec<SourceColumn>,
}

/// Both forms go by `.arrow`. The file form starts with its name.
fn reader(blob: &Arc<dyn Blob>, projection: Option<Vec<usize>>) -> Result<Box<dyn RecordBatchReader + Send>> {
    let open = || -> Result<Box<dyn RecordBatchReader + Send>, ArrowError> {
        let mut magic = [0; 6];
        blob.read_at(0, &mut magic)?;
        let bytes = BufReader::new(BlobReader::new(blob));
        match &magic {
            b"ARROW1" => Ok(Box::new(FileReader::try_new(bytes, projection)?)),
            [0xff, 0xff, 0xff, 0xff, ..] => Ok(Box::new(StreamReader::try_new(bytes, projection)?)),
            _ => Err(ArrowError::IpcError("it starts like neither a file nor a stream".into())),
        }
    };
    open().map_err(Error::wrap(ErrorKind::Data, "it is not whole Arrow IPC"))
}

impl ArrowSource {
    pub fn open(blob: Arc<dyn Blob>) -> Result<Self> {
        Ok(Self { columns: SourceColumn::of(reader(&blob, None)?.schema().fields()), blob })
    }
}

impl Source for ArrowSource {
    fn name(&self) -> &str {
        self.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.blob.size())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let counted = Counted::new(&self.blob);
        let blob: Arc<dyn Blob> = counted.clone();
        let projection = columns.iter().map(|(position, _)| *position).collect();
        let mut batches = pinned(&*blob, || reader(&blob, Some(projection)))?;
        let schema = batches.schema();
        let next = move || pinned(&*blob, || batches.next().transpose().map_err(arrow_error)).transpose();
        Ok(Box::new(StreamScanner::new(schema, std::iter::from_fn(next), move || counted.fraction())))
    }
}
