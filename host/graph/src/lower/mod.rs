//! Finds the nodes that a request needs, and states each as operations on values.

mod call;
mod convert;
mod rows;
mod supply;
pub(crate) mod values;

use std::collections::HashMap;

use indexmap::IndexMap;
use supply::Supplies;
use values::{Extent, Op, ValueId, Values};

use crate::plan::{Binding, HostOp, Part, Planned, RowSetId, Scan, Target};
use crate::schedule::{postorder, schedule};
use crate::suggest::some_of;
use crate::{Definition, Error, ErrorKind, Graph, NodeId, Request, Type, did_you_mean};

/// Stands for a value that could not be made. Its cause has been reported, so those that need it are not.
pub(crate) struct Reported;

type Lowered<T = ValueId> = Result<T, Reported>;

struct Lowering<'a> {
    graph: &'a Graph,
    request: &'a Request,
    supplies: Supplies<'a>,
    values: Values,
    bindings: Vec<Binding>,
    scans: Vec<Scan>,
    /// The value of each computed node that has been lowered.
    computed: Vec<Option<ValueId>>,
    /// The value of each input as each type.
    inputs: HashMap<(&'a str, Option<Type>), Option<ValueId>>,
    /// The first node to read each input, and as what.
    first_readers: HashMap<&'a str, (NodeId, &'a Type)>,
    /// The inputs that nothing supplies, and the nodes that need them.
    missing: IndexMap<&'a str, Vec<&'a str>>,
    supplied_tables: HashMap<usize, ValueId>,
    row_sets: HashMap<rows::Origin, RowSetId>,
    deferred_checks: Vec<String>,
    problems: Vec<Error>,
}

impl Graph {
    /// Reports every problem of the graph and of the request together.
    pub fn plan(&self, request: &Request) -> Planned {
        let mut problems = self.problems.clone();
        let mut lowering = Lowering {
            graph: self,
            request,
            supplies: Supplies::index(self, request, &mut problems),
            values: Values::default(),
            bindings: Vec::new(),
            scans: Vec::new(),
            computed: vec![None; self.nodes.len()],
            inputs: HashMap::new(),
            first_readers: HashMap::new(),
            missing: IndexMap::new(),
            supplied_tables: HashMap::new(),
            row_sets: HashMap::new(),
            deferred_checks: Vec::new(),
            problems,
        };
        let nodes = lowering.needed();
        for &id in &nodes {
            lowering.computed[id] = lowering.node(id).ok();
        }
        let targets =
            request.targets.iter().enumerate().map(|(position, names)| lowering.target(position, names));
        let (writes, targets): (Vec<_>, _) = targets.flatten().unzip();
        lowering.report_missing();

        let Lowering { mut values, bindings, scans, deferred_checks, problems, .. } = lowering;
        let plan = Error::all(problems).map(|()| {
            values.tie_to_anchors();
            let (passes, held) = schedule(&values, &writes, bindings.len());
            crate::plan::Plan { passes, held, targets, nodes, deferred_checks }
        });
        Planned { bindings, scans, plan }
    }
}

impl<'a> Lowering<'a> {
    /// The outputs and what they depend on, dependencies first. An override hides what is upstream.
    fn needed(&self) -> Vec<NodeId> {
        let outputs =
            self.request.targets.iter().flatten().filter_map(|name| self.graph.by_name.get(name).copied());
        postorder(outputs, |id| {
            let node = &self.graph.nodes[id];
            let pruned = self.supplies.named(&node.name).is_some();
            node.dependencies.iter().filter(move |_| !pruned).map(|dependency| dependency.node)
        })
    }

    fn node(&mut self, id: NodeId) -> Lowered {
        let node = &self.graph.nodes[id];
        match &node.definition {
            // An input has no value until a reader gives it a type.
            Definition::Input => Err(Reported),
            _ if self.supplies.named(&node.name).is_some() => self.overridden(id),
            Definition::Call(call) => self.call(id, call),
            Definition::Extract { field } => {
                let parent = self.dependency(id, 0)?;
                Ok(self.field(parent, field, Some(node.returns.ty())))
            }
        }
    }

    /// A node's dependency, as the type that the node takes.
    fn dependency(&mut self, reader: NodeId, position: usize) -> Lowered {
        let dependency = &self.graph.nodes[reader].dependencies[position];
        let producer = &self.graph.nodes[dependency.node];
        if producer.is_input() {
            return self.input(reader, dependency);
        }
        let value =
            self.computed[dependency.node].filter(|_| producer.returns.ty().widens_to(&dependency.ty));
        Ok(self.convert(value.ok_or(Reported)?, &dependency.ty))
    }

    fn output(&mut self, name: &'a str) -> Lowered {
        let known = self.graph.by_name.get(name).map(|&id| (id, &self.graph.nodes[id]));
        if let Some((id, node)) = known
            && !node.is_input()
        {
            return self.computed[id].ok_or(Reported);
        }
        // As its readers in this run see it; or else as it is.
        let ty = self.first_readers.get(name).map(|&(_, ty)| ty);
        if let Some(value) = self.supplied_input(name, ty) {
            return value;
        }
        if known.is_some() {
            self.missing.entry(name).or_default();
            return Err(Reported);
        }
        let hint = did_you_mean(name, self.graph.names().chain(self.supplies.names()));
        let error = Error::new(ErrorKind::Request, format!("no node is named `{name}`"));
        self.report(error.maybe_hint(hint).hint("`wadi ls` lists the nodes"))
    }

    fn target(&mut self, position: usize, names: &'a [String]) -> Lowered<(ValueId, Target)> {
        let outputs: Vec<_> = names.iter().map(|name| self.output(name)).collect();
        let outputs = outputs.into_iter().collect::<Lowered<Vec<_>>>()?;
        let named: Vec<_> = names.iter().map(String::as_str).zip(outputs.iter().copied()).collect();
        let hint = "write each to a place of its own with --to NODE=URL, or use --format json";
        let table = self.assemble(&named, "one table", hint)?;
        let extent = self.values[table].extent;
        let has_table = outputs.iter().any(|&output| self.values[output].ty == Some(Type::Table));
        let write = self.values.after(table, Op::Host(HostOp::Write(position)), extent, None);
        Ok((write, Target { row_set: extent.row_set(), has_table }))
    }

    /// Values side by side as a table, with scalars repeated.
    fn assemble(&mut self, named: &[(&str, ValueId)], what: &str, hint: &str) -> Lowered {
        let extent = self.common_extent(named, what, hint)?;
        let parts =
            named.iter().map(|&(name, value)| Part { name: name.into(), ty: self.values[value].ty.clone() });
        let op = Op::Host(HostOp::Assemble(parts.collect()));
        let inputs = named.iter().map(|&(_, value)| self.values.repeat(value, extent)).collect();
        Ok(self.values.add(
            op,
            inputs,
            extent,
            Some(Type::Table),
            some_of(named.iter().map(|(name, _)| name)),
        ))
    }

    /// The row set that these values share, unless all are scalars.
    fn common_extent(&mut self, named: &[(&str, ValueId)], what: &str, hint: &str) -> Lowered<Extent> {
        let mut columns =
            named.iter().filter_map(|&(name, value)| Some((name, self.values[value].extent.row_set()?)));
        let Some((first, rows)) = columns.next() else { return Ok(Extent::Scalar) };
        let Some((second, other_rows)) = columns.find(|&(_, other)| other != rows) else {
            return Ok(Extent::Rows(rows));
        };
        let has =
            |name, rows: RowSetId| format!("`{name}` has the rows of {}", self.values.row_sets[rows].label);
        let message = format!("{what} cannot pair `{first}` with `{second}`: they are on different row sets");
        self.report(
            Error::new(ErrorKind::Graph, message)
                .cause(has(first, rows))
                .cause(has(second, other_rows))
                .hint(hint),
        )
    }

    fn report<T>(&mut self, error: Error) -> Lowered<T> {
        self.problems.push(error);
        Err(Reported)
    }
}
