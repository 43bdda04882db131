//! A plan, with all that its runs can share worked out.

use std::sync::{Arc, OnceLock};

use wadi_graph::plan::{Kind, Plan, Planned, Stage};
use wadi_graph::{Error, Graph, Limits, NodeId, Result, Type};

use crate::cache::signature::Signature;
use crate::ipc::Encoder;
use crate::kernels::pins::LastRecalled;
use crate::monitor::Speakers;
use crate::{Module, Runnable, checks};

pub struct Prepared {
    pub(crate) graph: Arc<Graph>,
    pub(crate) modules: Vec<Arc<dyn Module>>,
    pub planned: Planned,
    /// For each operation of each pass, if it is a stage.
    pub(crate) stages: Vec<Vec<Option<PreparedStage>>>,
    /// For each pass, once a run with a cache asks.
    pub(crate) signatures: OnceLock<Vec<Signature>>,
    pub(crate) recalled: LastRecalled,
}

pub(crate) struct PreparedStage {
    pub runnable: Box<dyn Runnable>,
    /// For each of the stage's streams; `None` for a table.
    pub encoders: Vec<Option<Encoder>>,
    /// The schema of what it emits; `None` for a table.
    pub output: Option<Encoder>,
    pub speakers: Arc<Speakers>,
}

impl Prepared {
    /// `modules` are those that the graph was resolved from, in the same order.
    pub fn new(graph: Arc<Graph>, modules: Vec<Arc<dyn Module>>, planned: Planned) -> Result<Self> {
        let checks = planned.plan.iter().flat_map(|plan| &plan.checks);
        Error::all(checks.filter_map(|check| checks::validate(&graph, check).err()))?;
        let passes = planned.plan.as_ref().map_or(&[][..], |plan| &plan.passes);
        let prepare = |kind: &Kind| match kind {
            Kind::Stage(stage) | Kind::Reduce { merge: stage, .. } => {
                let is_private = stage.nodes.iter().any(|&node| graph.handles_private(node));
                PreparedStage::new(stage, &*modules[stage.module], &graph, is_private).map(Some)
            }
            _ => Ok(None),
        };
        let stages = passes
            .iter()
            .map(|pass| pass.operations.iter().map(|operation| prepare(&operation.kind)).collect());
        let (stages, (signatures, recalled)) = (stages.collect::<Result<_>>()?, Default::default());
        Ok(Self { stages, graph, modules, planned, signatures, recalled })
    }

    /// The slot and the limits of a node's module, if it has one.
    pub(crate) fn owner(&self, node: NodeId) -> Option<(&str, Limits)> {
        self.graph.nodes()[node].module.map(|module| (self.graph.slot(module), self.modules[module].limits()))
    }

    pub fn plan(&self) -> Result<&Plan> {
        self.planned.plan.as_ref().map_err(Clone::clone)
    }
}

impl PreparedStage {
    pub fn new(stage: &Stage, module: &dyn Module, graph: &Arc<Graph>, is_private: bool) -> Result<Self> {
        let encoder = |types: &[Type]| (types != [Type::Table]).then(|| Encoder::new(types)).transpose();
        let output = encoder(&stage.emits)?;
        Ok(Self {
            runnable: module
                .prepare(&stage.program, output.as_ref().map_or(&[], |output| &output.schema_message)),
            encoders: stage.streams.iter().map(|stream| encoder(&stream.types)).collect::<Result<_>>()?,
            output,
            speakers: Arc::new(Speakers { graph: graph.clone(), nodes: stage.nodes.clone(), is_private }),
        })
    }
}
