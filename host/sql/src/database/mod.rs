//! A named connection, through its ADBC driver.

pub(crate) mod compose;
mod dialect;
pub(crate) mod save;
mod spell;
pub(crate) mod sqlite;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use adbc_core::options::{AdbcVersion, IngestMode, OptionDatabase, OptionStatement};
use adbc_core::{Connection as _, Database as _, Driver as _, Optionable, Statement as _};
use adbc_driver_manager::{ManagedConnection, ManagedDatabase, ManagedDriver, ManagedStatement};
use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use dialect::Dialect;
use wadi_engine::{Monitor, OpenTable, arrow_error, column_key, plain_encoding};
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::{Secrets, Settings};

use crate::conform::conform;
use crate::query::{Engine, as_query};

pub(crate) struct Database {
    pub name: String,
    dialect: Dialect,
    /// Those that queries may call, beside DataFusion's.
    functions: Vec<String>,
    database: ManagedDatabase,
    secrets: Secrets,
    monitor: Monitor,
    /// All of a run's savers share one transaction.
    writer: Mutex<Weak<Mutex<Option<save::Transaction>>>>,
}

/// The columns of a database's query that are decimals of no fixed scale, which come as text.
pub(crate) fn numerics(table: &OpenTable) -> &[usize] {
    match as_query(table).map(|query| &query.engine) {
        Some(Engine::Database(remote)) => &remote.numerics,
        _ => &[],
    }
}

fn is_numeric(field: &Field) -> bool {
    field.metadata().get("ADBC:postgresql:typname").is_some_and(|name| name == "numeric")
}

/// Some drivers cannot be unloaded safely, so none is.
fn driver(name: &str, entrypoint: Option<&str>) -> adbc_core::error::Result<ManagedDriver> {
    static LOADED: Mutex<BTreeMap<String, ManagedDriver>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if !loaded.contains_key(name) {
        let (entrypoint, flags) = (entrypoint.map(str::as_bytes), adbc_core::LOAD_FLAG_DEFAULT);
        loaded.insert(
            name.to_owned(),
            ManagedDriver::load_from_name(name, entrypoint, AdbcVersion::V110, flags, None)?,
        );
    }
    Ok(loaded[name].clone())
}

impl Database {
    pub fn open(name: &str, settings: &Settings, root: &Path, monitor: Monitor) -> Result<Self> {
        let mut secrets = Secrets::default();
        let mut options = secrets.expand(settings)?;
        let wrong = |message: &str| Error::new(ErrorKind::Config, message);
        let kind = options.remove("kind").unwrap_or_default();
        let (_, dialect) = *Dialect::NAMES.iter().find(|(known, _)| *known == kind).ok_or_else(|| {
            wrong("it has no known `kind`")
                .hint(format!("there are: {}", Dialect::NAMES.map(|(known, _)| known).join(", ")))
        })?;
        let functions = options
            .remove("functions")
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::to_lowercase)
            .collect();

        let from_root = |path: &str| {
            std::path::absolute(root.join(path)).unwrap_or_default().to_string_lossy().into_owned()
        };
        let library = options
            .remove("driver")
            .map_or(kind, |given| if given.contains('/') { from_root(&given) } else { given });
        let entrypoint =
            options.remove("entrypoint").or((dialect == Dialect::DuckDb).then(|| "duckdb_adbc_init".into()));
        let mut driver = driver(&library, entrypoint.as_deref()).map_err(|error| {
            wrong(&format!("cannot load the ADBC driver `{library}`"))
                .cause(error.message)
                .hint("docs/sql.md says where to get it")
        })?;
        if let Some(path) = options.remove("path") {
            options.insert(if dialect == Dialect::Sqlite { "uri" } else { "path" }.into(), from_root(&path));
        }
        if dialect == Dialect::DuckDb {
            for key in ["enable_external_access", "autoinstall_known_extensions"] {
                options.entry(key.into()).or_insert("false".into());
            }
        }
        let options =
            options.into_iter().map(|(key, value)| (OptionDatabase::from(key.as_str()), value.into()));
        let database = driver
            .new_database_with_opts(options)
            .map_err(|error| Error::new(ErrorKind::Io, secrets.scrub(error.message)))?;
        Ok(Self {
            name: name.to_owned(),
            dialect,
            functions,
            database,
            secrets,
            monitor,
            writer: Mutex::default(),
        })
    }

    pub fn is_sqlite(&self) -> bool {
        self.dialect == Dialect::Sqlite
    }

    pub fn allows(&self, function: &str) -> bool {
        self.functions.iter().any(|allowed| allowed.trim() == function)
    }

    fn failed(&self, reason: impl ToString) -> Error {
        Error::new(
            ErrorKind::Io,
            format!("the database `{}` says: {}", self.name, self.secrets.scrub(reason).trim()),
        )
    }

    fn checked<T>(&self, outcome: adbc_core::error::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.failed(error.message))
    }

    /// `name` may have a schema before a dot.
    fn table_name(&self, name: &str) -> Result<String> {
        if name.split('.').any(|part| part.is_empty() || part.contains('\0')) {
            return Err(Error::new(ErrorKind::Request, format!("{name:?} is not a table's name"))
                .hint("write db://CONNECTION/TABLE"));
        }
        Ok(name.split('.').map(|part| self.dialect.folded(part)).collect::<Vec<_>>().join("."))
    }
}

/// Its temporary tables go when it does.
pub(crate) struct Connection {
    database: Arc<Database>,
    inner: ManagedConnection,
    /// For SQLite, whose driver takes a column's type from the first batch.
    batch_rows: Option<usize>,
}

impl Connection {
    fn new(database: &Arc<Database>) -> Result<Self> {
        let inner = database.checked(database.database.new_connection())?;
        let mut connection = Self { inner, database: database.clone(), batch_rows: None };
        database.dialect.preamble().iter().try_for_each(|sql| connection.update(sql)).map(|()| connection)
    }

    fn statement(&mut self, sql: &str, values: Option<RecordBatch>) -> Result<ManagedStatement> {
        let prepared = self.inner.new_statement().and_then(|mut statement| {
            statement.set_sql_query(sql)?;
            if let Some(rows) = self.batch_rows {
                statement.set_option("adbc.sqlite.query.batch_rows".into(), rows.to_string().into())?;
            }
            values.map(|values| statement.bind(values)).transpose().map(|_| statement)
        });
        self.database.checked(prepared)
    }

    fn update(&mut self, sql: &str) -> Result<()> {
        let mut statement = self.statement(sql, None)?;
        self.database.checked(statement.execute_update()).map(drop)
    }

    /// Gives each batch to `take`, while that says to go on.
    fn select(
        &mut self,
        sql: &str,
        values: Option<RecordBatch>,
        mut take: impl FnMut(RecordBatch) -> Result<bool>,
    ) -> Result<Arc<Schema>> {
        let mut statement = self.statement(sql, values)?;
        let mut batches = self.database.checked(statement.execute())?;
        while let Some(batch) = batches.next().transpose().map_err(|error| self.database.failed(error))?
            && take(batch)?
        {}
        Ok(batches.schema())
    }

    /// Copies a table, or only its columns, to a temporary one.
    fn upload(&mut self, name: &str, table: &OpenTable, with_rows: bool, as_keys: bool) -> Result<()> {
        let field = |field: &Arc<Field>| {
            let ty = match plain_encoding(field.data_type()) {
                DataType::Null => DataType::Utf8,
                // PostgreSQL's driver would make the upper half negative.
                DataType::UInt64 if self.database.dialect != Dialect::DuckDb => DataType::Int64,
                ty => ty,
            };
            Field::new(if as_keys { column_key(field.name()) } else { field.name().into() }, ty, true)
        };
        let schema = Arc::new(Schema::new(table.fields()?.iter().map(field).collect::<Vec<_>>()));
        let mut scanner =
            with_rows.then(|| table.scan(&Vec::from_iter(0..schema.fields().len()), None)).transpose()?;
        let (own_schema, monitor, failure) =
            (schema.clone(), self.database.monitor.clone(), Arc::new(OnceLock::new()));
        let is_sqlite = self.database.is_sqlite();
        let mut claim = move || -> Result<Option<Vec<RecordBatch>>> {
            monitor.proceed()?;
            let Some(claim) =
                scanner.as_mut().map(|scanner| scanner.claim(64 << 10, 16 << 10)).transpose()?
            else {
                return Ok(None);
            };
            scanner.take_if(|_| claim.is_last);
            let tables = (claim.decode)()?.into_iter().filter(|table| !table.is_empty());
            tables
                .map(|table| conform(&table.as_struct().into(), &own_schema))
                .map(|batch| if is_sqlite { batch.and_then(sqlite::without_nan) } else { batch })
                .collect::<Result<_>>()
                .map(Some)
        };
        // A driver would garble the source's own error, or take it for the end of the rows.
        let own_failure = failure.clone();
        let batches =
            std::iter::from_fn(move || claim().transpose()).flat_map(move |claimed| match claimed {
                Ok(batches) => batches.into_iter().map(Ok).collect(),
                Err(error) => {
                    vec![Err(ArrowError::ComputeError(own_failure.get_or_init(|| error).to_string()))]
                }
            });
        let uploaded = self.inner.new_statement().and_then(|mut statement| {
            statement.set_option(OptionStatement::TargetTable, name.into())?;
            statement.set_option(OptionStatement::Temporary, "true".into())?;
            statement.set_option(OptionStatement::IngestMode, IngestMode::Create.into())?;
            statement.bind_stream(Box::new(RecordBatchIterator::new(batches, schema)))?;
            statement.execute_update()
        });
        failure.get().cloned().map_or(Ok(()), Err)?;
        self.database
            .checked(uploaded)
            .map(drop)
            .map_err(|error| error.context(format!("cannot send {}", table.source.name())))
    }
}

fn project(batch: &RecordBatch, positions: &[usize]) -> Result<RecordBatch> {
    batch.project(positions).map_err(arrow_error)
}
