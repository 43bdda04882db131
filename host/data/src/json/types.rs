//! Finds the type that holds a column's JSON values. Where they differ in kind, that is their text.

use serde_json::Value as Json;
use serde_json::value::RawValue;
use wadi_graph::{Field, Type};

/// Objects with more keys than this are taken for maps, which have no fixed fields.
const MOST_FIELDS: usize = 1024;

/// Widens a type to hold one more value. `Any` holds only nulls.
pub(super) fn widen(ty: &mut Type, raw: &RawValue) {
    let text = raw.get();
    let fits = match text.as_bytes()[0] {
        _ if *ty == Type::String => true,
        b'{' | b'[' => serde_json::from_str(text).is_ok_and(|value| widen_nested(ty, &value, 0)),
        b'n' => true,
        b't' | b'f' => widen_plain(ty, Type::Bool),
        b'"' => widen_plain(ty, of_string(text.trim_matches('"'))),
        _ if text.contains(['.', 'e', 'E']) => widen_plain(ty, Type::F64),
        _ => text.parse::<i64>().is_ok() && widen_plain(ty, Type::I64),
    };
    if !fits {
        *ty = Type::String;
    }
}

/// JSON has no other way to spell these floats.
fn of_string(text: &str) -> Type {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") { Type::F64 } else { Type::String }
}

fn widen_plain(ty: &mut Type, found: Type) -> bool {
    match (&*ty, &found) {
        (Type::Any, _) | (Type::I64, Type::F64) => *ty = found,
        (Type::F64, Type::I64) => {}
        _ => return *ty == found,
    }
    true
}

fn widen_nested(ty: &mut Type, value: &Json, depth: usize) -> bool {
    match (value, &mut *ty) {
        _ if depth > Type::DEEPEST => false,
        (Json::Null, _) => true,
        (Json::Bool(_), _) => widen_plain(ty, Type::Bool),
        (Json::Number(number), _) if number.is_i64() => widen_plain(ty, Type::I64),
        (Json::Number(number), _) => number.is_f64() && widen_plain(ty, Type::F64),
        (Json::String(text), _) => *ty == Type::String || widen_plain(ty, of_string(text)),
        (Json::Array(_), Type::Any) => {
            *ty = Type::List(Box::new(Type::Any));
            widen_nested(ty, value, depth)
        }
        (Json::Object(_), Type::Any) => {
            *ty = Type::Record(Vec::new());
            widen_nested(ty, value, depth)
        }
        (Json::Array(items), Type::List(element)) => {
            items.iter().all(|item| widen_nested(element, item, depth + 1))
        }
        (Json::Object(members), Type::Record(fields)) => members.iter().all(|(name, member)| {
            let position = fields.iter().position(|field| field.name == *name).unwrap_or_else(|| {
                fields.push(Field { name: name.clone(), ty: Type::Any });
                fields.len() - 1
            });
            position < MOST_FIELDS && widen_nested(&mut fields[position].ty, member, depth + 1)
        }),
        _ => false,
    }
}

/// The type to read as, once every value has been seen.
pub(super) fn settle(ty: Type) -> Type {
    match ty {
        Type::List(element) => Type::List(Box::new(settle(*element))),
        Type::Record(fields) if !fields.is_empty() => Type::Record(
            fields.into_iter().map(|Field { name, ty }| Field { name, ty: settle(ty) }).collect(),
        ),
        Type::Record(_) | Type::Any => Type::String,
        plain => plain,
    }
}

/// Drops the members that a declared record does not have.
pub(super) fn project(value: &mut Json, ty: &Type) {
    match (value, ty) {
        (Json::Array(items), Type::List(element)) => items.iter_mut().for_each(|item| project(item, element)),
        (Json::Object(members), Type::Record(fields)) if !members.is_empty() => {
            members.retain(|name, _| fields.iter().any(|field| field.name == *name));
            fields
                .iter()
                .for_each(|field| project(members.entry(&field.name).or_insert(Json::Null), &field.ty));
        }
        _ => {}
    }
}
