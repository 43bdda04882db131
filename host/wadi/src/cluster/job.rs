//! Takes a frame through the rounds that the graph plans for it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::{DataType, SchemaRef};
use indexmap::IndexMap;
use wadi_engine::{Value, arrow_error, literal_array, merge_states};
use wadi_graph::{Error, ErrorKind, Node, NodeId, Pin, Read, Result, Role, Round, Setting, Type};

use super::ordering::{Lookback, ascending, comparable};
use super::supplies::role_of;
use super::task::{Term, Work, array_from};
use super::{Cluster, Layout, Task};
use crate::{Driver, Request};

/// So many keys are sampled for each bucket, which keeps the buckets' sizes within about a fifth of each other.
const SAMPLES: usize = 32;

/// A frame, with the types of its columns.
pub(super) struct Typed<Frame>(pub Frame, pub SchemaRef);

pub(super) struct Job<'a, C: Cluster> {
    pub driver: &'a Driver,
    pub cluster: &'a C,
    pub layout: &'a Layout,
    /// The caller's, with all that has been learnt so far, and no target.
    pub request: Request,
    /// What tasks may need of that.
    pub shared: IndexMap<String, (Role, Value)>,
    pub frame: Typed<C::Frame>,
    /// Each node that a column of the frame supplies, and that column.
    pub columns: IndexMap<NodeId, String>,
}

type Mapper<C> = fn(&C, &<C as Cluster>::Frame, &Task, SchemaRef) -> Result<<C as Cluster>::Frame>;

impl<'a, C: Cluster> Job<'a, C> {
    pub(super) fn node(&self, id: NodeId) -> &'a Node {
        &self.driver.graph().nodes()[id]
    }

    pub(super) fn play(&mut self, round: Round, order_by: &[Term], group_by: &[Term]) -> Result<()> {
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
    pub(super) fn task(&self, nodes: Vec<NodeId>, work: Work) -> Result<Task> {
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

    pub(super) fn map(
        &self,
        Typed(frame, schema): &Typed<C::Frame>,
        task: &Task,
        mapper: Mapper<C>,
    ) -> Result<Typed<C::Frame>> {
        let schema = self.rehearse(schema, task)?.schema();
        Ok(Typed(mapper(self.cluster, frame, task, schema.clone())?, schema))
    }

    /// The frame with only the columns that supply nodes, and those among `terms`.
    pub(super) fn narrowed(&self, terms: &[Term]) -> Result<Typed<C::Frame>> {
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
    pub(super) fn summaries(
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
    pub(super) fn routed(
        &self,
        frame: &Typed<C::Frame>,
        key: &[Term],
        lookback: Lookback,
    ) -> Result<Typed<C::Frame>> {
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
        let Some(call) = node.call() else { return Ok(None) };
        let array = match call.window.iter().find(|(setting, _)| *setting == wanted) {
            Some((_, Read::Value(literal, ty))) => literal_array(literal, Some(ty), false)?,
            Some((_, Read::Node(position))) => {
                let read = &node.dependencies[*position];
                match (self.shared.get(&read.name), &read.default) {
                    (Some((_, value)), _) => value.to_array()?,
                    (None, Some(default)) => literal_array(default, Some(&read.ty), false)?,
                    (None, None) => return Ok(None),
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
}
