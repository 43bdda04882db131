//! Finds the nodes that a request needs, and states each as operations on values.

mod call;
mod checks;
mod convert;
mod items;
mod lookup;
mod outside;
mod pins;
mod read;
mod rows;
mod supply;
pub(crate) mod values;
mod views;

use hashbrown::HashMap;
use indexmap::{IndexMap, IndexSet};
use supply::Supplies;
use values::{Extent, Op, ValueId, Values};

use crate::plan::{Binding, HostOp, Plan, Planned, PlannedCheck, RowSetId, Scan, Source, Target};
use crate::schedule::{Ends, schedule};
use crate::{Checking, Definition, Error, ErrorKind, Graph, NodeId, Pin, Request, Type, did_you_mean};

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
    /// By their JSON, so that nodes with equal settings share windows.
    literals: HashMap<(String, Type), ValueId>,
    checks: Vec<PlannedCheck>,
    row_sets: HashMap<rows::Origin, RowSetId>,
    /// The values that open a node's table or vet its save.
    probes: Vec<(NodeId, ValueId)>,
    /// Positions in the request's `filters`.
    applied_filters: Vec<usize>,
    /// Row sets whose order something relies on, and what does.
    ordered: Vec<(RowSetId, String)>,
    /// For each lookup's result, the table that it looks in.
    looked_up: HashMap<ValueId, ValueId>,
    /// By node and parameter.
    folds: HashMap<(NodeId, usize), pins::Fold>,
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
            literals: HashMap::new(),
            checks: Vec::new(),
            row_sets: HashMap::new(),
            probes: Vec::new(),
            applied_filters: Vec::new(),
            ordered: Vec::new(),
            looked_up: HashMap::new(),
            folds: HashMap::new(),
            deferred_checks: Vec::new(),
            problems,
        };
        let outputs =
            request.targets.iter().flatten().filter_map(|name| self.position(Pin::parse(name).node));
        let is_overridden = |id: NodeId| lowering.supplies.overrides(&self.nodes[id]);
        let given = |id: NodeId| lowering.supplies.given(&self.nodes[id]);
        let nodes = self.needed_given(outputs.collect(), given, request.checks != Checking::None);
        let overridden = nodes.iter().copied().filter(|&id| is_overridden(id)).collect();
        lowering.values.all.reserve(nodes.len() + nodes.len() / 8);
        for &id in &nodes {
            lowering.computed[id] = lowering.node(id).ok();
        }
        let targets =
            request.targets.iter().enumerate().map(|(position, names)| lowering.target(position, names));
        let (writes, targets): (Vec<_>, _) = targets.flatten().unzip();
        let checked = lowering.checks(&nodes);
        lowering.report_missing();

        if lowering.problems.is_empty() {
            lowering.report_unapplied_filters();
        }
        lowering.require_orders();
        let (ends, is_scalar) = (lowering.ends(writes, checked), lowering.note_nodes());

        let Lowering { mut values, bindings, mut scans, checks, deferred_checks, problems, .. } = lowering;
        let &Request { keep_going, observes, .. } = request;
        let plan = Error::all(problems).map(|()| {
            values.tie_to_anchors();
            let (passes, held) = schedule(&values, &ends, bindings.len(), !keep_going);
            for pass in &passes {
                if let Source::Scan { scan, .. } = pass.source {
                    scans[scan].passes += 1;
                }
            }
            Plan {
                passes,
                held,
                targets,
                nodes,
                overridden,
                is_scalar,
                checks,
                observes,
                deferred_checks,
                keep_going,
            }
        });
        Planned { bindings, scans, plan }
    }
}

impl<'a> Lowering<'a> {
    fn node(&mut self, id: NodeId) -> Lowered {
        let node = &self.graph.nodes[id];
        let value = match &node.definition {
            // An input has no value until a reader gives it a type.
            Definition::Input { .. } => return Err(Reported),
            _ if self.supplies.overrides(node) => self.overridden(id)?,
            Definition::Unavailable(error) if self.graph.problems.contains(error) => return Err(Reported),
            Definition::Unavailable(error) => return self.report(error.clone()),
            Definition::Call(call) => self.call(id, call)?,
            Definition::Effect(effect, reads) => self.declared_effect(id, effect, reads)?,
            Definition::Lookup { table, on } => {
                let found = self.lookup(id, table, on)?;
                self.promise(found, node.returns.columns())
            }
            Definition::Alias(read) => {
                let (_, value) = self.read(id, read)?;
                self.promise(value, node.returns.columns())
            }
            Definition::Extract { parent, field, fill } => {
                let (ty, (_, parent)) = (node.defined_type(), self.read(id, parent)?);
                let fill = fill
                    .as_ref()
                    .map(|fill| self.literal(fill, &ty, || format!("the fill of `{}`", node.name)));
                self.field(parent, field, ty.known(), fill)
            }
        };
        if node.fans_out { self.fan_out(id, value) } else { Ok(value) }
    }

    fn output(&mut self, name: &'a str) -> Lowered {
        if let Pin { node, parameter: Some(parameter) } = Pin::parse(name)
            && let Some(id) = self.graph.position(node)
        {
            return self.state_output(id, parameter);
        }
        let known = self.graph.by_name.get(name).map(|&id| (id, &self.graph.nodes[id]));
        if let Some((id, node)) = known
            && !node.is_input()
        {
            return self.computed[id].ok_or(Reported);
        }
        if let Some(value) = self.input_as_read(name, None) {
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
        let nodes = names.iter().filter_map(|name| self.graph.by_name.get(name).copied()).collect();
        Ok((write, Target { row_set: extent.row_set(), has_table, nodes }))
    }

    /// Tells the values which nodes they are, and gives for each node whether it is a scalar.
    fn note_nodes(&mut self) -> Vec<bool> {
        let inputs =
            self.inputs.iter().filter_map(|((name, _), value)| Some((self.graph.position(name)?, (*value)?)));
        let mut inputs: Vec<_> = inputs.collect();
        inputs.sort_unstable();
        let computed = self.computed.iter().enumerate().filter_map(|(id, value)| Some((id, (*value)?)));
        let mut is_scalar = vec![true; self.graph.nodes.len()];
        for (id, value) in inputs.into_iter().chain(computed) {
            is_scalar[id] = self.values[value].extent == Extent::Scalar;
            if self.request.observes {
                self.values.observed.entry(value).or_default().push(id);
            }
        }
        is_scalar
    }

    /// Says what must wait for a run. A request that only opens tables leaves out all else.
    fn ends(&mut self, writes: Vec<ValueId>, checked: Vec<(ValueId, ValueId)>) -> Ends {
        let need_no_rows = if self.request.only_opens { self.values.need_no_rows() } else { Vec::new() };
        let (now, later): (Vec<_>, Vec<_>) =
            self.probes.iter().partition(|&&(_, probe)| need_no_rows.get(probe) == Some(&true));
        let later: IndexSet<_> =
            later.into_iter().map(|(id, _): (NodeId, _)| &self.graph.nodes[id].name).collect();
        self.deferred_checks.extend(
            later
                .iter()
                .map(|name| format!("`{name}`: its URL or query, grants and columns, when it is opened, since it waits for rows to be computed")),
        );
        if self.request.only_opens {
            return Ends { writes: now.into_iter().map(|(_, probe)| probe).collect(), checked: Vec::new() };
        }
        Ends { writes, checked }
    }

    fn report<T>(&mut self, error: Error) -> Lowered<T> {
        self.problems.push(error);
        Err(Reported)
    }
}
