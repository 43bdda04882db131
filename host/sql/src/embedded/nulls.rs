//! Types a column that has no values for the functions that DataFusion cannot run on one.

use arrow_schema::{DataType, TimeUnit};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{Expr, ExprSchemable};

#[derive(Debug)]
pub(super) struct TypedNulls;

impl FunctionRewrite for TypedNulls {
    fn name(&self) -> &str {
        "typed_nulls"
    }

    fn rewrite(&self, mut expr: Expr, schema: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        let (name, arguments) = match &mut expr {
            Expr::AggregateFunction(call) => (call.func.name(), &mut call.params.args),
            Expr::WindowFunction(call) => (call.fun.name(), &mut call.params.args),
            Expr::ScalarFunction(call) => (call.func.name(), &mut call.args),
            _ => return Ok(Transformed::no(expr)),
        };
        let ty = match name {
            "avg" => DataType::Float64,
            "date_part" | "date_trunc" => DataType::Timestamp(TimeUnit::Nanosecond, None),
            _ => return Ok(Transformed::no(expr)),
        };
        match arguments.last_mut() {
            Some(value) if value.get_type(schema)?.is_null() => {
                *value = value.clone().cast_to(&ty, schema)?
            }
            _ => return Ok(Transformed::no(expr)),
        }
        Ok(Transformed::yes(expr))
    }
}
