//! Makes integer overflow an error. DataFusion would wrap round in `+`, `-`, `*` and `sum`.

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{ArrayRef, Datum};
use arrow_schema::{ArrowError, DataType};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::binary::BinaryTypeCoercer;
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator, ScalarUDF};
use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::function::pure;
use crate::syntax::parts;
use crate::syntax::rename::call;

/// Integers are summed as this. DataFusion adds ten digits, which is how the total is known afterwards.
const WIDE: DataType = DataType::Decimal128(21, 0);
const WIDE_TOTAL: DataType = DataType::Decimal128(31, 0);
/// Likewise, the digits in which decimals are summed when 128 bits have no room for ten more.
const LONG: u8 = 41;

fn narrowed(total: &DataType) -> DataType {
    match *total {
        WIDE_TOTAL => DataType::Int64,
        DataType::Decimal256(digits, scale) if digits == LONG + 10 => DataType::Decimal128(38, scale),
        _ => total.clone(),
    }
}

pub(super) fn register(state: &mut SessionState) -> Result<()> {
    let widened = |ty: &DataType| match ty {
        integer if integer.is_integer() || integer.is_null() => WIDE,
        &WIDE => DataType::Decimal128(22, 0),
        &DataType::Decimal128(29.., scale) => DataType::Decimal256(LONG, scale),
        &DataType::Decimal256(LONG, scale) => DataType::Decimal256(LONG + 1, scale),
        other => other.clone(),
    };
    let widen = move |arguments: &[ArrayRef]| {
        Ok(arrow_cast::cast(&arguments[0], &widened(arguments[0].data_type()))?)
    };
    let narrow = |arguments: &[ArrayRef]| -> Result<ArrayRef> {
        let Some(totals) = arguments[0]
            .as_primitive_opt::<Decimal128Type>()
            .filter(|_| *arguments[0].data_type() == WIDE_TOTAL)
        else {
            let strictly = arrow_cast::CastOptions { safe: false, ..Default::default() };
            return Ok(arrow_cast::cast_with_options(
                &arguments[0],
                &narrowed(arguments[0].data_type()),
                &strictly,
            )?);
        };
        let fit = |total: i128| {
            total
                .try_into()
                .map_err(|_| ArrowError::ArithmeticOverflow(format!("the sum {total} is past 64 bits")))
        };
        Ok(Arc::new(totals.try_unary::<_, Int64Type, _>(fit)?))
    };

    state.register_udf(Arc::new(pure("wadi_widen", 1, move |types| widened(&types[0]), widen)))?;
    state.register_udf(Arc::new(pure("wadi_narrow", 1, |types| narrowed(&types[0]), narrow)))?;
    state.register_function_rewrite(Arc::new(Checked))
}

/// `sum(x)` becomes `wadi_narrow(sum(wadi_widen(x)))`, which changes nothing unless `x` is an integer or a long decimal.
pub(super) fn widen_sum(expr: &mut ast::Expr) {
    if let ast::Expr::Function(function) = expr
        && parts(&function.name) == ["sum"]
        && let FunctionArguments::List(list) = &mut function.args
        && let [FunctionArg::Unnamed(FunctionArgExpr::Expr(term))] = &mut list.args[..]
    {
        *term = call("wadi_widen", [term.clone()]);
        *expr = call("wadi_narrow", [expr.clone()]);
    }
}

#[derive(Debug)]
struct Checked;

type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>;

static OPERATORS: LazyLock<[(Operator, ScalarUDF); 3]> = LazyLock::new(|| {
    let kernels: [(_, _, Kernel); 3] = [
        (Operator::Plus, "plus", numeric::add),
        (Operator::Minus, "minus", numeric::sub),
        (Operator::Multiply, "times", numeric::mul),
    ];
    kernels.map(|(operator, name, kernel)| {
        (operator, pure(name, 2, |types| types[0].clone(), move |both| Ok(kernel(&both[0], &both[1])?)))
    })
});

static NEGATE: LazyLock<ScalarUDF> =
    LazyLock::new(|| pure("negate", 1, |types| types[0].clone(), |only| Ok(numeric::neg(&only[0])?)));

impl FunctionRewrite for Checked {
    fn name(&self) -> &str {
        "checked_integers"
    }

    fn rewrite(&self, expr: Expr, schema: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        let checked = match &expr {
            Expr::Negative(inner) if inner.get_type(schema)?.is_integer() => {
                Some(NEGATE.call(vec![(**inner).clone()]))
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                match OPERATORS.iter().find(|(operator, _)| operator == op) {
                    Some((_, function)) => {
                        let (a, b) =
                            BinaryTypeCoercer::new(&left.get_type(schema)?, op, &right.get_type(schema)?)
                                .get_input_types()?;
                        let both = || {
                            [left, right]
                                .map(|side| side.clone().cast_to(&a, schema))
                                .into_iter()
                                .collect::<Result<_>>()
                        };
                        (a.is_integer() && a == b).then(both).transpose()?.map(|both| function.call(both))
                    }
                    None => None,
                }
            }
            _ => None,
        };
        Ok(checked.map_or(Transformed::no(expr), Transformed::yes))
    }
}
