//! Puts steps before and after other nodes. A step's node is named `target.step`.

use hashbrown::HashMap;
use wadi_attributes::Binding;

use super::settle::Named;
use super::{Body, Draft, invalid, unknown};
use crate::{Error, Result, did_you_mean};

/// Applies the steps in order, and gives the nodes that they add.
pub(super) fn apply<'a>(
    steps: Vec<Draft<'a>>,
    named: &mut Named<'a>,
    problems: &mut Vec<Error>,
) -> Vec<Draft<'a>> {
    let mut piping = Piping { named, added: Vec::new(), ends: HashMap::new() };
    for mut step in steps {
        let before = std::mem::take(&mut step.attributes.before.0).into_iter().map(|target| (target, true));
        let after = std::mem::take(&mut step.attributes.after.0).into_iter().map(|target| (target, false));
        for (target, is_before) in before.chain(after) {
            let attached = piping.attach(step.clone(), &target, is_before);
            problems.extend(attached.err().map(|error| step.blame(error)));
        }
    }
    piping.added
}

struct Piping<'a, 'n> {
    named: &'n mut Named<'a>,
    added: Vec<Draft<'a>>,
    /// For a target and a name that it read, the last step that stands between them.
    ends: HashMap<(String, String), String>,
}

impl<'a> Piping<'a, '_> {
    fn attach(&mut self, mut step: Draft<'a>, target: &str, is_before: bool) -> Result<()> {
        if !matches!(step.body, Body::Function(_)) || step.arguments.is_empty() {
            return Err(invalid("a step is a function, whose first parameter takes the value"));
        }
        if !self.named.contains_key(target) {
            let error = invalid(format!("it is a step of `{target}`, but no node has that name"));
            let near = did_you_mean(target, self.named.keys().map(String::as_str));
            return Err(error
                .maybe_hint(near)
                .hint("to change an input, put the step `before` the nodes that read it"));
        }
        step.name = format!("{target}.{}", step.name);
        step.arguments[0] =
            if is_before { self.before(&mut step, target)? } else { self.after(&step, target) };
        self.added.push(step);
        Ok(())
    }

    /// Points the target at the step, and gives what the target read until now.
    fn before(&mut self, step: &mut Draft<'a>, target: &str) -> Result<Binding> {
        let read = step.arguments[0].to_string();
        let previous = self.ends.insert((target.to_owned(), read.clone()), step.name.clone());
        let previous = previous.unwrap_or_else(|| read.clone());
        let raw = format!("{target}.raw");
        let reader = match self.added.iter_mut().find(|draft| draft.name == raw) {
            Some(raw) => raw,
            None if self.named.contains_key(&raw) => &mut self.named[&raw],
            None => &mut self.named[target],
        };
        let names = reader.read_names();
        if reader.is_active() && !names.contains(&previous) {
            let message = format!("its first parameter reads `{read}`, which `{target}` does not");
            return Err(unknown(message, &read, names.iter().map(String::as_str)));
        }
        reader.substitute(|name| (name == previous).then(|| Binding::Node(step.name.clone())));
        step.attributes
            .default
            .extend(reader.attributes.default.get(&read).map(|value| (read, value.clone())));
        Ok(Binding::Node(previous))
    }

    /// The target keeps its name, docs, tags and checks, and its own work moves to `target.raw`.
    fn after(&mut self, step: &Draft<'a>, target: &str) -> Binding {
        let node = &mut self.named[target];
        if !matches!(node.body, Body::Piped) {
            let raw_name = format!("{target}.raw");
            let mut piped = node.offspring(target, Body::Piped, &raw_name);
            piped.attributes.check = std::mem::take(&mut node.attributes.check);
            piped.doc = std::mem::replace(&mut node.doc, format!("`{target}` before its steps."));
            self.added.push(Draft { name: raw_name, ..std::mem::replace(node, piped) });
        }
        std::mem::replace(&mut node.arguments[0], Binding::Node(step.name.clone()))
    }
}
