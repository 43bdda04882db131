//! Computes nodes over a frame that lies on a cluster. The cluster schedules; Wadi only says what each task does.

mod checks;
mod distribute;
mod executor;
mod job;
mod ordering;
mod scatter;
mod supplies;
mod task;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
pub use task::{BUCKET, Task};
use wadi_graph::Result;

/// What Spark and Ray have in common. Each task is [run](crate::Driver::run_task) by a driver that is like the planning one.
pub trait Cluster {
    type Frame: Clone;

    fn select(&self, frame: &Self::Frame, columns: &[String]) -> Result<Self::Frame>;

    /// The task on each piece of the frame, however that is cut. What it gives has this schema.
    fn map(&self, frame: &Self::Frame, task: &Task, schema: SchemaRef) -> Result<Self::Frame>;

    /// The same with all the rows that have one value of [`BUCKET`] as a piece.
    fn map_buckets(&self, frame: &Self::Frame, task: &Task, schema: SchemaRef) -> Result<Self::Frame>;

    /// In the order of its pieces, until `take` fails. Only samples, states and tallies are ever collected.
    fn collect(&self, frame: &Self::Frame, take: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()>;
}

/// What a frame's rows mean.
#[derive(Clone, Debug)]
pub struct Layout {
    /// For each input or overridden node, its column. Any other input takes the column with its name.
    pub columns: BTreeMap<String, String>,
    /// The columns or nodes that order the rows, for windows and groups.
    pub order_by: Vec<String>,
    /// A node that takes whole columns or tables runs on each group of rows that agree in these.
    pub group_by: Vec<String>,
    /// About how many rows a task holds at once for a window. A key or a group is never split.
    pub rows_per_task: NonZeroUsize,
    /// The most bytes of states, or of constants, that one pass may bring to the planning process.
    pub largest_shared: usize,
}

impl Default for Layout {
    fn default() -> Self {
        let (columns, order_by, group_by) = Default::default();
        Self {
            columns,
            order_by,
            group_by,
            rows_per_task: NonZeroUsize::new(1 << 20).unwrap(),
            largest_shared: 256 << 20,
        }
    }
}
