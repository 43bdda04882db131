//! What a pass or a stage does, apart from what it is given. Nothing here depends on where in the graph or
//! in the plan it stands, so that a change elsewhere leaves it as it is.

use std::fmt::Write;

use indexmap::IndexSet;
use wadi_graph::plan::{HeldId, HostOp, Kind, Pass, Source, Stage};
use wadi_graph::{Ambient, ModuleId, NodeId};

use super::Key;
use crate::Prepared;

pub(crate) struct Signature {
    /// Of its operations. Or why its results are never assumed unchanged.
    pub steps: Result<Key, String>,
    pub modules: IndexSet<ModuleId>,
    /// The held values that it reads, in the order that its operations name them.
    pub reads: Vec<HeldId>,
    /// For each operation, if it is a stage whose results may be kept.
    pub stages: Vec<Option<StageSignature>>,
    /// The nodes that modules compute in it, for people.
    pub subject: String,
}

pub(crate) struct StageSignature {
    pub key: Key,
    pub is_always_kept: bool,
    pub subject: String,
}

impl Prepared {
    pub(crate) fn signature(&self, pass: usize) -> &Signature {
        let all =
            || self.plan().expect("it is running").passes.iter().map(|pass| self.sign_pass(pass)).collect();
        &self.signatures.get_or_init(all)[pass]
    }

    fn subject<'a>(&self, nodes: impl Iterator<Item = &'a NodeId>) -> String {
        const NAMED: usize = 6;
        let nodes: IndexSet<_> = nodes.collect();
        let last = nodes.iter().skip(nodes.len().saturating_sub(NAMED));
        let names: Vec<_> = last.map(|&&node| self.graph.nodes()[node].name.as_str()).collect();
        let more =
            if nodes.len() > NAMED { format!(" and {} more", nodes.len() - NAMED) } else { String::new() };
        names.join(", ") + &more
    }

    fn sign_stage(&self, stage: &Stage) -> Result<StageSignature, String> {
        let first = &self.graph.nodes()[stage.nodes[0]];
        // A node that has the attribute has a stage of its own.
        let wish = first.call().and_then(|call| call.cache);
        if stage.program.ambient != Ambient::default() {
            return Err(format!("`{}` reads the clock or real randomness", first.name));
        }
        if wish == Some(false) {
            return Err(format!("`{}` has `cache = false`", first.name));
        }
        let types: Vec<_> = stage.streams.iter().map(|stream| &stream.types).collect();
        let (code, length) = (self.modules[stage.module].digest(), std::mem::discriminant(&stage.length));
        let key = blake3::hash(
            format!("{code} {:?} {types:?} {:?} {length:?}", stage.program, stage.emits).as_bytes(),
        );
        Ok(StageSignature {
            key,
            is_always_kept: wish == Some(true),
            subject: self.subject(stage.nodes.iter()),
        })
    }

    fn sign_pass(&self, pass: &Pass) -> Signature {
        let name = |node: &NodeId| &self.graph.nodes()[*node].name;
        let mut reads: Vec<_> = pass.loads.iter().map(|&(place, _)| place).collect();
        let source = match &pass.source {
            Source::Once => "once".to_owned(),
            Source::Held(place) => (reads.push(*place), "held".to_owned()).1,
            Source::Scan { columns, .. } => format!("{columns:?}"),
        };
        let loads: Vec<_> = pass.loads.iter().map(|(_, slot)| slot).collect();
        let observed: Vec<_> = pass
            .observed
            .iter()
            .map(|(slot, nodes)| (slot, Vec::from_iter(nodes.iter().map(name))))
            .collect();
        let mut text = format!("{source} {:?} {loads:?} {observed:?}", pass.kind);
        let (mut stages, mut modules, mut obstacle) = (Vec::new(), IndexSet::new(), None);
        for operation in &pass.operations {
            let mut signed = None;
            let does = match &operation.kind {
                Kind::Stage(stage) | Kind::Reduce { merge: stage, .. } => {
                    modules.insert(stage.module);
                    let streams: Vec<_> =
                        stage.streams.iter().map(|stream| (&stream.slots, &stream.types)).collect();
                    let does =
                        format!("{:?} {streams:?} {:?} {:?}", stage.program, stage.emits, stage.length);
                    let module = modules.get_index_of(&stage.module);
                    self.sign_stage(stage)
                        .map(|own| signed = Some(own))
                        .map(|()| format!("{module:?} {does}"))
                }
                Kind::Host(HostOp::Http(node, _)) => Err(format!("`{}` sends requests", name(node))),
                Kind::Host(HostOp::Open(_) | HostOp::Fetch(..) | HostOp::Vet(..)) => {
                    Err(format!("it opens or loads {}", operation.label))
                }
                Kind::Host(HostOp::Check(check)) => {
                    let planned = &self.plan().expect("it is running").checks[*check];
                    Ok(format!(
                        "{:?} {} {}",
                        planned.check,
                        name(&planned.node),
                        self.graph.handles_private(planned.node)
                    ))
                }
                Kind::Host(HostOp::Write(_)) | Kind::Store { .. } => Ok("write".into()),
                Kind::Host(op) => Ok(format!("{op:?}")),
                Kind::Replay(place) => (reads.push(*place), Ok("replay".into())).1,
                Kind::Hold { .. } => Ok("hold".into()),
                settle @ Kind::Settle { .. } => Ok(format!("{settle:?}")),
            };
            stages.push(signed);
            match does {
                Ok(does) => {
                    _ = writeln!(
                        text,
                        "{does} {} {:?} {:?}",
                        operation.row_set, operation.inputs, operation.outputs
                    )
                }
                Err(reason) => _ = obstacle.get_or_insert(reason),
            }
        }
        let steps = obstacle.map_or_else(|| Ok(blake3::hash(text.as_bytes())), Err);
        Signature { steps, modules, reads, stages, subject: self.subject(pass.computed()) }
    }
}
