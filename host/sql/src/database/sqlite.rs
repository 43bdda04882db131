//! SQLite has no dates, decimals or NaN, and puts something else in their place without a word.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_schema::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Operator};
use wadi_graph::{Error, ErrorKind, Result};

fn is_foreign(ty: &DataType) -> bool {
    ty.is_temporal() || ty.is_decimal()
}

/// Such columns can be passed on, sorted, and compared with each other or with `'2024-01-31'`.
/// That is so only for a query that has no `CAST` to such a type, which the plan does not show.
pub(crate) fn would_miscompute(plan: &LogicalPlan) -> bool {
    let mut found = false;
    _ = plan.apply_with_subqueries(|step| {
        let mut schema = DFSchema::empty();
        step.inputs().iter().for_each(|input| schema.merge(input.schema()));
        let has_foreign_type = |expr: &Expr| expr.get_type(&schema).is_ok_and(|ty| is_foreign(&ty));
        let computes = |expr: &Expr| {
            Ok(match expr {
                Expr::Cast(cast)
                    if is_plain_date(&cast.expr) && cast.field.data_type() == &DataType::Date32 =>
                {
                    false
                }
                Expr::Cast(_) | Expr::TryCast(_) => has_foreign_type(expr),
                Expr::BinaryExpr(both) if both.op.is_numerical_operators() => {
                    let divides = matches!(both.op, Operator::Divide | Operator::Modulo);
                    has_foreign_type(&both.left)
                        || has_foreign_type(&both.right)
                        || (divides && may_be_zero(&both.right))
                }
                _ => false,
            })
        };
        found |= step.expressions().iter().any(|expr| expr.exists(computes).unwrap_or(true));
        Ok(TreeNodeRecursion::Continue)
    });
    found
}

fn is_plain_date(expr: &Expr) -> bool {
    let Expr::Literal(ScalarValue::Utf8(Some(text)), _) = expr else { return false };
    text.replace(|c: char| c.is_ascii_digit(), "0") == "0000-00-00"
}

/// SQLite would give null, where other engines fail or give infinity.
fn may_be_zero(divisor: &Expr) -> bool {
    match divisor {
        Expr::Cast(cast) if cast.field.data_type().is_floating() => may_be_zero(&cast.expr),
        Expr::Literal(value, _) => {
            ScalarValue::new_zero(&value.data_type()).ok().is_none_or(|zero| zero == *value)
        }
        _ => true,
    }
}

pub(super) fn without_nan(batch: RecordBatch) -> Result<RecordBatch> {
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let doubles = column.as_primitive_opt::<Float64Type>().into_iter().flatten().flatten();
        let singles = column.as_primitive_opt::<Float32Type>().into_iter().flatten().flatten();
        if doubles.chain(singles.map(f64::from)).any(f64::is_nan) {
            let message = format!("`{}` has NaN, which SQLite would turn into null", field.name());
            return Err(Error::new(ErrorKind::Data, message));
        }
    }
    Ok(batch)
}
