//! Folders named `column=value`, as Hive and Spark write them.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::array_value_to_string;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use wadi_engine::{TextFormat, Unparsed, arrow_error, column_key, parse_texts};
use wadi_graph::{Error, ErrorKind, Result, Type};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The folder of one row, which has only the partition columns.
pub(crate) fn folder_of(keys: &RecordBatch, row: usize) -> Result<String> {
    let part = |(field, column): (&arrow_schema::FieldRef, &ArrayRef)| {
        let name = column_key(field.name());
        if column.data_type().is_nested() || column.data_type().is_binary() || is_hidden(&name) {
            return Err(Error::new(ErrorKind::Data, format!("`{name}` cannot name a folder"))
                .hint("partition by text, numbers or dates"));
        }
        let is_null = column.logical_nulls().is_some_and(|nulls| nulls.is_null(row));
        let value = match array_value_to_string(column, row).map_err(arrow_error)? {
            _ if is_null => NULL.to_owned(),
            text if text == NULL => text.replace('_', "%5F"),
            text => utf8_percent_encode(&text, ESCAPED).to_string(),
        };
        Ok(format!("{}={value}", utf8_percent_encode(&name, ESCAPED)))
    };
    Ok(keys.schema_ref().fields().iter().zip(keys.columns()).map(part).collect::<Result<Vec<_>>>()?.join("/"))
}

/// Markers, checksums and unfinished files, which are not data.
pub(crate) fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| {
        part.starts_with('.') || part.starts_with("~$") || (part.starts_with('_') && !part.contains('='))
    })
}

/// The columns and values that a file's folders give it.
pub(super) fn parts(path: &str) -> impl Iterator<Item = (String, Option<String>)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    folders.filter_map(move |folder| {
        let (name, value) = folder.split_once('=')?;
        Some((decoded(name), (value != NULL).then(|| decoded(value))))
    })
}

/// One row for each file.
pub(super) fn read(name: &str, values: &[Option<String>], ty: &Type) -> Result<ArrayRef> {
    parse_texts(values.iter().map(Option::as_deref), ty, &TextFormat::default()).map_err(|Unparsed(row)| {
        let value = values[row].as_deref().unwrap_or_default();
        Error::new(ErrorKind::Data, format!("the folder {name}={value} cannot be read as {ty}"))
    })
}

/// A type is guessed only where its values are spelt as the folders are, so `007` stays text.
pub(super) fn infer(values: &[Option<String>]) -> Type {
    let spells = |ty: &Type| {
        let is_same = |array: ArrayRef| {
            let is_same = |(row, text): (_, &Option<String>)| {
                text.is_none() || array_value_to_string(&array, row).ok() == *text
            };
            values.iter().enumerate().all(is_same)
        };
        read("", values, ty).is_ok_and(is_same)
    };
    [Type::I64, Type::F64, Type::Bool, Type::Date, Type::DateTime, Type::Timestamp]
        .into_iter()
        .find(spells)
        .unwrap_or(Type::String)
}
