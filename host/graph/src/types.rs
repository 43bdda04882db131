//! The types of values, and which of them widen to which.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Type {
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

    /// Whether one supplied value could feed parameters of both types.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let is_number = |ty: &Self| {
            ty.integer_range().is_some() || matches!(ty, Self::F32 | Self::F64 | Self::Decimal(_))
        };
        match (self, other) {
            (Self::Record(_), Self::Record(_)) => true,
            (Self::List(a), Self::List(b)) => a.overlaps(b),
            _ => (is_number(self) && is_number(other)) || self.widens_to(other),
        }
    }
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
