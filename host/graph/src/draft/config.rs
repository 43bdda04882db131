//! The config that a scope sees, and what it decides: variants, and lists of names.

use std::cell::RefCell;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value as Json;
use wadi_attributes::{Binding, Conditions};

use crate::{Error, ErrorKind, Literal, Result};

pub(crate) type Settings = IndexMap<String, Literal>;

#[derive(Clone, Copy)]
pub(super) struct Config<'a> {
    pub own: &'a Settings,
    pub outer: Option<&'a Config<'a>>,
    /// Every key that has been asked for.
    pub consulted: &'a RefCell<BTreeSet<String>>,
}

impl<'a> Config<'a> {
    pub fn within(&'a self, own: &'a Settings) -> Self {
        Self { own, outer: Some(self), consulted: self.consulted }
    }

    fn get(&self, key: &str) -> Option<&'a Literal> {
        self.consulted.borrow_mut().insert(key.to_owned());
        std::iter::successors(Some(self), |config| config.outer).find_map(|config| config.own.get(key))
    }

    pub fn require(&self, key: &str) -> Result<Json> {
        self.get(key).map(Literal::to_json).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("the config key `{key}` is not set"))
                .hint(format!("set it under [config] in wadi.toml, or with --config {key}=VALUE"))
        })
    }

    /// What is set for a namespace, as a table of that name or as `namespace.key`.
    pub fn under(&self, namespace: &str) -> Settings {
        let mut path = namespace.split('.');
        let table =
            path.next().and_then(|first| self.own.get(first)).map(Literal::to_json).unwrap_or_default();
        let nested = path.fold(&table, |table, key| &table[key]).as_object();
        let nested = nested.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone().into()));
        let dotted = self.own.iter().filter_map(|(key, value)| {
            Some((key.strip_prefix(namespace)?.strip_prefix('.')?.to_owned(), value.clone()))
        });
        nested.chain(dotted).collect()
    }

    /// Why a variant does not apply, if it does not.
    pub fn mismatch(&self, when: &Conditions, unless: &Conditions) -> Option<String> {
        let conditions = when.iter().map(|each| (each, true)).chain(unless.iter().map(|each| (each, false)));
        let failed = conditions.filter_map(|((key, listed), wanted)| {
            let actual = self.get(key);
            let is_listed = match listed {
                Json::Array(values) => values.iter().any(|value| equals(actual, value)),
                value => equals(actual, value),
            };
            let sign = [["!=", "="], ["not in", "in"]][usize::from(listed.is_array())][usize::from(wanted)];
            let actual = actual.map_or("is not set".to_owned(), |actual| format!("is {actual}"));
            (is_listed != wanted).then(|| format!("{key} {sign} {listed}, but {key} {actual}"))
        });
        Some(failed.collect::<Vec<_>>().join("; and ")).filter(|failed| !failed.is_empty())
    }

    /// The node or the group that a key names.
    pub fn names(&self, key: &str) -> Result<Binding> {
        let name = |json: &Json| json.as_str().map(|name| Binding::Node(name.to_owned()));
        let listed = self.require(key)?;
        let members = match &listed {
            Json::Array(names) => names.iter().map(|json| Some((None, name(json)?))).collect(),
            Json::Object(names) => {
                names.iter().map(|(key, json)| Some((Some(key.clone()), name(json)?))).collect()
            }
            _ => None,
        };
        let single = || name(&listed).filter(|name| !name.to_string().contains([',', '[']));
        members.map(Binding::Group).or_else(single).ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                format!("the config key `{key}` must name nodes, but it is {listed}"),
            )
            .hint(format!("give a list, as in --config '{key}=[\"a\", \"b\"]'"))
        })
    }
}

/// An absent key equals null. Text from a command line equals whatever it could spell.
fn equals(actual: Option<&Literal>, value: &Json) -> bool {
    match (actual, value) {
        (Some(Literal::Text(text)), Json::String(wanted)) => text == wanted,
        (Some(actual), _) => match (actual.to_json(), value) {
            (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
            (actual, _) => actual == *value,
        },
        (None, _) => value.is_null(),
    }
}
