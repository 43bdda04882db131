//! What a run found.

use std::collections::HashSet;

use wadi_graph::{Error, NodeId};

use super::Environment;
use crate::{CheckResult, Event, OpenTable, Prepared};

#[derive(Default)]
pub struct Report {
    pub checks: Vec<CheckResult>,
    /// What went wrong in a run that kept going.
    pub failures: Vec<Error>,
    /// For each target, whether it rests on a failure. Its sink must then be thrown away.
    pub failed_targets: Vec<bool>,
    /// The nodes that rest on a check that has not passed. What they saved must be thrown away.
    pub unchecked: HashSet<NodeId>,
    /// For each of the plan's scans, its table if it was opened.
    pub tables: Vec<Option<OpenTable>>,
}

impl Report {
    /// A node that two passes compute fails in both.
    pub(super) fn fail(&mut self, error: Error) {
        if !self.failures.contains(&error) {
            self.failures.push(error);
        }
    }

    pub(super) fn judged(&mut self, environment: Environment<'_>, check: usize, result: CheckResult) {
        environment.monitor.notify(Event::Check(&result));
        if let Some(error) = result.error().filter(|_| !result.warn) {
            self.fail(error);
            self.unjudged(environment.prepared, check);
        }
        self.checks.push(result);
    }

    /// Nothing is published that rests on a node whose check has not passed.
    pub(super) fn unjudged(&mut self, prepared: &Prepared, check: usize) {
        let plan = prepared.plan().expect("it is running");
        if plan.checks[check].check.warn {
            return;
        }
        let tainted =
            prepared.graph.downstream(vec![plan.checks[check].node], |id| !plan.overridden.contains(&id));
        self.unchecked.extend((0..tainted.len()).filter(|&id| tainted[id]));
        for (target, has_failed) in plan.targets.iter().zip(&mut self.failed_targets) {
            *has_failed |= target.nodes.iter().any(|&id| tainted[id]);
        }
    }
}
