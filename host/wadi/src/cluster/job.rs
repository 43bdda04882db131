//! Takes a frame through the rounds that the graph plans for it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{RecordBatch, UInt32Array, new_empty_array};
use arrow_schema::{DataType, SchemaRef};
use indexmap::IndexMap;
use wadi_engine::{
    CheckResult, Collect, ColumnIndex, Event, Tally, Value, arrow_error, json_array, merge_states,
};
use wadi_graph::{
    Checking, Definition, Distribution, Error, ErrorKind, Node, NodeId, Pin, Read, Result, Role, Round, Rule,
    Setting, Spreading, Type,
};

use super::ordering::{Lookback, ascending, comparable};
use super::task::{Term, Work, array_from, from_cbor, judged};
use super::{Cluster, Layout, Task};
use crate::{Driver, Request};

/// So many keys are sampled for each bucket, which keeps the buckets' sizes within about a fifth of each other.
const SAMPLES: usize = 32;

/// A frame, with the types of its columns.
struct Typed<Frame>(Frame, SchemaRef);

struct Job<'a, C: Cluster> {
    driver: &'a Driver,
    cluster: &'a C,
    layout: &'a Layout,
    /// The caller's, with all that has been learnt so far, and no target.
    request: Request,
    /// What tasks may need of that.
    shared: IndexMap<String, (Role, Value)>,
    frame: Typed<C::Frame>,
    /// Each node that a column of the frame supplies, and that column.
    columns: IndexMap<NodeId, String>,
}

pub(super) fn role_of(node: &Node) -> Role {
    if node.is_input() { Role::Input } else { Role::Override }
}

impl Request {
    pub(super) fn pins(&self) -> Vec<Pin<'_>> {
        let values = self.values.iter().filter(|(_, role, _)| *role != Role::Columns).map(|(name, ..)| name);
        values.chain(self.files.iter().flat_map(|(node, _)| node)).map(|name| Pin::parse(name)).collect()
    }

    /// With the project's files for these nodes as its own.
    pub(super) fn with_node_files(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut request = self.clone();
        let is_taken = |node: &str| !self.supplies(node) && is_wanted(node);
        request.files.extend(
            self.default_files.iter().filter(|(node, _)| node.as_deref().is_some_and(is_taken)).cloned(),
        );
        request
    }

    /// The same values, for a run on the way to this request's outputs.
    pub(super) fn for_part(&self, outputs: impl IntoIterator<Item = String>) -> Self {
        let mut request = self.clone();
        (request.targets, request.recording) = (Vec::new(), None);
        outputs.into_iter().fold(request, Self::output)
    }
}

impl Driver {
    /// The frame with the request's outputs as more columns. Folds and checks have run when it returns; the
    /// outputs are computed when the cluster is asked for them.
    pub fn distribute<C: Cluster>(
        &self,
        cluster: &C,
        frame: C::Frame,
        schema: SchemaRef,
        request: &Request,
        layout: &Layout,
    ) -> Result<(C::Frame, Vec<CheckResult>)> {
        let (graph, names) =
            (self.graph(), Vec::from_iter(request.targets.iter().flat_map(|(names, _)| names.clone())));
        let (fields, outputs) =
            (schema.fields(), graph.find_all(&names).map_err(|error| error.and(graph.validate()))?);
        let index = ColumnIndex::new(fields.iter().map(|field| field.name().as_str()))?;
        // The frame takes the place of the project's main files, and of each that it has a column for.
        let is_input = |node: &str| graph.position(node).is_some_and(|id| graph.nodes()[id].is_input());
        let has_column = |node: &str| {
            layout.columns.contains_key(node) || (is_input(node) && index.position(node).is_some())
        };
        let request = &request.with_node_files(|node| !has_column(node)).default_files(Vec::new());
        let unsupplied = graph
            .nodes()
            .iter()
            .enumerate()
            .filter(|(_, node)| node.is_input() && !request.supplies(&node.name));
        let mut positions: IndexMap<_, _> =
            unsupplied.filter_map(|(id, node)| Some((id, index.position(&node.name)?))).collect();
        for (node, column) in &layout.columns {
            positions.insert(graph.find(node)?, index.find(column)?);
        }
        let term = |name: &String| match (index.find(name), graph.position(name)) {
            (Err(_), Some(_)) => Ok(Term::Node(name.clone())),
            (position, _) => Ok(Term::Column(fields[position?].name().clone())),
        };
        let terms = |names: &[String]| names.iter().map(term).collect::<Result<Vec<_>>>();
        let (order, groups) = (terms(&layout.order_by)?, terms(&layout.group_by)?);

        // An output that a column supplies under its own name is there already.
        let is_there = |id: &NodeId| {
            positions
                .get(id)
                .is_some_and(|&position| index.position(&graph.nodes()[*id].name) == Some(position))
        };
        let added: IndexMap<_, _> = outputs
            .iter()
            .filter(|id| !is_there(id))
            .map(|&id| (id, graph.nodes()[id].name.clone()))
            .collect();
        Error::all(added.values().filter(|name| index.position(name).is_some()).map(|name| {
            Error::new(ErrorKind::Request, format!("the frame has a column `{name}` already"))
                .hint("drop it, or name it in `columns` to use it as it is")
        }))?;
        let columns: IndexMap<_, _> =
            positions.iter().map(|(&id, &position)| (id, fields[position].name().clone())).collect();
        let with_columns = positions.iter().fold(request.for_part([]), |request, (&id, &position)| {
            request.supply(
                graph.nodes()[id].name.clone(),
                role_of(&graph.nodes()[id]),
                new_empty_array(fields[position].data_type()).into(),
            )
        });
        self.check(&with_columns.clone().for_part(names))?;

        let (sources, mut roots) = (Vec::from_iter(columns.keys().copied()), outputs);
        let laid_out = Vec::from_iter(order.iter().chain(&groups).filter_map(|term| self.node_of(term)));
        let reaching = graph.reaching(
            &sources,
            &graph.needed_with(&laid_out, &with_columns.pins()),
            &with_columns.pins(),
        );
        Error::all(reaching.iter().map(|&(id, _)| {
            Error::new(
                ErrorKind::Request,
                format!(
                    "`order_by` or `group_by` rests on `{}`, which sees many rows",
                    graph.nodes()[id].name
                ),
            )
        }))?;
        roots.extend(laid_out);
        let (has_order, has_groups) = (!order.is_empty(), !groups.is_empty());
        let Distribution { rounds, varies, checked } = graph.distribute(&Spreading {
            outputs: &roots,
            columns: &sources,
            given: &request.pins(),
            has_order,
            has_groups,
        })?;
        // A column beside them shows that the outputs are scalars, or on the frame's rows.
        let beside =
            graph.needed_with(&roots, &with_columns.pins()).into_iter().find(|id| columns.contains_key(id));
        for id in added.keys().filter(|id| Some(**id) != beside) {
            let names = beside.iter().chain([id]).map(|&id| &graph.nodes()[id].name);
            let plan = self.check(&with_columns.clone().to_sink(names, Arc::new(Collect::default())))?;
            if !varies[*id] && !plan.plan().is_scalar[*id] {
                return Err(Error::new(
                    ErrorKind::Request,
                    format!("`{}` is not on the frame's rows", graph.nodes()[*id].name),
                ));
            }
        }

        let states = request.values.iter().filter(|(_, role, _)| *role == Role::State);
        let shared = states.map(|(name, role, value)| (name.clone(), (*role, value.clone()))).collect();
        let (kept, request) = (fields.len(), request.for_part([]).checks(Checking::None));
        let mut job = Job {
            driver: self,
            cluster,
            layout,
            request,
            shared,
            frame: Typed(frame, schema.clone()),
            columns,
        };
        rounds.into_iter().try_for_each(|round| job.play(round, &order, &groups))?;
        let checks = job.check(&checked, &varies)?;
        let nodes = added.values().map(|name| (name.clone(), name.clone())).collect();
        let append = job.task(added.into_keys().collect(), Work::Append { kept, nodes })?;
        Ok((job.map(&job.frame, &append, C::map)?.0, checks))
    }

    fn node_of(&self, term: &Term) -> Option<NodeId> {
        if let Term::Node(name) = term { self.graph().position(name) } else { None }
    }
}

type Mapper<C> = fn(&C, &<C as Cluster>::Frame, &Task, SchemaRef) -> Result<<C as Cluster>::Frame>;

impl<'a, C: Cluster> Job<'a, C> {
    fn node(&self, id: NodeId) -> &'a Node {
        &self.driver.graph().nodes()[id]
    }

    fn play(&mut self, round: Round, order_by: &[Term], group_by: &[Term]) -> Result<()> {
        let terms =
            |ids: &[NodeId]| Vec::from_iter(ids.iter().map(|&id| Term::Node(self.node(id).name.clone())));
        match round {
            Round::Constants(nodes) => {
                let values = self
                    .driver
                    .execute(&self.request.for_part(nodes.iter().map(|&id| self.node(id).name.clone())))?
                    .values;
                nodes
                    .into_iter()
                    .zip(values)
                    .try_for_each(|(id, (name, value))| self.learn(name, role_of(self.node(id)), value))
            }
            Round::Folds(states) => {
                let nodes = states
                    .iter()
                    .map(|name| self.driver.graph().find(Pin::parse(name).node))
                    .collect::<Result<_>>()?;
                let task =
                    self.task(nodes, Work::Summarise { states: states.clone(), checks: Vec::new() })?;
                for (name, parts) in
                    states.into_iter().zip(self.summaries(&self.narrowed(&[])?, &task, C::map)?)
                {
                    let (parts, Driver { graph, parts: own, .. }) =
                        (parts.iter().map(|part| array_from(part)).collect::<Result<Vec<_>>>()?, self.driver);
                    let merged =
                        merge_states(graph, &own.modules, Pin::parse(&name), &parts, &self.request.monitor)?;
                    self.learn(name, Role::State, merged)?;
                }
                Ok(())
            }
            Round::Groups(nodes) => {
                self.shuffle(nodes, group_by, order_by, group_by.len(), Lookback::default())
            }
            Round::Windows { nodes, keys, order } => {
                let (keys, order) = (terms(&keys), [&terms(order.as_slice()), order_by].concat());
                if keys.is_empty() {
                    let lookback = self.lookback(&nodes)?;
                    return self.shuffle(nodes, &order, &[], 0, lookback);
                }
                self.shuffle(nodes, &keys, &order, 0, Lookback::default())
            }
        }
    }

    fn check_size(&self, bytes: usize, what: &str) -> Result<()> {
        let error = || {
            Error::new(
                ErrorKind::Limit,
                format!("{what} takes {bytes} bytes, and `largest_shared` is {}", self.layout.largest_shared),
            )
        };
        if bytes > self.layout.largest_shared {
            Err(error().hint("raise that, or use the cluster's own join or group-by"))
        } else {
            Ok(())
        }
    }

    fn learn(&mut self, name: String, role: Role, value: Value) -> Result<()> {
        self.check_size(
            value.to_array()?.to_data().get_slice_memory_size().map_err(arrow_error)?,
            &format!("`{name}`"),
        )?;
        if !self.request.supplies(&name) {
            self.request.values.push((name.clone(), role, value.clone()));
        }
        self.shared.insert(name, (role, value));
        Ok(())
    }

    /// With only the columns and the values that these nodes need.
    fn task(&self, nodes: Vec<NodeId>, work: Work) -> Result<Task> {
        let (graph, columns) =
            (self.driver.graph(), self.columns.keys().map(|&id| self.node(id).name.as_str()));
        let mut pins: Vec<_> =
            columns.chain(self.shared.keys().map(String::as_str)).map(Pin::parse).collect();
        // A node's value goes before the state that it was made from.
        pins.sort_by_key(|pin| pin.parameter);
        let needed = graph.needed_with(&nodes, &pins);
        let columns = self
            .columns
            .iter()
            .filter(|(id, _)| needed.contains(id))
            .map(|(&id, column)| (self.node(id).name.clone(), column.clone()));
        let given = self
            .shared
            .iter()
            .filter(|(name, _)| graph.position(Pin::parse(name).node).is_some_and(|id| needed.contains(&id)));
        Task::new(
            columns.collect(),
            given.map(|(name, (role, value))| (name.clone(), *role, value.clone())).collect(),
            work,
        )
    }

    /// What a task makes of no rows, which has the types that it makes of any.
    fn rehearse(&self, schema: &SchemaRef, task: &Task) -> Result<RecordBatch> {
        Ok(self
            .driver
            .run_task(task, &[RecordBatch::new_empty(schema.clone())], &self.request.monitor)?
            .remove(0))
    }

    fn map(
        &self,
        Typed(frame, schema): &Typed<C::Frame>,
        task: &Task,
        mapper: Mapper<C>,
    ) -> Result<Typed<C::Frame>> {
        let schema = self.rehearse(schema, task)?.schema();
        Ok(Typed(mapper(self.cluster, frame, task, schema.clone())?, schema))
    }

    /// The frame with only the columns that supply nodes, and those among `terms`.
    fn narrowed(&self, terms: &[Term]) -> Result<Typed<C::Frame>> {
        let Typed(frame, schema) = &self.frame;
        let is_read = |name: &String| {
            self.columns.values().any(|own| own == name)
                || terms.iter().any(|term| matches!(term, Term::Column(own) if own == name))
        };
        let (positions, names): (Vec<_>, Vec<_>) = schema
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .enumerate()
            .filter(|(_, name)| is_read(name))
            .unzip();
        Ok(Typed(
            self.cluster.select(frame, &names)?,
            Arc::new(schema.project(&positions).map_err(arrow_error)?),
        ))
    }

    /// For each of the task's states or checks, what no rows make of it, and then what each piece does.
    fn summaries(
        &self,
        frame: &Typed<C::Frame>,
        task: &Task,
        mapper: Mapper<C>,
    ) -> Result<Vec<Vec<Vec<u8>>>> {
        let none = self.rehearse(&frame.1, task)?;
        let (mut all, mut bytes) = (vec![Vec::new(); none.num_rows()], 0);
        let mut take = |batch: RecordBatch| {
            let summaries = arrow_cast::cast(batch.column(1), &DataType::LargeBinary).map_err(arrow_error)?;
            for (&position, summary) in batch
                .column(0)
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .zip(summaries.as_binary::<i64>().iter().flatten())
            {
                bytes += summary.len();
                self.check_size(bytes, "what the pieces' folds have made")?;
                all[position as usize].push(summary.to_vec());
            }
            Ok(())
        };
        take(none)?;
        self.cluster.collect(&self.map(frame, task, mapper)?.0, &mut take).map(|()| all)
    }

    /// The frame with a bucket for each row, by ranges of the key that a sample shows to be of about one size.
    fn routed(&self, frame: &Typed<C::Frame>, key: &[Term], lookback: Lookback) -> Result<Typed<C::Frame>> {
        let (nodes, rows) = (
            || Vec::from_iter(key.iter().filter_map(|term| self.driver.node_of(term))),
            self.layout.rows_per_task.get(),
        );
        let every = rows.div_ceil(SAMPLES);
        let Typed(sampled, schema) = self.map(
            &self.narrowed(key)?,
            &self.task(nodes(), Work::Sample { key: key.to_vec(), every })?,
            C::map,
        )?;
        let mut sample = Vec::new();
        self.cluster.collect(&sampled, &mut |batch| {
            sample.push(batch);
            Ok(())
        })?;
        let sample = arrow_select::concat::concat_batches(
            &sample.first().map_or(schema, RecordBatch::schema),
            &sample,
        )
        .map_err(arrow_error)?;
        let starts: UInt32Array = ascending(&comparable([sample.columns()])?[0])
            .into_iter()
            .step_by(rows / every)
            .skip(1)
            .collect();
        let starts = arrow_select::take::take_record_batch(&sample, &starts).map_err(arrow_error)?;
        self.map(
            frame,
            &self.task(nodes(), Work::Route { key: key.to_vec(), lookback })?.with_starts(starts),
            C::map,
        )
    }

    /// Brings rows together by `key`, sorts them by that and `then`, and makes a column of each node.
    fn shuffle(
        &mut self,
        nodes: Vec<NodeId>,
        key: &[Term],
        then: &[Term],
        grouped: usize,
        lookback: Lookback,
    ) -> Result<()> {
        let column = |id: NodeId| format!("wadi_node_{id}");
        let typed = |&id: &NodeId| {
            let Node { name, returns, .. } = self.node(id);
            let undeclared = || {
                Error::new(ErrorKind::Graph, format!("`{name}` cannot be distributed"))
                    .cause("it does not declare its columns")
                    .hint("give it a `schema`")
            };
            let ty = match (returns.ty(), returns.columns()) {
                (Type::Table, []) => return Err(undeclared()),
                (Type::Table, columns) => Type::Record(columns.to_vec()),
                (ty, _) => ty.clone(),
            };
            Ok((name.clone(), column(id), ty))
        };
        let order = [key, then].concat();
        let read =
            order.iter().filter_map(|term| self.driver.node_of(term)).chain(nodes.iter().copied()).collect();
        let task = self.task(
            read,
            Work::Sorted { order, grouped, nodes: nodes.iter().map(typed).collect::<Result<_>>()? },
        )?;
        self.frame = self.map(&self.routed(&self.frame, key, lookback)?, &task, C::map_buckets)?;
        self.columns.extend(nodes.into_iter().map(|id| (id, column(id))));
        Ok(())
    }

    /// A window's setting, with a duration in microseconds.
    fn setting(&self, node: &Node, wanted: Setting) -> Result<Option<i64>> {
        let Definition::Call(call) = &node.definition else { return Ok(None) };
        let array = match call.window.iter().find(|(setting, _)| *setting == wanted) {
            Some((_, Read::Value(literal, ty))) => json_array(&[&literal.to_json()], ty)?,
            Some((_, Read::Node(position))) => {
                let read = &node.dependencies[*position];
                match (self.shared.get(&read.name), &read.default) {
                    (Some((_, value)), _) => value.to_array()?,
                    (None, default) => json_array(
                        &[&default.as_ref().map(|own| own.to_json()).unwrap_or_default()],
                        &read.ty,
                    )?,
                }
            }
            _ => return Ok(None),
        };
        Ok(arrow_cast::cast(&array, &DataType::Int64)
            .map_err(arrow_error)?
            .as_primitive::<Int64Type>()
            .iter()
            .next()
            .flatten())
    }

    fn lookback(&self, windows: &[NodeId]) -> Result<Lookback> {
        windows.iter().try_fold(Lookback::default(), |all, &id| {
            let setting = |wanted| self.setting(self.node(id), wanted);
            Ok(match (setting(Setting::Rows)?, setting(Setting::Duration)?) {
                (Some(rows), _) => Lookback {
                    rows: all.rows.max(rows.saturating_add(setting(Setting::Lag)?.unwrap_or(0)) as usize),
                    ..all
                },
                (None, Some(micros)) => Lookback { micros: all.micros.max(micros), ..all },
                (None, None) => Lookback { rows: usize::MAX, ..all },
            })
        })
    }

    /// Fails if any does that does not only warn.
    fn check(&self, checked: &[NodeId], varies: &[bool]) -> Result<Vec<CheckResult>> {
        let graph = self.driver.graph();
        let all =
            checked.iter().flat_map(|&id| (0..self.node(id).checks.len()).map(move |check| (id, check)));
        let (mut tallies, mut together) = (Vec::new(), Vec::new());
        let mut tally = |checks: Vec<(NodeId, usize)>, frame: Typed<C::Frame>, mapper| {
            let nodes =
                graph.find_all(&Vec::from_iter(checks.iter().flat_map(|&check| judged(graph, check).1)))?;
            let task = self.task(nodes, Work::Summarise { states: Vec::new(), checks: checks.clone() })?;
            for (check, parts) in checks.into_iter().zip(self.summaries(&frame, &task, mapper)?) {
                tallies
                    .push((check, parts.iter().map(|part| from_cbor(part)).collect::<Result<Vec<Tally>>>()?));
            }
            Ok::<_, Error>(())
        };
        let (spread, local): (Vec<_>, Vec<_>) = all.partition(|&check| {
            judged(graph, check).1.iter().any(|name| graph.position(name).is_some_and(|id| varies[id]))
        });
        for check in spread {
            match judged(graph, check) {
                (Rule::Unique, nodes) => {
                    let key = [Term::Node(nodes[0].clone())];
                    tally(
                        vec![check],
                        self.routed(&self.narrowed(&[])?, &key, Lookback::default())?,
                        C::map_buckets,
                    )?;
                }
                _ => together.push(check),
            }
        }
        if !together.is_empty() {
            tally(together, self.narrowed(&[])?, C::map)?;
        }
        for check in local {
            let (rule, nodes) = judged(graph, check);
            let values = self.driver.execute(&self.request.for_part(nodes))?.values;
            tallies.push((
                check,
                vec![Tally::of(rule, &values.values().map(Value::to_array).collect::<Result<Vec<_>>>()?)?],
            ));
        }

        tallies.sort_by_key(|(check, _)| *check);
        let verdict = |((id, check), parts): ((NodeId, usize), Vec<Tally>)| {
            let mut all = Tally::default();
            parts.into_iter().for_each(|part| all.add(part));
            all.verdict(&self.node(id).name, &self.node(id).checks[check], graph.handles_private(id))
        };
        let results: Vec<_> = tallies.into_iter().map(verdict).collect();
        results.iter().for_each(|result| self.request.monitor.notify(Event::Check(result)));
        Error::all(results.iter().filter(|result| !result.warn).filter_map(CheckResult::error))
            .map(|()| results)
    }
}
