//! Lowers the parameters that see many rows while they stream: windows and folds, by key or not.

use super::call::Operands;
use super::pins::Fold;
use super::read::{Named, PAIRING_HINT};
use super::rows::Origin;
use super::values::{Derived, Extent, Op, StepOp, ValueId};
use super::{Lowered, Lowering};
use crate::plan::{Action, HostOp, RowKind};
use crate::{Setting, Type};

fn view_of(element: Type) -> Option<Type> {
    Some(Type::Window(Box::new(element)))
}

impl Lowering<'_> {
    /// Numbers each row's key, in order of first appearance. Every pass over the rows agrees on them.
    pub(super) fn groups(&mut self, keys: &[ValueId]) -> ValueId {
        self.values.once(keys[0], Derived::Grouped(keys.to_vec()), |values| {
            let (extent, label) = (values[keys[0]].extent, values[keys[0]].label.clone());
            let local = values.add(Op::Host(HostOp::Group), keys.to_vec(), extent, None, label);
            values.after(local, Op::Host(HostOp::Number), extent, None)
        })
    }

    /// Rows in their own order stream. Any other order needs all of them first.
    pub(super) fn frame(&mut self, operands: &Operands<'_>, column: Named<'_>, element: &Type) -> Lowered {
        let order =
            operands.window.iter().find(|(setting, _)| *setting == Setting::Order).map(|&(_, order)| order);
        let along: Vec<_> = [column].into_iter().chain(order).chain(operands.keys.iter().copied()).collect();
        let extent = self.common_extent(&along, &operands.label, PAIRING_HINT)?;
        if let (None, Some(rows)) = (order, extent.row_set()) {
            self.ordered.push((rows, format!("the window of {}", operands.label)));
        }
        let gathers = order.is_some() && !operands.call.is_sorted;
        let place = |lowering: &mut Self, value: ValueId| match lowering.spread(value, extent) {
            rows if gathers => lowering.values.gather(rows, None),
            rows => rows,
        };

        let (mut settings, mut inputs) = (Vec::new(), vec![place(self, column.1)]);
        for &(setting, (_, value)) in &operands.window {
            settings.push(setting);
            inputs.push(place(self, value));
        }
        let keys: Vec<_> = operands.keys.iter().map(|&(_, key)| place(self, key)).collect();
        if !keys.is_empty() {
            settings.push(Setting::Groups);
            inputs.push(self.groups(&keys));
        }
        let is_order_typed = order.is_some_and(|(_, order)| self.values[order].ty.is_some());
        let key = Derived::Framed(settings.iter().copied().zip(inputs[1..].iter().copied()).collect());
        Ok(self.values.once(inputs[0], key, |values| {
            let op = Op::Host(HostOp::Frame {
                element: element.clone(),
                settings,
                sorts: gathers,
                is_order_typed,
            });
            let (ty, label) = (view_of(element.clone()), format!("the window of {}", operands.label));
            let Some(rows) = extent.row_set().filter(|_| gathers) else {
                return values.add(op, inputs, extent, ty, label);
            };
            let whole = values.add(op, inputs, Extent::Whole, ty, label);
            values.replay(whole, rows)
        }))
    }

    /// The merged state, and the groups if there is one for each.
    pub(super) fn fold(
        &mut self,
        operands: &Operands<'_>,
        parameter: usize,
        accumulator: u32,
    ) -> Lowered<(ValueId, Option<ValueId>)> {
        let columns = &operands.arguments[parameter];
        // With keys, all of a node's folds go along the same rows, so that they have the same groups.
        let folded = operands.folded().filter(|_| !operands.keys.is_empty()).flatten();
        let along: Vec<_> =
            columns.iter().chain(folded).chain(&operands.keys).chain(&operands.mask).copied().collect();
        let extent = self.common_extent(&along, &operands.label, PAIRING_HINT)?;
        let mut lay = |named: &[Named<'_>]| {
            named.iter().map(|&(_, value)| self.lay_along(value, extent)).collect::<Vec<_>>()
        };
        let (mut inputs, keys, mask) = (lay(columns), lay(&operands.keys), lay(operands.mask.as_slice()));
        let groups = (!keys.is_empty()).then(|| self.groups(&keys));

        let label = format!("the fold of {}", operands.label);
        let chosen_by: Vec<_> = groups.into_iter().chain(mask).collect();
        let action = if chosen_by.is_empty() { Action::Update } else { Action::UpdateGroups };
        if let Some(&first) = chosen_by.first() {
            let members = self.values.once(first, Derived::Members(chosen_by.clone()), |values| {
                values.add(Op::Host(HostOp::Members), chosen_by, extent, Some(Type::U32), label.clone())
            });
            inputs.insert(0, members);
        }
        let step = |action| StepOp { action, parameter: parameter as u32, ..operands.step.clone() };
        let key = Derived::Folded { module: operands.step.module, accumulator, columns: inputs.clone() };
        let state = self.values.once(inputs[0], key, |values| {
            let states = values.add(Op::Step(step(action)), inputs, extent, Some(Type::Bytes), label.clone());
            if let Some(groups) = groups {
                return values.add(
                    Op::Reduce(step(Action::Merge)),
                    vec![groups, states],
                    Extent::Whole,
                    Some(Type::Bytes),
                    label,
                );
            }
            let (states, list) =
                (values.gather(states, Some(operands.step.module)), Type::List(Box::new(Type::Bytes)));
            let states =
                values.after(states, Op::Host(HostOp::Listify(Type::Bytes)), Extent::Scalar, Some(list));
            values.after(states, Op::Step(step(Action::Merge)), Extent::Scalar, Some(Type::Bytes))
        });
        let fold = Fold {
            state,
            step: step(action),
            groups: groups.map(|groups| (groups, operands.key_positions.clone())),
        };
        self.folds.insert((operands.step.node, parameter), fold);
        Ok((state, groups))
    }

    /// A state as its parameter takes it. With `groups`, each row sees that of its own.
    pub(super) fn view(&mut self, state: ValueId, groups: Option<ValueId>) -> ValueId {
        self.values.once(state, Derived::Viewed(groups), |values| {
            let (extent, label) = (values[groups.unwrap_or(state)].extent, values[state].label.clone());
            values.add(
                Op::Host(HostOp::View),
                [state].into_iter().chain(groups).collect(),
                extent,
                view_of(Type::Bytes),
                label,
            )
        })
    }

    /// The groups' states as rows, so that a node that reads nothing else runs once for each key.
    pub(super) fn group_rows(&mut self, states: ValueId, groups: ValueId) -> ValueId {
        let rows = self.row_set(Origin::Groups(groups));
        self.values.row_sets[rows].kind = RowKind::Groups;
        self.values.once(states, Derived::Spread(rows), |values| values.replay(states, rows))
    }

    /// Lands each group's result on its rows.
    pub(super) fn land(&mut self, results: ValueId, groups: ValueId) -> ValueId {
        let (ty, label) = (self.values[results].ty.clone(), self.values[results].label.clone());
        let inputs = vec![self.values.gather(results, None), groups];
        self.values.add(Op::Host(HostOp::Land), inputs, self.values[groups].extent, ty, label)
    }
}
