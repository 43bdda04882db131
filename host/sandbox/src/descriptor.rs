//! Reads what `describe` returns.

use std::collections::HashSet;

use wadi_graph::descriptor::{Descriptor, Function, Parameter, Returns, View};
use wadi_graph::{Error, ErrorKind, Field, Result, Type};

use crate::wit::descriptor::{self as wire, TypePart};

const LONGEST_NAME: usize = 256;

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Module, message)
}

pub(crate) fn read(functions: Vec<wire::Function>) -> Result<Descriptor> {
    Ok(Descriptor { functions: functions.into_iter().zip(0..).map(function).collect::<Result<_>>()? })
}

fn function((function, index): (wire::Function, u32)) -> Result<Function> {
    let wire::Function { name: own_name, doc, location, parameters, returns: returned, attributes } =
        function;
    let own_name = name(own_name)?;
    let signature =
        || Ok((parameters.into_iter().map(parameter).collect::<Result<_>>()?, returns(returned)?));
    let (parameters, returns) =
        signature().map_err(|error: Error| error.context(format!("`{own_name}` is not a valid node")))?;
    Ok(Function { index, name: own_name, doc, location, parameters, returns, attributes, sql: None })
}

fn parameter(parameter: wire::Parameter) -> Result<Parameter> {
    let view = match parameter.view {
        wire::View::Value(parts) => View::Value(ty(parts)?),
        wire::View::Window(parts) => View::Window(ty(parts)?),
        wire::View::Column(parts) => View::Column(ty(parts)?),
        wire::View::Batch => View::Batch,
        wire::View::Table => View::Table,
        wire::View::Relation => View::Relation,
        wire::View::Folded(fold) if fold.columns.is_empty() => return Err(invalid("a fold reads no column")),
        wire::View::Folded(wire::Fold { accumulator, columns }) => {
            View::Folded { accumulator, columns: columns.into_iter().map(ty).collect::<Result<_>>()? }
        }
    };
    Ok(Parameter { name: name(parameter.name)?, view })
}

fn returns(returns: wire::Returns) -> Result<Returns> {
    let columns = |columns: Vec<wire::Field>| {
        fields(columns.into_iter().map(|column| Ok((column.name, ty(column.type_)?))))
    };
    Ok(match returns {
        wire::Returns::Value(parts) => Returns::Value(ty(parts)?),
        wire::Returns::Column(parts) => Returns::Column(ty(parts)?),
        wire::Returns::Table(declared) => Returns::Table(columns(declared)?),
        wire::Returns::Deferred(declared) => Returns::Deferred(columns(declared)?),
        wire::Returns::Saved => Returns::Saved,
    })
}

fn fields(fields: impl Iterator<Item = Result<(String, Type)>>) -> Result<Vec<Field>> {
    let mut seen = HashSet::new();
    let field = |field: Result<(String, Type)>| match field? {
        (field, _) if !seen.insert(field.clone()) => {
            Err(invalid(format!("the field `{}` is declared twice", name(field)?)))
        }
        (field, ty) => Ok(Field { name: name(field)?, ty }),
    };
    fields.map(field).collect()
}

fn name(name: String) -> Result<String> {
    if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Ok(name);
    }
    let shown: String = name.chars().take(LONGEST_NAME).collect();
    Err(invalid(format!("{shown:?} is not a name"))
        .hint(format!("a name is 1 to {LONGEST_NAME} letters, digits and underscores")))
}

fn ty(parts: Vec<TypePart>) -> Result<Type> {
    let mut parts = parts.into_iter();
    let ty = next_type(&mut parts, 0)?;
    if parts.len() > 0 { Err(invalid("a type has parts left over")) } else { Ok(ty) }
}

fn next_type(parts: &mut std::vec::IntoIter<TypePart>, depth: usize) -> Result<Type> {
    if depth > Type::DEEPEST {
        return Err(invalid(format!("a type is nested more than {} deep", Type::DEEPEST)));
    }
    Ok(match parts.next().ok_or_else(|| invalid("a type is cut short"))? {
        TypePart::Bool => Type::Bool,
        TypePart::I8 => Type::I8,
        TypePart::I16 => Type::I16,
        TypePart::I32 => Type::I32,
        TypePart::I64 => Type::I64,
        TypePart::U8 => Type::U8,
        TypePart::U16 => Type::U16,
        TypePart::U32 => Type::U32,
        TypePart::U64 => Type::U64,
        TypePart::F32 => Type::F32,
        TypePart::F64 => Type::F64,
        TypePart::String => Type::String,
        TypePart::Bytes => Type::Bytes,
        TypePart::Date => Type::Date,
        TypePart::Datetime => Type::DateTime,
        TypePart::Timestamp => Type::Timestamp,
        TypePart::Duration => Type::Duration,
        TypePart::Decimal(scale @ ..=Type::DECIMAL_DIGITS) => Type::Decimal(scale),
        TypePart::Decimal(scale) => return Err(invalid(format!("a decimal cannot have {scale} places"))),
        TypePart::List => Type::List(Box::new(next_type(parts, depth + 1)?)),
        TypePart::Record(names) if names.is_empty() => return Err(invalid("a record has no fields")),
        TypePart::Record(names) => {
            Type::Record(fields(names.into_iter().map(|name| Ok((name, next_type(parts, depth + 1)?))))?)
        }
        TypePart::Opaque(name) => Type::Opaque(name),
    })
}
