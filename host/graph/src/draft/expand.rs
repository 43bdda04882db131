//! Takes one scope's drafts through every rewriting. The project is a scope, and so is each mount.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hashbrown::HashSet;
use indexmap::IndexMap;
use wadi_attributes::{Attributes, Binding, Mount};

use super::config::{Config, Settings};
use super::library::{Library, Member, Reach};
use super::settle::{Replacing, settle, spell_out_patterns};
use super::{Body, Draft, invalid, steps};
use crate::{Assembly, Error, ErrorKind, ModuleSpec, Result};

/// Mounts multiply, so a few lines could otherwise ask for any number of nodes.
const MOST_DRAFTS: usize = 1_000_000;

/// Nor may it ask for many copies of a large node.
const MOST_WEIGHT: usize = 1 << 30;

pub(super) fn check_weight(weight: usize) -> Result<()> {
    let refusal = || Error::new(ErrorKind::Limit, "its copies would take more than 1 GiB");
    if weight > MOST_WEIGHT { Err(refusal()) } else { Ok(()) }
}

#[derive(Default)]
pub(crate) struct Expanded<'a> {
    pub drafts: Vec<Draft<'a>>,
    /// The config of mounts, under the names by which their nodes read it.
    pub settings: Settings,
}

pub(super) struct Expander<'a> {
    pub library: Library<'a>,
    pub problems: Vec<Error>,
    made: usize,
    pub weight: usize,
    replacing: Replacing,
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 's> {
    pub reach: Reach<'a>,
    pub nodes: &'s IndexMap<String, Attributes>,
    pub mounts: &'s IndexMap<String, Mount>,
    pub config: Config<'s>,
    /// The mount that made this scope.
    pub mount: Option<&'s Mount>,
    pub depth: usize,
}

/// The drafts of a whole project, its problems, and the config keys that shaped it.
pub(crate) fn expand<'a>(
    modules: &'a [ModuleSpec],
    project: &'a Assembly,
    replacing: Replacing,
) -> (Expanded<'a>, Vec<Error>, BTreeSet<String>) {
    let (mut problems, consulted) = (Vec::new(), RefCell::default());
    let library = Library::read(modules, &mut problems);
    let mut expander = Expander { library, problems, made: 0, weight: 0, replacing };
    let mut expanded =
        expander.project(project, Config { own: &project.config, outer: None, consulted: &consulted }, 0);
    if expander.is_full() {
        let error = Error::new(
            ErrorKind::Limit,
            format!("the graph would have more than {MOST_DRAFTS} nodes, or take over 1 GiB"),
        );
        (expander.problems, expanded) =
            (vec![error.hint("a mount or an `each` may include itself")], Expanded::default());
    }
    expanded.drafts = annotate(expanded.drafts);
    (expanded, expander.problems, consulted.into_inner())
}

/// Gives what is said of a name to the node that has it, or gathers it into one input.
fn annotate(drafts: Vec<Draft<'_>>) -> Vec<Draft<'_>> {
    if !drafts.iter().any(Draft::is_input) {
        return drafts;
    }
    let (inputs, nodes): (Vec<_>, Vec<_>) = drafts.into_iter().partition(Draft::is_input);
    let mut named: IndexMap<_, _> = nodes.into_iter().map(|draft| (draft.name.clone(), draft)).collect();
    for input in inputs {
        match named.get_mut(&input.name) {
            Some(node) => {
                node.inherit(&input);
                if let (Body::Input(None), Body::Input(Some(_))) = (&node.body, &input.body) {
                    node.body = input.body;
                }
            }
            None => _ = named.insert(input.name.clone(), input),
        }
    }
    named.into_values().collect()
}

/// One scope's drafts, as they are sorted out.
#[derive(Default)]
struct Placed<'a> {
    nodes: Vec<Draft<'a>>,
    inputs: Vec<Draft<'a>>,
    steps: Vec<Draft<'a>>,
    settings: Settings,
    /// The names in `[nodes]` that have found their node.
    overlaid: HashSet<String>,
}

impl<'a> Expander<'a> {
    pub fn is_full(&self) -> bool {
        self.made > MOST_DRAFTS || self.weight > MOST_WEIGHT
    }

    /// A slot that some mount names is there only under that mount.
    pub fn project(&mut self, project: &'a Assembly, config: Config<'_>, depth: usize) -> Expanded<'a> {
        let (nodes, mounts) = (&project.wiring.nodes, &project.wiring.mount);
        let (mut mounted, mut unvisited) = (HashSet::new(), Vec::from_iter(mounts.values()));
        unvisited.extend(nodes.values().filter_map(|attributes| attributes.mount.as_deref()));
        while let Some(mount) = unvisited.pop() {
            mounted.extend(mount.of.iter());
            unvisited.extend(mount.mount.values());
        }
        let global = project.slots.iter().filter(|(slot, _)| !mounted.contains(slot));
        let members = global.map(|(slot, part)| Member::of(slot, part)).collect();
        self.scope(
            Scope { reach: Reach::Project(project), nodes, mounts, config, mount: None, depth },
            members,
        )
    }

    pub fn scope(&mut self, scope: Scope<'a, '_>, members: Vec<Member<'a>>) -> Expanded<'a> {
        let mut placed = Placed::default();
        for member in members {
            let drafts = match member {
                Member::Functions(id, subgraph) => {
                    let written = self.library.drafts[id].iter();
                    written.filter(|draft| draft.attributes.subgraph == subgraph).cloned().collect()
                }
                Member::Project(slot, project) => {
                    let inner = self.inner_project(slot, project, &scope);
                    placed.settings.extend(inner.settings);
                    inner.drafts
                }
            };
            self.place(drafts, &scope, &mut placed);
        }
        let mounts = scope.mounts.iter().map(|(name, mount)| {
            (name, Attributes { mount: Some(Box::new(mount.clone())), ..Attributes::default() })
        });
        let declared = scope.nodes.iter().filter(|(_, attributes)| attributes.bodies() > 0);
        let declared = mounts.chain(declared.map(|(name, attributes)| (name, attributes.clone())));
        let declared =
            declared.filter_map(|(name, attributes)| self.keep(Draft::declared(name, attributes))).collect();
        self.place(declared, &scope, &mut placed);
        // An input's own table may extract from it, or be for a column that an earlier one extracts.
        self.place_leftovers(&scope, &mut placed, |attributes| attributes.extract != Default::default());

        let mut named = settle(std::mem::take(&mut placed.nodes), self.replacing, &mut self.problems);
        let added = steps::apply(std::mem::take(&mut placed.steps), &mut named, &mut self.problems);
        if !added.is_empty() {
            placed.nodes.extend(named.into_values());
            self.place(added, &scope, &mut placed);
            named = settle(std::mem::take(&mut placed.nodes), self.replacing, &mut self.problems);
        }
        self.place_leftovers(&scope, &mut placed, |_| true);
        spell_out_patterns(&mut named);
        Expanded { drafts: named.into_values().chain(placed.inputs).collect(), settings: placed.settings }
    }

    /// A table of `[nodes]` that found no node is about an input.
    fn place_leftovers(
        &mut self,
        scope: &Scope<'a, '_>,
        placed: &mut Placed<'a>,
        wanted: fn(&Attributes) -> bool,
    ) {
        for (name, attributes) in scope.nodes {
            if attributes.bodies() == 0 && wanted(attributes) && !placed.overlaid.contains(name) {
                self.place(vec![Draft::new(name, Body::Input(None), Vec::new())], scope, placed);
            }
        }
    }

    pub fn keep<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.problems.push(error)).ok()
    }

    /// Sorts out these drafts and, right after each, those that come of it.
    fn place(&mut self, drafts: Vec<Draft<'a>>, scope: &Scope<'a, '_>, placed: &mut Placed<'a>) {
        let mut unplaced = vec![drafts.into_iter()];
        while let Some(siblings) = unplaced.last_mut().filter(|_| !self.is_full()) {
            placed.nodes.reserve(siblings.len());
            let Some(mut draft) = siblings.next() else {
                unplaced.pop();
                continue;
            };
            (self.made, self.weight) = (self.made + 1, self.weight.saturating_add(draft.weight));
            let (problems, rewritten) = (self.problems.len(), self.rewrite(&mut draft, scope, placed));
            // A variant that does not apply may need config or bindings that only its own profile has.
            match rewritten {
                _ if !draft.is_active() => self.problems.truncate(problems),
                Err(ref error) => self.problems.push(draft.blame(error.clone())),
                Ok(_) => {}
            }
            let Ok((is_node, products)) = rewritten else { continue };
            unplaced.push(products.into_iter());
            let is_step = !(draft.attributes.before.is_empty() && draft.attributes.after.is_empty());
            match (is_node, draft.is_active()) {
                (true, true) if draft.is_input() && is_step => {
                    let known = self.library.drafts.iter().flatten().map(|draft| draft.name.as_str());
                    self.problems.push(super::unknown(
                        format!("no function is named `{}`", draft.name),
                        &draft.name,
                        known,
                    ));
                }
                (true, true) if draft.is_input() => placed.inputs.push(draft),
                (true, true) if is_step => placed.steps.push(draft),
                (true, _) if !is_step && !draft.is_input() => placed.nodes.push(draft),
                _ => {}
            }
        }
    }

    /// Whether the draft is still a node, and the drafts that come of it.
    fn rewrite(
        &mut self,
        draft: &mut Draft<'a>,
        scope: &Scope<'a, '_>,
        placed: &mut Placed<'a>,
    ) -> Result<(bool, Vec<Draft<'a>>)> {
        let reach = draft.module.map_or(scope.reach, |(id, _)| Reach::Module(id));
        if let Some(mut mount) = draft.attributes.mount.clone() {
            draft.attributes.when.append(&mut mount.when);
            draft.attributes.unless.append(&mut mount.unless);
            draft.drop_suffix();
            draft.choose(&scope.config);
            let mut inner = self.mount(&draft.name, &mount, &Scope { reach, ..*scope })?;
            for each in &mut inner.drafts {
                each.unmatched.extend_from_slice(&draft.unmatched);
                each.is_variant |= draft.is_variant;
            }
            placed.settings.extend(inner.settings.into_iter().filter(|_| draft.is_active()));
            return Ok((false, inner.drafts));
        }
        let mut overlaid = Ok(());
        if let Some(function) = draft.attributes.r#use.clone() {
            let used = Draft { name: draft.name.clone(), ..self.library.function(reach, &function)? };
            let declared = std::mem::replace(draft, used);
            draft.doc =
                if declared.doc.is_empty() { draft.doc.replace("{node}", &draft.name) } else { declared.doc };
            overlaid = draft.overlay(Attributes::clone(&declared.attributes));
        }
        let mut lay =
            |draft: &mut Draft<'a>| match scope.nodes.get(&draft.name).filter(|top| top.bodies() == 0) {
                Some(top) => {
                    placed.overlaid.insert(draft.name.clone());
                    draft.overlay(top.clone())
                }
                None => Ok(()),
            };
        overlaid = overlaid.and(lay(draft));
        if draft.drop_suffix() {
            overlaid = overlaid.and(lay(draft));
        }
        draft.choose(&scope.config);
        if draft.is_active() {
            overlaid?;
        }

        if draft.attributes.each.is_some()
            && let Some(each) = draft.attributes.each.take()
        {
            draft.attributes.template = false;
            return Ok((false, draft.multiply(each, &scope.config)?));
        }
        if draft.attributes.template {
            if draft.attributes.before.is_empty() && draft.attributes.after.is_empty() {
                return Ok((false, Vec::new()));
            }
            draft.attributes.template = false;
        }
        draft.read_names_from(&scope.config);
        Ok((true, draft.extracted()?))
    }
}

impl Draft<'_> {
    /// Variants need different names in their source, so `model__svm` is a variant of `model`.
    fn drop_suffix(&mut self) -> bool {
        let is_variant = !(self.attributes.when.is_empty() && self.attributes.unless.is_empty());
        let end = self.name.rfind("__").filter(|&end| is_variant && end > 0);
        end.map(|end| self.name.truncate(end)).is_some()
    }

    fn choose(&mut self, config: &Config<'_>) {
        if self.attributes.when.is_empty() && self.attributes.unless.is_empty() {
            return;
        }
        let (when, unless) =
            (std::mem::take(&mut self.attributes.when), std::mem::take(&mut self.attributes.unless));
        self.is_variant = true;
        let mismatch = config.mismatch(&when, &unless);
        self.unmatched.extend(mismatch.map(|reason| format!("{} needs {reason}", self.describe())));
    }

    fn read_names_from(&mut self, config: &Config<'_>) {
        let mut lack = None;
        let mut named = |leaf: &Binding| match leaf {
            Binding::Config(key) => config.names(key).map_err(|error| lack = Some(error)).ok(),
            _ => None,
        };
        self.splice(&mut named);
        self.lack = self.lack.take().or(lack);
    }
}

/// Refuses what could not be told from a pattern, a namespace or a flag's syntax.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
    if name.split('.').all(is_word) {
        return Ok(());
    }
    Err(invalid(format!("{name:?} is not a name"))
        .hint("a name has letters, digits and underscores, and dots between namespaces"))
}
