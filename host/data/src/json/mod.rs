//! Reads JSON and JSON Lines as a table. A value is read from its text, so no number is rounded on the way.

mod records;
mod types;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::ArrayRef;
use indexmap::IndexMap;
use records::Records;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use wadi_engine::{Pruner, Scanner, Source, SourceColumn, TextFormat, Unparsed, json_array, parse_texts};
use wadi_graph::{Error, ErrorKind, Result, Type};

use crate::text::{Block, Span, Splitter, Text, scanner};
use crate::{Blob, Compression, FileKind, Format, ReadOptions, table_of, with_types};

/// Past this, the keys are taken for data.
const MOST_COLUMNS: usize = 10_000;

pub(crate) struct JsonSource {
    blob: Arc<dyn Blob>,
    compression: Option<Compression>,
    format: TextFormat,
    columns: Vec<SourceColumn>,
    inferred: Vec<Option<Type>>,
}

#[derive(Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// Gives each member of a row to a function, with no map in between.
struct Members<F>(F);

impl<'a, F: FnMut(Cow<'a, str>, &'a RawValue) -> Result<(), String>> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((Str(name), value)) = members.next_entry()? {
            (self.0)(name, value).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}

fn each_member<'a>(
    block: &'a Block,
    record: &Span,
    visit: impl FnMut(Cow<'a, str>, &'a RawValue) -> Result<(), String>,
) -> Result<()> {
    let mut json = serde_json::Deserializer::from_slice(&block.bytes[record.start..record.end]);
    json.deserialize_map(Members(visit)).map_err(|error| {
        let reason = error.to_string();
        Error::new(
            ErrorKind::Data,
            format!("line {}: {}", record.line, reason.split(" at line").next().unwrap_or_default()),
        )
    })
}

impl JsonSource {
    /// Reads the whole file, since its last row may be the first with some key.
    pub fn open(
        blob: Arc<dyn Blob>,
        FileKind { format, compression }: FileKind,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (mut records, mut types) =
            (Records::new(Text::new(&blob, compression)?)?, IndexMap::<String, Type>::new());
        if format == Format::Json && records.is_done() && !records.is_array {
            return Err(Error::new(ErrorKind::Data, "it is empty").hint("a table with no rows is `[]`"));
        }
        while !records.is_done() {
            let block = records.block(4096)?;
            for record in &block.records {
                each_member(&block, record, |name, value| {
                    let position = types
                        .get_index_of(&*name)
                        .unwrap_or_else(|| types.insert_full(name.into(), Type::Any).0);
                    types::widen(&mut types[position], value);
                    if position < MOST_COLUMNS {
                        Ok(())
                    } else {
                        Err(format!("there are more than {MOST_COLUMNS} columns"))
                    }
                })?;
            }
        }
        let columns = types.keys().map(|name| SourceColumn { name: name.clone(), data_type: None }).collect();
        let inferred = types.into_values().map(|ty| ty.known().cloned().map(types::settle)).collect();
        let format = TextFormat { decimal_comma: false, date_format: options.date_format.clone() };
        Ok(Self { blob, compression, format, columns, inferred })
    }
}

impl Source for JsonSource {
    fn name(&self) -> &str {
        self.blob.name()
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn size(&self) -> Option<u64> {
        Some(self.blob.size())
    }

    fn infer(&self, positions: &[usize]) -> Result<Vec<Option<Type>>> {
        Ok(positions.iter().map(|&position| self.inferred[position].clone()).collect())
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let ((_, types, fields), format) = (with_types(self, columns)?, self.format.clone());
        let wanted: IndexMap<_, _> = fields.iter().map(|field| field.name().clone()).zip(types).collect();
        let decode = move |block: Block| {
            let mut cells = vec![vec![None; block.records.len()]; wanted.len()];
            for (row, record) in block.records.iter().enumerate() {
                each_member(&block, record, |name, value| {
                    let earlier =
                        wanted.get_index_of(&*name).and_then(|column| cells[column][row].replace(value));
                    earlier.map_or(Ok(()), |_| Err(format!("the key `{name}` is there twice")))
                })?;
            }
            let read = |((name, ty), cells): ((&String, &Type), &Vec<Option<&RawValue>>)| {
                column(cells, ty, &format).map_err(|Unparsed(row)| {
                    let shown: String = cells[row].map_or("", RawValue::get).chars().take(80).collect();
                    let line = block.records[row].line;
                    Error::new(
                        ErrorKind::Data,
                        format!("line {line}, column `{name}`: {shown} cannot be read as {ty}"),
                    )
                })
            };
            table_of(
                &fields,
                wanted.iter().zip(&cells).map(read).collect::<Result<_>>()?,
                block.records.len(),
            )
        };
        scanner(&self.blob, |blob| Records::new(Text::new(blob, self.compression)?), decode)
    }
}

fn column(cells: &[Option<&RawValue>], ty: &Type, format: &TextFormat) -> Result<ArrayRef, Unparsed> {
    let texts = cells.iter().map(|cell| cell.map_or("null", RawValue::get)).enumerate();
    if let Type::List(_) | Type::Record(_) | Type::Opaque(_) = ty {
        let parse = |(row, text)| serde_json::from_str(text).map_err(|_| Unparsed(row));
        let mut values = texts.map(parse).collect::<Result<Vec<Json>, _>>()?;
        values.iter_mut().for_each(|value| types::project(value, ty));
        let first_wrong =
            |_| Unparsed(values.iter().position(|value| json_array(&[value], ty).is_err()).unwrap_or(0));
        return json_array(&Vec::from_iter(&values), ty).map_err(first_wrong);
    }
    let unquoted = texts.map(|(row, text)| match text {
        "null" => Ok(None),
        _ if text.starts_with('"') => {
            serde_json::from_str(text).map(|Str(text)| Some(text)).map_err(|_| Unparsed(row))
        }
        _ => Ok(Some(text.into())),
    });
    parse_texts(unquoted.collect::<Result<Vec<_>, _>>()?.iter().map(Option::as_deref), ty, format)
}
