//! Gives each row its window, as a view of the rows before it.

use std::sync::Arc;

use arrow_array::{ArrayRef, ListViewArray};
use arrow_schema::Field;
use wadi_graph::attributes::Window;
use wadi_graph::{Result, Type};

use crate::values::chunks::concat;
use crate::values::types::field;

/// `earlier` carries the end of one morsel to the start of the next.
pub(super) fn frame(
    window: &Window,
    element: &Type,
    batches: &[ArrayRef],
    earlier: &mut Vec<ArrayRef>,
) -> Result<Vec<ArrayRef>> {
    let reach = window.rows.get() as usize - 1;
    let element: Arc<Field> = Arc::new(field("item", element));
    let frame_batch = |batch: &ArrayRef| {
        earlier.push(batch.clone());
        let values = concat(earlier)?;
        let rows = values.len() - batch.len()..values.len();
        let offsets = rows.clone().map(|row| row.saturating_sub(reach) as i32).collect();
        let sizes = rows.map(|row| row.min(reach) as i32 + 1).collect();
        let kept = reach.min(values.len());
        *earlier = vec![values.slice(values.len() - kept, kept)];
        Ok(Arc::new(ListViewArray::new(element.clone(), offsets, sizes, values, None)) as ArrayRef)
    };
    batches.iter().map(frame_batch).collect()
}
