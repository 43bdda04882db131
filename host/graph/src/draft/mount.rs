//! Puts a scope's drafts under a namespace, and ties what they leave unbound to the scope outside.

use hashbrown::HashSet;
use serde_json::Value as Json;
use wadi_attributes::{Attributes, Binding, Bindings, Mount};

use super::config::Settings;
use super::expand::{Expanded, Expander, Scope};
use super::{Body, Draft, check_name, invalid, unknown};
use crate::{Assembly, Error, ErrorKind, Literal, Result, Type, did_you_mean};

/// Each mount is one turn of a recursion.
const DEEPEST: usize = 16;

impl<'a> Expander<'a> {
    pub(super) fn mount(&mut self, name: &str, mount: &Mount, outer: &Scope<'a, '_>) -> Result<Expanded<'a>> {
        if outer.depth == DEEPEST {
            return Err(Error::new(ErrorKind::Limit, format!("mounts are nested more than {DEEPEST} deep")));
        }
        if mount.of.is_empty() && mount.nodes.is_empty() && mount.mount.is_empty() {
            return Err(invalid("it mounts nothing").hint("name a slot or a subgraph with `of`"));
        }
        let mut all = Expanded::default();
        for (namespace, entry) in instances(name, mount, outer)? {
            check_name(&namespace)?;
            let mut own: Settings =
                mount.config.iter().map(|(key, value)| (key.clone(), value.clone().into())).collect();
            own.extend(entry);
            if let (Some(key), Some(label)) = (&mount.each, namespace.strip_prefix(name)) {
                own.extend(outer.config.under(&format!("{key}{label}")));
                let for_all = outer.config.under(name).into_iter();
                own.extend(for_all.filter(|(key, value)| !key.contains('.') && !value.to_json().is_object()));
            }
            own.extend(outer.config.under(&namespace));
            let members =
                mount.of.iter().map(|name| self.library.member(outer.reach, name)).collect::<Result<_>>()?;
            let (config, depth) = (outer.config.within(&own), outer.depth + 1);
            let scope = Scope {
                nodes: &mount.nodes,
                mounts: &mount.mount,
                config,
                mount: Some(mount),
                depth,
                ..*outer
            };
            let mut inner = self.scope(scope, members);
            if self.is_full() {
                break;
            }
            inner.check_keys(&mount.bind, &own, &config.consulted.borrow())?;
            inner.enclose(&namespace, &own, &mount.bind);
            self.weight = self.weight.saturating_add(format!("{:?}", mount.tag).len() * inner.drafts.len());
            if self.is_full() {
                break;
            }
            for draft in inner.drafts.iter_mut().filter(|draft| !draft.is_input()) {
                draft.overlay(Attributes { tag: mount.tag.clone(), ..Attributes::default() })?;
            }
            all.drafts.extend(inner.drafts);
            all.settings.extend(inner.settings);
        }
        Ok(all)
    }

    /// A project in a slot. Its config holds unless the outer project sets a key for it by name.
    pub(super) fn inner_project(
        &mut self,
        slot: &str,
        project: &'a Assembly,
        outer: &Scope<'a, '_>,
    ) -> Expanded<'a> {
        let mut own = project.config.clone();
        own.extend(outer.config.under(slot));
        own.extend(outer.mount.into_iter().flat_map(|_| outer.config.own.clone()));
        let mut inner = self.project(project, outer.config.within(&own), outer.depth);

        let is_mounts = |key: &str| {
            outer
                .mount
                .is_some_and(|mount| mount.bind.contains_key(key) || outer.config.own.contains_key(key))
        };
        let (defined, settings) = (inner.defined(), &mut inner.settings);
        let mut rename = |name: &str| {
            let value = own.get(name).filter(|_| !defined.contains(name) && !is_mounts(name))?;
            settings.insert(format!("{slot}.{name}"), value.clone());
            Some(Binding::Node(format!("{slot}.{name}")))
        };
        inner.drafts.retain_mut(|draft| draft.rename(&mut rename));
        // What another project's wadi.toml loads and saves needs this one's grants.
        for draft in &mut inner.drafts {
            if let Body::Effect(effect) = &mut draft.body {
                let within = effect.owner.as_ref().map(|owner| format!("{slot}.{owner}"));
                effect.owner = Some(within.unwrap_or_else(|| slot.to_owned()));
            }
        }
        inner
    }
}

/// Each namespace, with the config that its entry gives. An entry's name is the value of the key that
/// is named as the mount is.
fn instances(name: &str, mount: &Mount, outer: &Scope<'_, '_>) -> Result<Vec<(String, Settings)>> {
    let Some(key) = &mount.each else { return Ok(vec![(name.to_owned(), Settings::new())]) };
    let instance = |label: &str, value: Json, table: Option<&serde_json::Map<_, _>>| {
        let own = [(name.rsplit('.').next().unwrap_or(name).to_owned(), Literal::Json(value))];
        let given = table
            .into_iter()
            .flatten()
            .map(|(key, value): (&String, &Json)| (key.clone(), value.clone().into()));
        (format!("{name}.{label}"), own.into_iter().chain(given).collect())
    };
    let entries = outer.config.require(key)?;
    let instances: Option<_> = match &entries {
        Json::Array(values) => {
            let label =
                |value: &Json| value.as_str().map(str::to_owned).or(value.as_u64().map(|n| n.to_string()));
            values.iter().map(|value| Some(instance(&label(value)?, value.clone(), None))).collect()
        }
        Json::Object(tables) => {
            let each = |(label, table): (&String, &Json)| {
                Some(instance(label, label.as_str().into(), Some(table.as_object()?)))
            };
            tables.iter().map(each).collect()
        }
        _ => None,
    };
    instances.ok_or_else(|| {
        let message = format!(
            "the config key `{key}` must be a list of names or a table of tables, but it is {entries}"
        );
        Error::new(ErrorKind::Config, message)
    })
}

impl Expanded<'_> {
    fn defined(&self) -> HashSet<String> {
        let nodes = self.drafts.iter().filter(|draft| !draft.is_input()).map(|draft| &draft.name);
        nodes.chain(self.settings.keys()).cloned().collect()
    }

    /// A binding must be of some name inside. A config key need not be, unless it is nearly one.
    fn check_keys(
        &mut self,
        bind: &Bindings,
        own: &Settings,
        consulted: &std::collections::BTreeSet<String>,
    ) -> Result<()> {
        let mut known = self.defined();
        let read: Vec<_> = self.drafts.iter_mut().flat_map(Draft::read_names).collect();
        let is_set = |name: &str| bind.contains_key(name) || own.contains_key(name);
        let unset: Vec<_> =
            read.iter().chain(consulted).filter(|name| !known.contains(*name) && !is_set(name)).collect();
        if let Some(key) = own.keys().find(|key| {
            known.contains(*key) && !consulted.contains(*key) && !self.settings.contains_key(*key)
        }) {
            let error = Error::new(
                ErrorKind::Config,
                format!("its config key `{key}` is the name of a computed node"),
            );
            return Err(error.hint("to replace a node, bind it"));
        }
        known.extend(read.iter().cloned());
        if let Some(key) = bind.keys().find(|key| !known.contains(*key)) {
            return Err(unknown(
                format!("nothing in it reads `{key}`"),
                key,
                unset.iter().map(|name| name.as_str()),
            ));
        }
        let unused = own.keys().filter(|key| !known.contains(*key) && !consulted.contains(*key));
        Error::all(unused.filter_map(|key| {
            let hint = did_you_mean(key, unset.iter().map(|name| name.as_str()))?;
            Some(
                Error::new(ErrorKind::Config, format!("nothing in it reads the config key `{key}`"))
                    .hint(hint),
            )
        }))
    }

    /// Bindings and reads are renamed in one go, so `bind` speaks of the names outside.
    fn enclose(&mut self, namespace: &str, own: &Settings, bind: &Bindings) {
        // An input that is bound to a value becomes a node, so that its checks still run.
        for draft in self.drafts.iter_mut().filter(|draft| !draft.attributes.check.is_empty()) {
            if let (Body::Input(ty), Some(Binding::Value(_) | Binding::Group(_))) =
                (&draft.body, bind.get(&draft.name))
            {
                draft.body = Body::Alias(ty.clone().unwrap_or(Type::Any));
            }
        }
        let (defined, inside) = (self.defined(), |name: &str| format!("{namespace}.{name}"));
        let inner_settings = std::mem::take(&mut self.settings);
        let settings = &mut self.settings;
        let mut rename = |name: &str| {
            let setting = own.get(name).or(inner_settings.get(name));
            match bind.get(name) {
                _ if defined.contains(name) && !inner_settings.contains_key(name) => {}
                Some(binding) => return Some(binding.clone()),
                None => _ = settings.insert(inside(name), setting?.clone()),
            }
            Some(Binding::Node(inside(name)))
        };
        self.drafts.retain_mut(|draft| {
            let is_kept = draft.rename(&mut rename);
            if !draft.is_input() {
                bind.get(&draft.name).into_iter().for_each(|binding| draft.become_alias(binding));
                draft.name = inside(&draft.name);
                draft.namespace = inside(&draft.namespace).trim_end_matches('.').to_owned();
            }
            is_kept
        });
    }
}

impl Draft<'_> {
    /// Renames what it reads. An input follows its name, and is dropped if that is bound to no node.
    fn rename(&mut self, rename: &mut impl FnMut(&str) -> Option<Binding>) -> bool {
        self.substitute(&mut *rename);
        match self.is_input().then(|| rename(&self.name)).flatten() {
            Some(Binding::Node(name)) => self.name = name,
            Some(_) => return false,
            None => {}
        }
        true
    }

    /// A node that a mount binds keeps its type, tags and checks, and does no work of its own.
    fn become_alias(&mut self, binding: &Binding) {
        let ty = match &self.body {
            Body::Function(_) if self.attributes.http => crate::RESPONSE.clone(),
            Body::Function(function) => function.returns.ty().clone(),
            Body::Alias(ty) | Body::Extract { ty, .. } => ty.clone(),
            _ => Type::Any,
        };
        let Attributes { tag, check, schema, fan_out, .. } = std::mem::take(&mut *self.attributes);
        *self.attributes = Attributes { tag, check, schema, fan_out, ..Attributes::default() };
        (self.body, self.arguments) = (Body::Alias(ty), vec![binding.clone()]);
        (self.unmatched, self.lack) = (Vec::new(), None);
    }
}
