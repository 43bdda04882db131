//! Reads Arrow IPC, as a file or as a stream.

use std::io::BufReader;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;
use wadi_engine::{Claim, Scanner, Source, SourceColumn, arrow_error, table_array};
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

    fn scan(&self, columns: &[(usize, Option<Type>)]) -> Result<Box<dyn Scanner>> {
        let blob = Counted::new(&self.blob);
        let projection = columns.iter().map(|(position, _)| *position).collect();
        let batches = pinned(&*blob, || reader(&(blob.clone() as _), Some(projection)))?;
        Ok(Box::new(ArrowScanner { blob, unclaimed: RecordBatch::new_empty(batches.schema()), batches }))
    }
}

struct ArrowScanner {
    blob: Arc<Counted>,
    batches: Box<dyn RecordBatchReader + Send>,
    unclaimed: RecordBatch,
}

impl Scanner for ArrowScanner {
    fn claim(&mut self, wanted: usize, _batch_rows: usize) -> Result<Claim> {
        let (mut arrays, mut rows) = (Vec::new(), 0);
        let is_last = loop {
            let taken = self.unclaimed.num_rows().min(wanted - rows);
            arrays.push(table_array(self.unclaimed.slice(0, taken)));
            self.unclaimed = self.unclaimed.slice(taken, self.unclaimed.num_rows() - taken);
            rows += taken;
            if self.unclaimed.num_rows() > 0 {
                break false;
            }
            match pinned(&*self.blob, || self.batches.next().transpose().map_err(arrow_error))? {
                Some(batch) => self.unclaimed = batch,
                None => break true,
            }
        };
        Ok(Claim { rows, is_last, fraction: self.blob.fraction(), decode: Box::new(|| Ok(arrays)) })
    }
}
