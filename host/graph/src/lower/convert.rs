//! Getting a value, or a part of one, as the type that its reader takes.

use super::Lowering;
use super::values::{Derived, Op, ValueId};
use crate::plan::{Expectation, HostOp, Part, ScanOrigin};
use crate::{Field, Type};

impl Lowering<'_> {
    pub(super) fn convert(&mut self, value: ValueId, to: &Type) -> ValueId {
        let extent = self.values[value].extent;
        match (&self.values[value].ty, to) {
            (_, Type::Any) => value,
            (Some(from), _) if from == to => value,
            // Field by field, so that a scan reads only these columns.
            (Some(Type::Table), Type::Record(fields)) => {
                let inputs = fields
                    .iter()
                    .map(|field| self.field(value, &field.name, Some(&field.ty), None))
                    .collect();
                let parts =
                    fields.iter().map(|field| Part { name: field.name.clone(), ty: Some(field.ty.clone()) });
                let op = Op::Host(HostOp::Assemble(parts.collect()));
                self.values.once(value, Derived::Converted(to.clone()), |values| {
                    let table = values.add(op, inputs, extent, None, values[value].label.clone());
                    values.after(table, Op::Host(HostOp::Convert(to.clone())), extent, Some(to.clone()))
                })
            }
            _ => self.values.once(value, Derived::Converted(to.clone()), |values| {
                values.after(value, Op::Host(HostOp::Convert(to.clone())), extent, Some(to.clone()))
            }),
        }
    }

    /// A table's column or a record's field, or else `fill` on every row. With no type, it is taken as it comes.
    pub(super) fn field(
        &mut self,
        parent: ValueId,
        name: &str,
        ty: Option<&Type>,
        fill: Option<ValueId>,
    ) -> ValueId {
        if let Some(column) = fill.is_none().then(|| self.looked_up_field(parent, name, ty)).flatten() {
            return column;
        }
        self.expect(parent, name, ty, fill.is_none());
        let column = self.values.once(parent, Derived::Field(name.to_owned(), fill), |values| {
            let label = format!("the column `{name}` of {}", values[parent].label);
            let inputs = [parent].into_iter().chain(fill).collect();
            values.add(Op::Host(HostOp::Field(name.to_owned())), inputs, values[parent].extent, None, label)
        });
        ty.map_or(column, |ty| self.convert(column, ty))
    }

    /// Tells a scan what is read from it. Other tables have their types already.
    pub(super) fn expect(&mut self, table: ValueId, name: &str, ty: Option<&Type>, is_required: bool) {
        let Op::Scan(mut scan) = self.values[table].op else { return };
        if let ScanOrigin::Filtered { of, .. } = self.scans[scan].origin {
            scan = of;
        }
        self.scans[scan].expects.push(Expectation { name: name.to_owned(), ty: ty.cloned(), is_required });
    }

    /// The table, once it is known to have these columns.
    pub(super) fn promise(&mut self, table: ValueId, columns: &[Field]) -> ValueId {
        if columns.is_empty() || matches!(self.values[table].op, Op::Scan(_)) {
            columns.iter().for_each(|column| self.expect(table, &column.name, Some(&column.ty), true));
            return table;
        }
        self.values.after(
            table,
            Op::Settle { columns: columns.to_vec() },
            self.values[table].extent,
            Some(Type::Table),
        )
    }
}
