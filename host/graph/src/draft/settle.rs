//! Leaves one draft under each name, and spells out the patterns that match them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use indexmap::map::Entry;
use wadi_attributes::Binding;

use super::{Body, Draft, invalid};
use crate::Error;

pub(super) type Named<'a> = IndexMap<String, Draft<'a>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Replacing {
    Done,
    Ignored,
}

/// A variant that applies beats those that do not, and a replacement beats what came before it.
pub(super) fn settle<'a>(
    drafts: Vec<Draft<'a>>,
    replacing: Replacing,
    problems: &mut Vec<Error>,
) -> Named<'a> {
    let mut named = Named::with_capacity(drafts.len());
    for mut draft in drafts {
        let earlier = match named.entry(draft.name.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(draft);
                continue;
            }
        };
        let are_rivals = draft.is_variant && earlier.is_variant;
        let replaces = (draft.attributes.replace || draft.may_replace)
            && !(are_rivals && draft.module == earlier.module);
        match (earlier.is_active(), draft.is_active()) {
            (true, false) => {}
            (false, false) => {
                earlier.attributes.check.retain(|check| draft.attributes.check.contains(check));
                earlier.unmatched.extend(draft.unmatched);
            }
            (false, true) => {
                draft.attributes.replace &= draft.module == earlier.module;
                *earlier = draft;
            }
            (true, true) if replaces && replacing == Replacing::Ignored => {}
            (true, true) if replaces => {
                draft.inherit(earlier);
                draft.attributes.replace = false;
                *earlier = draft;
            }
            (true, true) => {
                let (message, hint) = if are_rivals {
                    ("variants of `NAME` match the config", "make their conditions exclude each other")
                } else {
                    ("nodes are named `NAME`", "rename one of them, or mark the later one `replace`")
                };
                let error = invalid(format!("two {}", message.replace("NAME", &draft.name)));
                problems.push(error.cause(earlier.describe()).cause(draft.describe()).hint(hint));
            }
        }
    }
    for draft in named.values_mut() {
        if draft.attributes.replace && std::mem::take(&mut draft.attributes.replace) && draft.is_active() {
            let error = invalid("it is marked `replace`, but no earlier node has its name");
            problems.push(draft.blame(error.hint("its slot must come after the one that it changes")));
        }
        draft.may_replace = false;
    }
    named
}

impl Draft<'_> {
    pub(super) fn splice(&mut self, expand: &mut impl FnMut(&Binding) -> Option<Binding>) {
        let parameters =
            if let Body::Function(function) = self.body { &function.parameters[..] } else { &[] };
        for (position, binding) in self.bindings().enumerate() {
            match (parameters.get(position).map(|parameter| parameter.view.types().len()), binding) {
                // The list of a fold over several columns is no group, but each of its members may be one.
                (Some(2..), Binding::Group(columns)) => {
                    columns.iter_mut().for_each(|(_, column)| splice(column, expand))
                }
                (_, binding) => splice(binding, expand),
            }
        }
    }
}

/// Replaces each leaf that `expand` has a binding for. A group that takes the place of a member with no
/// key gives its own members.
fn splice(binding: &mut Binding, expand: &mut impl FnMut(&Binding) -> Option<Binding>) {
    let Binding::Group(members) = binding else {
        if let Some(expanded) = expand(binding) {
            *binding = expanded;
        }
        return;
    };
    for (key, mut member) in std::mem::take(members) {
        let was_leaf = !matches!(member, Binding::Group(_));
        splice(&mut member, expand);
        match (key, member) {
            (None, Binding::Group(inner)) if was_leaf => members.extend(inner),
            other => members.push(other),
        }
    }
}

/// A `*` stands for any run of characters but a dot. A pattern that matches nothing is left to the outer scope.
pub(super) fn spell_out_patterns(named: &mut Named<'_>) {
    let has_pattern = |draft: &mut Draft<'_>| {
        let mut found = false;
        draft.substitute(|name| {
            found |= name.contains('*');
            None
        });
        found
    };
    let readers: Vec<_> = (0..named.len()).filter(|&position| has_pattern(&mut named[position])).collect();
    if readers.is_empty() {
        return;
    }
    // Sorted, so that a pattern looks only at the names that start as it does.
    let active = named.values().enumerate().filter(|(_, draft)| draft.is_active());
    let names: BTreeMap<_, _> = active.map(|(position, draft)| (draft.name.clone(), position)).collect();
    for reader in readers {
        named[reader].splice(&mut |leaf| {
            let Binding::Node(pattern) = leaf else { return None };
            let (start, end) = pattern.split_once('*')?;
            let rests = names
                .range(start.to_owned()..)
                .map_while(|(name, &position)| Some((position, name, name.strip_prefix(start)?)));
            let fits = |rest: &str| rest.strip_suffix(end).is_some_and(|run| !run.contains('.'));
            let members: BTreeMap<_, _> = rests
                .filter(|&(position, _, rest)| position != reader && fits(rest))
                .map(|(position, name, _)| (position, name))
                .collect();
            (!members.is_empty()).then(|| {
                Binding::Group(
                    members.into_values().map(|name| (None, Binding::Node(name.clone()))).collect(),
                )
            })
        });
    }
}
