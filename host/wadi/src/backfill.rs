//! Runs a pipeline once for each day. Each run sees that day and its look-back, and writes that day's partition.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_array::{BooleanArray, RecordBatch};
use chrono::{Days, NaiveDate};
use wadi_engine::{Append, ColumnIndex, Saver, Sink, Written, arrow_error, convert};
use wadi_graph::{Error, ErrorKind, Literal, NodeId, Reach, Result, Type};
use wadi_store::{Access, redacted};

use crate::{Bundle, Driver, Outputs, Request};

/// The input that is given each run's day, if a node reads it.
const RUN_DATE: &str = "run_date";

/// `docs/backfill.md` describes each field.
#[derive(Clone, Debug, Default)]
pub struct Backfill {
    pub outputs: Vec<String>,
    /// A folder, with a partition for each day.
    pub to: String,
    /// The node that gives each output row its day.
    pub date: String,
    /// The column that dates the sources' rows. By default it is named as `date` is.
    pub column: Option<String>,
    /// The loaders that have that column. With none, the request's table of inputs.
    pub sources: Vec<String>,
    /// Days before its own that a run reads.
    pub look_back: Option<u32>,
    /// Nodes that are meant to see all of a run's rows, and only those.
    pub per_run: Vec<String>,
    pub bundle: Option<Bundle>,
}

/// The one day that a run may write.
#[derive(Clone)]
pub(crate) struct OneDay {
    column: String,
    day: NaiveDate,
    is_replacing: bool,
}

impl Backfill {
    /// The days that the destination has.
    pub fn written_days(&self, driver: &Driver) -> Result<BTreeSet<NaiveDate>> {
        let monitor = Default::default();
        let parse = |text: String| {
            text.parse()
                .map_err(|_| Error::new(ErrorKind::Data, format!("its partition {text:?} is not a day")))
        };
        let days = driver.storage().partitions(&self.to, &self.date, Access::unbounded(&monitor));
        days.and_then(|days| days.into_iter().map(parse).collect())
            .map_err(|error| error.context(format!("cannot list {}", redacted(&self.to))))
    }

    /// Runs the days of a range in order, but for those that are written already, unless `redo`. With no `start` it
    /// begins at the destination's first day. It stops at a failure, and can then be run again.
    pub fn run(
        &self,
        driver: &Driver,
        request: &Request,
        (start, end): (Option<NaiveDate>, NaiveDate),
        redo: bool,
        mut on_day: impl FnMut(NaiveDate, Outputs),
    ) -> Result<()> {
        let written = self.written_days(driver)?;
        let Some(start) = start.or(written.first().copied()) else {
            return Err(Error::new(
                ErrorKind::Request,
                format!("{} has no day yet to go on from", redacted(&self.to)),
            )
            .hint("give --start"));
        };
        if start > end {
            return Err(Error::new(
                ErrorKind::Request,
                format!("it would start on {start}, after it ends on {end}"),
            ));
        }
        let request =
            self.bundle.iter().try_fold(request.clone(), |request, bundle| driver.pin(bundle, request))?;
        self.refuse_what_a_day_changes(driver, &self.request_for(driver, &request, start, false))?;
        for day in
            start.iter_days().take_while(|day| *day <= end).filter(|day| redo || !written.contains(day))
        {
            let outputs = driver.execute(&self.request_for(driver, &request, day, written.contains(&day)));
            on_day(day, outputs.map_err(|error| error.context(format!("the run for {day} failed")))?);
        }
        Ok(())
    }

    fn request_for(&self, driver: &Driver, request: &Request, day: NaiveDate, is_replacing: bool) -> Request {
        let column = format!("\"{}\"", self.column.as_ref().unwrap_or(&self.date).replace('"', "\"\""));
        let first =
            day.checked_sub_days(Days::new(self.look_back.unwrap_or(0).into())).unwrap_or(NaiveDate::MIN);
        let predicate =
            format!("{column} >= DATE '{first}' AND {column} < DATE '{}'", day.succ_opt().unwrap_or(day));
        let sources = self
            .sources
            .iter()
            .map(|source| Some(source.as_str()))
            .chain(self.sources.is_empty().then_some(None));
        let mut request = sources.fold(request.clone(), |request, source| request.filter(source, &predicate));
        if driver.graph().position(RUN_DATE).is_some() {
            request = request.input(RUN_DATE, Literal::Text(day.to_string()));
        }
        request.one_day = Some(OneDay { column: self.date.clone(), day, is_replacing });
        let outputs = self.outputs.iter().chain((!self.outputs.contains(&self.date)).then_some(&self.date));
        request.to(outputs, &self.to).write_option("partition_by", &self.date)
    }

    /// A mean of one run's rows is not the mean of all, and a window needs the days before.
    fn refuse_what_a_day_changes(&self, driver: &Driver, request: &Request) -> Result<()> {
        let (graph, checked) = (driver.graph(), driver.check(request)?);
        let (plan, pins) = (checked.plan(), self.bundle.as_ref().map(Bundle::pins).unwrap_or_default());
        let (mut sources, per_run, date) =
            (graph.find_all(&self.sources)?, graph.find_all(&self.per_run)?, graph.position(&self.date));
        if sources.is_empty() {
            sources
                .extend(plan.nodes.iter().filter(|&&id| graph.nodes()[id].is_input() && !plan.is_scalar[id]));
        }
        let refusal = |(id, reach): (NodeId, Reach)| {
            let (node, error) = (&graph.nodes()[id], |message| Error::new(ErrorKind::Request, message));
            match reach {
                _ if per_run.contains(&id) || plan.overridden.contains(&id) || date.is_some_and(|date| node.keys().contains(&date)) => None,
                Reach::AllRows => Some(
                    error(format!("`{}` is made of all rows, so it would differ from one day's run to the next", node.name))
                        .hint("pin it with `wadi fit` and --bundle; or, if that is meant, list it in `per_run` under [backfill]"),
                ),
                Reach::Window if self.look_back.is_none() => Some(
                    error(format!("`{}` has a window, which may reach into earlier days", node.name))
                        .hint("say how many with `look_back` under [backfill]"),
                ),
                Reach::Window | Reach::Table => None,
            }
        };
        Error::all(graph.reaching(&sources, &plan.nodes, &pins).into_iter().filter_map(refusal))
    }
}

impl OneDay {
    pub(crate) fn of(&self, saver: Box<dyn Saver>) -> Box<dyn Saver> {
        Box::new(DaySaver { only: self.clone(), saver, rows: AtomicUsize::new(0) })
    }
}

struct DaySaver {
    only: OneDay,
    saver: Box<dyn Saver>,
    rows: AtomicUsize,
}

impl DaySaver {
    fn own_rows(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let OneDay { column, day, .. } = &self.only;
        let position =
            ColumnIndex::new(batch.schema_ref().fields().iter().map(|field| field.name().as_str()))?
                .find(column)?;
        let days = convert(batch.column(position), &Type::Date, None)
            .map_err(|error| error.context(format!("`{column}` must be a date")))?;
        if days.null_count() > 0 {
            return Err(Error::new(
                ErrorKind::Data,
                format!("`{column}` is null in a row, which no day's run would write"),
            ));
        }
        let day = Date32Type::from_naive_date(*day);
        let is_own = BooleanArray::from_unary(days.as_primitive::<Date32Type>(), |own| own == day);
        self.rows.fetch_add(is_own.true_count(), Ordering::Relaxed);
        arrow_select::filter::filter_record_batch(batch, &is_own).map_err(arrow_error)
    }
}

impl Sink for DaySaver {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        self.saver.encode(batches.iter().map(|batch| self.own_rows(batch)).collect::<Result<_>>()?)
    }
}

impl Saver for DaySaver {
    fn prepare(&self) -> Result<Written> {
        if self.only.is_replacing && self.rows.load(Ordering::Relaxed) == 0 {
            let OneDay { column, day, .. } = &self.only;
            return Err(Error::new(ErrorKind::Data, "the day has no rows now, but the destination has some")
                .hint(format!("if that is right, delete its partition {column}={day}")));
        }
        self.saver.prepare()
    }

    fn ready(&self) -> Result<()> {
        self.saver.ready()
    }

    fn commit(&self) -> Result<()> {
        self.saver.commit()
    }
}
