//! Results as tables for a person to read: the first and last rows, and how many there are.

use std::sync::{Arc, Mutex, PoisonError};

use comfy_table::{Cell, CellAlignment};
use wadi::Result;
use wadi::arrow_array::RecordBatch;
use wadi::arrow_schema::FieldRef;
use wadi::data::write::CellFormatter;
use wadi::engine::{Append, Sink};
use wadi::graph::plan::Target;

use super::{count, grid};
use crate::terminal::inert;

/// Rows shown at each end.
const EDGE: usize = 10;
const LONGEST_CELL: usize = 60;
/// A terminal shows as many columns as can have this much room each.
const COLUMN_ROOM: usize = 14;

#[derive(Default)]
pub struct Preview(Mutex<Shown>);

#[derive(Clone, Default)]
struct Shown {
    fields: Vec<FieldRef>,
    /// At most `EDGE` from the start, then at most `EDGE` from the end.
    rows: Vec<Vec<String>>,
    total: u64,
}

impl Sink for Preview {
    fn encode(&self, batches: Vec<RecordBatch>) -> Result<Append<'_>> {
        let total: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let (mut rows, mut start) = (Vec::new(), 0);
        for batch in &batches {
            let head = EDGE.saturating_sub(start).min(batch.num_rows());
            let tail = total.saturating_sub(EDGE).saturating_sub(start).max(head);
            rows.extend(
                (0..head)
                    .chain(tail..batch.num_rows())
                    .map(|row| cells(batch, row))
                    .collect::<Result<Vec<_>>>()?,
            );
            start += batch.num_rows();
        }
        let fields = batches[0].schema().fields().to_vec();
        Ok(Box::new(move || {
            let shown = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            shown.fields = fields;
            shown.total += total as u64;
            shown.rows.extend(rows);
            if shown.rows.len() > 2 * EDGE {
                shown.rows.drain(EDGE..shown.rows.len() - EDGE);
            }
            Ok(())
        }))
    }
}

fn cells(batch: &RecordBatch, row: usize) -> Result<Vec<String>> {
    let cell = |(field, array): (&FieldRef, &wadi::arrow_array::ArrayRef)| {
        let (array, mut text) = (array.slice(row, 1), String::new());
        if array.logical_null_count() > 0 {
            return Ok("null".to_owned());
        }
        CellFormatter::new(field, &array)?.write(0, &mut text)?;
        let cut = text.char_indices().nth(LONGEST_CELL).map(|(end, _)| format!("{}…", &text[..end]));
        Ok(inert(&cut.unwrap_or(text), false))
    };
    batch.schema_ref().fields().iter().zip(batch.columns()).map(cell).collect()
}

/// Columns that share rows stand side by side, each table stands alone, and scalars are listed last.
pub fn render(previews: &[(String, Target, Arc<Preview>)]) -> String {
    let mut groups: Vec<(&str, &Target, Shown)> = Vec::new();
    let mut scalars = String::new();
    for (name, target, preview) in previews {
        let shown = preview.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let beside = groups
            .iter_mut()
            .find(|(_, other, _)| other.row_set == target.row_set && !other.has_table && !target.has_table);
        match beside {
            _ if target.row_set.is_none() && !target.has_table => {
                scalars += &format!("{name} = {}\n", shown.rows[0][0])
            }
            Some((_, _, group)) => {
                group.fields.extend(shown.fields);
                group.rows.iter_mut().zip(shown.rows).for_each(|(row, cells)| row.extend(cells));
            }
            None => groups.push((name, target, shown)),
        }
    }
    let tables = groups.iter().map(|(name, target, shown)| table(target.has_table.then_some(name), shown));
    tables.chain(Some(scalars).filter(|scalars| !scalars.is_empty())).collect::<Vec<_>>().join("\n")
}

fn table(name: Option<&str>, shown: &Shown) -> String {
    let room = comfy_table::Table::new()
        .width()
        .map_or(usize::MAX, |width| (usize::from(width) / COLUMN_ROOM).max(1));
    let fields = &shown.fields[..shown.fields.len().min(room)];
    let align = |field: &FieldRef| {
        if field.data_type().is_numeric() { CellAlignment::Right } else { CellAlignment::Left }
    };
    let aligned = |text: &str, field| Cell::new(text).set_alignment(align(field));
    let mut table = grid(fields.iter().map(|field| aligned(&inert(field.name(), false), field)));
    let is_cut = shown.total > shown.rows.len() as u64;
    for (position, row) in shown.rows.iter().enumerate() {
        if is_cut && position == EDGE {
            table.add_row(fields.iter().map(|field| aligned("…", field)));
        }
        table.add_row(row.iter().zip(fields).map(|(text, field)| aligned(text, field)));
    }
    let title = name.map(|name| format!("{name}: ")).unwrap_or_default();
    let columns = if fields.len() < shown.fields.len() {
        format!(", {} of {} columns", fields.len(), shown.fields.len())
    } else {
        String::new()
    };
    let hint = if is_cut || !columns.is_empty() { "; --format csv or --to FILE gives them all" } else { "" };
    format!("{table}\n{title}{}{columns}{hint}\n", count(shown.total, "row"))
}
