//! Gives each binding the type that its reader takes.

use hashbrown::HashSet;
use wadi_attributes::Binding;

use crate::draft::{Draft, check_name, invalid};
use crate::{Dependency, Literal, Read, Result, Type};

pub(super) struct Reads<'a, 'd> {
    pub draft: &'d Draft<'a>,
    pub dependencies: Vec<Dependency>,
}

impl Reads<'_, '_> {
    /// Recursion is bounded by the nesting that serde_json and toml allow.
    pub fn read(&mut self, binding: &Binding, ty: &Type, parameter: &str) -> Result<Read> {
        match binding {
            Binding::Value(value) => Ok(Read::Value(Box::new(Literal::Json((**value).clone())), ty.clone())),
            Binding::Group(members) => self.group(members, ty, parameter),
            Binding::Config(key) => Err(invalid(format!("the config key `{key}` cannot be read here"))),
            Binding::Node(pattern) if pattern.contains('*') => {
                Err(invalid(format!("no node matches `{pattern}`")))
            }
            Binding::Node(name) => {
                check_name(name).map_err(|error| error.context(format!("`{parameter}` reads no node")))?;
                // By the name that is read, so that a default cannot hide a misspelt binding.
                let default =
                    self.draft.attributes.default.get(name).cloned().map(Literal::Json).map(Box::new);
                let (name, parameter) = (name.clone(), parameter.to_owned());
                self.dependencies.push(Dependency {
                    name,
                    node: 0,
                    parameter,
                    ty: ty.clone(),
                    default,
                    counts_bools: false,
                    columns: None,
                });
                Ok(Read::Node(self.dependencies.len() - 1))
            }
        }
    }

    fn group(&mut self, members: &[(Option<String>, Binding)], ty: &Type, parameter: &str) -> Result<Read> {
        let are_values = members.iter().all(|member| matches!(member, (None, Binding::Value(_))));
        let ty = match ty {
            Type::Any | Type::Bytes | Type::Opaque(_) if are_values => {
                let values = members.iter().filter_map(|(_, member)| match member {
                    Binding::Value(value) => Some((**value).clone()),
                    _ => None,
                });
                return Ok(Read::Value(Box::new(Literal::Json(values.collect())), ty.clone()));
            }
            Type::Any => &Type::Table,
            other => other,
        };
        let is_keyed = !matches!(ty, Type::List(_)) || ty.map_value().is_some();
        let (mut reads, mut keys) = (Vec::with_capacity(members.len()), HashSet::new());
        for (key, member) in members {
            let key = match (key, member) {
                (Some(key), _) | (None, Binding::Node(key)) => key.clone(),
                _ if is_keyed => {
                    let hint = "give the members keys, as in { group = { a = 1, b = \"node\" } }";
                    return Err(
                        invalid(format!("in `{parameter}`, the value {member} has no name")).hint(hint)
                    );
                }
                _ => String::new(),
            };
            let member_type = match ty {
                Type::List(element) => ty.map_value().unwrap_or(element),
                Type::Table => &Type::Any,
                Type::Record(fields) => {
                    let field = fields.iter().find(|field| field.name == key);
                    &field
                        .ok_or_else(|| invalid(format!("`{parameter}` is {ty}, which has no field `{key}`")))?
                        .ty
                }
                _ => {
                    let error = invalid(format!("`{parameter}` takes {ty}, but it is bound to a group"));
                    return Err(error.hint("a group feeds a list, a map, a record or a table"));
                }
            };
            if is_keyed && !keys.insert(key.clone()) {
                return Err(invalid(format!("`{parameter}` has `{key}` twice")));
            }
            let read = self.read(member, member_type, parameter)?;
            if let (Read::Node(position), Type::List(_)) = (&read, ty) {
                self.dependencies[*position].counts_bools = member_type.is_number();
            }
            reads.push((key, read));
        }
        if let Type::Record(fields) = ty
            && let Some(field) = fields.iter().find(|field| !keys.contains(&field.name))
        {
            return Err(invalid(format!("`{parameter}` has no member for its field `{}`", field.name)));
        }
        Ok(Read::Group(reads, ty.clone()))
    }
}
