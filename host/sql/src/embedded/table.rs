//! Any of Wadi's sources as a table, read through its own scanner.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Column, DFSchema, Result, ScalarValue, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::{StreamExt, TryStreamExt};
use wadi_engine::{Bounds, OpenTable, Pruner, arrow_error, column_key};

use super::external;
use crate::conform::conform;

/// Rows that one thread decodes at a time.
const CLAIM_ROWS: usize = 128 << 10;

#[derive(Clone)]
pub(super) struct Table {
    table: OpenTable,
    schema: SchemaRef,
}

impl Table {
    /// In a plan that is not to run, a database's unbounded decimals need only pass for numbers.
    pub fn new(table: OpenTable, is_to_run: bool) -> wadi_graph::Result<Self> {
        let (own, numerics) = (table.fields()?, crate::database::numerics(&table));
        let fields = own.iter().enumerate().map(|(position, field)| {
            let ty = if !is_to_run && numerics.contains(&position) {
                &DataType::Float64
            } else {
                field.data_type()
            };
            Field::new(column_key(field.name()), ty.clone(), true)
        });
        Ok(Self { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), table })
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.table.source.name())
    }
}

#[async_trait::async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let wanted = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[_]>::to_vec);
        // A filter that cannot be judged by bounds is still applied to the rows.
        let pruner = conjunction(filters.iter().cloned()).and_then(|filter| {
            let filter =
                state.create_physical_expr(filter, &DFSchema::try_from(self.schema.clone()).ok()?).ok()?;
            let predicate = PruningPredicateBuilder::new()
                .with_file_schema(self.schema.clone())
                .try_build(filter)
                .ok()?;
            Some(Arc::new(ByBounds(predicate)) as Arc<dyn Pruner>)
        });
        let ordering = EquivalenceProperties::new(Arc::new(self.schema.project(&wanted)?));
        let properties = PlanProperties::new(
            ordering,
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(Scan { table: self.clone(), wanted, pruner, properties: Arc::new(properties) }))
    }
}

struct ByBounds(PruningPredicate);

impl Pruner for ByBounds {
    fn keeps(&self, parts: usize, bounds: &dyn Fn(&str) -> Option<Bounds>) -> Vec<bool> {
        self.0.prune(&Parts(parts, bounds)).unwrap_or_else(|_| vec![true; parts])
    }
}

struct Parts<'a>(usize, &'a dyn Fn(&str) -> Option<Bounds>);

impl PruningStatistics for Parts<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.1(&column.name).map(|bounds| bounds.min)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.1(&column.name).map(|bounds| bounds.max)
    }

    fn num_containers(&self) -> usize {
        self.0
    }

    fn null_counts(&self, _: &Column) -> Option<ArrayRef> {
        None
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        None
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}

/// One stream in the source's order, decoded on several threads.
struct Scan {
    table: Table,
    wanted: Vec<usize>,
    pruner: Option<Arc<dyn Pruner>>,
    properties: Arc<PlanProperties>,
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(f)
    }
}

impl DisplayAs for Scan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> wadi_graph::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(arrow_error).flatten().map_err(external)
}

impl ExecutionPlan for Scan {
    fn name(&self) -> &str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// A join holds its smaller side in memory, so even a rough size matters.
    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let size = self.table.table.source.size().map(|size| size as usize);
        let rough = |size: Option<usize>| size.map_or(Precision::Absent, Precision::Inexact);
        let rows = size.map(|size| size / (4 * self.table.schema.fields().len().max(1)));
        let bytes = rows.map(|rows| rows * 8 * self.wanted.len());
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema())
                .with_num_rows(rough(rows))
                .with_total_byte_size(rough(bytes)),
        ))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut positions = self.wanted.clone();
        positions.sort_unstable();
        positions.dedup();
        let order: Vec<_> =
            self.wanted.iter().map(|wanted| positions.partition_point(|other| other < wanted)).collect();
        let (table, pruner, batch_rows) =
            (self.table.table.clone(), self.pruner.clone(), context.session_config().batch_size());

        let scanner = futures::stream::once(blocking(move || table.scan(&positions, pruner)));
        let claims = scanner.map_ok(move |scanner| {
            futures::stream::try_unfold(Some(scanner), move |scanner| {
                blocking(move || {
                    let Some(mut scanner) = scanner else { return Ok(None) };
                    let claim = scanner.claim(CLAIM_ROWS, batch_rows)?;
                    Ok(Some((claim.decode, (!claim.is_last).then_some(scanner))))
                })
            })
        });
        let schema = self.schema();
        let decoded = claims.try_flatten().map_ok(move |decode| {
            let (order, schema) = (order.clone(), schema.clone());
            let batch = move |table: ArrayRef| {
                conform(&RecordBatch::from(table.as_struct()).project(&order).map_err(arrow_error)?, &schema)
            };
            blocking(move || decode()?.into_iter().map(batch).collect::<wadi_graph::Result<Vec<_>>>())
        });
        let batches = decoded.try_buffered(tokio::runtime::Handle::current().metrics().num_workers());
        let batches = batches.map_ok(|batches| futures::stream::iter(batches).map(Ok)).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
