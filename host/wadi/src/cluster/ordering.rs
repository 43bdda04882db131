//! Sorts rows, and shares them out among buckets by ranges of a key.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, TimeUnit};
use serde::{Deserialize, Serialize};
use wadi_engine::arrow_error;
use wadi_graph::Result;

/// How far back a bucket's first windows reach into the rows before it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Lookback {
    pub rows: usize,
    pub micros: i64,
}

/// Each set of columns as rows that compare with those of the others.
pub(super) fn comparable<const N: usize>(sets: [&[ArrayRef]; N]) -> Result<[Rows; N]> {
    let types = || sets[0].iter().map(|column| column.data_type());
    let converter = RowConverter::new(types().cloned().map(SortField::new).collect()).map_err(arrow_error)?;
    let convert = |columns: &[ArrayRef]| {
        // A cluster may hand back a type's larger or signed kin.
        let columns = columns.iter().zip(types()).map(|(column, ty)| arrow_cast::cast(column, ty));
        converter.convert_columns(&columns.collect::<Result<Vec<_>, _>>()?)
    };
    let all = sets.into_iter().map(convert).collect::<Result<Vec<_>, _>>().map_err(arrow_error)?;
    Ok(all.try_into().expect("one for each set"))
}

/// Ties keep their order.
pub(super) fn ascending(rows: &Rows) -> Vec<u32> {
    let mut order = Vec::from_iter(0..rows.num_rows() as u32);
    order.sort_by_key(|&row| rows.row(row as usize));
    order
}

pub(super) fn micros(times: &ArrayRef) -> Result<Int64Array> {
    let zone = if let DataType::Timestamp(_, zone) = times.data_type() { zone.clone() } else { None };
    let cast = arrow_cast::cast(times, &DataType::Timestamp(TimeUnit::Microsecond, zone));
    Ok(cast
        .and_then(|times| arrow_cast::cast(&times, &DataType::Int64))
        .map_err(arrow_error)?
        .as_primitive::<Int64Type>()
        .clone())
}

/// A row of a piece, the bucket that it goes to, and whether it is there only for later rows to look back at.
pub(super) struct Routed {
    pub row: u32,
    pub bucket: i64,
    pub is_copy: bool,
}

/// Each of `starts` is the first key of a bucket after the first. A piece cannot know which of its rows are the last
/// before a bucket, so it copies all that may be: any that are not lie too early for a window to see.
pub(super) fn route(key: &[ArrayRef], starts: &[ArrayRef], lookback: Lookback) -> Result<Vec<Routed>> {
    let [rows, firsts] = comparable([key, starts])?;
    let firsts: Vec<_> = firsts.iter().collect();
    let buckets: Vec<_> = rows.iter().map(|row| firsts.partition_point(|first| *first <= row)).collect();
    let mut routed: Vec<_> = (0..)
        .zip(&buckets)
        .map(|(row, &bucket)| Routed { row, bucket: bucket as i64, is_copy: false })
        .collect();
    if lookback.rows == 0 && lookback.micros == 0 {
        return Ok(routed);
    }
    let (order, times) = (
        ascending(&rows),
        (lookback.micros > 0)
            .then(|| Ok::<_, wadi_graph::Error>((micros(&key[0])?, micros(&starts[0])?)))
            .transpose()?,
    );
    for bucket in 1..=firsts.len() {
        let before = &order[..order.partition_point(|&row| buckets[row as usize] < bucket)];
        let by_time = times.as_ref().map_or(before.len(), |(times, starts)| {
            before.partition_point(|&row| {
                times.value(row as usize) <= starts.value(bucket - 1).saturating_sub(lookback.micros)
            })
        });
        let copied = &before[by_time.min(before.len().saturating_sub(lookback.rows))..];
        routed.extend(copied.iter().map(|&row| Routed { row, bucket: bucket as i64, is_copy: true }));
    }
    Ok(routed)
}
