//! The types of values, and which of them widen to which.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    String,
    Bytes,
    Date,
    DateTime,
    Timestamp,
    Duration,
    /// With this many digits after the point.
    Decimal(u8),
    List(Box<Type>),
    Record(Vec<Field>),
    Opaque(String),
    /// Each row's window over a column. Only a plan has these.
    Window(Box<Type>),
    /// A row of a table, whose columns are known once it is opened.
    Table,
    /// Outside data that nothing gives a type, and that is taken as it comes.
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Field {
    pub(crate) fn parse_all(named: &IndexMap<String, String>) -> Result<Vec<Self>> {
        named.iter().map(|(name, ty)| Ok(Self { name: name.clone(), ty: ty.parse()? })).collect()
    }
}

impl Type {
    /// Code that walks a type recurses, and Arrow's own readers stop not far past this.
    pub const DEEPEST: usize = 16;
    pub const DECIMAL_DIGITS: u8 = 38;

    pub fn known(&self) -> Option<&Self> {
        Some(self).filter(|ty| **ty != Self::Any)
    }

    /// A map is a list of records, each with a `key` and a `value`. This gives the value's type.
    pub fn map_value(&self) -> Option<&Self> {
        let Self::List(entry) = self else { return None };
        let Self::Record(fields) = &**entry else { return None };
        let [key, value] = &fields[..] else { return None };
        (key.name == "key" && key.ty == Self::String && value.name == "value").then_some(&value.ty)
    }

    pub fn is_number(&self) -> bool {
        self.integer_range().is_some() || matches!(self, Self::F32 | Self::F64 | Self::Decimal(_))
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(&self) -> Option<(i128, i128)> {
        Some(match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 => (i64::MIN.into(), i64::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX.into()),
            _ => return None,
        })
    }

    /// Whether a node of this type can feed a parameter of type `to`. An integer that a float cannot
    /// hold exactly is still an error, but only its value shows that.
    pub fn widens_to(&self, to: &Self) -> bool {
        if *self == Self::Any || *to == Self::Any {
            return true;
        }
        if let Some((min, max)) = self.integer_range() {
            return match to.integer_range() {
                Some((to_min, to_max)) => to_min <= min && max <= to_max,
                None => matches!(to, Self::F32 | Self::F64 | Self::Decimal(_)),
            };
        }
        match (self, to) {
            (Self::F32, Self::F64) | (Self::Table, Self::Record(_)) | (Self::Record(_), Self::Table) => true,
            (Self::Decimal(from), Self::Decimal(to)) => from <= to,
            (Self::List(from), Self::List(to)) => from.widens_to(to),
            (Self::Record(from), Self::Record(to)) => to.iter().all(|wanted| {
                from.iter().any(|field| field.name == wanted.name && field.ty.widens_to(&wanted.ty))
            }),
            _ => self == to,
        }
    }

    /// Whether text such as `0.1` is a different number as each of the two.
    pub fn rounds_unlike(&self, other: &Self) -> bool {
        matches!((self, other), (Self::F32, Self::F64) | (Self::F64, Self::F32))
    }

    /// Whether one supplied value could feed parameters of both types.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Record(_), Self::Record(_)) => true,
            (Self::List(a), Self::List(b)) => a.overlaps(b),
            _ => (self.is_number() && other.is_number()) || self.widens_to(other),
        }
    }
}

impl std::str::FromStr for Type {
    type Err = Error;

    /// Reads a type as it is displayed.
    fn from_str(text: &str) -> Result<Self> {
        let mut rest = text;
        parse(&mut rest, 0).filter(|_| rest.trim().is_empty()).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("{text:?} is not a type"))
                .hint("types are spelt as `wadi ls` shows them: i64, f64, string, date, decimal<2>, list<bool>, {x: f64}")
        })
    }
}

fn parse(rest: &mut &str, depth: usize) -> Option<Type> {
    fn eat(rest: &mut &str, mark: char) -> Option<()> {
        rest.trim_start().strip_prefix(mark).map(|after| *rest = after)
    }
    fn word<'a>(rest: &mut &'a str) -> &'a str {
        let (word, after) = rest.split_at(rest.find(['<', '>', '{', '}', ':', ',']).unwrap_or(rest.len()));
        *rest = after;
        word.trim()
    }
    if depth > Type::DEEPEST {
        return None;
    }
    if eat(rest, '{').is_some() {
        let mut fields: Vec<Field> = Vec::new();
        while fields.is_empty() || eat(rest, ',').is_some() {
            let name = Some(word(rest)).filter(|name| fields.iter().all(|field| field.name != *name))?;
            fields.push(Field {
                name: name.to_owned(),
                ty: eat(rest, ':').and_then(|()| parse(rest, depth + 1))?,
            });
        }
        return eat(rest, '}').map(|()| Type::Record(fields));
    }
    let name = word(rest);
    if eat(rest, '<').is_none() {
        let ty = serde_json::from_value(name.into()).ok();
        return ty.filter(|ty| *ty != Type::Any && (depth == 0 || *ty != Type::Table));
    }
    let ty = match name {
        "list" => Type::List(Box::new(parse(rest, depth + 1)?)),
        "decimal" => Type::Decimal(word(rest).parse().ok().filter(|&scale| scale <= Type::DECIMAL_DIGITS)?),
        "opaque" => Type::Opaque(word(rest).to_owned()),
        _ => return None,
    };
    eat(rest, '>').map(|()| ty)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(scale) => write!(f, "decimal<{scale}>"),
            Self::List(element) => write!(f, "list<{element}>"),
            Self::Window(element) => write!(f, "window<{element}>"),
            Self::Opaque(name) => write!(f, "opaque<{name}>"),
            Self::Record(fields) => {
                write!(f, "{{{}}}", fields.iter().map(Field::to_string).collect::<Vec<_>>().join(", "))
            }
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_as_it_is_shown() {
        for text in
            ["u8", "datetime", "table", "list<list<decimal<2>>>", "{a: opaque<kit.Line>, b: {c: string}}"]
        {
            assert_eq!(text.parse::<Type>().unwrap().to_string(), text);
        }
        let deep = format!("{}u8{}", "list<".repeat(100_000), ">".repeat(100_000));
        for text in [
            "",
            "int",
            "list",
            "list<f64",
            "f64>",
            "decimal<39>",
            "{}",
            "{a: u8, a: u8}",
            "list<table>",
            &deep,
        ] {
            assert!(text.parse::<Type>().is_err(), "{text}");
        }
    }
}
