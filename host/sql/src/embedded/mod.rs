//! DataFusion, with no way to a file or a setting.

mod function;
mod memory;
mod nulls;
mod overflow;
mod table;

use std::sync::{Arc, LazyLock};

use datafusion::common::{DataFusionError, ScalarValue};
use datafusion::datasource::ViewTable;
use datafusion::execution::context::{SQLOptions, SessionConfig, SessionContext};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::execute_stream;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::{FutureExt, StreamExt};
use tokio::runtime::Runtime;
use wadi_engine::{Function, Monitor, column_key};
use wadi_graph::{Error, ErrorKind, Result};
use wadi_store::PerProcess;

use crate::background::{Batches, Emit, STACK};
use crate::query::{Bound, Engine, as_query};
use crate::syntax::parts;
use crate::syntax::rename::{call, each_expr, value_name};

const MEMORY: u64 = 2 << 30;

static RUNTIME: PerProcess<Runtime> = PerProcess::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .thread_name("wadi-sql")
        .thread_stack_size(STACK)
        .enable_time()
        .build()
        .expect("the system has threads")
});

/// The built-in functions, which take a millisecond to gather.
static BASE: LazyLock<SessionState> = LazyLock::new(|| {
    let mut state = SessionStateBuilder::new().with_default_features().build();
    overflow::register(&mut state).expect("the names are free");
    state.register_function_rewrite(Arc::new(nulls::TypedNulls)).expect("a session takes rewrites");
    state
});

pub(crate) struct Embedded {
    config: SessionConfig,
    runtime: Arc<datafusion::execution::runtime_env::RuntimeEnv>,
    monitor: Monitor,
}

/// A source's or a module's own error comes back as it was.
fn explain(error: DataFusionError) -> Error {
    let root = error.find_root();
    if let DataFusionError::External(inner) = root
        && let Some(own) = inner.downcast_ref::<Error>()
    {
        return own.clone();
    }
    let message = root.strip_backtrace();
    let message = message.trim_start_matches("Error during planning: ").trim_start_matches("Arrow error: ");
    match root {
        DataFusionError::ResourcesExhausted(_) => {
            Error::new(ErrorKind::Limit, "it ran out of memory or disk")
                .cause(message)
                .hint("raise `memory` under [sql] in wadi.toml")
        }
        DataFusionError::Plan(_) | DataFusionError::SchemaError(..) | DataFusionError::NotImplemented(_) => {
            Error::new(ErrorKind::Graph, message)
        }
        _ => Error::new(ErrorKind::Data, message),
    }
}

fn external(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

fn column(plan: &LogicalPlan, position: usize) -> Expr {
    Expr::Column(plan.schema().qualified_field(position).into())
}

/// DataFusion would read the number in `CAST(0.1 AS DECIMAL)` as a float first.
fn keep_digits(expr: &mut ast::Expr) {
    if let ast::Expr::Cast { expr, data_type: ast::DataType::Decimal(_) | ast::DataType::Numeric(_), .. } =
        expr
        && let ast::Expr::Value(ast::ValueWithSpan { value, .. }) = &mut **expr
        && let ast::Value::Number(digits, _) = value
        && !digits.contains(['e', 'E'])
    {
        *value = ast::Value::SingleQuotedString(digits.clone());
    }
}

impl Embedded {
    pub fn new(memory: Option<u64>, threads: usize, monitor: Monitor) -> Result<Self> {
        let memory = usize::try_from(memory.unwrap_or(MEMORY)).unwrap_or(usize::MAX);
        let mut config = SessionConfig::new().with_target_partitions(threads);
        config.options_mut().sql_parser.map_string_types_to_utf8view = false;
        // Each sort sets this much aside, so under a small limit it would leave nothing to sort in.
        let reserved = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *reserved = (*reserved).min(memory / (32 * threads));
        let runtime =
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(memory::Shares::new(memory))).build_arc();
        Ok(Self { config, runtime: runtime.map_err(explain)?, monitor })
    }

    /// With an empty catalogue of its own.
    fn state(&self) -> SessionState {
        let catalogues = Arc::new(datafusion::catalog::MemoryCatalogProviderList::new());
        let builder = SessionStateBuilder::new_from_existing(BASE.clone()).with_config(self.config.clone());
        builder.with_catalog_list(catalogues).with_runtime_env(self.runtime.clone()).build()
    }

    pub fn has_function(&self, name: &str) -> bool {
        BASE.udf(name).is_ok()
            || BASE.udaf(name).is_ok()
            || BASE.udwf(name).is_ok()
            || BASE.higher_order_functions().contains_key(name)
            || name == "unnest"
    }

    /// A plan that is not to run here only gives the query's columns.
    pub fn plan(
        &self,
        Bound { mut ast, inputs, values }: Bound,
        nodes: Vec<Function>,
        is_to_run: bool,
    ) -> Result<LogicalPlan> {
        let context = SessionContext::new_with_state(self.state());
        let mut names = Vec::new();
        for (name, input) in inputs {
            let registered = match as_query(&input).map(|query| &query.engine) {
                Some(Engine::Embedded { plan, .. }) => {
                    let keys = input.source.columns().iter().map(|own| column_key(&own.name));
                    let keyed = keys.enumerate().map(|(position, key)| column(plan, position).alias(key));
                    let keyed = LogicalPlanBuilder::new((**plan).clone())
                        .project(keyed)
                        .and_then(LogicalPlanBuilder::build);
                    context.register_table(&name, Arc::new(ViewTable::new(keyed.map_err(explain)?, None)))
                }
                _ => context.register_table(&name, Arc::new(table::Table::new(input, is_to_run)?)),
            };
            registered.map_err(explain)?;
        }
        // A constant function is a value whose type is known while the query is planned, as a placeholder's is not.
        for (name, value) in &values {
            let value = ScalarValue::try_from_array(value, 0).map_err(explain)?;
            context.register_udf(function::constant(&format!("${name}"), value));
        }
        for node in nodes {
            names.push(node.name.clone());
            context.register_udf(function::node(node));
        }
        let quoted = |name: String| ast::ObjectName::from(ast::Ident::with_quote('"', name));
        each_expr(&mut ast, |expr| {
            let value = value_name(expr).map(|name| format!("${name}"));
            value.iter().for_each(|name| *expr = call(name, []));
            if let ast::Expr::Function(function) = expr {
                let name = parts(&function.name).join(".");
                value
                    .or(names.contains(&name).then_some(name))
                    .into_iter()
                    .for_each(|name| function.name = quoted(name));
            }
            overflow::widen_sum(expr);
            keep_digits(expr);
        });

        let (state, statement) =
            (context.state(), Statement::Statement(Box::new(ast::Statement::Query(Box::new(ast)))));
        let plan = futures::executor::block_on(state.statement_to_plan(statement)).map_err(explain)?;
        SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false)
            .verify_plan(&plan)
            .map_err(explain)?;
        // Its types are final only once they are coerced.
        state.analyzer().execute_and_check(plan, state.config_options(), |_, _| {}).map_err(explain)
    }

    pub fn explain(&self, plan: &LogicalPlan) -> Result<String> {
        Ok(format!("on DataFusion:\n{}", self.state().optimize(plan).map_err(explain)?.display_indent()))
    }

    pub fn run(&self, plan: &LogicalPlan, positions: &[usize], keeps_order: bool) -> Result<Batches> {
        let projected = LogicalPlanBuilder::new(plan.clone())
            .project(positions.iter().map(|&position| column(plan, position)));
        let (plan, mut state) =
            (projected.and_then(LogicalPlanBuilder::build).map_err(explain)?, self.state());
        if keeps_order {
            state.config_mut().options_mut().execution.target_partitions = 1;
        }
        let (stop, stopped) = futures::channel::oneshot::channel::<()>();
        let run = move |emit: Emit<'_>| {
            let outcome = futures::future::select(execute(state, plan, emit).boxed(), stopped);
            match RUNTIME.get().block_on(outcome) {
                futures::future::Either::Left((outcome, _)) => outcome.map_err(explain),
                futures::future::Either::Right(_) => Ok(()),
            }
        };
        Batches::start(&self.monitor, run, || drop(stop))
    }
}

/// A hash join is faster, but only a merge join can spill.
async fn execute(mut state: SessionState, plan: LogicalPlan, emit: Emit<'_>) -> Result<(), DataFusionError> {
    let mut has_emitted = false;
    loop {
        let attempt = async {
            let mut batches = execute_stream(state.create_physical_plan(&plan).await?, state.task_ctx())?;
            while let Some(batch) = batches.next().await.transpose()? {
                has_emitted = true;
                if !emit(batch) {
                    break;
                }
            }
            Ok::<_, DataFusionError>(())
        };
        let outcome = attempt.await;
        let is_out_of_memory = outcome
            .as_ref()
            .is_err_and(|error| matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)));
        let options = state.config_mut().options_mut();
        if !is_out_of_memory || has_emitted || !std::mem::take(&mut options.optimizer.prefer_hash_join) {
            return outcome;
        }
        // With one partition, DataFusion never chooses a merge join.
        options.execution.target_partitions = options.execution.target_partitions.max(2);
    }
}
