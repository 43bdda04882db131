//! Row-wise nodes as functions that SQL can call.

use std::sync::Arc;

use arrow_array::ArrayRef;
use wadi_graph::descriptor::{Returns, View};
use wadi_graph::plan::{Action, Length, Port, Program, Stage, Step, Stream};
use wadi_graph::{Definition, Error, ErrorKind, Graph, NodeId, Read, Result, Type};

use crate::kernels::columns::repeat;
use crate::prepared::PreparedStage;
use crate::run::{Rows, StageCall};
use crate::values::convert::convert;
use crate::values::literal::literal_array;
use crate::{Module, Monitor};

#[derive(Clone)]
pub struct Functions {
    pub(crate) graph: Arc<Graph>,
    pub(crate) modules: Vec<Arc<dyn Module>>,
    pub(crate) monitor: Monitor,
    /// The query that calls them. A caller's own filter is none.
    pub(crate) query: Option<NodeId>,
}

/// Takes an argument for each node that it reads. Its bound values stay bound.
pub struct Function {
    pub name: String,
    pub parameters: Vec<Type>,
    pub returns: Type,
    /// For each of the module function's parameters, the scalar that it is bound to.
    bound: Vec<Option<ArrayRef>>,
    stage: Stage,
    ready: PreparedStage,
    owner: Functions,
}

impl Functions {
    /// `None` unless a node has this name, and is a function of plain values.
    pub fn find(&self, name: &str) -> Option<Result<Function>> {
        let id = self.graph.position(name)?;
        let node = &self.graph.nodes()[id];
        let (Definition::Call(call), Returns::Value(_), Some(module)) =
            (&node.definition, &node.returns, node.module)
        else {
            return None;
        };
        let plain = call.arguments.iter().map(|argument| match (&argument.view, &argument.reads[..]) {
            (View::Value(ty), [Read::Value(literal, _)]) => Some((ty.clone(), Some(&**literal))),
            (View::Value(ty), _) => Some((ty.clone(), None)),
            _ => None,
        });
        let (types, literals): (Vec<_>, Vec<_>) = plain.collect::<Option<_>>()?;
        if call.effect.is_some() || node.fans_out || literals.iter().all(Option::is_some) {
            return None;
        }
        if !call.is_pure() || call.draws.is_some() {
            let message =
                format!("SQL cannot call `{name}`, whose value does not follow from its arguments alone");
            return Some(Err(
                Error::new(ErrorKind::Graph, message).hint("assemble it into a table, and query that")
            ));
        }
        if let Some(Err(refusal)) = self.query.map(|query| self.graph.may_call(query, id)) {
            return Some(Err(refusal));
        }

        let (count, returns) = (types.len() as u32, node.returns.ty().clone());
        let step = Step {
            action: Action::Call,
            function: call.function,
            parameter: 0,
            arguments: count,
            result: count,
        };
        let program = Program {
            slots: count + 1,
            steps: vec![step],
            arguments: (0..count).collect(),
            constants: Vec::new(),
            inputs: vec![Port::Columns((0..count).collect())],
            output: Some(Port::Columns(vec![count])),
            ..Program::default()
        };
        let streams = vec![Stream { slots: (0..types.len()).collect(), types: types.clone() }];
        let stage = Stage {
            module,
            program,
            nodes: vec![id],
            streams,
            emits: vec![returns.clone()],
            length: Length::OfBatch,
        };
        let typed = || types.iter().zip(&literals);
        let function = || {
            let bound = typed()
                .map(|(ty, literal)| literal.map(|value| literal_array(value, Some(ty), false)).transpose());
            Ok(Function {
                name: name.to_owned(),
                parameters: typed()
                    .filter(|(_, literal)| literal.is_none())
                    .map(|(ty, _)| ty.clone())
                    .collect(),
                returns,
                bound: bound.collect::<Result<_>>()?,
                ready: PreparedStage::new(
                    &stage,
                    &*self.modules[module],
                    &self.graph,
                    self.graph.has_private(),
                )?,
                stage,
                owner: self.clone(),
            })
        };
        Some(function())
    }
}

impl Function {
    /// Runs one batch in a fresh instance. There is an argument for each of `parameters`, all of one length.
    pub fn call(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let rows = Rows { first: None, batches: vec![arguments[0].len()] };
        let mut given = arguments.iter().zip(&self.parameters).zip(1..);
        let slot = |bound: &Option<ArrayRef>| {
            let Some(scalar) = bound else {
                let ((argument, ty), position) = given.next().expect("an argument for each parameter");
                let unusable = format!("cannot use argument {position} of `{}`", self.name);
                return Ok(vec![convert(argument, ty, None).map_err(|error| error.context(unusable))?]);
            };
            repeat(scalar, &rows.batches)
        };
        let slots = self.bound.iter().map(slot).collect::<Result<Vec<_>>>()?;
        let Functions { graph, monitor, .. } = &self.owner;
        let call =
            StageCall { graph, stage: &self.stage, ready: &self.ready, slots: &slots, rows: &rows, monitor };
        Ok(call.run()?.remove(0).remove(0))
    }
}
