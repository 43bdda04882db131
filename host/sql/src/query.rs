//! Chooses a query's engine, and makes it a source.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow_array::ArrayRef;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use indexmap::IndexSet;
use wadi_engine::{
    ColumnIndex, Function, Functions, Monitor, OpenTable, Pruner, Query, Scanner, Source, SourceColumn,
    StreamScanner, Usage,
};
use wadi_graph::{Error, ErrorKind, Result, Type, did_you_mean};

use crate::conform::{conform, schema_of};
use crate::database::Database;
use crate::database::compose::Remote;
use crate::database::sqlite::would_miscompute;
use crate::embedded::Embedded;
use crate::pinned::Pinned;
use crate::syntax::rename::{name_columns, rename_tables};
use crate::syntax::{Survey, invalid, parse_predicate, parse_query};
use crate::{MayRead, Session};

/// A query that is read twice is planned twice, so a chain of those doubles at each step. Past this
/// many in one plan, the rows are kept instead.
const HEAVIEST: usize = 256;

pub(crate) struct QuerySource {
    name: String,
    columns: Vec<SourceColumn>,
    pub engine: Engine,
    is_ordered: bool,
    is_repeatable: bool,
    /// Whether it gives a file's rows in their order, so that it can be run again for a second pass.
    follows_file: bool,
    weight: usize,
    size: Option<u64>,
    /// The shortest among the queries that run as part of it.
    time_limit: Option<(Duration, Error)>,
    monitor: Monitor,
}

pub(crate) enum Engine {
    Embedded { engine: Arc<Embedded>, plan: Box<LogicalPlan>, keeps_order: bool },
    Database(Remote),
}

/// A query whose tables have been given the names in `inputs`.
#[derive(Clone)]
pub(crate) struct Bound {
    pub ast: ast::Query,
    pub inputs: Vec<(String, OpenTable)>,
    pub values: HashMap<String, ArrayRef>,
}

pub(crate) fn as_query(table: &OpenTable) -> Option<&QuerySource> {
    (&*table.source as &dyn Any).downcast_ref()
}

pub(crate) fn open(
    session: &Session,
    query: Query,
    functions: &Functions,
    may_read: MayRead<'_>,
) -> Result<QuerySource> {
    let Query { name, text, tables, values, time_limit } = query;
    let mut ast = parse_query(&text, &GenericDialect)?;
    let survey = Survey::of(&ast)?;
    let (mut inputs, mut names, mut connections) = (Vec::new(), HashMap::new(), IndexSet::new());
    for parts in &survey.tables {
        let input = match &parts[..] {
            [own] => find(&tables, own, "reads the table", "`Relation`")?.clone(),
            [connection, rest @ ..] => {
                session.vet(connection).and_then(|_| may_read(connection, &rest.join(".")))?;
                connections.insert(connection.as_str());
                let source = table(session, connection, &rest.join("."))?;
                OpenTable { types: vec![None; source.columns.len()], source: Arc::new(source) }
            }
            [] => unreachable!("a name has a part"),
        };
        let unique = session.unique(&parts[parts.len() - 1]);
        names.insert(parts.clone(), unique.clone());
        inputs.push((unique, input));
    }
    for (table, _) in survey.reads.iter().filter(|(_, count)| **count > 1) {
        let Some((_, input)) = table.map(|table| &mut inputs[table]) else { continue };
        input.source = for_use(input.source.clone(), Usage { passes: 0, readers: 2 });
    }
    let reads_ordered = inputs.iter().any(|(_, input)| as_query(input).is_some_and(|query| query.is_ordered));
    if reads_ordered && ast.order_by.is_none() && (ast.limit_clause.is_some() || ast.fetch.is_some()) {
        return Err(invalid("its SQL takes the first rows of a query, whose order does not carry over")
            .hint("repeat the ORDER BY before the LIMIT"));
    }
    let values = survey
        .values
        .iter()
        .map(|name| Ok((name.clone(), find(&values, name, "reads the value", "plain")?.clone())));
    let values = values.collect::<Result<_>>()?;
    name_columns(&mut ast);
    rename_tables(&mut ast, &survey, names, &|hint| session.unique(hint));

    let connection = if connections.len() > 1 {
        None
    } else {
        connections.first().copied().or(session.setup.engine.as_deref())
    };
    let database = connection.map(|connection| session.database(connection)).transpose()?;
    let is_trusted = connection.is_some_and(|connection| may_read(connection, "").is_ok());
    let mut planned = plan(
        session,
        format!("the query `{name}`"),
        Bound { ast, inputs, values },
        &survey,
        functions,
        database,
        is_trusted,
    )?;
    planned.time_limit = planned.time_limit.into_iter().chain(time_limit).min_by_key(|(time, _)| *time);
    Ok(planned)
}

fn find<'a, T>(parameters: &'a [(String, T)], name: &str, does: &str, kind: &str) -> Result<&'a T> {
    parameters.iter().find(|(own, _)| own == name).map(|(_, found)| found).ok_or_else(|| {
        Error::new(
            ErrorKind::Denied,
            format!("its SQL {does} `{name}`, which is not one of its {kind} parameters"),
        )
        .maybe_hint(did_you_mean(name, parameters.iter().map(|(own, _)| own.as_str())))
        .hint("a query reads its node's parameters, and a database's tables as connection.table")
    })
}

/// Only a query whose author may read all of a database can say there what DataFusion cannot check.
fn plan(
    session: &Session,
    name: String,
    bound: Bound,
    survey: &Survey,
    functions: &Functions,
    database: Option<Arc<Database>>,
    is_trusted: bool,
) -> Result<QuerySource> {
    let embedded = session.embedded()?;
    let is_known = |name: &str| {
        embedded.has_function(name) || database.as_ref().is_some_and(|database| database.allows(name))
    };
    let nodes =
        survey.functions.iter().filter(|name| !is_known(name)).filter_map(|name| functions.find(name));
    let nodes: Vec<Function> = nodes.collect::<Result<_>>()?;
    // A query that calls a module runs here, on rows that its inputs' own engines give.
    let mut database = database.clone().filter(|_| nodes.is_empty());
    let mut planned = embedded.plan(bound.clone(), nodes, database.is_none());
    // So does one that SQLite would get wrong.
    let is_beyond_sqlite = |plan| survey.casts_to_rich_type || would_miscompute(plan);
    if database.as_ref().is_some_and(|database| database.is_sqlite())
        && planned.as_ref().is_ok_and(is_beyond_sqlite)
    {
        (database, planned) = (None, embedded.plan(bound.clone(), Vec::new(), true));
    }
    if database.is_none() && survey.counts_duplicates {
        return Err(invalid("DataFusion miscounts duplicates in EXCEPT ALL and INTERSECT ALL")
            .hint("leave out ALL, or number the duplicates with row_number() first"));
    }

    let queries = || bound.inputs.iter().filter_map(|(_, input)| as_query(input));
    let weigh = |table: &Option<usize>| {
        table.map_or(1, |table| as_query(&bound.inputs[table].1).map_or(0, |query| query.weight))
    };
    let weight = survey.reads.iter().map(|(table, count)| count * weigh(table)).sum();
    let size = bound.inputs.iter().map(|(_, input)| input.source.size()).max().flatten();
    let (is_ordered, is_repeatable) =
        (bound.ast.order_by.is_some(), survey.is_repeatable() && queries().all(|query| query.is_repeatable));
    let time_limit = queries().filter_map(|query| query.time_limit.clone()).min_by_key(|(time, _)| *time);
    let columns_of = |plan: &LogicalPlan| SourceColumn::of(plan.schema().fields());
    let (columns, engine) = match (database, planned) {
        (None, planned) => {
            let plan = Box::new(planned?);
            (columns_of(&plan), Engine::Embedded { engine: embedded, plan, keeps_order: false })
        }
        (Some(database), Err(error)) if !is_trusted => {
            return Err(error.hint(format!(
                "SQL that only `{0}` understands needs a grant to read db://{0}",
                database.name
            )));
        }
        (Some(database), planned) => {
            let unknown =
                survey.functions.iter().find(|name| !embedded.has_function(name) && !database.allows(name));
            if let Some(function) = unknown {
                return Err(Error::new(
                    ErrorKind::Denied,
                    format!("its SQL calls `{function}`, which is not known to only compute"),
                )
                .hint(format!("if it does, add it to `functions` under [connections.{}]", database.name)));
            }
            // In PostgreSQL, `(x).f` can call any function.
            let planned = planned
                .map(Some)
                .or_else(|error| if survey.has_field_access { Err(error) } else { Ok(None) })?;
            let has_numerics =
                bound.inputs.iter().any(|(_, input)| !crate::database::numerics(input).is_empty());
            let mut remote = Remote::query(database, session.unique("query"), bound)?;
            let columns = match planned.filter(|_| !has_numerics) {
                Some(plan) => columns_of(&plan),
                None => remote.describe()?,
            };
            (columns, Engine::Database(remote))
        }
    };
    ColumnIndex::new(columns.iter().map(|column| column.name.as_str()))?;
    Ok(QuerySource {
        name,
        columns,
        engine,
        is_ordered,
        is_repeatable,
        follows_file: false,
        weight,
        size,
        time_limit,
        monitor: session.monitor.clone(),
    })
}

pub(crate) fn table(session: &Session, connection: &str, name: &str) -> Result<QuerySource> {
    let (location, mut remote) = (
        format!("db://{connection}/{name}"),
        Remote::table(session.database(connection)?, session.unique(name), name)?,
    );
    Ok(QuerySource {
        columns: remote.describe().map_err(|error| error.context(format!("cannot read {location}")))?,
        name: location,
        engine: Engine::Database(remote),
        is_ordered: false,
        is_repeatable: true,
        follows_file: false,
        weight: 1,
        size: None,
        time_limit: None,
        monitor: session.monitor.clone(),
    })
}

pub(crate) fn filter(
    session: &Session,
    mut table: OpenTable,
    predicates: &[String],
    functions: &Functions,
) -> Result<QuerySource> {
    let (source, name) = (table.source.clone(), session.unique("rows"));
    let mut ast = parse_query(&format!("SELECT * FROM {name}"), &GenericDialect)?;
    let form =
        |error: Error| error.hint("a filter is one condition in SQL, such as `age > 30 AND city = 'Leeds'`");
    let predicates = predicates
        .iter()
        .map(|text| parse_predicate(text).map(|expr| ast::Expr::Nested(Box::new(expr))).map_err(form));
    let both = |left, right| ast::Expr::BinaryOp {
        left: Box::new(left),
        op: ast::BinaryOperator::And,
        right: Box::new(right),
    };
    if let ast::SetExpr::Select(select) = &mut *ast.body {
        select.selection = predicates.collect::<Result<Vec<_>>>()?.into_iter().reduce(both);
    }
    let survey = Survey::of(&ast)?;
    if survey.selects > 1 || !survey.values.is_empty() {
        return Err(form(invalid("a filter has no subquery and no `$name`")));
    }
    // An engine would not keep the order of a query inside another.
    let is_query = as_query(&table).is_some();
    if is_query && source.is_ordered() {
        table.source = Arc::new(Pinned {
            query: source.clone(),
            monitor: session.monitor.clone(),
            rows: OnceLock::new(),
        });
    }
    let database = as_query(&table).and_then(|query| match &query.engine {
        Engine::Database(remote) => Some(remote.database.clone()),
        Engine::Embedded { .. } => None,
    });
    let follows_file = as_query(&table).is_none();
    let bound = Bound { ast, inputs: vec![(name, table)], values: HashMap::new() };
    let mut filtered = plan(session, source.name().to_owned(), bound, &survey, functions, database, true)?;
    if let Engine::Embedded { keeps_order, .. } = &mut filtered.engine {
        *keeps_order = follows_file;
    }
    for (own, original) in filtered.columns.iter_mut().zip(source.columns()) {
        own.name.clone_from(&original.name);
        // Text that a query gave is still read as nodes declare.
        own.data_type.take_if(|ty| original.data_type.is_none() && ty.is_string());
    }
    Ok(QuerySource { is_ordered: source.is_ordered(), follows_file, ..filtered })
}

/// A node has one value in a run, however often it is read.
pub fn for_use(source: Arc<dyn Source>, Usage { passes, readers }: Usage) -> Arc<dyn Source> {
    let Some(query) = (&*source as &dyn Any).downcast_ref::<QuerySource>() else { return source };
    let may_differ = (passes > 1 && !query.follows_file) || (passes + readers > 1 && !query.is_repeatable);
    if may_differ || query.weight > HEAVIEST {
        return Arc::new(Pinned { monitor: query.monitor.clone(), query: source, rows: OnceLock::new() });
    }
    source
}

impl Source for QuerySource {
    fn name(&self) -> &str {
        &self.name
    }

    fn columns(&self) -> &[SourceColumn] {
        &self.columns
    }

    fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    fn size(&self) -> Option<u64> {
        self.size
    }

    fn explain(&self) -> Result<Option<String>> {
        let explained = crate::background::with_deep_stack(|| match &self.engine {
            Engine::Embedded { engine, plan, .. } => engine.explain(plan),
            Engine::Database(remote) => remote.explain(),
        });
        explained.map(Some).map_err(|error| error.context(format!("cannot plan {}", self.name)))
    }

    fn scan(
        &self,
        columns: &[(usize, Option<Type>)],
        _: Option<Arc<dyn Pruner>>,
    ) -> Result<Box<dyn Scanner>> {
        let (positions, name): (Vec<_>, _) =
            (columns.iter().map(|(position, _)| *position).collect(), self.name.clone());
        let failed = move |error: Error| {
            if error.kind() == ErrorKind::Cancelled { error } else { error.context(format!("{name} failed")) }
        };
        let batches = crate::background::with_deep_stack(|| match &self.engine {
            Engine::Embedded { engine, plan, keeps_order } => engine.run(plan, &positions, *keeps_order),
            Engine::Database(remote) => remote.run(&self.columns, positions, self.is_ordered),
        });
        let batches = batches.map_err(&failed)?.within(self.time_limit.clone());
        let schema = schema_of(&self.columns, columns);
        let own = schema.clone();
        let batches =
            batches.map(move |batch| batch.and_then(|batch| conform(&batch, &own)).map_err(&failed));
        Ok(Box::new(StreamScanner::new(schema, batches, || 0.0)))
    }
}
