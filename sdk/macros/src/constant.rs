//! The expressions that an attribute can hold, as JSON.

use serde_json::{Map, Value, json};
use syn::ext::IdentExt;
use syn::{Error, Expr, ExprCall, Lit, Member, RangeLimits, Result, UnOp};

/// JSON spells a name as a string, so where either could stand, a string literal is marked as a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Strings {
    Text,
    Values,
}

fn unsupported(expression: &Expr) -> Error {
    Error::new_spanned(expression, "expected a literal, a name, `None`, a range or a list")
}

pub fn constant(expression: &Expr, strings: Strings) -> Result<Value> {
    let number = |digits: &str| serde_json::from_str(digits).map_err(|_| unsupported(expression));
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) if strings == Strings::Values => Ok(json!({ "value": text.value() })),
            Lit::Str(text) => Ok(text.value().into()),
            Lit::Bool(flag) => Ok(flag.value.into()),
            Lit::Int(integer) => number(integer.base10_digits()),
            Lit::Float(float) => Ok(float.base10_parse::<f64>()?.into()),
            _ => Err(unsupported(expression)),
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            number(&format!("-{}", constant(&unary.expr, strings)?))
        }
        Expr::Path(path) if path.path.is_ident("None") => Ok(Value::Null),
        Expr::Path(_) | Expr::Field(_) => name(expression).map(Value::String),
        Expr::Array(array) => array.elems.iter().map(|element| constant(element, strings)).collect(),
        Expr::Range(range) => {
            let end = if let RangeLimits::Closed(_) = range.limits { "max" } else { "below" };
            let given = [("min", &range.start), (end, &range.end)].into_iter();
            let bounds = given.filter_map(|(key, bound)| Some((key, bound.as_ref()?)));
            bounds.map(|(key, bound)| Ok((key, constant(bound, Strings::Text)?))).collect()
        }
        Expr::Call(call) => form(call, strings),
        Expr::Group(group) => constant(&group.expr, strings),
        _ => Err(unsupported(expression)),
    }
}

/// `fit` or `svm.fit`
fn name(expression: &Expr) -> Result<String> {
    match expression {
        Expr::Path(path) => {
            Ok(path.path.get_ident().ok_or_else(|| unsupported(expression))?.unraw().to_string())
        }
        Expr::Field(field) => match &field.member {
            Member::Named(member) => Ok(format!("{}.{}", name(&field.base)?, member.unraw())),
            Member::Unnamed(_) => Err(unsupported(expression)),
        },
        _ => Err(unsupported(expression)),
    }
}

/// `config(key)`, `node("season_*")`, `value([1, 2])` or `group(key = node, ...)`
fn form(call: &ExprCall, strings: Strings) -> Result<Value> {
    let member = |argument: &Expr| match argument {
        Expr::Assign(entry) => Ok((name(&entry.left)?, constant(&entry.right, strings)?)),
        other => Err(Error::new_spanned(other, "expected `key = node`")),
    };
    let inner = match call.args.first() {
        Some(only) if call.args.len() == 1 && !matches!(only, Expr::Assign(_)) => {
            constant(only, Strings::Text)?
        }
        _ => call.args.iter().map(member).collect::<Result<Map<_, _>>>()?.into(),
    };
    Ok(json!({ name(&call.func)?: inner }))
}
