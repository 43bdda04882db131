//! Runs each item of a fan-out as a task of its own.

use arrow_array::RecordBatch;
use wadi_engine::Value;
use wadi_graph::{NodeId, Result, Role, Scatter};

use super::Task;
use super::supplies::role_of;
use super::task::{Work, batch_of};
use crate::{Driver, Outputs, Request};

const ITEM: &str = "item";

impl Driver {
    /// As [`execute`](Self::execute). `run_each` is to [run](Self::run_task) the task on each item, wherever it likes,
    /// and give what comes of them in order. All else runs here.
    pub fn execute_scattered(
        &self,
        request: &Request,
        run_each: impl Fn(&Task, Vec<RecordBatch>) -> Result<Vec<RecordBatch>>,
    ) -> Result<Outputs> {
        let (graph, checked, mut request) =
            (self.graph(), self.check(request)?, request.with_node_files(|_| true));
        let (plan, name, mut unasked) =
            (checked.plan(), |id: &NodeId| graph.nodes()[*id].name.clone(), Vec::new());
        let outputs: Vec<_> = plan.targets.iter().flat_map(|target| target.nodes.clone()).collect();
        while let Some(Scatter { fan_out, mut constants, unrepeatable, results }) =
            graph.scatter(plan, &outputs, &request.pins())?
        {
            constants.retain(|id| {
                !graph.nodes()[*id].is_input() || self.check(&request.for_part([name(id)])).is_ok()
            });
            let first = constants.iter().chain([&fan_out]).chain(&unrepeatable);
            let values = self.execute(&request.for_part(first.clone().map(name)))?.values;
            let mut known: Vec<_> = first
                .zip(values)
                .map(|(&id, (name, value))| (name, role_of(&graph.nodes()[id]), value))
                .collect();
            let items = batch_of([(ITEM.into(), known[constants.len()].2.to_array()?)])?;
            if items.num_rows() > 0 && !results.is_empty() {
                let work = Work::Append {
                    dropped: vec![ITEM.into()],
                    nodes: results.iter().map(|id| (name(id), name(id))).collect(),
                };
                let task =
                    Task::new(vec![(name(&fan_out), ITEM.into())], known[..constants.len()].to_vec(), work)?;
                let done = run_each(&task, (0..items.num_rows()).map(|item| items.slice(item, 1)).collect())?;
                let column = |position: usize| {
                    Value::Column(done.iter().map(|batch| batch.column(position).clone()).collect())
                };
                known.extend(
                    results
                        .iter()
                        .enumerate()
                        .map(|(position, id)| (name(id), Role::Override, column(position))),
                );
                // An override hides what is upstream, and a check goes with its node.
                unasked.extend(results.iter().filter(|id| !outputs.contains(id)).map(name));
            }
            known.retain(|(name, role, _)| *role != Role::Input && !request.supplies(name));
            request.values.extend(known);
        }
        let mut outputs = self.execute(&unasked.iter().fold(request, Request::output))?;
        outputs.values.retain(|name, _| !unasked.contains(name));
        outputs.finished.truncate(plan.targets.len());
        Ok(outputs)
    }
}
