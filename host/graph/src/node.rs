//! A node of the graph.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexSet;
use wadi_attributes::{Needs, Tag};

use crate::descriptor::{Returns, View};
use crate::{Check, Effect, Error, Literal, ModuleId, TagFilter, Type};

/// A position in [`Graph::nodes`](crate::Graph::nodes).
pub type NodeId = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    /// The mount that it is in, or empty.
    pub namespace: String,
    pub doc: String,
    pub tags: BTreeMap<String, Tag>,
    /// `None` for an input, and for what wadi.toml makes without a function.
    pub module: Option<ModuleId>,
    /// `file:line`
    pub location: String,
    /// For a fan-out, one item. For an input that has no declared type, what its first reader takes.
    pub returns: Returns,
    pub dependencies: Vec<Dependency>,
    pub definition: Definition,
    /// Whether its definition gives a list, each item of which is then a row.
    pub fans_out: bool,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: String,
    /// Set when the graph is linked.
    pub node: NodeId,
    /// The parameter or attribute that reads it.
    pub parameter: String,
    pub ty: Type,
    pub default: Option<Box<Literal>>,
    /// In a list of numbers a bool counts as 0 or 1, since features are often some of each.
    pub counts_bools: bool,
    /// Of a table, the only columns that the reader is given.
    pub columns: Option<Vec<String>>,
}

impl Dependency {
    pub(crate) fn accepts(&self, ty: &Type) -> bool {
        ty.widens_to(&self.ty) || (self.counts_bools && *ty == Type::Bool)
    }
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// Nothing produces it: the caller or the config does.
    Input {
        is_declared: bool,
    },
    /// The config leaves it undefined. That is an error once it is needed.
    Unavailable(Error),
    Call(Box<Call>),
    Alias(Read),
    /// A table's column or a record's field.
    Extract {
        parent: Read,
        field: String,
        fill: Option<Box<Literal>>,
    },
    /// A load, a query or a save that needs no function. It reads the effect's values, then its tables.
    Effect(Box<Effect>, Vec<Read>),
    Lookup {
        table: Read,
        on: Vec<(String, Read)>,
    },
}

/// How a node gets one value from others.
#[derive(Clone, Debug, PartialEq)]
pub enum Read {
    /// A position in the node's dependencies.
    Node(usize),
    Value(Box<Literal>, Type),
    /// Members side by side, as one list, map, record or table.
    Group(Vec<(String, Read)>, Type),
    /// A fan-out's results as a list of this type of element.
    Collect(Box<Read>, Type),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: u32,
    /// The function's.
    pub name: String,
    pub arguments: Vec<Argument>,
    pub window: Vec<(Setting, Read)>,
    /// Whether each key's rows are promised to ascend in the window's order.
    pub is_sorted: bool,
    /// What windows and folds are kept apart by.
    pub keys: Vec<Read>,
    /// The rows that folds take.
    pub mask: Option<Read>,
    /// The arguments whose rows a returned column or table keeps. If none, it starts a row set.
    pub same_rows_as: Vec<usize>,
    /// What the host does with the description that it returns.
    pub effect: Option<Effect>,
    /// If it returns HTTP requests, how each is tried again.
    pub http: Option<Option<Retry>>,
    /// The argument that reads the seed, and is given each row's draws.
    pub draws: Option<usize>,
    pub needs: Option<Box<Needs>>,
    pub cache: Option<bool>,
    /// Whether it runs outside the sandbox, with no promise to give the same value twice.
    pub is_unpredictable: bool,
}

/// What an instance may ask the host for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ambient {
    pub clock: bool,
    pub entropy: bool,
}

impl Call {
    pub fn ambient(&self) -> Ambient {
        self.needs
            .as_ref()
            .map(|needs| Ambient { clock: needs.clock, entropy: needs.entropy })
            .unwrap_or_default()
    }

    /// Whether the function itself, whatever the host then does for it, may give another value next time.
    pub(crate) fn may_differ(&self) -> bool {
        self.is_unpredictable || self.ambient() != Ambient::default()
    }

    /// Whether its value follows from its arguments alone.
    pub fn is_pure(&self) -> bool {
        self.effect.is_none() && self.http.is_none() && !self.may_differ()
    }
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub view: View,
    /// Several for a fold over several columns.
    pub reads: Vec<Read>,
}

/// What shapes a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Rows,
    Duration,
    Lag,
    Min,
    Order,
    /// Only a plan has this: the rows' keys, numbered.
    Groups,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    pub attempts: u32,
    pub delay: Duration,
}

impl Read {
    /// The dependencies whose rows these are on, or with `true` whose parents' rows.
    pub(crate) fn sources<'a>(
        reads: impl IntoIterator<Item = &'a Self>,
    ) -> impl Iterator<Item = (usize, bool)> {
        let mut positions = Vec::new();
        reads.into_iter().for_each(|read| read.along(false, &mut positions));
        positions.into_iter()
    }

    fn along(&self, collects: bool, positions: &mut Vec<(usize, bool)>) {
        match self {
            Self::Node(position) => positions.push((*position, collects)),
            Self::Group(members, _) => {
                members.iter().for_each(|(_, member)| member.along(collects, positions))
            }
            Self::Collect(item, _) => item.along(true, positions),
            Self::Value(..) => {}
        }
    }
}

impl Node {
    pub(crate) fn input(name: &str, ty: &Type) -> Self {
        Self {
            name: name.to_owned(),
            namespace: String::new(),
            doc: String::new(),
            tags: BTreeMap::new(),
            module: None,
            location: String::new(),
            returns: Returns::of(ty),
            dependencies: Vec::new(),
            definition: Definition::Input { is_declared: false },
            fans_out: false,
            checks: Vec::new(),
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self.definition, Definition::Input { .. })
    }

    pub fn call(&self) -> Option<&Call> {
        if let Definition::Call(call) = &self.definition { Some(call) } else { None }
    }

    pub fn effect(&self) -> Option<&Effect> {
        match &self.definition {
            Definition::Effect(effect, _) => Some(effect),
            Definition::Call(call) => call.effect.as_ref(),
            _ => None,
        }
    }

    /// Each tag as `key` or `key=value,value`.
    pub fn tag_filters(&self) -> impl Iterator<Item = TagFilter> {
        self.tags.iter().map(|(key, tag)| TagFilter { key: key.clone(), values: tag.values().to_vec() })
    }

    /// The names that it reads, each once.
    pub fn reads(&self) -> IndexSet<&str> {
        self.dependencies.iter().map(|dependency| dependency.name.as_str()).collect()
    }

    pub fn type_name(&self) -> String {
        if self.fans_out { format!("each<{}>", self.returns) } else { self.returns.to_string() }
    }

    /// How it is made, in a line: what each parameter reads and as what, and the settings of its views.
    pub fn wiring(&self) -> String {
        match &self.definition {
            Definition::Input { .. } | Definition::Unavailable(_) => String::new(),
            Definition::Alias(read) => self.spell(read),
            Definition::Extract { parent, field, fill } => {
                format!(
                    "{}[{field}]{}",
                    self.spell(parent),
                    fill.as_ref().map(|fill| format!(" or {fill}")).unwrap_or_default()
                )
            }
            Definition::Effect(effect, reads) => {
                let reads: Vec<_> = reads.iter().map(|read| self.spell(read)).collect();
                if reads.is_empty() {
                    effect.spell()
                } else {
                    format!("{} (of {})", effect.spell(), reads.join(", "))
                }
            }
            Definition::Lookup { table, on } => {
                let keys = on.iter().map(|(column, key)| format!(", {column} = {}", self.spell(key)));
                format!("lookup({}{})", self.spell(table), keys.collect::<String>())
            }
            Definition::Call(call) => {
                let arguments =
                    call.arguments.iter().flat_map(|argument| &argument.reads).map(|read| self.spell(read));
                let window =
                    call.window.iter().map(|(setting, read)| (format!("{setting:?}").to_lowercase(), read));
                let keys = call.keys.iter().map(|key| ("by".to_owned(), key));
                let settings =
                    window.chain(keys).chain(call.mask.iter().map(|mask| ("where".to_owned(), mask)));
                let settings = settings.map(|(name, read)| format!("{name} = {}", self.spell(read)));
                let settings = settings.chain(call.is_sorted.then(|| "sorted".to_owned()));
                format!("{}({})", call.name, arguments.chain(settings).collect::<Vec<_>>().join(", "))
            }
        }
    }

    pub(crate) fn wiring_with_defaults(&self) -> String {
        let default =
            |read: &Dependency| Some(format!(", {} is {} by default", read.name, read.default.as_ref()?));
        [self.wiring()].into_iter().chain(self.dependencies.iter().filter_map(default)).collect()
    }

    /// The type of what its definition gives.
    pub(crate) fn defined_type(&self) -> Type {
        let ty = self.returns.ty().clone();
        if self.fans_out { Type::List(Box::new(ty)) } else { ty }
    }

    /// A read as a person would write it.
    fn spell(&self, read: &Read) -> String {
        match read {
            Read::Node(position) => match &self.dependencies[*position] {
                Dependency { name, columns: Some(columns), .. } => format!("{name}[{}]", columns.join(", ")),
                Dependency { name, .. } => name.clone(),
            },
            Read::Value(value, _) => value.to_string(),
            Read::Collect(item, _) => format!("collect({})", self.spell(item)),
            Read::Group(members, _) => {
                let members = members.iter().map(|(key, member)| match self.spell(member) {
                    spelt if key.is_empty() || *key == spelt => spelt,
                    spelt => format!("{key} = {spelt}"),
                });
                format!("[{}]", members.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The dependencies whose row set its definition is on, or `None` if that starts its own. Each has
    /// whether it is collected.
    pub(crate) fn row_sources(&self) -> Option<Vec<(NodeId, bool)>> {
        let reads: Vec<&Read> = match &self.definition {
            Definition::Input { .. } => Vec::new(),
            Definition::Unavailable(_) if *self.returns.ty() == Type::Table => return None,
            Definition::Unavailable(_) => Vec::new(),
            Definition::Alias(read) | Definition::Extract { parent: read, .. } => vec![read],
            Definition::Effect(..) | Definition::Call(_) if matches!(self.returns, Returns::Deferred(_)) => {
                return None;
            }
            Definition::Effect(..) => Vec::new(),
            Definition::Lookup { on, .. } => on.iter().map(|(_, key)| key).collect(),
            Definition::Call(call) if matches!(self.returns, Returns::Value(_)) => {
                // A fold by key lands on the rows that it folds.
                let lands = |view: &View| !call.keys.is_empty() && matches!(view, View::Folded { .. });
                let streaming =
                    call.arguments.iter().filter(|argument| argument.view.streams() || lands(&argument.view));
                let order = call
                    .window
                    .iter()
                    .filter(|(setting, _)| *setting == Setting::Order)
                    .map(|(_, read)| read);
                let mask = call.mask.iter().filter(|_| !call.keys.is_empty());
                streaming
                    .flat_map(|argument| &argument.reads)
                    .chain(&call.keys)
                    .chain(order)
                    .chain(mask)
                    .collect()
            }
            Definition::Call(call) if call.same_rows_as.is_empty() => return None,
            Definition::Call(call) => {
                call.same_rows_as.iter().map(|&kept| &call.arguments[kept].reads[0]).collect()
            }
        };
        Some(
            Read::sources(reads)
                .map(|(position, collects)| (self.dependencies[position].node, collects))
                .collect(),
        )
    }
}
