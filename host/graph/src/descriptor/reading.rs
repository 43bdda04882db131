//! Checks what a module says of itself, whichever sandbox it was heard from.

use hashbrown::HashSet;

use super::{Descriptor, Function, Returns};
use crate::{Error, ErrorKind, Field, Result, Type};

const LONGEST_NAME: usize = 256;

/// A piece of a type, as `wit/module.wit` sends them: in prefix order.
#[derive(Clone, Debug)]
pub enum TypePart {
    Whole(Type),
    List,
    Record(Vec<String>),
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Module, message)
}

pub fn read_type(parts: impl IntoIterator<Item = TypePart>) -> Result<Type> {
    let mut parts = parts.into_iter();
    let ty = next_type(&mut parts, 0)?;
    parts.next().map_or(Ok(ty), |_| Err(invalid("a type has parts left over")))
}

fn next_type(parts: &mut impl Iterator<Item = TypePart>, depth: usize) -> Result<Type> {
    if depth > Type::DEEPEST {
        return Err(invalid(format!("a type is nested more than {} deep", Type::DEEPEST)));
    }
    Ok(match parts.next().ok_or_else(|| invalid("a type is cut short"))? {
        TypePart::Whole(Type::Decimal(scale)) if scale > Type::DECIMAL_DIGITS => {
            return Err(invalid(format!("a decimal cannot have {scale} places")));
        }
        TypePart::Whole(ty) => ty,
        TypePart::List => Type::List(Box::new(next_type(parts, depth + 1)?)),
        TypePart::Record(names) if names.is_empty() => return Err(invalid("a record has no fields")),
        TypePart::Record(names) => {
            let fields = names.into_iter().map(|name| Ok(Field { name, ty: next_type(parts, depth + 1)? }));
            let fields = fields.collect::<Result<Vec<_>>>()?;
            check_names(fields.iter().map(|field| field.name.as_str()))?;
            Type::Record(fields)
        }
    })
}

impl Descriptor {
    /// The functions' types are from [`read_type`].
    pub fn read(functions: Vec<Function>) -> Result<Self> {
        for function in &functions {
            check_name(&function.name)?;
            check_signature(function)
                .map_err(|error| error.context(format!("`{}` is not a valid node", function.name)))?;
        }
        Ok(Self { functions })
    }
}

fn check_signature(function: &Function) -> Result<()> {
    if function.parameters.iter().any(|parameter| parameter.view.types().is_empty()) {
        return Err(invalid("a fold reads no column"));
    }
    function.parameters.iter().try_for_each(|parameter| check_name(&parameter.name))?;
    match &function.returns {
        Returns::Table(columns) | Returns::Deferred(columns) => {
            check_names(columns.iter().map(|column| column.name.as_str()))
        }
        _ => Ok(()),
    }
}

fn check_names<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    names.try_for_each(|name| {
        check_name(name)?;
        if seen.insert(name) { Ok(()) } else { Err(invalid(format!("the field `{name}` is declared twice"))) }
    })
}

fn check_name(name: &str) -> Result<()> {
    if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Ok(());
    }
    let shown: String = name.chars().take(LONGEST_NAME).collect();
    Err(invalid(format!("{shown:?} is not a name"))
        .hint(format!("a name is 1 to {LONGEST_NAME} letters, digits and underscores")))
}
