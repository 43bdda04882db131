//! A frame in pieces gives what a local run gives. `host/python/tests` does the same on Spark and Ray.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Date32Array, Float64Array, Int64Array, RecordBatch};
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use proptest::prelude::*;
use serde_json::json;
use wadi::cluster::{BUCKET, Cluster, Layout, Task};
use wadi::{Driver, Monitor, Request, Result, Value};
use wadi_tests::{assert_has, nonzero, seeded, wired};

/// Each piece is run alone, from the task's bytes.
struct InProcess<'a> {
    driver: &'a Driver,
    collected_rows: AtomicUsize,
}

fn run_from_bytes(driver: &Driver, task: &Task, piece: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
    driver.run_task(&Task::from_bytes(&task.to_bytes()?)?, piece, &Monitor::default())
}

impl Cluster for InProcess<'_> {
    type Frame = Vec<RecordBatch>;

    fn select(&self, frame: &Self::Frame, columns: &[String]) -> Result<Self::Frame> {
        let select = |piece: &RecordBatch| {
            piece.project(&Vec::from_iter(columns.iter().map(|name| piece.schema().index_of(name).unwrap())))
        };
        Ok(frame.iter().map(|piece| select(piece).unwrap()).collect())
    }

    fn map(&self, frame: &Self::Frame, task: &Task, schema: SchemaRef) -> Result<Self::Frame> {
        let done = frame.iter().map(|piece| run_from_bytes(self.driver, task, std::slice::from_ref(piece)));
        let done = done.collect::<Result<Vec<_>>>()?.concat();
        done.iter().for_each(|piece| assert_eq!(piece.schema(), schema));
        Ok(done)
    }

    fn map_buckets(&self, frame: &Self::Frame, task: &Task, schema: SchemaRef) -> Result<Self::Frame> {
        let mut buckets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        // A shuffle keeps no order.
        for piece in frame.iter().rev() {
            for (row, bucket) in piece[BUCKET].as_primitive::<Int64Type>().values().iter().enumerate().rev() {
                buckets.entry(-bucket).or_default().push(piece.slice(row, 1));
            }
        }
        let joined = buckets.values().map(|rows| concat_batches(rows[0].schema_ref(), rows).unwrap());
        self.map(&joined.collect(), task, schema)
    }

    fn collect(&self, frame: &Self::Frame, take: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        self.collected_rows.fetch_add(frame.iter().map(RecordBatch::num_rows).sum(), Ordering::Relaxed);
        frame.iter().cloned().try_for_each(take)
    }
}

static DRIVER: LazyLock<Driver> = LazyLock::new(|| {
    let nodes = r#"
        [nodes]
        doubled = { use = "add", bind = { a = "spend", b = "spend" } }
        centre = { use = "mean", bind.a = "doubled" }
        shifted = { use = "add", bind = { a = "spend", b = "centre" } }
        spread = { use = "deviation", bind.a = "shifted" }
        constant = { use = "scaled", bind.a = 4.0 }
        with_constant = { use = "add", bind = { a = "spend", b = "constant" } }
        recent = { use = "sum_of_3", bind.a = "shifted" }
        recent_mean = { use = "mean", bind.a = "recent" }
        recent_twice = { use = "sum_of_3", bind.a = "recent" }
        by_customer = { use = "rolling", bind = { value = "spend", length = 3, key = "customer" } }
        lagged = { use = "rolling", bind = { value = "spend", length = 2, lag = 3 } }
        five_days = { use = "rolling", bind = { value = "spend", length = 99, time = "day" }, window.duration = "5d" }
        customer_mean = { use = "average", bind = { value = "spend", key = "customer" } }
        backwards = { use = "reversed", bind.a = "spend" }
        ascending = { use = "sorted", bind.a = "spend" }
        small = { alias = "spend", check.range.max = 5 }
        once = { alias = "customer", check.unique = true }
        warned = { alias = "spend", check = { mean.max = -1, warn = true } }
        item = { alias = "items", fan_out = true }
        item_plus = { use = "add_integers", bind = { a = "item", b = "offset" } }
        summed = { use = "list_sum", bind.a = "item_plus", collect = "a" }
    "#;
    wired(&["kit", "modelling"], nodes).config("pricing", "flat").build().unwrap()
});

fn frame(rows: &[(Option<i64>, Option<i64>, i32)]) -> RecordBatch {
    let days = rows.iter().scan(0, |day, row| {
        *day += row.2;
        Some(*day)
    });
    let columns: [(_, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..rows.len() as i64))),
        ("Spend", Arc::new(Float64Array::from_iter(rows.iter().map(|row| row.0.map(|own| own as f64))))),
        ("customer", Arc::new(Int64Array::from_iter(rows.iter().map(|row| row.1)))),
        ("day", Arc::new(Date32Array::from_iter_values(days))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// The output in the order of `id`, and how many rows were collected on the way.
fn distributed(
    whole: &RecordBatch,
    piece: usize,
    output: &str,
    layout: &Layout,
) -> Result<(Vec<Option<f64>>, usize)> {
    let rows = whole.num_rows();
    let pieces = (0..rows).step_by(piece).map(|start| whole.slice(start, piece.min(rows - start))).collect();
    let cluster = InProcess { driver: &DRIVER, collected_rows: AtomicUsize::new(0) };
    let (done, _) = DRIVER.distribute(&cluster, pieces, whole.schema(), &Request::new([output]), layout)?;
    let mut found = BTreeMap::new();
    for piece in done {
        assert_eq!(piece.num_columns(), whole.num_columns() + 1);
        let ids = Value::from(piece["id"].clone()).to_vec::<i64>()?;
        for (id, value) in ids.into_iter().zip(Value::from(piece[output].clone()).to_vec()?) {
            assert!(found.insert(id, value).is_none(), "row {id} is there twice");
        }
    }
    Ok((found.into_values().collect(), cluster.collected_rows.into_inner()))
}

fn ordered(rows_per_task: usize) -> Layout {
    Layout { order_by: vec!["id".into()], rows_per_task: nonzero(rows_per_task), ..Layout::default() }
}

fn numbered(rows: i64) -> RecordBatch {
    frame(&Vec::from_iter((0..rows).map(|row| (Some(row), Some(row % 3), 1))))
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_cutting_gives_the_local_result(
        rows in prop::collection::vec((prop::option::of(0..9i64), prop::option::of(0..3i64), 0..4i32), 0..40),
        (piece, rows_per_task) in (1..20usize, 1..20usize),
    ) {
        let whole = frame(&rows);
        for output in [
            "spread", "with_constant", "recent_mean", "recent_twice", "by_customer", "lagged", "five_days",
            "weekly_spend", "customer_mean", "spend_z",
        ] {
            let local = DRIVER.execute(&Request::new([output]).columns(whole.clone())).unwrap();
            let local = local[output].to_vec::<Option<f64>>().unwrap();
            let (found, _) = distributed(&whole, piece, output, &ordered(rows_per_task)).unwrap();
            prop_assert_eq!(found.len(), rows.len());
            for (found, local) in found.into_iter().zip(local.into_iter().cycle()) {
                let is_close = |(a, b): (f64, f64)| (a - b).abs() < 1e-12 || (a.is_nan() && b.is_nan());
                prop_assert!(found == local || found.zip(local).is_some_and(is_close), "{output}: {found:?}, {local:?}");
            }
        }
    }
}

#[test]
fn only_states_and_samples_are_collected() {
    let whole = numbered(20_000);
    assert_eq!(distributed(&whole, 5_000, "with_constant", &ordered(5_000)).unwrap().1, 0);
    assert_eq!(distributed(&whole, 5_000, "spread", &ordered(5_000)).unwrap().1, 8);
    assert!(distributed(&whole, 5_000, "recent", &ordered(5_000)).unwrap().1 < 200);

    let tight = Layout { largest_shared: 10, ..Layout::default() };
    assert_has(distributed(&whole, 5_000, "customer_mean", &tight).unwrap_err(), &["`largest_shared` is 10"]);
}

#[test]
fn a_whole_column_runs_on_each_group() {
    let grouped = Layout { group_by: vec!["customer".into()], ..ordered(2) };
    let (found, _) = distributed(&numbered(6), 4, "backwards", &grouped).unwrap();
    assert_eq!(found, [3.0, 4.0, 5.0, 0.0, 1.0, 2.0].map(Some));
}

#[test]
fn what_cannot_be_distributed_is_refused_by_name() {
    let refusal = |output, layout| distributed(&numbered(6), 2, output, &layout).unwrap_err();
    assert_has(
        refusal("backwards", Layout::default()),
        &["`backwards`", "cannot be distributed", "`group_by`"],
    );
    assert_has(refusal("recent_mean", Layout::default()), &["`recent`", "`order_by`"]);
    let grouped = Layout { group_by: vec!["customer".into()], ..Layout::default() };
    assert_has(refusal("ascending", grouped), &["`ascending`", "rows of its own"]);
}

#[test]
fn checks_see_all_the_pieces() {
    let run = |rows, output| distributed(&numbered(rows), 1, output, &ordered(2));
    assert!(run(6, "small").is_ok() && run(3, "once").is_ok() && run(3, "warned").is_ok());
    assert_has(run(8, "small").unwrap_err(), &["`small` fails the check", "2 of 8 rows"]);
    assert_has(run(4, "once").unwrap_err(), &["`once` fails the check `unique`"]);
}

#[test]
fn each_item_of_a_fan_out_is_a_task() {
    let (request, tasks) = (
        Request::new(["summed"]).input("items", json!([1, 2, 3])).input("offset", 10i64),
        AtomicUsize::new(0),
    );
    let outputs = DRIVER.execute_scattered(&request, |task, items| {
        tasks.fetch_add(items.len(), Ordering::Relaxed);
        run_from_bytes(&DRIVER, task, &items)
    });
    assert_eq!((outputs.unwrap()["summed"].get::<i64>().unwrap(), tasks.into_inner()), (36, 3));
}
