//! What a caller asks for, without the values: equal requests share a plan.

use serde::{Deserialize, Serialize};

use crate::Type;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// Each is one table to write: its outputs side by side, with scalars repeated.
    pub targets: Vec<Vec<String>>,
    pub supplied: Vec<Supplied>,
    /// Whether a failure stops only what depends on it.
    pub keep_going: bool,
    pub checks: Checking,
    /// Whether results may be cached. A node that takes whole columns then has a stage of its own.
    pub caches: bool,
    /// Whether to time the run, and to summarise the values that the host sees.
    pub observes: bool,
    pub filters: Vec<Filter>,
    /// Whether to open what tables can be opened without reading rows, and do nothing else.
    pub only_opens: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Checking {
    #[default]
    All,
    /// Only the checks that judge each row alone. A request's few rows have no mean to speak of.
    EachRow,
    None,
}

/// Leaves out some rows of a table that is scanned.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    /// `None` for the tables whose columns are inputs.
    pub node: Option<String>,
    /// In SQL.
    pub predicate: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Supplied {
    /// For [`Role::Columns`], only a label for messages.
    pub name: String,
    pub role: Role,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Input,
    Override,
    /// An input, or an override if a node of that name is computed.
    Either,
    /// A table whose columns are inputs. It may have columns that nothing reads.
    Columns,
    /// What a `Folded` parameter saw in another run, under the name that [`Pin`](crate::Pin) gives it.
    State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A [`Literal`](crate::Literal), which may be an array.
    Literal {
        array: bool,
    },
    Scalar,
    Column,
    /// With the names that its columns answer to.
    Table {
        columns: Vec<String>,
    },
}

impl Supplied {
    /// What it is, for messages.
    pub fn label(&self) -> String {
        match self.role {
            Role::Input => format!("the input `{}`", self.name),
            Role::Override => format!("the override of `{}`", self.name),
            Role::Either => format!("the table given for `{}`", self.name),
            Role::State => format!("the pinned state `{}`", self.name),
            Role::Columns => self.name.clone(),
        }
    }
}

impl Shape {
    /// An array that is spelt out is one value if it is read as a type that can hold it.
    pub(crate) fn has_rows(&self, read_as: Option<&Type>) -> bool {
        match self {
            Self::Scalar => false,
            Self::Column | Self::Table { .. } => true,
            Self::Literal { array } => {
                *array && !matches!(read_as, Some(Type::List(_) | Type::Bytes | Type::Opaque(_)))
            }
        }
    }
}
