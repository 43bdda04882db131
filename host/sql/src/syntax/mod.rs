//! Reads a query, and refuses all that is more than a read of tables.

pub(crate) mod rename;
pub(crate) mod views;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    self, Expr, Ident, ObjectName, SetExpr, TableFactor, Value, Visit, Visitor,
};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use indexmap::IndexSet;
use wadi_graph::{Error, ErrorKind, Result};

/// These bound how deep code that walks a query can recurse.
const MOST_TOKENS: usize = 50_000;
const DEEPEST: usize = 256;
const MOST_SELECTS: usize = 512;
/// A `WITH` is planned once for each use, so a few lines could ask for any number of parts.
const MOST_READS: usize = 4096;

/// They make rows from their arguments alone.
const TABLE_FUNCTIONS: [&str; 3] = ["generate_series", "range", "unnest"];

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Graph, message)
}

pub(crate) fn unparsed(error: ParserError) -> Error {
    invalid("its SQL cannot be read").cause(error.to_string().trim_start_matches("sql parser error: "))
}

/// Reads all of the text as one thing.
fn parse<T>(
    text: &str,
    dialect: &dyn Dialect,
    read: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
) -> Result<T> {
    let tokens =
        Tokenizer::new(dialect, text).tokenize_with_location().map_err(|error| unparsed(error.into()))?;
    if tokens.iter().filter(|token| !matches!(token.token, Token::Whitespace(_))).count() > MOST_TOKENS {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("its SQL has more than {MOST_TOKENS} words and signs"),
        ));
    }
    let mut parser = Parser::new(dialect).with_tokens_with_locations(tokens);
    let parsed = read(&mut parser).map_err(unparsed)?;
    while parser.consume_token(&Token::SemiColon) {}
    parser.expect_token(&Token::EOF).map_err(unparsed).map(|_| parsed)
}

pub(crate) fn parse_query(text: &str, dialect: &dyn Dialect) -> Result<ast::Query> {
    match parse(text, dialect, |parser| parser.parse_statement())? {
        ast::Statement::Query(query) => Ok(*query),
        _ => Err(not_a_query()),
    }
}

pub(crate) fn parse_predicate(text: &str) -> Result<Expr> {
    parse(text, &GenericDialect, |parser| parser.parse_expr())
}

fn not_a_query() -> Error {
    Error::new(ErrorKind::Denied, "its SQL may only be a query").hint("to write a table, use a saver")
}

/// An identifier as SQL compares it: in lower case, unless it has quotes.
pub(crate) fn normal(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_lowercase() }
}

pub(crate) fn parts(name: &ObjectName) -> Vec<String> {
    name.0.iter().map(|part| part.as_ident().map(normal).unwrap_or_default()).collect()
}

/// What a query names outside itself.
#[derive(Default)]
pub(crate) struct Survey {
    /// Those that none of its own `WITH`s define.
    pub tables: IndexSet<Vec<String>>,
    /// For each place that names a table, in order, whether it is one of those.
    pub is_outside: Vec<bool>,
    pub functions: IndexSet<String>,
    /// Without their `$`.
    pub values: IndexSet<String>,
    pub selects: usize,
    /// Whether it picks among rows that may tie, so that another run may pick others.
    pub picks: bool,
    pub has_field_access: bool,
    /// `EXCEPT ALL` or `INTERSECT ALL`.
    pub counts_duplicates: bool,
    /// Whether it casts to more than text, an integer or a float.
    pub casts_to_rich_type: bool,
    pub reads: Reads,
    in_scope: Vec<(String, Reads)>,
    open: Vec<Open>,
    depth: usize,
}

/// How often a query reads each of `tables`, with its `WITH`s written out. `None` counts its own parts.
pub(crate) type Reads = BTreeMap<Option<usize>, usize>;

/// A query that is being visited.
struct Open {
    /// How many names were in scope before it.
    names: usize,
    withs: Vec<(*const ast::Query, String)>,
    reads: Reads,
}

fn add(reads: &mut Reads, more: &Reads) {
    more.iter().for_each(|(table, count)| *reads.entry(*table).or_default() += count);
}

impl Survey {
    pub fn of(query: &ast::Query) -> Result<Self> {
        let mut survey = Self::default();
        query.visit(&mut survey).break_value().map_or(Ok(survey), Err)
    }

    /// Whether two runs over the same rows give the same rows.
    pub fn is_repeatable(&self) -> bool {
        const VARYING: [&str; 12] = [
            "rand",
            "uuid",
            "now",
            "today",
            "current_",
            "localtime",
            "first",
            "last",
            "any_value",
            "_agg",
            "list",
            "approx",
        ];
        !self.picks && !self.functions.iter().any(|name| VARYING.iter().any(|word| name.contains(word)))
    }
}

fn refuse_if(is_so: bool, error: impl FnOnce() -> Error) -> ControlFlow<Error> {
    if is_so { ControlFlow::Break(error()) } else { ControlFlow::Continue(()) }
}

fn denied(what: &str) -> Error {
    Error::new(
        ErrorKind::Denied,
        format!("its SQL may read only its inputs and granted connections, but it has {what}"),
    )
}

impl Visitor for Survey {
    type Break = Error;

    fn pre_visit_statement(&mut self, _: &ast::Statement) -> ControlFlow<Error> {
        ControlFlow::Break(not_a_query())
    }

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            self.selects += 1;
            match body {
                SetExpr::SetOperation { left, right, op, set_quantifier } => {
                    self.counts_duplicates |=
                        *op != ast::SetOperator::Union && *set_quantifier == ast::SetQuantifier::All;
                    bodies.extend([&**left, right]);
                }
                SetExpr::Select(select) if select.into.is_some() || !select.lateral_views.is_empty() => {
                    return ControlFlow::Break(not_a_query());
                }
                SetExpr::Select(select) => {
                    self.picks |=
                        select.top.is_some() || matches!(select.distinct, Some(ast::Distinct::On(_)))
                }
                SetExpr::Query(_) | SetExpr::Values(_) => {}
                _ => return ControlFlow::Break(not_a_query()),
            }
        }
        refuse_if(self.selects > MOST_SELECTS, || {
            Error::new(ErrorKind::Limit, format!("its SQL has more than {MOST_SELECTS} parts"))
        })?;
        let has_extras =
            query.settings.is_some() || query.for_clause.is_some() || query.format_clause.is_some();
        refuse_if(has_extras || !query.locks.is_empty() || !query.pipe_operators.is_empty(), || {
            denied("a lock, a setting or a pipe")
        })?;
        self.picks |= query.limit_clause.is_some() || query.fetch.is_some();

        let (before, ctes) = (self.in_scope.len(), query.with.iter().flat_map(|with| &with.cte_tables));
        let bodies: Vec<_> = ctes.map(|cte| (&raw const *cte.query, normal(&cte.alias.name))).collect();
        if query.with.as_ref().is_some_and(|with| with.recursive) {
            self.in_scope.extend(bodies.iter().map(|(_, name)| (name.clone(), Reads::new())));
        }
        self.open.push(Open { names: before, withs: bodies, reads: [(None, 1)].into() });
        ControlFlow::Continue(())
    }

    /// A `WITH`'s name comes into scope where its body ends.
    fn post_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        let Open { names, reads, .. } = self.open.pop().expect("it was opened");
        let is_too_large = reads.values().sum::<usize>() > MOST_READS;
        self.in_scope.truncate(names);
        match self.open.last_mut() {
            Some(outer) => match outer.withs.iter().find(|(body, _)| std::ptr::eq(*body, query)) {
                Some((_, name)) => self.in_scope.push((name.clone(), reads)),
                None => add(&mut outer.reads, &reads),
            },
            None => self.reads = reads,
        }
        refuse_if(is_too_large, || {
            Error::new(
                ErrorKind::Limit,
                format!("with each WITH written out, its SQL has more than {MOST_READS} parts"),
            )
        })
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        match table {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                let name = parts(name).join(".");
                refuse_if(!TABLE_FUNCTIONS.contains(&name.as_str()), || {
                    denied(&format!("the table function `{name}`"))
                })?;
            }
            TableFactor::Table { name, sample, .. } => {
                let defined = self.in_scope.iter().rfind(|(own, _)| parts(name) == [own.as_str()]);
                self.is_outside.push(defined.is_none());
                let outside = || [(Some(self.tables.insert_full(parts(name)).0), 1)].into();
                let reads = defined.map_or_else(outside, |(_, reads)| reads.clone());
                add(&mut self.open.last_mut().expect("a table is in a query").reads, &reads);
                self.picks |= sample.is_some();
            }
            TableFactor::Derived { sample, .. } => self.picks |= sample.is_some(),
            TableFactor::UNNEST { .. } | TableFactor::NestedJoin { .. } => {}
            other => {
                return ControlFlow::Break(denied(&format!(
                    "`{}`",
                    other.to_string().chars().take(40).collect::<String>()
                )));
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        match expr {
            Expr::Function(function) => {
                self.functions.insert(parts(&function.name).join("."));
                self.picks |= function.over.is_some();
            }
            Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(text), .. }) => {
                let name = text
                    .strip_prefix('$')
                    .filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'));
                refuse_if(name.is_none(), || {
                    invalid(format!("`{text}` is not a value's name")).hint("write one as $name")
                })?;
                self.values.extend(name.map(str::to_owned));
            }
            Expr::CompoundFieldAccess { .. } => self.has_field_access = true,
            Expr::Cast { data_type, .. } | Expr::TypedString(ast::TypedString { data_type, .. }) => {
                let name = data_type.to_string();
                self.casts_to_rich_type |= ["DATE", "TIME", "INTERVAL", "DEC", "NUMERIC", "BOOL"]
                    .iter()
                    .any(|start| name.starts_with(start));
            }
            _ => {}
        }
        self.depth += 1;
        refuse_if(self.depth > DEEPEST, || {
            Error::new(ErrorKind::Limit, format!("its SQL has an expression more than {DEEPEST} deep"))
        })
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
