//! Prints a query for a database, and vets the text again.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{self, Expr, Ident, Value, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, Whitespace};
use wadi_graph::{Error, ErrorKind, Result};

use super::dialect::Dialect;
use crate::syntax::{Survey, parse_query, unparsed};

/// Joined, they are the text again.
pub(super) fn tokens(sql: &str, dialect: Dialect) -> Result<Vec<Token>> {
    Tokenizer::new(dialect.syntax(), sql)
        .with_unescape(false)
        .tokenize()
        .map_err(|error| unparsed(error.into()))
}

/// A query's text, which is known to mean to the database what the query meant here.
pub(super) fn spell(mut ast: ast::Query, dialect: Dialect) -> Result<String> {
    struct Respell(Dialect, bool);

    impl VisitorMut for Respell {
        type Break = Infallible;

        fn pre_visit_value(&mut self, value: &mut ast::ValueWithSpan) -> ControlFlow<Infallible> {
            match &mut value.value {
                Value::SingleQuotedString(text) => *text = self.0.escape(text),
                Value::Number(..) | Value::Boolean(_) | Value::Null | Value::Placeholder(_) => {}
                _ => self.1 = false,
            }
            ControlFlow::Continue(())
        }

        fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<Infallible> {
            let is_odd = |c: char| {
                if ident.quote_style.is_some() {
                    "\"`\\\0".contains(c)
                } else {
                    !c.is_alphanumeric() && c != '_'
                }
            };
            self.1 &= !ident.value.contains(is_odd);
            ident.quote_style = ident.quote_style.and(self.0.quote("").chars().next());
            ControlFlow::Continue(())
        }

        /// Nulls count as greatest on every engine.
        fn pre_visit_order_by_expr(&mut self, key: &mut ast::OrderByExpr) -> ControlFlow<Infallible> {
            let is_descending = key.options.to_string().contains("DESC");
            key.options.nulls_first.get_or_insert(is_descending);
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
            // `- -1` would be printed as the start of a comment.
            if let Expr::UnaryOp { expr: inner, .. } = expr
                && matches!(**inner, Expr::UnaryOp { .. })
            {
                **inner = Expr::Nested(inner.clone());
            }
            ControlFlow::Continue(())
        }
    }

    let (before, mut respell) = (Survey::of(&ast)?, Respell(dialect, true));
    _ = ast.visit(&mut respell);
    let text = ast.to_string();
    // What is sent is checked again, so that no quirk of printing can add a table or a call.
    let is_comment = |token: &Token| {
        matches!(
            token,
            Token::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_))
        )
    };
    let after = Survey::of(&parse_query(&text, dialect.syntax())?)?;
    let adds_call = after.functions.difference(&before.functions).next().is_some();
    if !respell.1
        || after.tables != before.tables
        || adds_call
        || tokens(&text, dialect)?.iter().any(is_comment)
    {
        return Err(Error::new(
            ErrorKind::Denied,
            "its SQL has a string, a name or a type that a database might read another way",
        )
        .hint("use plain 'strings', and names with no quote marks or backslashes in them"));
    }
    Ok(text)
}
