//! Lays further attributes over a draft, as wadi.toml does over a compiled module.

use wadi_attributes::{Attributes, Binding, Bindings, PerRow, Tag, Window};

use super::{Body, Draft, invalid, unknown};
use crate::Result;

impl Draft<'_> {
    /// Tables merge key by key and lists grow. `top.bind` renames only what the draft read before.
    pub(super) fn overlay(&mut self, top: Attributes) -> Result<()> {
        let bound = self.rebind(&top.bind);
        let own = &mut *self.attributes;
        for (key, tag) in top.tag {
            _ = if tag == Tag::Flag(false) { own.tag.remove(&key) } else { own.tag.insert(key, tag) };
        }
        own.schema.extend(top.schema);
        own.check.extend(top.check.0);
        own.default.extend(top.default);
        own.collect.extend(top.collect.0);
        own.when.extend(top.when);
        own.unless.extend(top.unless);
        own.extract.nodes.extend(top.extract.nodes);
        own.before.extend(top.before.0);
        own.after.extend(top.after.0);
        own.columns.extend(top.columns);
        own.http |= top.http;
        own.cache = top.cache.or(own.cache);
        own.draws = top.draws.or(own.draws.take());
        if let Some(needs) = top.needs {
            own.needs.get_or_insert_default().extend(*needs);
        }
        own.extract.all |= top.extract.all;
        own.fan_out |= top.fan_out;
        own.template |= top.template;
        own.replace |= top.replace;
        own.by = top.by.or(own.by.take());
        own.r#where = top.r#where.or(own.r#where.take());
        own.retry = top.retry.or(own.retry.take());
        own.each = top.each.or(own.each.take());
        own.subgraph = top.subgraph.or(own.subgraph.take());
        if top.per_row != PerRow::default() {
            own.per_row = top.per_row;
        }
        if let Some(window) = top.window {
            overlay_window(own.window.get_or_insert_default(), *window);
        }
        if let Some(doc) = top.doc {
            self.doc = doc;
        }
        bound
    }

    /// A key is a parameter, or else a name that the node reads. All apply at once, so swaps work.
    pub(super) fn rebind(&mut self, bind: &Bindings) -> Result<()> {
        if bind.is_empty() {
            return Ok(());
        }
        let parameters =
            if let Body::Function(function) = self.body { &function.parameters[..] } else { &[] };
        let parameter = |key: &str| parameters.iter().position(|parameter| parameter.name == key);
        let names_only_parameters = bind.keys().all(|key| parameter(key).is_some());
        let read = if names_only_parameters { Vec::new() } else { self.read_names() };
        if let Some(key) = bind.keys().find(|key| parameter(key).is_none() && !read.contains(key)) {
            let known = parameters.iter().map(|parameter| &parameter.name).chain(&read).map(String::as_str);
            return Err(unknown(format!("it has no parameter `{key}` to bind"), key, known));
        }
        // A parameter that an earlier binding pointed at another parameter's name keeps that node.
        let arguments = std::mem::take(&mut self.arguments);
        self.substitute(|name| bind.get(name).cloned());
        self.arguments = arguments;
        for (position, argument) in self.arguments.iter_mut().enumerate() {
            match parameters.get(position).and_then(|parameter| bind.get(&parameter.name)) {
                Some(binding) => *argument = binding.clone(),
                None => argument.for_each_leaf(&mut |leaf| {
                    if let Binding::Node(name) = leaf
                        && let Some(binding) = bind.get(name).filter(|_| parameter(name).is_none())
                    {
                        *leaf = binding.clone();
                    }
                }),
            }
        }
        if self.doc.contains('{') {
            for (key, binding) in bind {
                self.doc = self.doc.replace(&format!("{{{key}}}"), &binding.to_string());
            }
        }
        Ok(())
    }

    /// Takes on the tags and checks of a node whose place it takes, or that only annotates it.
    pub(super) fn inherit(&mut self, other: &Self) {
        for (key, tag) in &other.attributes.tag {
            if !self.has_tag(key) {
                self.attributes.tag.insert(key.clone(), tag.clone());
            }
        }
        for check in other.attributes.check.iter() {
            if !self.attributes.check.contains(check) {
                self.attributes.check.push(check.clone());
            }
        }
    }

    /// Refuses what only a function can mean.
    pub fn check_attributes_without_function(&self) -> Result<()> {
        let own = &self.attributes;
        let given = [
            ("window", own.window.is_some()),
            ("by", own.by.is_some()),
            ("default", self.is_input() && !own.default.is_empty()),
            ("where", own.r#where.is_some()),
            ("columns", !own.columns.is_empty()),
            ("draws", own.draws.is_some()),
            ("http", own.http),
            ("needs", own.needs.is_some()),
            ("cache", own.cache.is_some()),
            ("collect", !own.collect.is_empty()),
            ("retry", own.retry.is_some() && !matches!(self.body, Body::Effect(_))),
            ("per_row", own.per_row != PerRow::default()),
        ];
        let misplaced = given.into_iter().find(|(_, is_given)| *is_given);
        misplaced
            .map_or(Ok(()), |(key, _)| Err(invalid(format!("`{key}` is for a node that calls a function"))))
    }
}

fn overlay_window(own: &mut Window, top: Window) {
    if top.rows.is_some() || top.duration.is_some() {
        (own.rows, own.duration) = (top.rows, top.duration);
    }
    own.lag = top.lag.or(own.lag.take());
    own.min = top.min.or(own.min.take());
    own.order = top.order.or(own.order.take());
    own.sorted |= top.sorted;
}
