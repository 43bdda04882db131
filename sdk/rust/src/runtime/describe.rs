//! Spells the registered functions in the contract's types.

use super::descriptor::{self as wire, TypePart};
use crate::function::{Function, Returns, View};
use crate::value::Type;

pub(super) fn describe(functions: &[&Function]) -> Vec<wire::Function> {
    let mut accumulators = Vec::new();
    let mut view = |view: View| match view {
        View::Value(ty) => wire::View::Value(parts(ty)),
        View::Window(ty) => wire::View::Window(parts(*ty)),
        View::Column(ty) => wire::View::Column(parts(ty)),
        View::Batch => wire::View::Batch,
        View::Table => wire::View::Table,
        View::Relation => wire::View::Relation,
        View::Folded(accumulator) => {
            let number = accumulators.iter().position(|id| *id == accumulator.id).unwrap_or_else(|| {
                accumulators.push(accumulator.id);
                accumulators.len() - 1
            });
            let columns = accumulator.columns.iter().copied().map(parts).collect();
            wire::View::Folded(wire::Fold { accumulator: number as u32, columns })
        }
    };
    let describe = |function: &&Function| {
        let parameters = function.parameters.iter();
        let columns =
            function.columns.iter().map(|&(name, ty)| wire::Field { name: name.into(), type_: parts(ty) });
        wire::Function {
            name: function.name.into(),
            doc: function.doc.into(),
            location: function.location.into(),
            parameters: parameters
                .map(|&(name, seen)| wire::Parameter { name: name.into(), view: view(seen) })
                .collect(),
            returns: match function.returns {
                Returns::Value(ty) => wire::Returns::Value(parts(ty)),
                Returns::Column(ty) => wire::Returns::Column(parts(ty)),
                Returns::Table => wire::Returns::Table(columns.collect()),
                Returns::Deferred => wire::Returns::Deferred(columns.collect()),
                Returns::Saved => wire::Returns::Saved,
            },
            attributes: function.attributes.into(),
        }
    };
    functions.iter().map(describe).collect()
}

fn parts(ty: Type) -> Vec<TypePart> {
    let first = match ty {
        Type::Bool => TypePart::Bool,
        Type::I8 => TypePart::I8,
        Type::I16 => TypePart::I16,
        Type::I32 => TypePart::I32,
        Type::I64 => TypePart::I64,
        Type::U8 => TypePart::U8,
        Type::U16 => TypePart::U16,
        Type::U32 => TypePart::U32,
        Type::U64 => TypePart::U64,
        Type::F32 => TypePart::F32,
        Type::F64 => TypePart::F64,
        Type::String => TypePart::String,
        Type::Bytes => TypePart::Bytes,
        Type::Date => TypePart::Date,
        Type::DateTime => TypePart::Datetime,
        Type::Timestamp => TypePart::Timestamp,
        Type::Duration => TypePart::Duration,
        Type::Decimal(scale) => TypePart::Decimal(scale),
        Type::List(_) => TypePart::List,
        Type::Record(fields) => TypePart::Record(fields.iter().map(|&(name, _)| name.into()).collect()),
        Type::Opaque(name) => TypePart::Opaque(name.into()),
        Type::Window(_) | Type::Table => unreachable!("no value has this type"),
    };
    let mut all = vec![first];
    ty.children().for_each(|child| all.append(&mut parts(child)));
    all
}
