//! Lowers what comes from outside the modules: inputs, config, defaults and overrides.

use hashbrown::{HashMap, HashSet};

use super::rows::Origin;
use super::values::{Extent, Op, ValueId};
use super::{Lowered, Lowering, Reported};
use crate::fitted::Given;
use crate::plan::{Binding, Bound, HostOp, Scan, ScanOrigin};
use crate::suggest::some_of;
use crate::{
    Definition, Dependency, Error, ErrorKind, Graph, Literal, Node, NodeId, Pin, Request, Role, Shape, Type,
    did_you_mean,
};

/// What is supplied under each name. Numbers are positions in the request's `supplied`.
pub(super) struct Supplies<'a> {
    graph: &'a Graph,
    named: HashMap<&'a str, usize>,
    columns: HashMap<&'a str, Vec<usize>>,
    /// The nodes whose folds are pinned.
    pinned: HashSet<&'a str>,
}

pub(super) enum Found<'a> {
    Named(usize),
    /// The tables that have a column of this name.
    Columns(&'a [usize]),
    Config(&'a Literal),
}

impl<'a> Supplies<'a> {
    pub fn index(graph: &'a Graph, request: &'a Request, problems: &mut Vec<Error>) -> Self {
        let mut supplies =
            Self { graph, named: HashMap::new(), columns: HashMap::new(), pinned: HashSet::new() };
        for (position, supplied) in request.supplied.iter().enumerate() {
            if let (Role::Columns, Shape::Table { columns }) = (supplied.role, &supplied.shape) {
                columns.iter().for_each(|column| supplies.columns.entry(column).or_default().push(position));
                continue;
            }
            if supplied.role == Role::State {
                supplies.pinned.insert(Pin::parse(&supplied.name).node);
                supplies.named.insert(&supplied.name, position);
                continue;
            }
            match supplies.refuse(&supplied.name, supplied.role, request) {
                Some(error) => problems.push(error),
                None => _ = supplies.named.insert(&supplied.name, position),
            }
        }
        supplies
    }

    fn refuse(&self, name: &str, role: Role, request: &Request) -> Option<Error> {
        let graph = self.graph;
        let node = graph.by_name.get(name).map(|&id| &graph.nodes[id]);
        let error = |message: String| Error::new(ErrorKind::Request, message);
        let is_output = || request.targets.iter().flatten().any(|output| output == name);
        Some(match (node, role) {
            _ if self.named.contains_key(name) => error(format!("`{name}` is given twice")),
            (None, Role::Input) if is_output() => return None,
            (None, Role::Input) => error(format!("no node reads the input `{name}`"))
                .maybe_hint(did_you_mean(name, graph.names())),
            (None, _) => graph.find(name).err()?.context(format!("cannot replace `{name}`")),
            (Some(node), Role::Input) if !node.is_input() => {
                error(format!("`{name}` is computed, so it is not an input"))
                    .cause(format!("made by {}", graph.describe(node)))
                    .hint(format!("to replace its value, use --override {name}=VALUE"))
            }
            (Some(_), Role::Input) if graph.config.contains_key(name) => both_config_and_input(name),
            _ => return None,
        })
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.named.get(name).copied()
    }

    pub fn overrides(&self, node: &Node) -> bool {
        !node.is_input() && self.named.contains_key(node.name.as_str())
    }

    pub fn given(&self, node: &Node) -> Given {
        match node {
            _ if self.overrides(node) => Given::Value,
            _ if self.pinned.contains(node.name.as_str()) => Given::Folds,
            _ => Given::Nothing,
        }
    }

    /// A value given by name beats a column that happens to have that name.
    pub fn find(&self, name: &str) -> Option<Found<'_>> {
        let named = self.named(name).map(Found::Named);
        let column = || self.columns.get(name).map(|tables| Found::Columns(tables));
        named.or_else(column).or_else(|| self.graph.config.get(name).map(Found::Config))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.named.keys().chain(self.columns.keys()).copied()
    }
}

fn both_config_and_input(name: &str) -> Error {
    Error::new(ErrorKind::Request, format!("`{name}` is given as both config and input"))
        .hint(format!("to change it for one run, use --config {name}=VALUE"))
}

impl<'a> Lowering<'a> {
    pub(super) fn input(&mut self, reader: NodeId, dependency: &'a Dependency) -> Lowered {
        let Dependency { name, ty, default, .. } = dependency;
        let reader_name = &self.graph.nodes[reader].name;
        if let (None, Some(default)) = (self.supplies.find(name), default) {
            return Ok(self.literal(default, ty, || format!("the default of `{name}` in `{reader_name}`")));
        }
        let first = ty.known().map(|ty| *self.first_readers.entry(name).or_insert((reader, ty)));
        if let Some((first, first_ty)) = first.filter(|(_, first_ty)| !first_ty.overlaps(ty)) {
            let takes = |id: NodeId, ty| format!("{} takes {ty}", self.graph.describe(&self.graph.nodes[id]));
            let error =
                Error::new(ErrorKind::Graph, format!("the input `{name}` is read as types that clash"));
            return self.report(error.cause(takes(first, first_ty)).cause(takes(reader, ty)));
        }
        let value = match (self.declared_type(name), ty.known()) {
            (None, Some(ty)) => self.supplied_input(name, Some(ty)),
            _ => self.input_as_read(name, None),
        };
        let Some(value) = value else {
            self.missing.entry(name).or_default().push(reader_name);
            return Err(Reported);
        };
        Ok(self.convert(value?, ty))
    }

    fn declared_type(&self, name: &str) -> Option<&'a Type> {
        let node = &self.graph.nodes[*self.graph.by_name.get(name)?];
        matches!(node.definition, Definition::Input { is_declared: true }).then(|| node.returns.ty())
    }

    /// An input as it is declared, as its readers see it, as `otherwise`, or else as it is.
    pub(super) fn input_as_read(&mut self, name: &'a str, otherwise: Option<&Type>) -> Option<Lowered> {
        let read_as = self.first_readers.get(name).map(|&(_, ty)| ty).or_else(|| self.graph.read_as(name));
        self.supplied_input(name, self.declared_type(name).or(read_as).or(otherwise))
    }

    /// `label` says where it is written.
    pub(super) fn literal(&mut self, value: &Literal, ty: &Type, label: impl FnOnce() -> String) -> ValueId {
        let key = (value.to_string(), ty.clone());
        if let Some(&bound) = self.literals.get(&key) {
            return bound;
        }
        let bound = self.bind(label(), Bound::Literal(value.clone()), ty.known(), false);
        *self.literals.entry(key).or_insert(bound)
    }

    /// `None` if nothing supplies it.
    fn supplied_input(&mut self, name: &'a str, ty: Option<&Type>) -> Option<Lowered> {
        let key = (name, ty.cloned());
        if let Some(value) = self.inputs.get(&key) {
            return Some(value.ok_or(Reported));
        }
        let value = match self.supplies.find(name)? {
            Found::Named(position) => self.supplied(position, ty, None),
            Found::Config(literal) => {
                let literal = Bound::Literal(literal.clone());
                Ok(self.bind(format!("the config value `{name}`"), literal, ty, false))
            }
            Found::Columns(_) if self.graph.config.contains_key(name) => {
                self.report(both_config_and_input(name))
            }
            Found::Columns(&[position]) => {
                let table = self.supplied_table(position, Origin::Table(position));
                Ok(self.field(table, name, ty, None))
            }
            Found::Columns(tables) => {
                let tables = some_of(tables.iter().map(|&position| &self.request.supplied[position].name));
                let error = Error::new(
                    ErrorKind::Request,
                    format!("`{name}` is a column of several tables: {tables}"),
                );
                self.report(error.hint(format!("choose one with --from {name}=URL")))
            }
        };
        let columns =
            self.graph.by_name.get(name).map_or(&[][..], |&id| self.graph.nodes[id].returns.columns());
        let value = value.map(|value| self.promise(value, columns));
        self.inputs.insert(key, value.as_ref().ok().copied());
        Some(value)
    }

    pub(super) fn overridden(&mut self, id: NodeId) -> Lowered {
        let node = &self.graph.nodes[id];
        let position = self.supplies.named(&node.name).ok_or(Reported)?;
        if node.fans_out {
            return self.overridden_list(id, position);
        }
        let has_rows = self.request.supplied[position].shape.has_rows(node.returns.ty().known());
        let origin =
            has_rows.then(|| self.inherited_origin(id).or_else(|| self.sole_table_origin())).flatten();
        if origin == Some(Origin::Node(id))
            && matches!(self.request.supplied[position].shape, Shape::Table { .. })
        {
            // These rows are the node's own, so the table can stream as their source.
            self.supplied_table(position, Origin::Node(id));
        }
        if let Some(origin) = origin.filter(|&origin| origin != Origin::Node(id)) {
            let rows = self.row_set(origin);
            self.ordered.push((rows, format!("the override of `{}`", node.name)));
        }
        let value = self.supplied(position, node.returns.ty().known(), origin)?;
        Ok(self.promise(value, node.returns.columns()))
    }

    /// A fan-out's items may be given as a list or as a column.
    fn overridden_list(&mut self, id: NodeId, position: usize) -> Lowered {
        let (node, shape) = (&self.graph.nodes[id], &self.request.supplied[position].shape);
        let (item, list) = (node.returns.ty(), node.defined_type());
        if item.known().is_none() || matches!(shape, Shape::Scalar | Shape::Literal { .. }) {
            return self.supplied(position, item.known().and(Some(&list)), None);
        }
        let items = self.supplied(position, Some(item), Some(Origin::Table(position)))?;
        let whole = self.values.gather(items, None);
        Ok(self.values.after(whole, Op::Host(HostOp::Listify(item.clone())), Extent::Scalar, Some(list)))
    }

    /// A value given by name, on the rows of `origin` if it has rows.
    fn supplied(&mut self, position: usize, ty: Option<&Type>, origin: Option<Origin>) -> Lowered {
        let supplied = &self.request.supplied[position];
        if let Shape::Table { columns } = &supplied.shape {
            return self.read_table(position, columns, ty, origin);
        }
        let is_column = supplied.shape.has_rows(ty);
        let value = self.bind(supplied.label(), Bound::Supplied(position), ty, is_column);
        if !is_column {
            return Ok(value);
        }
        let origin =
            origin.unwrap_or(if ty == Some(&Type::Table) { Origin::Table(position) } else { Origin::Caller });
        self.bindings.last_mut().expect("just bound").shares_caller_rows = origin == Origin::Caller;
        let rows = self.row_set(origin);
        // A column is converted as it streams, on all cores.
        self.values.all[value].ty = None;
        let column = self.values.replay(value, rows);
        Ok(ty.map_or(column, |ty| self.convert(column, ty)))
    }

    /// A table given by name: all of it, or the one column that is meant.
    fn read_table(
        &mut self,
        position: usize,
        columns: &[String],
        ty: Option<&Type>,
        origin: Option<Origin>,
    ) -> Lowered {
        let supplied = &self.request.supplied[position];
        let table = self.supplied_table(position, Origin::Table(position));
        let value = match (ty, columns) {
            (None, _) => table,
            (Some(ty @ (Type::Table | Type::Record(_))), _) => self.convert(table, ty),
            (_, [only]) => self.field(table, only, ty, None),
            _ => self.field(table, &supplied.name, ty, None),
        };
        Ok(match origin.map(|origin| self.row_set(origin)) {
            Some(rows) if self.values[value].extent != Extent::Rows(rows) => {
                let whole = self.values.gather(value, None);
                self.values.replay(whole, rows)
            }
            _ => value,
        })
    }

    fn supplied_table(&mut self, position: usize, origin: Origin) -> ValueId {
        if let Some(&table) = self.supplied_tables.get(&position) {
            return table;
        }
        self.scans.push(Scan::new(ScanOrigin::Supplied(position)));
        let (supplied, scan) = (&self.request.supplied[position], self.scans.len() - 1);
        let filtered = self.filtered((supplied.role != Role::Columns).then_some(&supplied.name), scan, None);
        let (scan, opened) = filtered.map_or((scan, Vec::new()), |(scan, opened)| (scan, vec![opened]));
        let extent = Extent::Rows(self.row_set(origin));
        let table = self.values.add(Op::Scan(scan), opened, extent, Some(Type::Table), supplied.label());
        self.supplied_tables.insert(position, table);
        self.values.anchor(table)
    }

    pub(super) fn bind(
        &mut self,
        label: String,
        source: Bound,
        ty: Option<&Type>,
        is_column: bool,
    ) -> ValueId {
        self.bindings.push(Binding {
            label: label.clone(),
            source,
            ty: ty.cloned(),
            is_column,
            shares_caller_rows: false,
        });
        let extent = if is_column { Extent::Whole } else { Extent::Scalar };
        self.values.add(Op::Binding(self.bindings.len() - 1), Vec::new(), extent, ty.cloned(), label)
    }

    pub(super) fn report_missing(&mut self) {
        /// Each suggestion searches every name, so only the first few inputs get one.
        const SUGGESTED: usize = 20;
        for (position, (name, mut readers)) in std::mem::take(&mut self.missing).into_iter().enumerate() {
            let mut error = Error::new(ErrorKind::Request, format!("the input `{name}` is missing"));
            readers.dedup();
            if !readers.is_empty() {
                error = error.cause(format!("needed by {}", some_of(readers.iter())));
            }
            if position < SUGGESTED {
                let computed =
                    self.graph.nodes.iter().filter(|node| !node.is_input()).map(|node| node.name.as_str());
                let unread = self.supplies.names().filter(|name| !self.graph.by_name.contains_key(*name));
                error = error.maybe_hint(did_you_mean(
                    name,
                    computed.filter(|name| !readers.contains(name)).chain(unread),
                ));
            }
            let mut hint = format!("give it with --input {name}=VALUE, or as a column of --from FILE");
            if let Some(reader) = readers.iter().find(|reader| self.leaves_unbound(reader, name)) {
                hint += &format!("; or `bind` it to another node in `{reader}`");
            }
            self.problems.push(error.hint(hint));
        }
    }

    /// Whether a node uses a function of another name, and reads this parameter as the function names it.
    fn leaves_unbound(&self, reader: &str, parameter: &str) -> bool {
        let node = &self.graph.nodes[self.graph.by_name[reader]];
        matches!(&node.definition, Definition::Call(call) if call.name != reader)
            && node.dependencies.iter().any(|read| read.parameter == parameter && read.name == parameter)
    }
}
