//! Writes a chain of queries as one statement for a database, and runs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use adbc_core::{CancelHandle, Connection as _};
use arrow_array::{ArrayRef, RecordBatch};
use datafusion::sql::sqlparser::ast::{Expr, Value};
use datafusion::sql::sqlparser::tokenizer::Token;
use indexmap::IndexMap;
use wadi_engine::{OpenTable, SourceColumn, arrow_error, column_key, plain};
use wadi_graph::Result;

use super::dialect::Dialect;
use super::spell::{spell, tokens};
use super::{Connection, Database, is_numeric, project};
use crate::background::{Batches, Emit};
use crate::query::{Bound, Engine, as_query};
use crate::syntax::rename::{each_expr, value_name};

/// SQLite's types are those of its values, so rows are read until each column has had one.
const SQLITE_SAMPLES: [usize; 3] = [1 << 10, 1 << 15, 1 << 20];

pub(crate) struct Remote {
    pub database: Arc<Database>,
    /// What a statement calls it.
    name: String,
    text: String,
    inputs: Vec<(String, OpenTable)>,
    /// By the names that `text` has after a `$`.
    values: HashMap<String, ArrayRef>,
    pub numerics: Vec<usize>,
    /// Enough to show each column's type.
    batch_rows: Option<usize>,
}

/// Each `WITH` by its name, before those that read it.
type Parts = IndexMap<String, String>;

/// What one execution sends.
#[derive(Default)]
struct Statement {
    parts: Parts,
    uploads: Vec<(String, OpenTable)>,
    values: HashMap<String, ArrayRef>,
}

struct Sendable {
    sql: String,
    uploads: Vec<(String, OpenTable)>,
    values: Option<RecordBatch>,
    batch_rows: Option<usize>,
}

impl Remote {
    pub fn table(database: Arc<Database>, name: String, table: &str) -> Result<Self> {
        let text = format!("SELECT * FROM {}", database.table_name(table)?);
        Ok(Self {
            database,
            name,
            text,
            inputs: Vec::new(),
            values: HashMap::new(),
            numerics: Vec::new(),
            batch_rows: None,
        })
    }

    pub fn query(
        database: Arc<Database>,
        name: String,
        Bound { mut ast, inputs, values }: Bound,
    ) -> Result<Self> {
        let own = |value: &str| format!("{name}_{value}");
        each_expr(&mut ast, |expr| {
            value_name(expr)
                .map(own)
                .into_iter()
                .for_each(|name| *expr = Expr::value(Value::Placeholder(format!("${name}"))))
        });
        let (text, values) = (
            spell(ast, database.dialect)?,
            values.into_iter().map(|(name, value)| (own(&name), value)).collect(),
        );
        Ok(Self { database, name, text, inputs, values, numerics: Vec::new(), batch_rows: None })
    }

    /// Adds all that it reads. Recursion is bounded by the weight at which a query's rows are kept.
    fn gather(&self, statement: &mut Statement) {
        let dialect = self.database.dialect;
        statement.values.extend(self.values.clone());
        for (name, input) in &self.inputs {
            let names = input.source.columns().iter().map(|column| column.name.as_str());
            let text = match as_query(input).map(|query| &query.engine) {
                Some(Engine::Database(inner)) if Arc::ptr_eq(&inner.database, &self.database) => {
                    if !statement.parts.contains_key(&inner.name) {
                        inner.gather(statement);
                        statement.parts.insert(inner.name.clone(), inner.text.clone());
                    }
                    by_position(dialect, names, &inner.name, &mut statement.parts)
                }
                _ => {
                    let earlier =
                        statement.uploads.iter().find(|(_, other)| Arc::ptr_eq(&other.source, &input.source));
                    let uploaded = earlier.map(|(name, _)| name.clone()).unwrap_or_else(|| {
                        statement.uploads.push((format!("{name}_rows"), input.clone()));
                        format!("{name}_rows")
                    });
                    let columns = names
                        .map(column_key)
                        .map(|key| format!("{} AS {}", dialect.quote(&key), dialect.folded(&key)));
                    format!(
                        "SELECT {} FROM {}",
                        columns.collect::<Vec<_>>().join(", "),
                        dialect.quote(&uploaded)
                    )
                }
            };
            statement.parts.insert(name.clone(), text);
        }
    }

    /// With `select`, that is the last query, and this one is among the `WITH`s.
    fn statement(&self, select: Option<&dyn Fn(&mut Parts) -> String>) -> Result<Sendable> {
        let (mut statement, dialect) = (Statement::default(), self.database.dialect);
        self.gather(&mut statement);
        let last = select.map_or(self.text.clone(), |select| {
            statement.parts.insert(self.name.clone(), self.text.clone());
            select(&mut statement.parts)
        });
        let parts: Vec<_> =
            statement.parts.iter().map(|(name, text)| format!("{name} AS ({text})")).collect();
        // The last query's own `WITH` joins the others, since putting it inside one would lose its order.
        let own =
            ["WITH RECURSIVE ", "WITH "].into_iter().find_map(|with| Some((with, last.strip_prefix(with)?)));
        let sql = match own {
            _ if parts.is_empty() => last.clone(),
            Some((with, rest)) => format!("{with}{},\n{rest}", parts.join(",\n")),
            None => format!("WITH {}\n{last}", parts.join(",\n")),
        };

        let (mut bound, mut text) = (Vec::new(), String::new());
        for token in tokens(&sql, dialect)? {
            text += &match &token {
                Token::Placeholder(name) if let Some(value) = statement.values.get(&name[1..]) => {
                    bound.push((bound.len().to_string(), plain(value)?));
                    dialect.placeholder(bound.len())
                }
                other => other.to_string(),
            };
        }
        let values = (!bound.is_empty())
            .then(|| RecordBatch::try_from_iter(bound))
            .transpose()
            .map_err(arrow_error)?;
        Ok(Sendable { sql: text, uploads: statement.uploads, values, batch_rows: self.batch_rows })
    }

    fn first_rows(&self) -> Result<RecordBatch> {
        let limit = self.batch_rows.unwrap_or(0);
        let sendable = self.statement(Some(&|_| format!("SELECT * FROM {} LIMIT {limit}", self.name)))?;
        let mut sample = None;
        let keep = |batch| {
            sample = Some(batch);
            Ok(false)
        };
        let schema =
            sendable.connect(&self.database, limit > 0)?.select(&sendable.sql, sendable.values, keep)?;
        Ok(sample.unwrap_or_else(|| RecordBatch::new_empty(schema)))
    }

    /// Asks the database what its columns are.
    pub fn describe(&mut self) -> Result<Vec<SourceColumn>> {
        let is_unseen = |column: &ArrayRef| column.logical_null_count() == column.len();
        let is_sqlite = self.database.is_sqlite();
        let mut sizes = SQLITE_SAMPLES.into_iter().filter(|_| is_sqlite);
        let sample = loop {
            self.batch_rows = sizes.next();
            let sample = self.first_rows()?;
            let has_more = self.batch_rows == Some(sample.num_rows()) && sizes.clone().next().is_some();
            if !(has_more && sample.columns().iter().any(is_unseen)) {
                break sample;
            }
        };
        let schema = sample.schema();
        self.numerics =
            (0..schema.fields().len()).filter(|&position| is_numeric(schema.field(position))).collect();
        let mut columns = SourceColumn::of(schema.fields());
        for (position, column) in columns.iter_mut().enumerate() {
            // SQLite keeps dates as text, so its text is read as nodes declare.
            column.data_type.take_if(|ty| {
                self.numerics.contains(&position)
                    || (is_sqlite && (ty.is_string() || is_unseen(sample.column(position))))
            });
        }
        Ok(columns)
    }

    /// The database checks the statement, with no rows sent.
    pub fn explain(&self) -> Result<String> {
        let sendable = self.statement(Some(&|_| format!("SELECT * FROM {} LIMIT 0", self.name)))?;
        sendable
            .connect(&self.database, false)?
            .select(&sendable.sql, sendable.values.clone(), |_| Ok(false))?;
        Ok(format!("on `{}`:\n{}", self.database.name, self.statement(None)?.sql))
    }

    pub fn run(
        &self,
        columns: &[SourceColumn],
        mut positions: Vec<usize>,
        is_ordered: bool,
    ) -> Result<Batches> {
        let dialect = self.database.dialect;
        let sendable = if is_ordered || positions.len() == columns.len() {
            self.statement(None)?
        } else {
            let names = || columns.iter().map(|column| column.name.as_str());
            let keys = positions.iter().map(|&position| dialect.folded(&column_key(&columns[position].name)));
            let keys = keys.chain(positions.is_empty().then(|| "1".into())).collect::<Vec<_>>().join(", ");
            positions = (0..positions.len()).collect();
            self.statement(Some(&|parts| {
                format!("SELECT {keys} FROM ({}) AS rows_", by_position(dialect, names(), &self.name, parts))
            }))?
        };
        let (database, cancel) = (self.database.clone(), Arc::new(Mutex::new(None::<Box<dyn CancelHandle>>)));
        let own_cancel = cancel.clone();
        let run = move |emit: Emit<'_>| {
            let mut connection = sendable.connect(&database, true)?;
            *own_cancel.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(connection.inner.get_cancel_handle());
            connection
                .select(&sendable.sql, sendable.values, |batch| project(&batch, &positions).map(emit))
                .map(drop)
        };
        let stop = move || {
            _ = cancel.lock().unwrap_or_else(PoisonError::into_inner).take().map(|handle| handle.try_cancel())
        };
        Batches::start(&self.database.monitor, run, stop)
    }
}

impl Sendable {
    fn connect(&self, database: &Arc<Database>, with_rows: bool) -> Result<Connection> {
        let mut connection = Connection { batch_rows: self.batch_rows, ..Connection::new(database)? };
        self.uploads
            .iter()
            .try_for_each(|(name, table)| connection.upload(name, table, with_rows, true))
            .map(|()| connection)
    }
}

/// Selects all of a query, with its columns under their keys. The database may have other names for them.
fn by_position<'a>(
    dialect: Dialect,
    names: impl Iterator<Item = &'a str>,
    query: &str,
    parts: &mut Parts,
) -> String {
    if dialect == Dialect::BigQuery {
        return format!("SELECT * FROM {query}");
    }
    let keys: Vec<_> = names.map(|name| dialect.folded(&column_key(name))).collect();
    parts
        .entry(format!("{query}_keyed ({})", keys.join(", ")))
        .or_insert_with(|| format!("SELECT * FROM {query}"));
    format!("SELECT * FROM {query}_keyed")
}
