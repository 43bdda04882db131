//! Nodes before they are linked.
//!
//! Variants, `each`, extraction, steps and mounts all rewrite a list of drafts. What is left has only
//! calls, aliases, groups and fields, so nothing after this knows of those constructs.

mod config;
mod expand;
mod library;
mod mount;
mod overlay;
mod products;
mod settle;
mod shared;
mod steps;

pub(crate) use expand::{check_name, expand};
pub(crate) use settle::Replacing;
use shared::Shared;
use wadi_attributes::{Attributes, Binding, Tag};

use crate::descriptor::Function;
use crate::{
    Effect, Error, ErrorKind, Field, Literal, ModuleId, ModuleSpec, Purpose, Result, Type, did_you_mean,
};

/// The input that draws are made from.
const SEED: &str = "seed";

#[derive(Clone)]
pub(crate) struct Draft<'a> {
    pub name: String,
    pub namespace: String,
    pub doc: String,
    pub module: Option<(ModuleId, &'a str)>,
    pub location: &'a str,
    pub body: Body<'a>,
    /// One for each of a function's parameters, or the one thing that another body reads.
    pub arguments: Vec<Binding>,
    /// The columns that its module promises.
    pub columns: Vec<Field>,
    /// Those that no rewriting has used up yet.
    pub attributes: Shared<Attributes>,
    pub is_variant: bool,
    /// Why no variant of this name applies. Empty if this one does.
    pub unmatched: Vec<String>,
    /// Config that it lacks, which matters only once the node is needed.
    pub lack: Option<Error>,
    /// Whether it comes from a replacement, and so takes the place of a namesake if there is one.
    pub may_replace: bool,
    /// Roughly the bytes that a copy of it takes.
    pub weight: usize,
}

#[derive(Clone)]
pub(crate) enum Body<'a> {
    Function(&'a Function),
    Alias(Type),
    /// The alias that keeps a node's name when steps follow it.
    Piped,
    Assemble,
    Extract {
        field: String,
        ty: Type,
        fill: Option<Box<Literal>>,
    },
    /// Its arguments are the effect's values, then its tables.
    Effect(Box<Effect>),
    /// Its arguments are the table, then a key for each of these columns.
    Lookup(Vec<String>),
    /// Tags and checks for a name that its scope does not define, and perhaps its type.
    Input(Option<Type>),
    /// `use` or `mount`, which the scope has yet to look up.
    Pending,
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Graph, message)
}

pub(crate) fn as_group(binding: Binding) -> Binding {
    if let Binding::Group(_) = binding { binding } else { Binding::Group(vec![(None, binding)]) }
}

impl<'a> Draft<'a> {
    fn new(name: &str, body: Body<'a>, arguments: Vec<Binding>) -> Self {
        Self {
            name: name.to_owned(),
            namespace: String::new(),
            doc: String::new(),
            module: None,
            location: "wadi.toml",
            body,
            arguments,
            columns: Vec::new(),
            attributes: Shared::default(),
            is_variant: false,
            unmatched: Vec::new(),
            lack: None,
            may_replace: false,
            weight: 0,
        }
    }

    /// A function or a declaration, as its module wrote it.
    pub fn written(id: ModuleId, module: &'a ModuleSpec, function: &'a Function) -> Result<Self> {
        let own_names = function.parameters.iter().map(|parameter| Binding::Node(parameter.name.clone()));
        let mut draft = Self::new(&function.name, Body::Function(function), own_names.collect());
        (draft.module, draft.location) = (Some((id, module.slot.as_str())), function.location.as_str());
        (draft.doc, draft.columns) = (function.doc.clone(), function.returns.columns().to_vec());
        draft.weight = function.doc.len()
            + function.location.len()
            + function.attributes.len()
            + 256 * (function.parameters.len() + draft.columns.len());
        let attributes = Attributes::from_document(&function.attributes).map_err(|error| {
            let error = Error::new(ErrorKind::Module, "its attributes cannot be read").cause(error);
            error.hint("the module may need a newer wadi")
        });
        attributes.and_then(|attributes| draft.take(attributes)).map_err(|error| draft.blame(error))?;
        Ok(draft)
    }

    /// A table of wadi.toml that has one of the attributes that stand in for a function.
    fn declared(name: &str, attributes: Attributes) -> Result<Self> {
        let mut draft = Self::new(name, Body::Pending, Vec::new());
        draft.take(attributes).map_err(|error| draft.blame(error))?;
        Ok(draft)
    }

    fn take(&mut self, mut attributes: Attributes) -> Result<()> {
        if attributes.bodies() > 1 {
            return Err(invalid("it has more than one of the attributes that stand in for a function")
                .hint("those are use, alias, assemble, input, mount, lookup, load, load_value and save"));
        }
        if attributes.r#use.is_some() || attributes.mount.is_some() {
            (self.body, self.attributes) = (Body::Pending, attributes.into());
            return Ok(());
        }
        if let Some(binding) = attributes.alias.take() {
            (self.body, self.arguments) = (Body::Alias(Type::Any), vec![binding]);
        } else if let Some(binding) = attributes.assemble.take() {
            (self.body, self.arguments) = (Body::Assemble, vec![binding]);
        } else if let Some(ty) = attributes.input.take() {
            self.body = Body::Input(Some(ty.parse()?));
        } else if let Some(lookup) = attributes.lookup.take() {
            let (columns, keys): (_, Vec<_>) = lookup.on.into_iter().unzip();
            (self.body, self.arguments) = (Body::Lookup(columns), [vec![lookup.table], keys].concat());
        }
        let transfers = [&mut attributes.load, &mut attributes.load_value, &mut attributes.save];
        for (purpose, transfer) in [Purpose::Table, Purpose::Value, Purpose::Save].into_iter().zip(transfers)
        {
            let Some(transfer) = transfer.take() else { continue };
            let effect = Effect::of_transfer(purpose, &transfer)?;
            let table = transfer.of.map(as_group);
            self.arguments = effect.values.iter().cloned().map(Binding::Node).chain(table).collect();
            self.body = Body::Effect(Box::new(effect));
        }
        if let (Body::Function(function), Some(name)) = (&self.body, &attributes.draws)
            && let Some(position) = function.parameters.iter().position(|parameter| parameter.name == *name)
        {
            self.arguments[position] = Binding::Node(SEED.into());
            attributes.default.entry(SEED).or_insert(0.into());
        }
        // Its own bindings may rename what its own attributes read.
        let bind = std::mem::take(&mut attributes.bind);
        self.overlay(attributes)?;
        self.rebind(&bind)
    }

    /// A draft that comes of this one, and is there only when this one is.
    fn offspring(&self, name: &str, body: Body<'a>, reads: &str) -> Self {
        let mut draft = Self::new(name, body, vec![Binding::Node(reads.to_owned())]);
        (draft.module, draft.location, draft.namespace) =
            (self.module, self.location, self.namespace.clone());
        (draft.is_variant, draft.unmatched) = (self.is_variant, self.unmatched.clone());
        (draft.attributes.tag, draft.weight) = (self.attributes.tag.clone(), self.tag_weight());
        draft
    }

    /// What each of its offspring copies from it.
    fn tag_weight(&self) -> usize {
        let tags = self.attributes.tag.iter();
        let tags = tags.map(|(key, tag)| {
            key.len() + tag.values().iter().map(|value| value.len() + 32).sum::<usize>() + 64
        });
        self.location.len() + tags.sum::<usize>()
    }

    pub fn is_active(&self) -> bool {
        self.unmatched.is_empty()
    }

    fn is_input(&self) -> bool {
        matches!(self.body, Body::Input(_))
    }

    fn has_tag(&self, key: &str) -> bool {
        self.attributes.tag.get(key).is_some_and(|tag| *tag != Tag::Flag(false))
    }

    fn bindings(&mut self) -> impl Iterator<Item = &mut Binding> {
        let others = self.attributes.has_reads().then(|| self.attributes.reads());
        self.arguments.iter_mut().chain(others.into_iter().flatten())
    }

    /// Gives each name that it reads to `rename`, which may put another binding in its place.
    fn substitute(&mut self, mut rename: impl FnMut(&str) -> Option<Binding>) {
        for binding in self.bindings() {
            binding.for_each_leaf(&mut |leaf| {
                if let Binding::Node(name) = leaf
                    && let Some(renamed) = rename(name)
                {
                    *leaf = renamed;
                }
            });
        }
    }

    /// What a pattern or a config key names is known only in a project.
    pub fn without_patterns(&mut self) -> &Self {
        let mut unnamed = |leaf: &Binding| match leaf {
            Binding::Node(name) if !name.contains('*') => None,
            Binding::Value(_) => None,
            _ => Some(Binding::Node(leaf.to_string().replace('*', "_"))),
        };
        self.splice(&mut unnamed);
        self
    }

    fn read_names(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        self.substitute(|name| {
            names.push(name.to_owned());
            None
        });
        names
    }

    pub fn describe(&self) -> String {
        crate::graph::describe(&self.name, self.module.map(|(_, slot)| slot), self.location)
    }

    pub fn blame(&self, error: Error) -> Error {
        error.context(format!("{} is not a valid node", self.describe()))
    }
}

/// An error for a name that is none of `known`, with the nearest of them or else a list.
fn unknown<'n>(message: String, name: &str, known: impl Iterator<Item = &'n str> + Clone) -> Error {
    let mut distinct = indexmap::IndexSet::new();
    distinct.extend(known.clone());
    let listed =
        (!distinct.is_empty()).then(|| format!("there are {}", crate::suggest::some_of(distinct.iter())));
    invalid(message).maybe_hint(did_you_mean(name, known)).maybe_hint(listed)
}
