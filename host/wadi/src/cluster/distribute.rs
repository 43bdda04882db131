//! Fits a request to a frame's columns, and refuses it if it cannot be distributed.

use std::sync::Arc;

use arrow_array::new_empty_array;
use arrow_schema::SchemaRef;
use indexmap::IndexMap;
use wadi_engine::{CheckResult, Collect, ColumnIndex};
use wadi_graph::{Checking, Distribution, Error, ErrorKind, NodeId, Result, Role, Spreading};

use super::job::{Job, Typed};
use super::supplies::role_of;
use super::task::{Term, Work};
use super::{Cluster, Layout};
use crate::{Driver, Request};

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
        self.check(&with_columns.for_part(names))?;

        let (sources, mut roots) = (Vec::from_iter(columns.keys().copied()), outputs);
        let laid_out = Vec::from_iter(order.iter().chain(&groups).filter_map(|term| self.node_of(term)));
        let pins = with_columns.pins();
        let reaching = graph.reaching(&sources, &graph.needed_with(&laid_out, &pins), &pins);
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
        let beside = graph.needed_with(&roots, &pins).into_iter().find(|id| columns.contains_key(id));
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
        let dropped = job.frame.1.fields()[kept..].iter().map(|field| field.name().clone()).collect();
        let append = job.task(added.into_keys().collect(), Work::Append { dropped, nodes })?;
        Ok((job.map(&job.frame, &append, C::map)?.0, checks))
    }

    pub(super) fn node_of(&self, term: &Term) -> Option<NodeId> {
        if let Term::Node(name) = term { self.graph().position(name) } else { None }
    }
}
