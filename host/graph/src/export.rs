//! Nodes and plans as JSON, for other programs. `docs/lineage.md` gives the forms.

use serde_json::{Map, Value, json};

use crate::plan::{HostOp, Kind, Operation, Plan, Source, Store};
use crate::{Graph, Node, NodeId};

/// Of a plan's form. A new key does not change it.
const VERSION: u32 = 1;

impl Graph {
    pub fn node_as_json(&self, node: &Node) -> Value {
        let tags: Map<_, _> = node.tags.iter().map(|(key, tag)| (key.clone(), tag.values().into())).collect();
        let columns =
            node.returns.columns().iter().map(|column| (column.name.clone(), column.ty.to_string().into()));
        json!({
            "name": node.name,
            "kind": self.kind(node),
            "type": node.type_name(),
            "columns": columns.collect::<Map<_, _>>(),
            "module": node.module.map(|module| self.slot(module)),
            "sandboxed": !self.is_native(node),
            "location": Some(&node.location).filter(|location| !location.is_empty()),
            "dependencies": Vec::from_iter(node.reads()),
            "definition": Some(node.wiring()).filter(|wiring| !wiring.is_empty()),
            "tags": tags,
            "checks": node.checks.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "doc": node.doc,
        })
    }

    pub fn plan_as_json(&self, plan: &Plan) -> Value {
        let passes = plan.passes.iter().map(|pass| {
            let (rows, columns) = match &pass.source {
                Source::Once => (None, None),
                Source::Held(_) => (Some(&pass.label), None),
                Source::Scan { columns, .. } => (Some(&pass.label), columns.as_ref()),
            };
            let operations: Vec<_> =
                pass.operations.iter().map(|operation| self.operation_as_json(operation)).collect();
            json!({ "rows": rows, "columns": columns, "operations": operations })
        });
        let checks = plan.checks.iter().map(|each| {
            json!({ "node": self.nodes[each.node].name, "rule": each.check.rule.to_string(), "warn": each.check.warn })
        });
        let modules = self.modules.iter().map(|module| (module.slot.clone(), module.digest.as_str().into()));
        json!({
            "version": VERSION,
            "modules": modules.collect::<Map<_, _>>(),
            "targets": plan.targets.iter().map(|target| self.names_of(&target.nodes)).collect::<Vec<_>>(),
            "nodes": plan.nodes.iter().map(|&id| self.node_as_json(&self.nodes[id])).collect::<Vec<_>>(),
            "overridden": self.names_of(&plan.overridden),
            "passes": passes.collect::<Vec<_>>(),
            "checks": checks.collect::<Vec<_>>(),
            "deferred": plan.deferred_checks,
        })
    }

    fn operation_as_json(&self, operation: &Operation) -> Value {
        let kind = match &operation.kind {
            Kind::Stage(stage) => {
                let steps = stage.nodes.iter().zip(&stage.program.steps);
                let steps =
                    steps.map(|(&id, step)| json!({ "node": self.nodes[id].name, "action": step.action }));
                return json!({ "kind": "stage", "module": self.slot(stage.module), "steps": steps.collect::<Vec<_>>() });
            }
            Kind::Host(HostOp::Field(_)) => "extract",
            Kind::Host(HostOp::Convert(_) | HostOp::Count) => "convert",
            Kind::Host(HostOp::Assemble(_) | HostOp::Pack { .. }) => "assemble",
            Kind::Host(HostOp::Frame { .. }) => "window",
            Kind::Host(HostOp::Group | HostOp::Number | HostOp::Members) => "group",
            Kind::Host(HostOp::NewKeys | HostOp::Pin(_) | HostOp::Recall) => "pin",
            Kind::Host(HostOp::Flatten(_)) => "fan-out",
            Kind::Host(HostOp::Draws(_)) => "draw",
            Kind::Host(HostOp::Http(..)) => "http",
            Kind::Host(HostOp::Listify(_) | HostOp::Regroup(_)) => "collect",
            Kind::Host(HostOp::Repeat | HostOp::Spread | HostOp::Land | HostOp::View) | Kind::Replay(_) => {
                "spread"
            }
            Kind::Host(HostOp::Check(_)) | Kind::Settle { .. } => "check",
            Kind::Host(HostOp::Write(_)) => "write",
            Kind::Host(HostOp::Open(_) | HostOp::Fetch(..) | HostOp::Vet(..)) => "open",
            Kind::Host(HostOp::Match | HostOp::Pick { .. }) => "lookup",
            Kind::Store { store: Store::Spool(_), .. } => "spool",
            Kind::Store { store: Store::Save { .. }, .. } => "save",
            Kind::Hold { .. } | Kind::Reduce { .. } => "hold",
        };
        json!({ "kind": kind, "of": operation.label })
    }

    fn names_of(&self, ids: &[NodeId]) -> Vec<&str> {
        ids.iter().map(|&id| self.nodes[id].name.as_str()).collect()
    }
}
