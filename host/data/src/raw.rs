//! Files whose format Wadi does not know, as lines or as bytes, so that a module can parse them.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use wadi_engine::{Pruner, Scanner, Source, SourceColumn, StreamScanner, Value, arrow_error};
use wadi_graph::{Error, ErrorKind, Literal, Result, Type};

use crate::blob::{BlobReader, Counted};
use crate::compression::decompress;
use crate::{Blob, FileKind, Format, io_error, pinned, text};

/// A value or a batch of lines is held in memory, and crosses into a module whole.
const LARGEST: u64 = 1 << 30;

fn too_large() -> Error {
    Error::new(ErrorKind::Limit, "a value or a batch of lines has over 1 GiB")
}

fn whole(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = reader.take(LARGEST).read_to_end(&mut bytes).map_err(io_error)?;
    if length as u64 == LARGEST { Err(too_large()) } else { Ok(bytes) }
}

fn bytes(blob: &Arc<dyn Blob>, kind: FileKind) -> Result<ArrayRef> {
    let bytes = whole(decompress(BlobReader::new(blob), kind.compression).map_err(io_error)?)?;
    Ok(Arc::new(BinaryArray::from_iter_values([bytes])))
}

pub(crate) fn value(blob: &Arc<dyn Blob>, kind: FileKind) -> Result<Value> {
    let text = || whole(text::reader(blob, kind.compression)?);
    Ok(match kind.format {
        Format::Bytes => Value::Scalar(bytes(blob, kind)?),
        Format::Json => {
            let json = serde_json::from_slice(&text()?)
                .map_err(Error::wrap(ErrorKind::Data, "it is not one JSON value"))?;
            Value::Literal(Literal::Json(json))
        }
        Format::Text => {
            String::from_utf8(text()?).map_err(Error::wrap(ErrorKind::Data, "it is not UTF-8 text"))?.into()
        }
        _ => {
            return Err(Error::new(ErrorKind::Request, "it is a table, not one value")
                .hint("a value is in a .json, .cbor, .bin or .txt file"));
        }
    })
}

pub(crate) struct RawSource {
    blob: Arc<dyn Blob>,
    kind: FileKind,
    schema: Arc<Schema>,
    columns: Vec<SourceColumn>,
}

impl RawSource {
    pub fn new(blob: Arc<dyn Blob>, kind: FileKind) -> Self {
        let (name, ty) =
            if kind.format == Format::Text { ("line", DataType::Utf8) } else { ("bytes", DataType::Binary) };
        let schema = Arc::new(Schema::new(vec![Field::new(name, ty, true)]));
        Self { blob, kind, columns: SourceColumn::of(schema.fields()), schema }
    }
}

/// `None` at the end. `number` is that of the last line that was read.
fn lines(reader: &mut impl BufRead, number: &mut u64) -> Result<Option<ArrayRef>> {
    let (mut limited, mut lines) = (reader.take(LARGEST), Vec::new());
    for line in (&mut limited).split(b'\n').take(4096) {
        let mut line = line.map_err(io_error)?;
        line.pop_if(|last| *last == b'\r');
        *number += 1;
        lines.push(String::from_utf8(line).map_err(|_| text::not_utf8(*number))?);
    }
    if limited.limit() == 0 {
        return Err(too_large());
    }
    Ok((!lines.is_empty()).then(|| Arc::new(StringArray::from(lines)) as _))
}

impl Source for RawSource {
    fn name(&self) -> &str {
        self.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let (counted, kind, schema) = (Counted::new(&self.blob), self.kind, self.schema.clone());
        let blob: Arc<dyn Blob> = counted.clone();
        let (mut reader, mut number) = (BufReader::new(text::reader(&blob, kind.compression)?), 0);
        let positions: Vec<_> = columns.iter().map(|(position, _)| *position).collect();
        let projected = Arc::new(schema.project(&positions).map_err(arrow_error)?);
        let next = move || {
            let column = pinned(&*blob, || match kind.format {
                Format::Text => lines(&mut reader, &mut number),
                _ => (std::mem::replace(&mut number, 1) == 0).then(|| bytes(&blob, kind)).transpose(),
            });
            let batch = |column| RecordBatch::try_new(schema.clone(), vec![column])?.project(&positions);
            column.transpose().map(|column| batch(column?).map_err(arrow_error))
        };
        Ok(Box::new(StreamScanner::new(projected, std::iter::from_fn(next), move || counted.fraction())))
    }
}
