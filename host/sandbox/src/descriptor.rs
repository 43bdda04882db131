//! Spells what `describe` returns in the graph's types.

use wadi_graph::descriptor::{Descriptor, Function, Parameter, Returns, TypePart, View, read_type};
use wadi_graph::{Error, Field, Result, Type};

use crate::wit::descriptor as wire;

pub(crate) fn read(functions: Vec<wire::Function>) -> Result<Descriptor> {
    Descriptor::read(functions.into_iter().zip(0..).map(function).collect::<Result<_>>()?)
}

fn function((function, index): (wire::Function, u32)) -> Result<Function> {
    let wire::Function { name, doc, location, parameters, returns: returned, attributes } = function;
    let signature =
        || Ok((parameters.into_iter().map(parameter).collect::<Result<_>>()?, returns(returned)?));
    let (parameters, returns) =
        signature().map_err(|error: Error| error.context(format!("`{name:.256}` is not a valid node")))?;
    Ok(Function { index, name, doc, location, parameters, returns, attributes, sql: None })
}

fn parameter(wire::Parameter { name, view }: wire::Parameter) -> Result<Parameter> {
    let view = match view {
        wire::View::Value(parts) => View::Value(ty(parts)?),
        wire::View::Window(parts) => View::Window(ty(parts)?),
        wire::View::Column(parts) => View::Column(ty(parts)?),
        wire::View::Batch => View::Batch,
        wire::View::Table => View::Table,
        wire::View::Relation => View::Relation,
        wire::View::Folded(wire::Fold { accumulator, columns }) => {
            View::Folded { accumulator, columns: columns.into_iter().map(ty).collect::<Result<_>>()? }
        }
    };
    Ok(Parameter { name, view })
}

fn returns(returns: wire::Returns) -> Result<Returns> {
    let columns = |columns: Vec<wire::Field>| -> Result<_> {
        columns.into_iter().map(|column| Ok(Field { name: column.name, ty: ty(column.type_)? })).collect()
    };
    Ok(match returns {
        wire::Returns::Value(parts) => Returns::Value(ty(parts)?),
        wire::Returns::Column(parts) => Returns::Column(ty(parts)?),
        wire::Returns::Table(declared) => Returns::Table(columns(declared)?),
        wire::Returns::Deferred(declared) => Returns::Deferred(columns(declared)?),
        wire::Returns::Saved => Returns::Saved,
    })
}

fn ty(parts: Vec<wire::TypePart>) -> Result<Type> {
    read_type(parts.into_iter().map(part))
}

fn part(part: wire::TypePart) -> TypePart {
    use wire::TypePart as Wire;
    TypePart::Whole(match part {
        Wire::List => return TypePart::List,
        Wire::Record(names) => return TypePart::Record(names),
        Wire::Bool => Type::Bool,
        Wire::I8 => Type::I8,
        Wire::I16 => Type::I16,
        Wire::I32 => Type::I32,
        Wire::I64 => Type::I64,
        Wire::U8 => Type::U8,
        Wire::U16 => Type::U16,
        Wire::U32 => Type::U32,
        Wire::U64 => Type::U64,
        Wire::F32 => Type::F32,
        Wire::F64 => Type::F64,
        Wire::String => Type::String,
        Wire::Bytes => Type::Bytes,
        Wire::Date => Type::Date,
        Wire::Datetime => Type::DateTime,
        Wire::Timestamp => Type::Timestamp,
        Wire::Duration => Type::Duration,
        Wire::Decimal(scale) => Type::Decimal(scale),
        Wire::Opaque(name) => Type::Opaque(name),
    })
}
