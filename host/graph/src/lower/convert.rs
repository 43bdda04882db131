//! Getting a value as the type that its reader takes.

use super::Lowering;
use super::values::{Derived, Op, ValueId};
use crate::Type;
use crate::plan::{HostOp, Part};

impl Lowering<'_> {
    pub(super) fn convert(&mut self, value: ValueId, to: &Type) -> ValueId {
        let extent = self.values[value].extent;
        match (&self.values[value].ty, to) {
            (Some(from), _) if from == to => value,
            // Field by field, so that a scan reads only these columns.
            (Some(Type::Table), Type::Record(fields)) => {
                let inputs =
                    fields.iter().map(|field| self.field(value, &field.name, Some(&field.ty))).collect();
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

    /// A table's column or a record's field. With no type, it is taken as it comes.
    pub(super) fn field(&mut self, parent: ValueId, name: &str, ty: Option<&Type>) -> ValueId {
        if let Op::Scan(scan) = self.values[parent].op {
            self.scans[scan].expects.push((name.to_owned(), ty.cloned()));
        }
        let column = self.values.once(parent, Derived::Field(name.to_owned()), |values| {
            let label = format!("the column `{name}` of {}", values[parent].label);
            values.add(
                Op::Host(HostOp::Field(name.to_owned())),
                vec![parent],
                values[parent].extent,
                None,
                label,
            )
        });
        ty.map_or(column, |ty| self.convert(column, ty))
    }
}
