//! Gives a query's tables names of the host's choosing, and its columns names that every engine agrees on.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, ObjectName,
    SelectItem, SetExpr, TableAlias, TableFactor, VisitMut, VisitorMut,
};
use wadi_engine::column_key;

use super::{Survey, normal, parts};

/// Every table gets a new name, so that however an engine reads scopes and letter case, none is a real one.
pub(crate) fn rename_tables(
    query: &mut ast::Query,
    survey: &Survey,
    inputs: HashMap<Vec<String>, String>,
    unique: &dyn Fn(&str) -> String,
) {
    struct Rename<'a> {
        is_outside: std::slice::Iter<'a, bool>,
        inputs: HashMap<Vec<String>, String>,
        own: HashMap<String, String>,
        unique: &'a dyn Fn(&str) -> String,
    }

    impl Rename<'_> {
        fn own(&mut self, name: &Ident) -> Ident {
            Ident::new(self.own.entry(normal(name)).or_insert_with_key(|name| (self.unique)(name)).clone())
        }
    }

    impl VisitorMut for Rename<'_> {
        type Break = Infallible;

        fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Infallible> {
            for cte in query.with.iter_mut().flat_map(|with| &mut with.cte_tables) {
                cte.alias.name = self.own(&cte.alias.name);
            }
            ControlFlow::Continue(())
        }

        fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Infallible> {
            if let TableFactor::Table { name, alias, args: None, .. } = table {
                let last =
                    name.0.last().and_then(|part| part.as_ident()).cloned().unwrap_or_else(|| Ident::new(""));
                let input = self
                    .is_outside
                    .next()
                    .filter(|&&is_outside| is_outside)
                    .and(self.inputs.get(&parts(name)));
                *name = input.map(Ident::new).unwrap_or_else(|| self.own(&last)).into();
                alias.get_or_insert(TableAlias { explicit: true, name: last, columns: Vec::new(), at: None });
            }
            ControlFlow::Continue(())
        }
    }

    _ = query.visit(&mut Rename {
        is_outside: survey.is_outside.iter(),
        inputs,
        own: HashMap::new(),
        unique,
    });
}

/// `sum(amount)` with no alias is `sum_amount`. Each engine would call it something else.
pub(crate) fn name_columns(query: &mut ast::Query) {
    let mut body = &mut *query.body;
    let select = loop {
        body = match body {
            SetExpr::Select(select) => break select,
            SetExpr::SetOperation { left, .. } => left,
            SetExpr::Query(inner) => &mut inner.body,
            _ => return,
        };
    };
    for item in &mut select.projection {
        if let SelectItem::UnnamedExpr(expr) = item
            && !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
        {
            let name: String = column_key(&expr.to_string()).chars().take(60).collect();
            *item = SelectItem::ExprWithAlias { alias: Ident::with_quote('"', name), expr: expr.clone() };
        }
    }
}

/// Visits each expression after those inside it.
pub(crate) fn each_expr(query: &mut ast::Query, mut visit: impl FnMut(&mut Expr)) {
    _ = ast::visit_expressions_mut(query, |expr| {
        visit(expr);
        ControlFlow::<Infallible>::Continue(())
    });
}

pub(crate) fn call(function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let args =
        arguments.into_iter().map(|argument| FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))).collect();
    Expr::Function(ast::Function {
        name: ObjectName::from(Ident::new(function)),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}

/// The name in `$name`.
pub(crate) fn value_name(expr: &Expr) -> Option<&str> {
    let Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(text), .. }) = expr else {
        return None;
    };
    text.strip_prefix('$')
}
