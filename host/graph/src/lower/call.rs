//! Lowers a call of a module's function.

use super::rows::Origin;
use super::values::{Derived, Extent, Op, StepOp, ValueId, Yields};
use super::{Lowered, Lowering};
use crate::descriptor::{Returns, View};
use crate::plan::{Action, HostOp, Scan, ScanOrigin};
use crate::{Call, Error, ErrorKind, NodeId, Type};

const JOIN_HINT: &str = "rows pair up only within one file, query or table, even at equal length; a node that \
                         keeps its input's rows says so with `#[node(per_row)]`";

impl Lowering<'_> {
    pub(super) fn call(&mut self, id: NodeId, call: &Call) -> Lowered {
        let node = &self.graph.nodes[id];
        let read: Vec<_> =
            (0..node.dependencies.len()).map(|position| self.dependency(id, position)).collect();
        let read = read.into_iter().collect::<Lowered<Vec<_>>>()?;
        self.check_extents(id, call, &read)?;
        let streaming = call.arguments.iter().filter(|argument| argument.view.streams());
        let extent = self.shared_extent(id, streaming.map(|argument| argument.dependencies.start), &read)?;
        let arguments = (0..call.arguments.len()).map(|parameter| self.argument(id, call, parameter, &read));
        let arguments = arguments.collect::<Lowered<Vec<_>>>()?;

        let label = format!("`{}`", node.name);
        let step = |yields| Op::Step(StepOp { yields, ..self.step(id, call, Action::Call, 0) });
        match &node.returns {
            Returns::Value(ty) => {
                Ok(self.values.add(step(Yields::Values), arguments, extent, Some(ty.clone()), label))
            }
            Returns::Deferred(columns) => {
                let description =
                    self.values.add(step(Yields::Values), arguments, extent, Some(Type::String), label);
                let expects = columns.iter().map(|column| (column.name.clone(), Some(column.ty.clone())));
                self.scans.push(Scan { origin: ScanOrigin::Deferred(id), expects: expects.collect() });
                self.deferred_checks
                    .push(format!("`{}`: its URL, grant and columns, when it is opened", node.name));
                let (scan, rows) = (Op::Scan(self.scans.len() - 1), self.row_set(Origin::Node(id)));
                let table = self.values.after(description, scan, Extent::Rows(rows), Some(Type::Table));
                Ok(self.values.anchor(table))
            }
            Returns::Column(_) | Returns::Table(_) => self.call_for_rows(id, call, &read, arguments, extent),
        }
    }

    fn call_for_rows(
        &mut self,
        id: NodeId,
        call: &Call,
        read: &[ValueId],
        arguments: Vec<ValueId>,
        extent: Extent,
    ) -> Lowered {
        let node = &self.graph.nodes[id];
        let kept = self.shared_extent(id, call.same_rows_as.iter().copied(), read)?.row_set();
        let rows = kept.unwrap_or_else(|| self.row_set(Origin::Node(id)));
        let kept_argument = call
            .arguments
            .iter()
            .position(|argument| call.same_rows_as.contains(&argument.dependencies.start));
        let yields = kept_argument.map_or(Yields::AnyRows, Yields::RowsOf);
        let step = Op::Step(StepOp { yields, ..self.step(id, call, Action::Call, 0) });
        let (ty, label) = (Some(node.returns.ty().clone()), format!("`{}`", node.name));
        if let Returns::Table(_) = node.returns {
            self.deferred_checks.push(format!("{label}: its columns, when it returns"));
        }

        let settle = Op::Settle { columns: node.returns.columns().to_vec() };
        let result = if extent == Extent::Scalar {
            let returned = self.values.add(step, arguments, Extent::Whole, ty.clone(), label);
            let whole = self.values.after(returned, settle, Extent::Whole, ty);
            self.values.replay(whole, rows)
        } else {
            let returned = self.values.add(step, arguments, extent, ty.clone(), label);
            self.values.after(returned, settle, Extent::Rows(rows), ty)
        };
        Ok(if kept.is_some() { result } else { self.values.anchor(result) })
    }

    /// Refuses a scalar where rows are wanted, and a column where one value is.
    fn check_extents(&mut self, id: NodeId, call: &Call, read: &[ValueId]) -> Lowered<()> {
        let node = &self.graph.nodes[id];
        for argument in &call.arguments {
            for position in argument.dependencies.clone() {
                let name = &node.dependencies[position].name;
                let is_scalar = self.values[read[position]].extent == Extent::Scalar;
                let (takes, is, hint) = match argument.view {
                    View::Value(_) if is_scalar || matches!(node.returns, Returns::Value(_)) => continue,
                    View::Value(_) => ("one value", "a column", "take it as a `Column`".to_owned()),
                    _ if !is_scalar => continue,
                    _ => ("rows", "one value", format!("give a column, such as --input '{name}=[1,2,3]'")),
                };
                let message =
                    format!("{} takes {takes} from `{name}`, but that is {is}", self.graph.describe(node));
                return self.report(Error::new(ErrorKind::Graph, message).hint(hint));
            }
        }
        Ok(())
    }

    pub(super) fn shared_extent(
        &mut self,
        id: NodeId,
        positions: impl Iterator<Item = usize>,
        read: &[ValueId],
    ) -> Lowered<Extent> {
        let node = &self.graph.nodes[id];
        let named: Vec<_> =
            positions.map(|position| (node.dependencies[position].name.as_str(), read[position])).collect();
        self.common_extent(&named, &format!("`{}`", node.name), JOIN_HINT)
    }

    fn argument(&mut self, id: NodeId, call: &Call, parameter: usize, read: &[ValueId]) -> Lowered {
        let argument = &call.arguments[parameter];
        let value = read[argument.dependencies.start];
        Ok(match (&argument.view, &call.window) {
            (View::Column(_) | View::Table, _) => self.values.gather(value, self.graph.nodes[id].module),
            (View::Folded { accumulator, .. }, _) => self.fold(id, call, parameter, *accumulator, read)?,
            (View::Window(ty), Some(window)) => {
                self.values.once(value, Derived::Framed(window.rows.get()), |values| {
                    let frame = Op::Host(HostOp::Frame(window.clone(), ty.clone()));
                    values.after(value, frame, values[value].extent, Some(Type::Window(Box::new(ty.clone()))))
                })
            }
            _ => value,
        })
    }

    /// Each morsel leaves a state. One call merges them in order.
    fn fold(
        &mut self,
        id: NodeId,
        call: &Call,
        parameter: usize,
        accumulator: u32,
        read: &[ValueId],
    ) -> Lowered {
        let positions = call.arguments[parameter].dependencies.clone();
        let extent = self.shared_extent(id, positions.clone(), read)?;
        let columns = &read[positions];
        let (update, merge) =
            (self.step(id, call, Action::Update, parameter), self.step(id, call, Action::Merge, parameter));
        let label = format!("the fold of `{}`", self.graph.nodes[id].name);
        let key =
            Derived::Folded { module: update.module, accumulator, other_columns: columns[1..].to_vec() };
        Ok(self.values.once(columns[0], key, |values| {
            let module = Some(update.module);
            let states = values.add(Op::Step(update), columns.to_vec(), extent, Some(Type::Bytes), label);
            let states = values.gather(states, module);
            let list = Some(Type::List(Box::new(Type::Bytes)));
            let states = values.after(states, Op::Host(HostOp::Listify(Type::Bytes)), Extent::Scalar, list);
            values.after(states, Op::Step(merge), Extent::Scalar, Some(Type::Bytes))
        }))
    }

    fn step(&self, node: NodeId, call: &Call, action: Action, parameter: usize) -> StepOp {
        let module = self.graph.nodes[node].module.expect("a call is in a module");
        StepOp {
            node,
            module,
            action,
            function: call.function,
            parameter: parameter as u32,
            yields: Yields::Values,
        }
    }
}
