//! Judges checks over all the pieces of a frame.

use wadi_engine::{CheckResult, Event, Tally, Value};
use wadi_graph::{Error, NodeId, Result, Rule};

use super::Cluster;
use super::job::{Job, Typed};
use super::ordering::Lookback;
use super::task::{Term, Work, from_cbor, judged};

impl<C: Cluster> Job<'_, C> {
    /// Fails if any does that does not only warn.
    pub(super) fn check(&self, checked: &[NodeId], varies: &[bool]) -> Result<Vec<CheckResult>> {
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
