//! Turns a literal into an array of the type that its reader takes.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Float64Array, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use serde_json::Value as Json;
use wadi_graph::{Error, ErrorKind, Field, Literal, Result, Type};

use super::text::{TextFormat, Unparsed, parse_texts};
use super::types::field;
use crate::arrow_error;

pub fn literal_array(literal: &Literal, ty: Option<&Type>, is_column: bool) -> Result<ArrayRef> {
    if let (Literal::Text(text), Some(ty), false) = (literal, ty, is_column)
        && (matches!(ty, Type::String | Type::Bytes) || (text != "null" && is_plain(ty)))
    {
        let parsed = parse_texts([Some(text.as_str())].into_iter(), ty, &TextFormat::default());
        return parsed.map_err(|_| mismatch(&text.as_str().into(), ty));
    }
    let json = literal.to_json();
    let rows = match &json {
        Json::Array(rows) if is_column => rows.iter().collect(),
        scalar => vec![scalar],
    };
    match ty {
        Some(Type::Table) | None => array_of(&rows, &natural_type(&rows), true),
        Some(ty) => array_of(&rows, ty, true),
    }
}

fn is_plain(ty: &Type) -> bool {
    !matches!(ty, Type::List(_) | Type::Record(_) | Type::Opaque(_) | Type::Table)
}

fn mismatch(value: &Json, ty: &Type) -> Error {
    Error::new(ErrorKind::Data, format!("{value} is not a valid {ty}"))
}

/// Recursion is bounded by the nesting that serde_json and toml allow.
fn natural_type(rows: &[&Json]) -> Type {
    match rows.iter().find(|row| !row.is_null() && row.as_object().is_none_or(|table| !table.is_empty())) {
        Some(Json::Bool(_)) => Type::Bool,
        Some(Json::Number(_)) if rows.iter().any(|row| row.is_f64()) => Type::F64,
        Some(Json::Number(_)) => Type::I64,
        Some(Json::Array(_)) => Type::List(Box::new(natural_type(&elements(rows)))),
        Some(Json::Object(_)) => {
            let mut fields: Vec<Field> = Vec::new();
            for name in rows.iter().filter_map(|row| row.as_object()).flat_map(|object| object.keys()) {
                if fields.iter().all(|field| field.name != *name) {
                    fields.push(Field { name: name.clone(), ty: natural_type(&members(rows, name)) });
                }
            }
            Type::Record(fields)
        }
        _ => Type::String,
    }
}

fn elements<'a>(rows: &[&'a Json]) -> Vec<&'a Json> {
    rows.iter().filter_map(|row| row.as_array()).flatten().collect()
}

fn members<'a>(rows: &[&'a Json], name: &str) -> Vec<&'a Json> {
    rows.iter().map(|row| &row[name]).collect()
}

/// One row for each value.
pub fn json_array(rows: &[&Json], ty: &Type) -> Result<ArrayRef> {
    array_of(rows, ty, false)
}

/// TOML has no null, so in a literal `{}` stands for it.
fn array_of(rows: &[&Json], ty: &Type, is_literal: bool) -> Result<ArrayRef> {
    // Any other number goes by its text, which says whether it is exact.
    if *ty == Type::F64 && rows.iter().all(|row| row.is_f64()) {
        return Ok(Arc::new(Float64Array::from(Vec::from_iter(rows.iter().filter_map(|row| row.as_f64())))));
    }
    let is_null = |row: &Json| {
        is_literal && !matches!(ty, Type::Opaque(_)) && row.as_object().is_some_and(|table| table.is_empty())
    };
    let rows = &rows.iter().map(|&row| if is_null(row) { &Json::Null } else { row }).collect::<Vec<_>>()[..];
    let has_shape = |row: &Json| match (row, ty) {
        (Json::Null, _)
        | (_, Type::Opaque(_))
        | (Json::Bool(_), Type::Bool)
        | (Json::Array(_), Type::List(_)) => true,
        (Json::Object(object), Type::Record(fields)) => {
            object.keys().all(|key| fields.iter().any(|field| field.name == *key))
        }
        (Json::Number(_), _) => {
            ty.integer_range().is_some()
                || matches!(ty, Type::F32 | Type::F64 | Type::Decimal(_) | Type::Duration)
        }
        // JSON has no other way to spell these floats.
        (Json::String(text), Type::F32 | Type::F64) => {
            text.parse::<f64>().is_ok_and(|float| !float.is_finite())
        }
        (Json::String(_), _) => is_plain(ty) && ty.integer_range().is_none() && *ty != Type::Bool,
        _ => false,
    };
    if let Some(row) = rows.iter().find(|row| !has_shape(row)) {
        return Err(mismatch(row, ty));
    }
    let nulls = || Some(rows.iter().map(|row| !row.is_null()).collect::<NullBuffer>());
    Ok(match ty {
        Type::List(element) => {
            let offsets =
                OffsetBuffer::from_lengths(rows.iter().map(|row| row.as_array().map_or(0, Vec::len)));
            Arc::new(ListArray::new(
                Arc::new(field("item", element)),
                offsets,
                array_of(&elements(rows), element, is_literal)?,
                nulls(),
            ))
        }
        Type::Record(fields) => {
            let columns = fields
                .iter()
                .map(|each| array_of(&members(rows, &each.name), &each.ty, is_literal))
                .collect::<Result<_>>()?;
            let fields = fields.iter().map(|each| field(&each.name, &each.ty)).collect();
            Arc::new(
                StructArray::try_new_with_length(fields, columns, nulls(), rows.len())
                    .map_err(arrow_error)?,
            )
        }
        Type::Opaque(_) => {
            let cbor = |row: &&Json| {
                let mut bytes = Vec::new();
                ciborium::into_writer(row, &mut bytes).map(|()| (!row.is_null()).then_some(bytes))
            };
            Arc::new(rows.iter().map(cbor).collect::<Result<BinaryArray, _>>().map_err(arrow_error)?)
        }
        _ => {
            let text = |row: &&Json| match row {
                Json::Null => None,
                Json::String(text) => Some(text.clone()),
                other => Some(other.to_string()),
            };
            let texts: Vec<_> = rows.iter().map(text).collect();
            parse_texts(texts.iter().map(Option::as_deref), ty, &TextFormat::default())
                .map_err(|Unparsed(row)| mismatch(rows[row], ty))?
        }
    })
}

#[test]
fn an_empty_object_is_null_only_in_a_literal() {
    let (empty, record) =
        (serde_json::json!({}), Type::Record(vec![Field { name: "a".into(), ty: Type::F64 }]));
    assert!(literal_array(&Literal::Json(empty.clone()), Some(&Type::F64), false).unwrap().is_null(0));
    assert!(json_array(&[&empty], &Type::F64).is_err());
    assert!(json_array(&[&empty], &record).unwrap().is_valid(0));
}
