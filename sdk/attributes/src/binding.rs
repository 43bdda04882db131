//! What a parameter reads.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

pub type Bindings = IndexMap<String, Binding>;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Binding {
    /// A name, or a pattern with one `*`.
    Node(String),
    Value(Box<Value>),
    /// Members, each with a key of its own or none.
    Group(Vec<(Option<String>, Binding)>),
    /// The config key that holds a name, a list of names or a table of them.
    Config(String),
}

impl TryFrom<Value> for Binding {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        let expected =
            "expected a name, a value, a list, or a table with one key: node, value, group or config";
        Ok(match json {
            // No parameter starts with a digit, and lengths of time and dates do.
            Value::String(name) if !name.starts_with(|c: char| c.is_ascii_digit()) => Self::Node(name),
            Value::Array(members) => {
                let members = members.into_iter().map(|member| Ok((None, member.try_into()?)));
                Self::Group(members.collect::<Result<_, String>>()?)
            }
            Value::Object(object) if object.len() == 1 => {
                let (form, inner) = object.into_iter().next().ok_or(expected)?;
                match (form.as_str(), inner) {
                    ("value", value) => Self::Value(Box::new(value)),
                    ("node", Value::String(name)) => Self::Node(name),
                    ("config", Value::String(key)) => Self::Config(key),
                    ("group", Value::Object(members)) => {
                        let members =
                            members.into_iter().map(|(key, member)| Ok((Some(key), member.try_into()?)));
                        Self::Group(members.collect::<Result<_, String>>()?)
                    }
                    _ => return Err(expected.into()),
                }
            }
            Value::Object(_) => return Err(expected.into()),
            value => Self::Value(Box::new(value)),
        })
    }
}

impl Binding {
    /// Visits all that is not a group. What the visitor puts in a leaf's place is not visited, so
    /// renames apply at once.
    pub fn for_each_leaf(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Group(members) => members.iter_mut().for_each(|(_, member)| member.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }
}

impl std::fmt::Display for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Node(name) | Self::Config(name) => f.write_str(name),
            Self::Value(value) => {
                f.write_str(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            }
            Self::Group(members) => f.write_str(
                &members.iter().map(|(_, member)| member.to_string()).collect::<Vec<_>>().join(", "),
            ),
        }
    }
}
