//! Gives a query's columns the same types on every engine.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use wadi_engine::{
    SourceColumn, TextFormat, Unparsed, arrow_error, data_type, nearest_type, parse_texts, plain,
};
use wadi_graph::{Error, ErrorKind, Result, Type};

/// What a scan of these columns gives. One that has no type of its own is text, unless it is declared.
pub(crate) fn schema_of(all: &[SourceColumn], columns: &[(usize, Option<Type>)]) -> SchemaRef {
    let field = |(position, declared): &(usize, Option<Type>)| {
        let SourceColumn { name, data_type: own } = &all[*position];
        Field::new(name, own.clone().or(declared.as_ref().map(data_type)).unwrap_or(DataType::Utf8), true)
    };
    Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()))
}

/// Columns go by position.
pub(crate) fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let column = |(array, field): (&ArrayRef, &Arc<Field>)| {
        as_type(array, field.data_type()).map_err(|error| {
            error
                .context(format!(
                    "its column `{}` must be {}, but the engine gave {}",
                    field.name(),
                    field.data_type(),
                    array.data_type()
                ))
                .hint("say which type it is with CAST")
        })
    };
    let columns = batch.columns().iter().zip(schema.fields()).map(column).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(arrow_error)
}

/// Engines keep different numbers of digits in a quotient, so those may be rounded. Nothing else may change.
fn as_type(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(to, array.len()));
    }
    let cast = |array: &dyn Array, to| {
        cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() }).map_err(arrow_error)
    };
    let mut array = plain(array)?;
    if let (Some(texts), Some(ty)) =
        (array.as_string_opt::<i32>(), nearest_type(to).filter(|_| !to.is_decimal()))
    {
        let unread = |Unparsed(row)| {
            Error::new(ErrorKind::Data, format!("{:?} cannot be read as {ty}", texts.value(row)))
        };
        array = parse_texts(texts.iter(), &ty, &TextFormat::default()).map_err(unread)?;
    }
    let converted = cast(&array, to)?;
    if to.is_floating()
        || to.is_decimal()
        || to.is_nested()
        || *cast(&converted, array.data_type())? == *array
    {
        return Ok(converted);
    }
    Err(Error::new(ErrorKind::Data, "a value would change"))
}
