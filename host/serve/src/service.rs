//! One graph, and the part of it that callers may reach.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use wadi::engine::{Collect, arrow_error, data_type};
use wadi::graph::{Description, Node, NodeId, Pin, Purpose, Reach};
use wadi::manifest::Serve;
use wadi::{Bundle, Checking, Driver, Error, ErrorKind, Graph, Monitor, Project, Request, Result, Type};

use crate::history::History;

pub struct Service {
    pub(crate) driver: Driver,
    /// With the bundle's state.
    base: Request,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    history: Option<History>,
    reads_tables: bool,
    /// Whether no output is made from an input, so that only an input beside them gives them a request's rows.
    is_constant: bool,
}

pub(crate) struct Port {
    pub id: NodeId,
    pub name: String,
    pub ty: Type,
    /// Whether it orders a window, and so cannot be null.
    pub is_order: bool,
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}

fn port(graph: &Graph, id: NodeId, windows: &[NodeId]) -> Result<Port> {
    let Node { name, returns, .. } = &graph.nodes()[id];
    match returns.ty() {
        Type::Table => Err(refusal(format!("`{name}` is a table, and a server exposes columns"))
            .hint("extract some of its columns, and list those")),
        ty => Ok(Port {
            id,
            name: name.clone(),
            ty: ty.clone(),
            is_order: windows.iter().any(|&window| graph.nodes()[window].order() == Some(id)),
        }),
    }
}

/// The inputs that have no config value, and no default for some reader.
fn required_inputs(graph: &Graph, outputs: &[NodeId], needed: &[NodeId], pins: &[Pin<'_>]) -> Vec<NodeId> {
    let running = needed
        .iter()
        .map(|&id| &graph.nodes()[id])
        .filter(|node| !pins.contains(&Pin { node: &node.name, parameter: None }));
    let reads = running.flat_map(|node| &node.dependencies).filter(|read| read.default.is_none());
    let required: Vec<_> = reads.map(|read| read.node).chain(outputs.iter().copied()).collect();
    needed
        .iter()
        .copied()
        .filter(|id| graph.kind(&graph.nodes()[*id]) == "input" && required.contains(id))
        .collect()
}

/// A caller's values never choose a file or a statement, and a request writes nothing.
fn effect_refusal(node: &Node, is_from_request: &[bool]) -> Option<Error> {
    let effect = node.effect()?;
    let is_steered =
        node.dependencies.iter().any(|read| is_from_request[read.node] && read.ty != Type::Table);
    let message = match (effect.purpose, &effect.description) {
        (Purpose::Save, _) => format!("`{}` is a saver, and a server writes nothing", node.name),
        // Its values are bound, and its text is the project's.
        (_, Description::Sql(_)) => return None,
        _ if is_steered => format!("a caller's values would choose what `{}` reads", node.name),
        _ => return None,
    };
    Some(refusal(message).hint("give that input a value under [config], or list the columns that callers send in `inputs` under [serve]"))
}

fn reach_refusal(node: &Node, reach: Reach, has_history: bool) -> Option<Error> {
    let (what, hint) = match reach {
        Reach::Window if has_history => return None,
        Reach::Window => (
            "has a window, and there is no source of history",
            "set `history` under [serve] to a table of earlier rows, or to \"request\"",
        ),
        Reach::AllRows => {
            ("is made of all rows, and is not pinned", "save its state with `wadi fit`, and give --bundle")
        }
        Reach::Table => (
            "takes a request's rows as a whole table",
            "a server runs what takes each row by itself; to join, use `lookup`",
        ),
    };
    Some(
        refusal(format!("`{}` {what}", node.name))
            .cause("on a request's few rows it would give plausible, wrong numbers")
            .hint(hint),
    )
}

impl Service {
    /// Refuses a graph whose answers would depend on which rows a request happens to have. In `settings`,
    /// relative paths start at the working folder. The project says how a batch run reads its files.
    pub fn new(driver: Driver, settings: &Serve, project: &Project) -> Result<Self> {
        let graph = driver.graph();
        let from_files = Vec::from_iter(project.files().into_iter().filter_map(|(node, _)| node));
        graph.validate()?;
        let outputs = graph.find_all(settings.outputs.as_deref().map_or(&[], Vec::as_slice))?;
        if outputs.is_empty() {
            return Err(refusal("no output is exposed".into())
                .hint("name some nodes, or set `outputs` under [serve]"));
        }
        let bundle = settings.bundle.as_deref().map(|url| driver.load_bundle(url)).transpose()?;
        let listed = graph.find_all(settings.inputs.as_deref().map_or(&[], Vec::as_slice))?;
        // A listed node's value comes from the caller, so what it is made of is as little needed as a pin's.
        let mut pins: Vec<_> =
            listed.iter().map(|&id| Pin { node: &graph.nodes()[id].name, parameter: None }).collect();
        pins.extend(bundle.iter().flat_map(Bundle::pins));
        let needed = graph.needed_with(&outputs, &pins);
        let inputs =
            if listed.is_empty() { required_inputs(graph, &outputs, &needed, &pins) } else { listed };

        let (is_from_request, reaching) =
            (graph.made_from(&inputs, &needed, &pins), graph.reaching(&inputs, &needed, &pins));
        let running = needed
            .iter()
            .map(|&id| &graph.nodes()[id])
            .filter(|node| pins.iter().all(|pin| pin.node != node.name));
        let reads_tables = running.clone().any(|node| node.effect().is_some());
        let reaches = reaching
            .iter()
            .filter_map(|&(id, reach)| reach_refusal(&graph.nodes()[id], reach, settings.history.is_some()));
        let replaced = running.clone().filter(|node| !node.is_input() && from_files.contains(&node.name));
        let replaced = replaced.map(|node| {
            refusal(format!("`from` gives `{}` a file, which a server does not read", node.name))
                .hint("make it a `load` or a `load_value` node, or serve under a profile with another `from`")
        });
        Error::all(
            running.filter_map(|node| effect_refusal(node, &is_from_request)).chain(reaches).chain(replaced),
        )?;

        let is_constant = outputs.iter().all(|&id| !is_from_request[id]);
        let windows: Vec<_> =
            reaching.iter().filter(|(_, reach)| *reach == Reach::Window).map(|&(id, _)| id).collect();
        let ports =
            |ids: &[NodeId]| ids.iter().map(|&id| port(graph, id, &windows)).collect::<Result<Vec<_>>>();
        let (inputs, outputs) = (ports(&inputs)?, ports(&outputs)?);
        if inputs.is_empty() {
            return Err(refusal("the outputs read no input, so a caller has nothing to send".into())
                .hint("list the columns that callers send in `inputs` under [serve]"));
        }
        Error::all(inputs.iter().filter(|input| input.ty == Type::Any).map(|Port { name, .. }| {
            refusal(format!("`{name}` has no type that a request could be held to"))
                .hint(format!("declare one, as in nodes.{name}.input = \"string\""))
        }))?;
        let keys = windows.iter().map(|&id| &graph.nodes()[id]).map(|node| {
            let varies = |id: &NodeId| is_from_request[*id];
            (node.keys().into_iter().filter(varies).collect(), node.order().filter(varies))
        });
        let url = settings
            .history
            .as_deref()
            .filter(|url| *url != Serve::HISTORY_IN_REQUEST && !windows.is_empty());
        let load = |url| {
            let read = |columns: &[_]| driver.read(&project.request::<String>([]), url, columns);
            History::load(read, &inputs, keys.collect(), settings.history_rows)
        };
        let history = url.map(load).transpose()?;

        let base = Request::default().checks(Checking::EachRow).threads(NonZeroUsize::MIN);
        let base = bundle.iter().try_fold(base, |request, bundle| driver.pin(bundle, request))?;
        let service = Self { driver, base, inputs, outputs, history, reads_tables, is_constant };
        service.rehearse().map(|()| service)
    }

    /// On no rows, which makes the plans and opens their tables. With an input beside them, the outputs are
    /// known to have a value for each of a request's rows.
    fn rehearse(&self) -> Result<()> {
        let columns = || self.inputs.iter().map(|input| new_empty_array(&data_type(&input.ty))).collect();
        let monitor = Monitor::default();
        let alone = |_| if self.is_constant { Ok(()) } else { self.run(columns(), &monitor).map(drop) };
        self.run_beside_input(columns(), &monitor)
            .and_then(alone)
            .map_err(|error| error.context("it cannot answer a request"))
    }

    fn run(&self, columns: Vec<ArrayRef>, monitor: &Monitor) -> Result<Vec<RecordBatch>> {
        if self.is_constant {
            return self.run_beside_input(columns, monitor);
        }
        self.table_of(self.outputs.iter(), columns, monitor)
    }

    fn run_beside_input(&self, columns: Vec<ArrayRef>, monitor: &Monitor) -> Result<Vec<RecordBatch>> {
        let beside =
            self.inputs[..1].iter().filter(|input| self.outputs.iter().all(|own| own.id != input.id));
        let own = Vec::from_iter(0..self.outputs.len());
        let batches = self.table_of(self.outputs.iter().chain(beside), columns, monitor)?;
        batches.iter().map(|batch| batch.project(&own).map_err(arrow_error)).collect()
    }

    fn table_of<'a>(
        &self,
        ports: impl Iterator<Item = &'a Port>,
        columns: Vec<ArrayRef>,
        monitor: &Monitor,
    ) -> Result<Vec<RecordBatch>> {
        let mut request = self.base.clone().monitor(monitor.clone());
        for (Port { id, name, .. }, column) in self.inputs.iter().zip(columns) {
            let is_input = self.driver.graph().nodes()[*id].is_input();
            request =
                if is_input { request.input(name, column) } else { request.override_node(name, column) };
        }
        let sink = Arc::new(Collect::default());
        self.driver.execute(&request.to_sink(ports.map(|port| &port.name), sink.clone()))?;
        Ok(sink.take())
    }

    /// Whether an error's words can only be about the caller's own rows.
    pub(crate) fn may_quote(&self) -> bool {
        self.history.is_none() && !self.reads_tables && !self.driver.graph().has_private()
    }

    /// From one column for each input, the outputs for those rows.
    pub(crate) fn answer(&self, columns: Vec<ArrayRef>, monitor: &Monitor) -> Result<Vec<RecordBatch>> {
        let Some(history) = &self.history else { return self.run(columns, monitor) };
        let rows = columns[0].len();
        let batches = self.run(history.before(&columns)?, monitor)?;
        let all =
            arrow_select::concat::concat_batches(batches[0].schema_ref(), &batches).map_err(arrow_error)?;
        Ok(vec![all.slice(all.num_rows() - rows, rows)])
    }
}
