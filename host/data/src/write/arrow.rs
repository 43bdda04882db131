//! Writes Arrow IPC.

use std::io::BufWriter;
use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;
use wadi_engine::{Append, Sink, arrow_error, plain, table_array};
use wadi_graph::Result;

use super::{Output, Writer, lock};
use crate::Format;

pub(super) struct ArrowWriter(Mutex<State>);

enum State {
    /// The schema comes with the first batch.
    Unstarted(Option<Output>, Format),
    File(FileWriter<BufWriter<Output>>),
    Stream(StreamWriter<BufWriter<Output>>),
}

impl ArrowWriter {
    pub fn new(output: Output, format: Format) -> Self {
        Self(Mutex::new(State::Unstarted(Some(output), format)))
    }
}

impl State {
    fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        match self {
            Self::File(writer) => writer.write(batch),
            Self::Stream(writer) => writer.write(batch),
            Self::Unstarted(output, format) => {
                let output = output.take().expect("a failed write ends the run");
                *self = match format {
                    Format::ArrowStream => {
                        Self::Stream(StreamWriter::try_new_buffered(output, batch.schema_ref())?)
                    }
                    _ => Self::File(FileWriter::try_new_buffered(output, batch.schema_ref())?),
                };
                self.write(batch)
            }
        }
    }
}

impl Sink for ArrowWriter {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        // The file form allows one dictionary for a column, and each batch may have its own.
        let batches =
            batches.into_iter().map(|batch| Ok(RecordBatch::from(plain(&table_array(batch))?.as_struct())));
        let batches = batches.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            batches.iter().try_for_each(|batch| lock(&self.0).write(batch)).map_err(arrow_error)
        }))
    }
}

impl Writer for ArrowWriter {
    fn finish(&self) -> Result<()> {
        match &mut *lock(&self.0) {
            State::File(writer) => writer.finish().map_err(arrow_error),
            State::Stream(writer) => writer.finish().map_err(arrow_error),
            State::Unstarted(..) => unreachable!("a run writes at least one batch"),
        }
    }
}
