//! Values that take their type from the parameter that reads them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    /// As typed on a command line: `007` is a string to a string parameter, and 7 to an integer one.
    Text(String),
    /// From wadi.toml, an attribute or a request.
    Json(Value),
}

impl Literal {
    /// The JSON that it spells, or else the string that it is.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Text(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            Self::Json(value) => value.clone(),
        }
    }

    /// An array is a column to a parameter that does not take a list.
    pub fn is_array(&self) -> bool {
        match self {
            Self::Text(text) => text.starts_with('[') && self.to_json().is_array(),
            Self::Json(value) => value.is_array(),
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_json())
    }
}

impl<T: Into<Value>> From<T> for Literal {
    fn from(value: T) -> Self {
        Self::Json(value.into())
    }
}
