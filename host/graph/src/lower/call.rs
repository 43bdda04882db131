//! Lowers a call of a module's function.

use super::read::{Named, PAIRING_HINT};
use super::rows::Origin;
use super::values::{Extent, Op, StepOp, ValueId, Yields};
use super::{Lowered, Lowering};
use crate::descriptor::{Returns, View};
use crate::fitted::Given;
use crate::plan::{Action, HostOp};
use crate::{Argument, Call, Error, ErrorKind, NodeId, Setting, Type};

/// All that one call reads.
pub(super) struct Operands<'a> {
    pub call: &'a Call,
    pub step: StepOp,
    pub label: String,
    pub arguments: Vec<Vec<Named<'a>>>,
    pub window: Vec<(Setting, Named<'a>)>,
    pub keys: Vec<Named<'a>>,
    /// Where each of those is in the call's.
    pub key_positions: Vec<usize>,
    /// Whether each `Folded` argument is a pinned state, and not columns.
    pub is_pinned: bool,
    pub mask: Option<Named<'a>>,
}

impl<'a> Operands<'a> {
    /// The columns of each `Folded` parameter.
    pub fn folded(&self) -> impl Iterator<Item = &Vec<Named<'a>>> {
        let views = self.call.arguments.iter().map(|argument| &argument.view);
        views
            .zip(&self.arguments)
            .filter(|(view, _)| matches!(view, View::Folded { .. }))
            .map(|(_, columns)| columns)
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, id: NodeId, call: &'a Call) -> Lowered {
        let node = &self.graph.nodes[id];
        let operands = self.operands(id, call)?;
        self.check_extents(id, &operands)?;
        let is_column = |(argument, read): (&Argument, &Vec<Named<'_>>)| {
            argument.view.streams() && self.values[read[0].1].extent != Extent::Scalar
        };
        let runs_for_each_key = !call.arguments.iter().zip(&operands.arguments).any(is_column);

        let (mut arguments, mut landing) = (Vec::new(), None);
        for (parameter, (argument, read)) in call.arguments.iter().zip(&operands.arguments).enumerate() {
            let value = match &argument.view {
                View::Column(_) | View::Table => self.values.gather(read[0].1, node.module),
                View::Window(element) => self.frame(&operands, read[0], element)?,
                View::Folded { .. } if operands.is_pinned => self.pinned_view(&operands, read[0].1)?,
                View::Folded { accumulator, .. } => match self.fold(&operands, parameter, *accumulator)? {
                    (states, Some(groups)) if runs_for_each_key => {
                        landing = Some(groups);
                        let states = self.group_rows(states, groups);
                        self.view(states, None)
                    }
                    (state, groups) => self.view(state, groups),
                },
                View::Value(_) | View::Batch => read[0].1,
                View::Relation => self.literal(&true.into(), &Type::Bool, || "a relation".into()),
            };
            arguments.push((read[0].0, value));
        }
        let extent = self.common_extent(&arguments, &operands.label, PAIRING_HINT)?;
        let mut arguments: Vec<_> =
            arguments.into_iter().map(|(_, value)| self.spread(value, extent)).collect();
        if let Some(position) = call.draws {
            let seeds = self.values.repeat(arguments[position], extent);
            arguments[position] =
                self.values.after(seeds, Op::Host(HostOp::Draws(node.name.clone())), extent, Some(Type::U64));
        }

        let (step, label) = (Op::Step(operands.step.clone()), operands.label.clone());
        if let Some(effect) = &call.effect {
            let reads = |is: fn(&View) -> bool| {
                let taken = call.arguments.iter().zip(&operands.arguments);
                taken.filter(move |(argument, _)| is(&argument.view)).map(|(_, read)| read[0])
            };
            let description = self.values.add(step, arguments, extent, Some(Type::String), label);
            let values = reads(|view| matches!(view, View::Value(_))).map(|(_, value)| value);
            let tables: Vec<_> = reads(|view| *view == View::Relation).collect();
            return self.effect(id, effect, values.chain([description]).collect(), &tables);
        }
        if let Returns::Value(_) = node.returns {
            let returned = if call.http.is_some() { Type::String } else { node.defined_type() };
            let mut result = self.values.add(step, arguments, extent, Some(returned), label);
            if let Some(retry) = call.http {
                result = self.values.after(
                    result,
                    Op::Host(HostOp::Http(id, retry)),
                    extent,
                    Some(node.defined_type()),
                );
            }
            if !call.is_pure() && !self.is_on_source_rows(result) {
                result = self.computed_once(result, extent);
            }
            return Ok(landing.map_or(result, |groups| self.land(result, groups)));
        }
        self.call_for_rows(id, &operands, arguments, extent)
    }

    fn operands(&mut self, id: NodeId, call: &'a Call) -> Lowered<Operands<'a>> {
        let node = &self.graph.nodes[id];
        let is_pinned = self.supplies.given(node) == Given::Folds;
        let read = |(position, argument): (usize, &'a Argument)| match argument.view {
            View::Folded { .. } if is_pinned => self.pinned_state(id, position).map(|state| vec![state]),
            _ => self.read_all(id, &argument.reads),
        };
        let arguments: Vec<_> = call.arguments.iter().enumerate().map(read).collect();
        let window = self.read_all(id, call.window.iter().map(|(_, read)| read));
        let (keys, mask) =
            (self.read_all(id, &call.keys), self.read_all(id, call.mask.iter().filter(|_| !is_pinned)));
        // One value puts every row in one group, and in no order. So a default can make either optional.
        let has_rows = |(_, value): &Named<'_>| self.values[*value].extent != Extent::Scalar;
        let window = call.window.iter().map(|(setting, _)| *setting).zip(window?);
        let module = node.module.expect("a call is in a module");
        let (key_positions, keys) = keys?.into_iter().enumerate().filter(|(_, key)| has_rows(key)).unzip();
        let takes_whole =
            call.arguments.iter().any(|argument| matches!(argument.view, View::Column(_) | View::Table));
        Ok(Operands {
            call,
            step: StepOp {
                node: id,
                module,
                action: Action::Call,
                function: call.function,
                parameter: 0,
                yields: Yields::Values,
                ambient: call.ambient(),
                may_differ: call.may_differ(),
                is_cached_apart: self.request.caches && (takes_whole || call.cache.is_some()),
            },
            label: format!("`{}`", node.name),
            arguments: arguments.into_iter().collect::<Lowered<_>>()?,
            window: window.filter(|(setting, read)| *setting != Setting::Order || has_rows(read)).collect(),
            keys,
            key_positions,
            is_pinned,
            mask: mask?.pop(),
        })
    }

    fn call_for_rows(
        &mut self,
        id: NodeId,
        operands: &Operands<'_>,
        arguments: Vec<ValueId>,
        extent: Extent,
    ) -> Lowered {
        let (node, same_rows_as) = (&self.graph.nodes[id], &operands.call.same_rows_as);
        let kept: Vec<_> = same_rows_as.iter().map(|&argument| operands.arguments[argument][0]).collect();
        let kept_rows = self.common_extent(&kept, &operands.label, PAIRING_HINT)?;
        let kept_argument =
            same_rows_as.iter().zip(&kept).find(|(_, (_, value))| self.values[*value].extent == kept_rows);
        let yields = kept_argument.map_or(Yields::AnyRows, |(&argument, _)| Yields::RowsOf(argument));
        let rows = kept_rows.row_set().unwrap_or_else(|| self.row_set(Origin::Node(id)));
        let step = Op::Step(StepOp { yields, ..operands.step.clone() });
        let (ty, label) = (Some(node.returns.ty().clone()), operands.label.clone());
        if let Returns::Table(_) = node.returns {
            self.deferred_checks.push(format!("{label}: its columns, when it returns"));
        }

        let settle = Op::Settle { columns: node.returns.columns().to_vec() };
        let result = if extent == Extent::Scalar {
            let returned = self.values.add(step, arguments, Extent::Whole, ty.clone(), label);
            let whole = self.values.after(returned, settle, Extent::Whole, ty);
            self.values.replay(whole, rows)
        } else {
            let returned = self.values.add(step, arguments, extent, ty.clone(), label.clone());
            if operands.call.is_pure() {
                self.values.after(returned, settle, Extent::Rows(rows), ty)
            } else {
                let own_rows = kept_rows.row_set().unwrap_or_else(|| self.values.new_row_set(label));
                let settled = self.values.after(returned, settle, Extent::Rows(own_rows), ty);
                self.computed_once(settled, Extent::Rows(rows))
            }
        };
        Ok(if kept.is_empty() { self.values.anchor(result) } else { result })
    }

    /// Whether the scheduler can hold a value for a later pass by itself, and only if one needs it.
    fn is_on_source_rows(&self, value: ValueId) -> bool {
        let anchor = self.values[value].extent.row_set().and_then(|rows| self.values.row_sets[rows].anchor);
        anchor.is_none_or(|anchor| matches!(self.values[anchor].op, Op::Scan(_) | Op::Replay))
    }

    /// Holds all of a value, so that no second pass computes it again.
    fn computed_once(&mut self, value: ValueId, extent: Extent) -> ValueId {
        let whole = self.values.gather(value, None);
        extent.row_set().map_or(value, |rows| self.values.replay(whole, rows))
    }

    /// Refuses a scalar where rows are wanted, and a column where one value is.
    fn check_extents(&mut self, id: NodeId, operands: &Operands<'_>) -> Lowered<()> {
        let node = &self.graph.nodes[id];
        let runs_for_each_row = matches!(node.returns, Returns::Value(_)) && operands.call.effect.is_none();
        let views = operands.call.arguments.iter().map(|argument| Some(&argument.view));
        let arguments = views
            .zip(&operands.arguments)
            .flat_map(|(view, reads)| reads.iter().map(move |read| (view, read)));
        let seed = operands.call.draws.map(|position| &operands.arguments[position][0]);
        let lengths = operands.window.iter().filter(|(setting, _)| *setting != Setting::Order);
        for (view, &(name, value)) in
            arguments.chain(lengths.map(|(_, read)| read).chain(seed).map(|read| (None, read)))
        {
            let rows = self.values[value].extent.row_set().map(|rows| self.values.row_sets[rows].kind);
            let (takes, is, hint) = match (view, rows) {
                (None | Some(View::Value(_)), None) | (Some(View::Relation), _) => continue,
                (Some(View::Folded { .. }), _) if operands.is_pinned => continue,
                (Some(View::Value(_)), _) if runs_for_each_row => continue,
                (None, _) => (
                    "one value",
                    "a column",
                    "a window has one length, and draws one seed, for all rows".to_owned(),
                ),
                (Some(View::Value(_)), Some(crate::plan::RowKind::Items)) => (
                    "one value",
                    "a fan-out's items",
                    "for each item, return a `Vec` of records in place of a table".to_owned(),
                ),
                (Some(View::Value(_)), _) => ("one value", "a column", "take it as a `Column`".to_owned()),
                (_, Some(_)) => continue,
                _ => {
                    let is_input = self.graph.position(name).is_none_or(|id| self.graph.nodes[id].is_input());
                    let flag = if is_input { "input" } else { "override" };
                    ("rows", "one value", format!("give a column, such as --{flag} '{name}=[1,2,3]'"))
                }
            };
            let message =
                format!("{} takes {takes} from `{name}`, but that is {is}", self.graph.describe(node));
            return self.report(Error::new(ErrorKind::Graph, message).hint(hint));
        }
        Ok(())
    }
}
