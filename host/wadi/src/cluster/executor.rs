//! Runs a task on one piece of a frame.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, UInt32Array, new_empty_array};
use arrow_select::concat::{concat, concat_batches};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use wadi_engine::{Monitor, Tally, Value, arrow_error, canonical, convert, data_type, encode_arrays, repeat};
use wadi_graph::{Checking, Error, ErrorKind, NodeId, Result, Type};

use super::ordering::{ascending, comparable, route};
use super::supplies::role_of;
use super::task::{BUCKET, Form, Task, Term, Work, batch_of, frames, judged, to_cbor};
use crate::{Driver, Request};

const IS_COPY: &str = "wadi_is_copy";

struct Executor<'a> {
    driver: &'a Driver,
    task: &'a Task,
    monitor: &'a Monitor,
}

fn named(batch: &RecordBatch) -> impl Iterator<Item = (String, ArrayRef)> {
    batch.schema_ref().fields().iter().map(|field| field.name().clone()).zip(batch.columns().iter().cloned())
}

fn column(rows: &RecordBatch, name: &str) -> Result<ArrayRef> {
    rows.column_by_name(name)
        .cloned()
        .ok_or_else(|| Error::new(ErrorKind::Data, format!("a piece of the frame has no column `{name}`")))
}

impl Executor<'_> {
    fn values(&self, rows: &RecordBatch, outputs: &[String]) -> Result<Vec<Value>> {
        let (Task { head, arrays }, graph) = (self.task, self.driver.graph());
        // The cluster has a task for each core, and the checks have a pass of their own.
        let mut request = Request::new(outputs)
            .threads(NonZeroUsize::MIN)
            .checks(Checking::None)
            .monitor(self.monitor.clone());
        for (node, name) in &head.columns {
            let role = role_of(&graph.nodes()[graph.find(node)?]);
            request = request.supply(node.clone(), role, column(rows, name)?.into());
        }
        for ((name, role, form), array) in head.given.iter().zip(arrays) {
            let value = match form {
                Form::Scalar => Value::Scalar(array.clone()),
                Form::Column => array.clone().into(),
                Form::Table => RecordBatch::from(array.as_struct()).into(),
            };
            request = request.supply(name.clone(), *role, value);
        }
        let found = self.driver.execute(&request)?;
        Ok(outputs.iter().map(|name| found[name].clone()).collect())
    }

    /// Each with a value for every row.
    fn columns(&self, rows: &RecordBatch, nodes: &[String]) -> Result<Vec<ArrayRef>> {
        let spread = |value: &Value| match value {
            Value::Scalar(scalar) => Ok(repeat(scalar, &[rows.num_rows()])?.remove(0)),
            column => column.to_array(),
        };
        self.values(rows, nodes)?.iter().map(spread).collect()
    }

    fn terms(&self, rows: &RecordBatch, terms: &[Term]) -> Result<Vec<ArrayRef>> {
        let array = |term: &Term| match term {
            Term::Node(name) => canonical(&self.columns(rows, std::slice::from_ref(name))?[0]),
            Term::Column(name) => canonical(&column(rows, name)?),
        };
        terms.iter().map(array).collect()
    }

    fn summarise(
        &self,
        rows: &RecordBatch,
        states: &[String],
        checks: &[(NodeId, usize)],
    ) -> Result<RecordBatch> {
        let states = self.values(rows, states)?.into_iter().map(|state| encode_arrays(&[state.to_array()?]));
        let (rules, nodes): (Vec<_>, Vec<_>) =
            checks.iter().map(|&check| judged(self.driver.graph(), check)).unzip();
        let mut arrays = self.columns(rows, &nodes.concat())?.into_iter();
        let tallies = rules
            .into_iter()
            .zip(&nodes)
            .map(|(rule, own)| to_cbor(&Tally::of(rule, &Vec::from_iter(arrays.by_ref().take(own.len())))?));
        let summaries = states.chain(tallies).collect::<Result<Vec<_>>>()?;
        let positions: ArrayRef = Arc::new(Int64Array::from_iter_values(0..summaries.len() as i64));
        batch_of([("position".into(), positions), ("summary".into(), frames(summaries))])
    }

    fn sorted(
        &self,
        bucket: &RecordBatch,
        order: &[Term],
        grouped: usize,
        nodes: &[(String, String, Type)],
    ) -> Result<RecordBatch> {
        let keys = self.terms(bucket, order)?;
        let positions = ascending(&comparable([&keys])?[0]);
        let rows = take_record_batch(bucket, &UInt32Array::from(positions.clone())).map_err(arrow_error)?;
        let groups = (grouped > 0).then(|| comparable([&keys[..grouped]])).transpose()?;
        let is_same = |a: &u32, b: &u32| {
            groups.as_ref().is_none_or(|[keys]| keys.row(*a as usize) == keys.row(*b as usize))
        };
        let (names, mut start) = (Vec::from_iter(nodes.iter().map(|(node, ..)| node.clone())), 0);
        let mut parts: Vec<_> = nodes.iter().map(|(.., ty)| vec![new_empty_array(&data_type(ty))]).collect();
        for group in positions.chunk_by(is_same) {
            let arrays = self.columns(&rows.slice(start, group.len()), &names)?;
            start += group.len();
            for ((parts, array), (.., ty)) in parts.iter_mut().zip(&arrays).zip(nodes) {
                parts.push(convert(array, ty, None)?);
            }
        }
        let whole = |parts: &Vec<ArrayRef>| {
            concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref))).map_err(arrow_error)
        };
        let added = nodes
            .iter()
            .map(|(_, name, _)| name.clone())
            .zip(parts.iter().map(whole).collect::<Result<Vec<_>>>()?);
        let all = batch_of(named(&rows).filter(|(name, _)| name != BUCKET && name != IS_COPY).chain(added))?;
        let is_own = BooleanArray::from(!column(&rows, IS_COPY)?.as_boolean().values());
        filter_record_batch(&all, &is_own).map_err(arrow_error)
    }

    fn run(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let take = |positions: UInt32Array| take_record_batch(rows, &positions).map_err(arrow_error);
        match &self.task.head.work {
            Work::Append { dropped, nodes } => {
                let (nodes, names): (Vec<_>, Vec<_>) = nodes.iter().cloned().unzip();
                let kept = named(rows).filter(|(name, _)| !dropped.contains(name));
                batch_of(kept.chain(names.into_iter().zip(self.columns(rows, &nodes)?)))
            }
            Work::Summarise { states, checks } => self.summarise(rows, states, checks),
            Work::Sample { key, every } => {
                let keys = self.terms(&take((0..rows.num_rows() as u32).step_by(*every).collect())?, key)?;
                batch_of(keys.into_iter().enumerate().map(|(position, key)| (format!("key_{position}"), key)))
            }
            Work::Route { key, lookback } => {
                let starts = self.task.arrays.last().expect("a route has them").as_struct().columns();
                let routed = route(&self.terms(rows, key)?, starts, *lookback)?;
                let buckets: ArrayRef =
                    Arc::new(Int64Array::from_iter_values(routed.iter().map(|own| own.bucket)));
                let copies: ArrayRef =
                    Arc::new(BooleanArray::from(Vec::from_iter(routed.iter().map(|own| own.is_copy))));
                batch_of(
                    named(&take(routed.iter().map(|own| own.row).collect())?)
                        .chain([(BUCKET.into(), buckets), (IS_COPY.into(), copies)]),
                )
            }
            Work::Sorted { order, grouped, nodes } => self.sorted(rows, order, *grouped, nodes),
        }
    }
}

impl Driver {
    /// On one piece of a frame, which is one or more batches.
    pub fn run_task(
        &self,
        task: &Task,
        piece: &[RecordBatch],
        monitor: &Monitor,
    ) -> Result<Vec<RecordBatch>> {
        let executor = Executor { driver: self, task, monitor };
        if task.is_by_row() {
            return piece.iter().map(|rows| executor.run(rows)).collect();
        }
        Ok(vec![executor.run(&concat_batches(piece[0].schema_ref(), piece).map_err(arrow_error)?)?])
    }
}
