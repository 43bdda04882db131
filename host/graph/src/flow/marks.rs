//! Finds all that holds a tagged node's values: the node, and the tables that it is a column of.

use hashbrown::HashMap;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use wadi_attributes::Tag;

use super::Tainted;
use crate::descriptor::Returns;
use crate::{Definition, Dependency, Graph, ModuleId, Node, NodeId, Read, TagFilter, Type};

/// One column or field, or else all of a value.
pub(super) type Part = Option<String>;

/// Stands for a column whose name is not known.
const ANY_COLUMN: &str = "*";

/// Goes by name, so that it still holds in a graph whose modules have been swapped or replaced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Mark {
    pub(super) node: String,
    pub(super) part: Part,
}

/// `node`, or `node[column]`.
impl From<Mark> for String {
    fn from(Mark { node, part }: Mark) -> Self {
        part.map_or_else(|| node.clone(), |column| format!("{node}[{column}]"))
    }
}

impl From<String> for Mark {
    fn from(text: String) -> Self {
        match text.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((node, column)) => Self { node: node.to_owned(), part: Some(column.to_owned()) },
            None => Self { node: text, part: None },
        }
    }
}

/// Whether two spellings could name one column. It errs towards yes.
pub(super) fn same_column(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    a == ANY_COLUMN || b == ANY_COLUMN || letters(a) == letters(b)
}

pub(super) fn has_columns(ty: &Type) -> bool {
    match ty {
        Type::List(element) => has_columns(element),
        other => matches!(other, Type::Table | Type::Record(_) | Type::Any),
    }
}

/// Equal for two loaders that are known to read the same data.
fn loaded(node: &Node) -> Option<(Option<ModuleId>, String)> {
    let effect = node.effect().filter(|_| matches!(node.returns, Returns::Deferred(_)))?;
    Some(effect.place().map_or_else(|| (node.module, node.wiring()), |url| (None, url)))
}

impl Graph {
    /// The nodes that have a protected tag.
    pub fn bearers(&self, tag: &TagFilter) -> Vec<&str> {
        // `PII` must not be a way to lose the protection of `pii`.
        let is_same = |a: &String, b: &String| a.trim().eq_ignore_ascii_case(b.trim());
        let has_value = |own: &Tag| {
            tag.values.is_empty()
                || own.values().iter().any(|own| tag.values.iter().any(|wanted| is_same(own, wanted)))
        };
        let tagged = self
            .nodes
            .iter()
            .filter(|node| node.tags.iter().any(|(key, own)| is_same(key, &tag.key) && has_value(own)));
        tagged.map(|node| node.name.as_str()).collect()
    }

    /// These nodes, and all that may hold their values. `is_lifted` names nodes whose own tags do not count.
    pub fn marks(&self, bearers: &[&str], is_lifted: impl Fn(&str) -> bool) -> Vec<Mark> {
        let own: Vec<_> = bearers.iter().map(|&name| Mark { node: name.to_owned(), part: None }).collect();
        let carriers = self.carriers(&own, |id| is_lifted(&self.nodes[id].name));
        let found = carriers.into_iter().map(|(id, part)| Mark { node: self.nodes[id].name.clone(), part });
        // A lift may not hold in the graph that these are for.
        found.chain(own.into_iter().filter(|mark| is_lifted(&mark.node))).collect()
    }

    /// The marked nodes, and all upstream of them that may hold the same values.
    pub(super) fn carriers(&self, marks: &[Mark], is_lifted: impl Fn(NodeId) -> bool) -> IndexSet<Tainted> {
        let known = marks.iter().filter_map(|mark| Some((self.position(&mark.node)?, mark.part.clone())));
        let mut carriers: IndexSet<_> = known.filter(|(id, _)| !is_lifted(*id)).collect();
        let mut loaders: HashMap<_, Vec<_>> = HashMap::new();
        for (id, node) in self.nodes.iter().enumerate().filter(|_| !carriers.is_empty()) {
            loaded(node).into_iter().for_each(|data| loaders.entry(data).or_default().push(id));
        }
        let mut visited = 0;
        while let Some((id, part)) = carriers.get_index(visited).cloned() {
            visited += 1;
            let node = &self.nodes[id];
            let may_rename = part.as_ref().is_some_and(|column| self.may_rename(node, column));
            let sources = node.dependencies.iter().enumerate().flat_map(|(position, dependency)| {
                let is_member = |members: &[(String, Read)], column: &str| {
                    members
                        .iter()
                        .any(|(key, member)| *member == Read::Node(position) && same_column(key, column))
                };
                // Whatever makes a table from others may have taken the column from any of them.
                let columns = match (&part, &dependency.columns) {
                    (Some(_), Some(taken)) if may_rename => taken.clone(),
                    (Some(_), None) if may_rename => vec![ANY_COLUMN.to_owned()],
                    _ => part.iter().filter(|column| dependency.takes(column)).cloned().collect(),
                };
                let is_table = has_columns(self.nodes[dependency.node].returns.ty());
                let same = columns.into_iter().filter(move |_| is_table).map(Some);
                let other = match (&node.definition, &part) {
                    (Definition::Extract { field, .. }, _) => Some(Some(field.clone())),
                    (Definition::Alias(Read::Group(members, _)), Some(column))
                        if is_member(members, column) =>
                    {
                        Some(None)
                    }
                    (Definition::Alias(_), None) => Some(None),
                    _ => None,
                };
                same.chain(other).map(|source| (dependency.node, source))
            });
            let twins = loaded(node).into_iter().flat_map(|data| &loaders[&data]);
            let sources = sources.chain(twins.map(|&twin| (twin, part.clone())));
            carriers.extend(sources.filter(|(id, _)| !is_lifted(*id)).collect::<Vec<_>>());
        }
        carriers
    }

    /// Whether a function or a query makes this column, and no table that it reads is known to have it.
    fn may_rename(&self, node: &Node, column: &str) -> bool {
        let has_it = |read: &Dependency| {
            let promised = self.nodes[read.node].returns.columns().iter().map(|field| &field.name);
            let mut known = promised.chain(read.columns.iter().flatten());
            read.takes(column) && known.any(|name| same_column(name, column))
        };
        matches!(node.definition, Definition::Call(_) | Definition::Effect(..))
            && (column == ANY_COLUMN || !node.dependencies.iter().any(has_it))
    }
}
