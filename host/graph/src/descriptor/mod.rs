//! What a module says about itself. `wit/module.wit` documents each part. None of it is trusted.

mod reading;

pub use reading::{TypePart, read_type};
use serde::{Deserialize, Serialize};

use crate::{Field, SAVED, Type};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Descriptor {
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// What the module calls this function in a step.
    pub index: u32,
    pub name: String,
    pub doc: String,
    pub location: String,
    pub parameters: Vec<Parameter>,
    pub returns: Returns,
    pub attributes: String,
    /// The query of a `.sql` file's view, which has no code to call.
    #[serde(skip)]
    pub sql: Option<String>,
}

impl Function {
    pub(crate) fn source_order(&self) -> (&str, Option<u32>) {
        let (file, line) = self.location.rsplit_once(':').unwrap_or_default();
        (file, line.parse().ok())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub view: View,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Value(Type),
    Window(Type),
    Folded { accumulator: u32, columns: Vec<Type> },
    Column(Type),
    Batch,
    Table,
    Relation,
}

impl View {
    /// The type that it takes from each node that it reads.
    pub fn types(&self) -> &[Type] {
        match self {
            Self::Value(ty) | Self::Window(ty) | Self::Column(ty) => std::slice::from_ref(ty),
            Self::Folded { columns, .. } => columns,
            Self::Batch | Self::Table | Self::Relation => &[Type::Table],
        }
    }

    /// Whether it sees its input a part at a time, so that the node runs along that input's rows.
    pub fn streams(&self) -> bool {
        matches!(self, Self::Value(_) | Self::Window(_) | Self::Batch)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Returns {
    Value(Type),
    Column(Type),
    Table(Vec<Field>),
    Deferred(Vec<Field>),
    Saved,
}

impl Returns {
    pub(crate) fn of(ty: &Type) -> Self {
        if *ty == Type::Table { Self::Table(Vec::new()) } else { Self::Value(ty.clone()) }
    }

    /// The type of one row.
    pub fn ty(&self) -> &Type {
        match self {
            Self::Value(ty) | Self::Column(ty) => ty,
            Self::Table(_) | Self::Deferred(_) => &Type::Table,
            Self::Saved => &SAVED,
        }
    }

    /// The columns that a table promises.
    pub fn columns(&self) -> &[Field] {
        match self {
            Self::Table(columns) | Self::Deferred(columns) => columns,
            Self::Value(_) | Self::Column(_) | Self::Saved => &[],
        }
    }
}

impl std::fmt::Display for Returns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Value(ty) => write!(f, "{ty}"),
            Self::Column(ty) => write!(f, "column<{ty}>"),
            Self::Table(_) | Self::Deferred(_) => f.write_str("table"),
            Self::Saved => SAVED.fmt(f),
        }
    }
}
