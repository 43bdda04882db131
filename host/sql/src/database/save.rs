//! Saves a table to a database. Rows go to a temporary table, and from there in one transaction.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;
use wadi_engine::{Append, ColumnIndex, OpenTable, Saver, Sink, SourceColumn, Spool, Written, arrow_error};
use wadi_graph::{Error, ErrorKind, Result, did_you_mean};

use super::dialect::Dialect;
use super::{Connection, Database, is_numeric};

const LOAD_ID: &str = "load_id";

/// What becomes of the rows that a table has already. In each mode, a repeat changes nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Replace,
    /// Replaces the rows that have a new row's values in these columns.
    Partition(Vec<String>),
    /// Adds the rows whose values in these columns are new.
    Key(Vec<String>),
    /// Adds the rows under this id, in place of any that have it.
    Load(String),
}

impl Mode {
    pub fn of(options: &BTreeMap<String, String>) -> Result<Self> {
        const KEYS: [&str; 3] = ["partition_by", "key", LOAD_ID];
        let names = |text: &str| text.split(',').map(|name| name.trim().to_owned()).collect();
        let wrong = |message: String| Error::new(ErrorKind::Config, message);
        if let Some(key) = options.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let error =
                wrong(format!("a table has no write option `{key}`")).maybe_hint(did_you_mean(key, KEYS));
            return Err(error.hint(format!("there are: {}", KEYS.join(", "))));
        }
        Ok(match Vec::from_iter(options)[..] {
            [] => Self::Replace,
            [(key, text)] if key == "partition_by" => Self::Partition(names(text)),
            [(key, text)] if key == "key" => Self::Key(names(text)),
            [(_, id)] => Self::Load(id.clone()),
            _ => return Err(wrong(format!("give only one of {}", KEYS.join(", ")))),
        })
    }
}

/// Closing its connection rolls it back.
pub(crate) struct Transaction {
    connection: Connection,
    has_begun: bool,
}

struct TableSaver {
    database: Arc<Database>,
    location: String,
    /// Quoted.
    target: String,
    staged: String,
    mode: Mode,
    spool: Box<dyn Spool>,
    tally: Box<dyn Saver>,
    columns: OnceLock<Vec<SourceColumn>>,
    transaction: Arc<Mutex<Option<Transaction>>>,
}

pub(crate) fn saver(
    database: Arc<Database>,
    name: &str,
    mode: Mode,
    staged: String,
) -> Result<Box<dyn Saver>> {
    let location = format!("db://{}/{name}", database.name);
    let (spool, tally, target) =
        (wadi_store::spool(&location)?, wadi_store::tally(&location), database.table_name(name)?);
    let mut shared = database.writer.lock().unwrap_or_else(PoisonError::into_inner);
    let transaction = shared.upgrade().unwrap_or_default();
    *shared = Arc::downgrade(&transaction);
    drop(shared);
    Ok(Box::new(TableSaver {
        database,
        location,
        target,
        staged,
        mode,
        spool,
        tally,
        columns: OnceLock::new(),
        transaction,
    }))
}

impl TableSaver {
    /// A failure ends the connection, unless another saver's rows are on it.
    fn with<T>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let mut writer = self.transaction.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = writer.is_none();
        let connected = writer.take().map_or_else(
            || Connection::new(&self.database).map(|connection| Transaction { connection, has_begun: false }),
            Ok,
        );
        let outcome = connected.and_then(|transaction| work(writer.insert(transaction)));
        writer.take_if(|_| is_new && outcome.is_err());
        outcome.map_err(|error| error.context(format!("cannot write {}", self.location)))
    }

    /// Quoted, as the rows have them.
    fn find(&self, names: &[String]) -> Result<Vec<String>> {
        let columns = self.columns.get().expect("it is prepared");
        let index = ColumnIndex::new(columns.iter().map(|column| column.name.as_str()))?;
        names
            .iter()
            .map(|name| index.find(name).map(|position| self.database.dialect.quote(&columns[position].name)))
            .collect()
    }

    fn change(&self, connection: &mut Connection) -> Result<()> {
        let Self { target, database, .. } = self;
        let staged = &database.dialect.quote(&self.staged);
        let create = format!("{target} AS SELECT * FROM {staged} WHERE 1 = 0");
        connection.update(&format!("CREATE TABLE IF NOT EXISTS {create}"))?;
        if database.dialect == Dialect::Postgres {
            // Two runs would each miss the other's rows.
            connection.update(&format!("LOCK TABLE {target} IN SHARE ROW EXCLUSIVE MODE"))?;
        }
        let (own, theirs) = (columns(connection, staged)?, columns(connection, target)?);
        let all = self.columns.get().expect("it is prepared");
        // Such a column is staged as text, and fits any.
        let has_no_values = |column: &SourceColumn| column.data_type == Some(DataType::Null);
        let is_blank =
            |name: &str| all.iter().any(|column| has_no_values(column) && column.name.to_lowercase() == name);
        let misfit = own
            .iter()
            .find(|(name, ty)| theirs.get(*name).is_none_or(|other| !holds(other, ty) && !is_blank(name)));
        let names: Vec<_> = all.iter().map(|column| database.dialect.quote(&column.name)).collect();
        let value =
            |(column, name)| if has_no_values(column) { "NULL".to_owned() } else { format!("s.{name}") };
        let mut source = format!("{staged} AS s");
        match (&self.mode, misfit) {
            // Keeping the table keeps its indexes, its views and its permissions.
            (Mode::Replace, None) if own.len() == theirs.len() => {
                connection.update(&format!("DELETE FROM {target}"))?
            }
            (Mode::Replace, _) => [format!("DROP TABLE {target}"), format!("CREATE TABLE {create}")]
                .iter()
                .try_for_each(|sql| connection.update(sql))?,
            (_, Some((name, ty))) => {
                let other =
                    theirs.get(name).map_or("no such column".into(), |other| format!("{other} there"));
                return Err(Error::new(
                    ErrorKind::Data,
                    format!("`{name}` is {ty}, but the table has {other}"),
                )
                .hint("alter the table, or replace it"));
            }
            (Mode::Partition(by), None) => self.clear(connection, by)?,
            (Mode::Load(id), None) => {
                let (column, id) = (database.dialect.quote(LOAD_ID), database.dialect.escape(id));
                connection.update(&format!("DELETE FROM {target} WHERE {column} = '{id}'"))?
            }
            (Mode::Key(key), None) => {
                let key = self.find(key)?;
                self.check_key(connection, &key)?;
                let on = each(&key, " AND ", |name| format!("t.{name} = s.{name}"));
                source += &format!(" LEFT JOIN {target} AS t ON {on} WHERE t.{} IS NULL", key[0]);
            }
        }
        if database.dialect == Dialect::Postgres {
            self.check_precision(connection)?;
        }
        connection.update(&format!(
            "INSERT INTO {target} ({}) SELECT {} FROM {source}",
            names.join(", "),
            all.iter().zip(&names).map(value).collect::<Vec<_>>().join(", ")
        ))
    }

    fn clear(&self, connection: &mut Connection, by: &[String]) -> Result<()> {
        let (by, Self { target, staged, .. }) = (self.find(by)?, self);
        let (parts, staged) = (format!("{staged}_parts"), self.database.dialect.quote(staged));
        connection.update(&format!(
            "CREATE TEMPORARY TABLE {parts} AS SELECT DISTINCT {} FROM {staged}",
            by.join(", ")
        ))?;
        let same = each(&by, " AND ", |name| {
            format!("(t.{name} = p.{name} OR (t.{name} IS NULL AND p.{name} IS NULL))")
        });
        connection.update(&format!(
            "DELETE FROM {target} AS t WHERE EXISTS (SELECT 1 FROM {parts} AS p WHERE {same})"
        ))
    }

    /// PostgreSQL rounds a value to a column such as `numeric(10,2)` or `timestamp(0)` without a word.
    fn check_precision(&self, connection: &mut Connection) -> Result<()> {
        let dialect = self.database.dialect;
        let sql = format!(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute \
             WHERE attrelid = '{}'::regclass AND atttypmod >= 0 AND NOT attisdropped",
            dialect.escape(&self.target)
        );
        let mut narrow = Vec::new();
        connection.select(&sql, None, |batch| {
            let pairs = texts(&batch, 0).zip(texts(&batch, 1));
            narrow.extend(pairs.map(|(name, ty)| (name.to_owned(), ty.to_owned())));
            Ok(true)
        })?;
        for SourceColumn { name, data_type } in self.columns.get().expect("it is prepared") {
            let has_values = *data_type != Some(DataType::Null);
            let Some((_, ty)) = narrow.iter().find(|(own, _)| own == name && has_values) else { continue };
            let (column, staged) = (dialect.quote(name), dialect.quote(&self.staged));
            let sql = format!("SELECT 1 FROM {staged} WHERE {column} <> CAST({column} AS {ty}) LIMIT 1");
            let error =
                Error::new(ErrorKind::Data, format!("the table's {ty} would change a value of `{name}`"))
                    .hint("round the values, or alter the table");
            connection.select(&sql, None, |changed| {
                if changed.num_rows() > 0 { Err(error.clone()) } else { Ok(true) }
            })?;
        }
        Ok(())
    }

    fn check_key(&self, connection: &mut Connection, key: &[String]) -> Result<()> {
        let (names, nulls) = (key.join(", "), each(key, " OR ", |name| format!("{name} IS NULL")));
        let sql = format!(
            "SELECT {names} FROM {} GROUP BY {names} HAVING count(*) > 1 OR {nulls} LIMIT 1",
            self.database.dialect.quote(&self.staged)
        );
        let refuse = |batch: RecordBatch| {
            let shown: Vec<_> = batch
                .columns()
                .iter()
                .filter(|_| batch.num_rows() > 0)
                .flat_map(|column| arrow_cast::display::array_value_to_string(column, 0))
                .collect();
            let message = format!("the key ({}) is on several rows, or has a null", shown.join(", "));
            if shown.is_empty() { Ok(true) } else { Err(Error::new(ErrorKind::Data, message)) }
        };
        connection.select(&sql, None, refuse).map(drop)
    }
}

fn each(names: &[String], between: &str, spell: impl Fn(&String) -> String) -> String {
    names.iter().map(spell).collect::<Vec<_>>().join(between)
}

fn texts(batch: &RecordBatch, position: usize) -> impl Iterator<Item = &str> {
    batch.column(position).as_string_opt::<i32>().into_iter().flatten().flatten()
}

/// A table's columns, by their names in lower case. `Null` is a column that holds any value as it is.
fn columns(connection: &mut Connection, table: &str) -> Result<BTreeMap<String, DataType>> {
    if connection.database.dialect != Dialect::Sqlite {
        let schema = connection.select(&format!("SELECT * FROM {table} WHERE 1 = 0"), None, |_| Ok(true))?;
        let ty = |field: &arrow_schema::Field| {
            if is_numeric(field) { DataType::Decimal256(76, 38) } else { field.data_type().clone() }
        };
        return Ok(schema.fields().iter().map(|field| (field.name().to_lowercase(), ty(field))).collect());
    }
    let mut columns = BTreeMap::new();
    connection.select(
        &format!("PRAGMA table_info({})", table.strip_prefix("\"main\".").unwrap_or(table)),
        None,
        |batch| {
            // SQLite's own rules for a column's affinity.
            let words = [
                ("INT", DataType::Int64),
                ("CHAR", DataType::Utf8),
                ("CLOB", DataType::Utf8),
                ("TEXT", DataType::Utf8),
                ("REAL", DataType::Float64),
                ("FLOA", DataType::Float64),
                ("DOUB", DataType::Float64),
            ];
            let affinity = |declared: &str| {
                words
                    .iter()
                    .find(|(word, _)| declared.to_uppercase().contains(word))
                    .map_or(DataType::Null, |(_, ty)| ty.clone())
            };
            columns.extend(texts(&batch, 1).map(str::to_lowercase).zip(texts(&batch, 2).map(affinity)));
            Ok(true)
        },
    )?;
    Ok(columns)
}

/// Whether the database would store each value as it is, or else refuse it.
fn holds(column: &DataType, values: &DataType) -> bool {
    let widens = matches!((values, column), (DataType::Float32, DataType::Float64));
    column == values
        || column.is_null()
        || widens
        || (values.is_integer() && (column.is_integer() || column.is_decimal()))
}

impl Sink for TableSaver {
    fn encode(&self, mut batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        if let Mode::Load(id) = &self.mode {
            for batch in &mut batches {
                let ids: ArrayRef = Arc::new(StringArray::new_repeated(id, batch.num_rows()));
                let own = batch
                    .schema_ref()
                    .fields()
                    .iter()
                    .map(|field| field.name().clone())
                    .zip(batch.columns().to_vec());
                let columns =
                    own.chain([(LOAD_ID.to_owned(), ids)]).map(|(name, column)| (name, column, true));
                *batch = RecordBatch::try_from_iter_with_nullable(columns.collect::<Vec<_>>())
                    .map_err(arrow_error)?;
            }
        }
        let (count, keep) = (self.tally.encode(batches.clone())?, self.spool.encode(batches)?);
        Ok(Box::new(|| count().and_then(|()| keep())))
    }
}

impl Saver for TableSaver {
    fn prepare(&self) -> Result<Written> {
        let source = self.spool.finish()?;
        let columns = self.columns.get_or_init(|| source.columns().to_vec());
        let table = OpenTable { types: vec![None; columns.len()], source };
        self.with(|transaction| {
            // Two names may be one to the database.
            self.find(&[])?;
            transaction.connection.upload(&self.staged, &table, true, false)
        })?;
        self.tally.prepare()
    }

    fn ready(&self) -> Result<()> {
        self.with(|Transaction { connection, has_begun }| {
            if !std::mem::replace(has_begun, true) {
                connection.update(if self.database.dialect == Dialect::Sqlite {
                    "BEGIN IMMEDIATE"
                } else {
                    "BEGIN TRANSACTION"
                })?;
            }
            self.change(connection)
        })
    }

    /// The first saver on a connection commits for them all.
    fn commit(&self) -> Result<()> {
        self.with(|transaction| {
            if std::mem::take(&mut transaction.has_begun) {
                transaction.connection.update("COMMIT")
            } else {
                Ok(())
            }
        })
    }
}
