//! Gives each row its window, as a view of the rows before it that have its key.
//!
//! Rows are laid out key by key, each key's after its history. Every window is then one span.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{DurationMicrosecondType, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use wadi_graph::{Error, ErrorKind, Result, Setting, Type};

use super::groups::Groups;
use super::history::History;
use super::keys::canonical;
use super::views::views;
use super::{interleave, too_large};
use crate::arrow_error;
use crate::values::chunks::concat;
use crate::values::convert::convert;
use crate::values::types::nearest_type;

#[derive(Default)]
pub(crate) struct Framer {
    history: History,
}

pub(crate) struct Frame<'a> {
    pub element: &'a Type,
    pub settings: &'a [Setting],
    /// The column, then one for each setting.
    pub inputs: &'a [&'a [ArrayRef]],
    /// Whether these are all the rows, in any order.
    pub sorts: bool,
    /// Whether a node or a declaration says what type the order is.
    pub is_order_typed: bool,
    /// For messages.
    pub first_row: u64,
    pub is_last: bool,
}

struct Shape {
    rows: Option<usize>,
    micros: Option<i64>,
    lag: usize,
    min: usize,
}

impl Shape {
    /// The window of the row at `place`, which may reach back to `earliest`.
    #[inline]
    fn span(&self, place: usize, earliest: usize) -> Range<usize> {
        let end = (place + 1).saturating_sub(self.lag).max(earliest);
        end.saturating_sub(self.rows.unwrap_or(usize::MAX)).max(earliest)..end
    }

    /// The start and size of a span in which so many values are not null.
    #[inline]
    fn view(&self, values: usize, span: Range<usize>) -> (i32, i32) {
        (span.start as i32, if values < self.min { 0 } else { (span.end - span.start) as i32 })
    }
}

/// A morsel's rows and their histories, key by key.
struct Layout {
    values: ArrayRef,
    times: Vec<i64>,
    /// Each key, and where it lies. Its history ends where `new` starts.
    keys: Vec<Run>,
    /// The morsel's row at each place that is not history, unless that is their own order.
    rows: Option<Vec<u32>>,
}

struct Run {
    key: u32,
    start: usize,
    new: Range<usize>,
}

fn wrong(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Data, message)
}

impl Framer {
    pub fn frame(&mut self, frame: &Frame<'_>) -> Result<Vec<ArrayRef>> {
        let shape = frame.shape()?;
        let layout = self.lay_out(frame, frame.times(&shape)?)?;
        i32::try_from(layout.values.len()).map_err(too_large)?;
        let count: usize = frame.inputs[0].iter().map(|batch| batch.len()).sum();
        let (mut starts, mut sizes, mut tails) = (vec![0; count], vec![0; count], Vec::new());
        let present = layout.values.nulls().filter(|_| shape.min > 0).map(|nulls| {
            let sums = nulls
                .iter()
                .scan(0, |sum, is_valid| Some(std::mem::replace(sum, *sum + usize::from(is_valid))));
            sums.chain([nulls.len() - nulls.null_count()]).collect::<Vec<_>>()
        });
        let (times, mut laid) = (&layout.times, 0);
        for run in &layout.keys {
            let mut earliest = run.start;
            if times.is_empty() && present.is_none() && layout.rows.is_none() {
                // The commonest case, one run in its own order, has a loop with no branch.
                for (place, (own_start, own_size)) in run.new.clone().zip(starts.iter_mut().zip(&mut sizes)) {
                    let span = shape.span(place, earliest);
                    (*own_start, *own_size) = shape.view(span.len(), span);
                }
            } else {
                for place in run.new.clone() {
                    let row = layout.rows.as_ref().map_or(laid, |rows| rows[laid] as usize);
                    laid += 1;
                    if !times.is_empty() && place > run.start && times[place] < times[place - 1] {
                        return Err(wrong(format!(
                            "row {} comes before an earlier row in its order",
                            frame.first_row + row as u64
                        ))
                        .hint("take `sorted` away, and Wadi will sort the rows"));
                    }
                    while shape
                        .micros
                        .is_some_and(|micros| times[place].saturating_sub(times[earliest]) >= micros)
                    {
                        earliest += 1;
                    }
                    let span = shape.span(place, earliest);
                    let values =
                        present.as_ref().map_or(span.len(), |sums| sums[span.end] - sums[span.start]);
                    (starts[row], sizes[row]) = shape.view(values, span);
                }
            }
            // One row at least, against which the next one's order is checked.
            let reach = shape.rows.map_or(usize::MAX, |rows| rows.saturating_add(shape.lag).max(2) - 1);
            tails.push((run.key, run.new.end.saturating_sub(reach).max(earliest)..run.new.end));
        }
        if !frame.is_last {
            self.history.remember(&layout.values, times, &tails)?;
        }
        let all = views(frame.element, starts, sizes, layout.values)?;
        let batches = frame.inputs[0].iter().scan(0, |start, batch| {
            Some(all.slice(std::mem::replace(start, *start + batch.len()), batch.len()))
        });
        Ok(batches.collect())
    }

    fn lay_out(&self, frame: &Frame<'_>, times: Vec<i64>) -> Result<Layout> {
        let (column, history) = (concat(frame.inputs[0])?, &self.history);
        let groups = frame.input(Setting::Groups);
        if groups.is_none() && (!frame.sorts || times.is_sorted()) {
            let (chunk, tail) = history.tail(0);
            let keys = vec![Run { key: 0, start: 0, new: tail.len()..tail.len() + column.len() }];
            if tail.is_empty() {
                return Ok(Layout { values: column, times, keys, rows: None });
            }
            let times = [history.times[chunk].get(tail.clone()).unwrap_or_default(), &times].concat();
            let values = concat(&[history.chunks[chunk].slice(tail.start, tail.len()), column])?;
            return Ok(Layout { values, times, keys, rows: None });
        }

        let numbers = groups.map_or(&[0][..], |groups| Groups::of(&groups[0]).numbers);
        let (mut rows, ends) = match groups {
            Some(groups) => sort_by_group(groups, numbers.len()),
            None => ((0..column.len() as u32).collect(), vec![column.len()]),
        };
        let (mut picks, mut keys, mut start) =
            (Vec::with_capacity(rows.len()), Vec::with_capacity(ends.len()), 0);
        for (&key, end) in numbers.iter().zip(ends) {
            let own = &mut rows[std::mem::replace(&mut start, end)..end];
            if frame.sorts && !own.is_sorted_by_key(|&row| times[row as usize]) {
                own.sort_by_cached_key(|&row| times[row as usize]);
            }
            let ((chunk, tail), first) = (history.tail(key), picks.len());
            picks.extend(tail.map(|row| (chunk, row)));
            keys.push(Run { key, start: first, new: picks.len()..picks.len() + own.len() });
            picks.extend(own.iter().map(|&row| (history.chunks.len(), row as usize)));
        }
        let time = |&(chunk, row): &(usize, usize)| history.times.get(chunk).unwrap_or(&times)[row];
        let times = if times.is_empty() { Vec::new() } else { picks.iter().map(time).collect() };
        let values = interleave(&[&history.chunks[..], &[column]].concat(), &picks)?;
        Ok(Layout { values, times, keys, rows: Some(rows) })
    }
}

/// A counting sort: the rows group by group, and where each group ends.
fn sort_by_group(groups: &[ArrayRef], count: usize) -> (Vec<u32>, Vec<usize>) {
    let locals = || groups.iter().flat_map(|batch| Groups::of(batch).local.iter());
    let mut places = vec![0; count];
    locals().for_each(|&group| places[group as usize] += 1);
    let total = places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    let mut rows = vec![0; total];
    locals().enumerate().for_each(|(row, &group)| {
        rows[places[group as usize]] = row as u32;
        places[group as usize] += 1;
    });
    (rows, places)
}

impl Frame<'_> {
    fn input(&self, wanted: Setting) -> Option<&[ArrayRef]> {
        self.settings.iter().position(|&setting| setting == wanted).map(|position| self.inputs[position + 1])
    }

    /// A setting that is null is one that is not given.
    fn shape(&self) -> Result<Shape> {
        let given = |setting| self.input(setting).map(|value| &value[0]).filter(|value| value.is_valid(0));
        let count = |setting, least: usize| {
            let Some(value) = given(setting).map(|value| value.as_primitive::<Int64Type>().value(0)) else {
                return Ok(None);
            };
            let name = format!("{setting:?}").to_lowercase();
            let count = usize::try_from(value).ok().filter(|&count| count >= least);
            count
                .map(Some)
                .ok_or_else(|| wrong(format!("`{name}` must be at least {least}, but it is {value}")))
        };
        let micros =
            given(Setting::Duration).map(|value| value.as_primitive::<DurationMicrosecondType>().value(0));
        let shape = Shape {
            rows: count(Setting::Rows, 1)?,
            micros,
            lag: count(Setting::Lag, 0)?.unwrap_or(0),
            min: count(Setting::Min, 0)?.unwrap_or(0),
        };
        match micros {
            Some(..=0) => Err(wrong("`duration` must be above 0")),
            Some(_) if self.input(Setting::Order).is_none() => {
                Err(wrong("`duration` needs a column for `order`"))
            }
            None if shape.rows.is_none() => Err(wrong("it has neither `rows` nor `duration`")),
            _ => Ok(shape),
        }
    }

    /// Each row's order as a number: in microseconds, if it is a time. Empty if there is no order.
    fn times(&self, shape: &Shape) -> Result<Vec<i64>> {
        const MICROS_PER_DAY: i64 = 86_400_000_000;
        let Some(order) = self.input(Setting::Order) else { return Ok(Vec::new()) };
        let order = canonical(&concat(order)?)?;
        if let Some(row) = order.logical_nulls().and_then(|nulls| nulls.iter().position(|is_valid| !is_valid))
        {
            return Err(wrong(format!("its order is null at row {}", self.first_row + row as u64)));
        }
        let numbers = |ty: &Type| {
            let numbers = arrow_cast::cast(&convert(&order, ty, Some(self.first_row))?, &DataType::Int64)
                .map_err(arrow_error)?;
            Ok::<_, Error>(numbers.as_primitive::<Int64Type>().values().to_vec())
        };
        match nearest_type(order.data_type()) {
            _ if order.is_empty() => Ok(Vec::new()),
            Some(Type::Date) => Ok(numbers(&Type::Date)?
                .into_iter()
                .map(|days| days.saturating_mul(MICROS_PER_DAY))
                .collect()),
            Some(time @ (Type::DateTime | Type::Timestamp | Type::Duration)) => numbers(&time),
            _ if shape.micros.is_some() => {
                Err(wrong(format!("`duration` needs dates or times for `order`, not {}", order.data_type()))
                    .hint("declare the input's type, as in `[nodes.day] input = \"date\"`"))
            }
            Some(Type::I64) => numbers(&Type::I64),
            Some(Type::U64) if !self.sorts => numbers(&Type::I64),
            Some(Type::String) if !self.is_order_typed => {
                Err(wrong("its order is text, which may be meant as numbers or dates")
                    .hint("declare the input's type, as in `[nodes.day] input = \"date\"`, or \"string\""))
            }
            _ if self.sorts => Ok(arrow_ord::rank::rank(&order, None)
                .map_err(arrow_error)?
                .into_iter()
                .map(i64::from)
                .collect()),
            _ => Err(wrong(format!(
                "`sorted` needs integers, dates or times for `order`, not {}",
                order.data_type()
            ))),
        }
    }
}
