//! Clears what an array holds besides its values: whatever lies under a null, or past its last row in a
//! byte of flags. That may be data that was masked or filtered out, and a module can read every byte it gets.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListViewArray, make_array};
use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType};

pub(super) fn scrubbed(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    let ty = array.data_type();
    if array.nulls().is_none() && !ty.is_nested() && *ty != DataType::Boolean {
        return Ok(array);
    }
    // Windows have no nulls, and have been cut down to the values that they see.
    if let Some(views) = array.as_list_view_opt::<i32>() {
        let values = scrubbed(views.values().clone())?;
        if Arc::ptr_eq(&values, views.values()) {
            return Ok(array);
        }
        let (field, offsets, sizes, _, nulls) = views.clone().into_parts();
        // SAFETY: the values have the type and the length that they had.
        return Ok(Arc::new(unsafe { ListViewArray::new_unchecked(field, offsets, sizes, values, nulls) }));
    }
    Ok(scrubbed_data(&array.to_data())?.map_or(array, make_array))
}

fn may_hide(data: &ArrayData) -> bool {
    data.nulls().is_some()
        || matches!(data.data_type(), DataType::Boolean | DataType::Union(..))
        || data.child_data().iter().any(may_hide)
}

/// `None` if it hides nothing.
fn scrubbed_data(data: &ArrayData) -> Result<Option<ArrayData>, ArrowError> {
    let has_whole_bytes = data.len().is_multiple_of(8);
    match (data.data_type(), data.data_type().primitive_width()) {
        _ if !may_hide(data) => return Ok(None),
        (DataType::Boolean, _) if has_whole_bytes && data.nulls().is_none() => return Ok(None),
        (DataType::Utf8 | DataType::Binary, _) if has_whole_bytes => {
            let (offsets, nulls) = (data.buffer::<i32>(0), data.nulls().map(|nulls| !nulls.inner()));
            let mut null_rows = nulls.iter().flat_map(|flags| flags.set_indices());
            if null_rows.all(|row| offsets[row] == offsets[row + 1]) {
                return Ok(None);
            }
        }
        // An interval is aligned only as its parts are.
        (DataType::Interval(_), _) => {}
        (_, Some(1)) if has_whole_bytes => return masked::<u8>(data),
        (_, Some(2)) if has_whole_bytes => return masked::<u16>(data),
        (_, Some(4)) if has_whole_bytes => return masked::<u32>(data),
        (_, Some(8)) if has_whole_bytes => return masked::<u64>(data),
        _ => {}
    }
    let copy = copy_values(data)?;
    let children =
        copy.child_data().iter().map(|child| Ok(scrubbed_data(child)?.unwrap_or_else(|| child.clone())));
    let children = children.collect::<Result<Vec<_>, ArrowError>>()?;
    if children.is_empty() {
        Ok(Some(copy))
    } else {
        copy.into_builder().child_data(children).build().map(Some)
    }
}

/// `T` is as wide as the values. What a module or a text file gave has zeros there already, and needs no copy.
fn masked<T: ArrowNativeType>(data: &ArrayData) -> Result<Option<ArrayData>, ArrowError> {
    let values = &data.buffer::<T>(0)[..data.len()];
    let nulls = !data.nulls().expect("nothing else hides in such values").inner();
    if nulls.set_indices().all(|row| values[row] == T::default()) {
        return Ok(None);
    }
    let mut values = values.to_vec();
    nulls.set_indices().for_each(|row| values[row] = T::default());
    data.clone().into_builder().offset(0).buffers(vec![values.into()]).build().map(Some)
}

/// Copies the rows that are not null into zeroed buffers.
fn copy_values(data: &ArrayData) -> Result<ArrayData, ArrowError> {
    let mut copy = MutableArrayData::new(vec![data], data.null_count() > 0, data.len());
    let runs: Vec<_> = data.nulls().map_or(vec![(0, data.len())], |nulls| nulls.valid_slices().collect());
    for (start, end) in runs.into_iter().chain([(data.len(), data.len())]) {
        if start > copy.len() {
            copy.try_extend_nulls(start - copy.len())?;
        }
        copy.try_extend(0, start, end)?;
    }
    Ok(copy.freeze())
}

#[cfg(test)]
mod tests {
    use arrow_array::IntervalDayTimeArray;
    use arrow_array::types::IntervalDayTimeType;
    use arrow_buffer::{Buffer, IntervalDayTime, NullBuffer, ScalarBuffer};

    use super::*;

    #[test]
    fn intervals_are_cleared_under_nulls_though_aligned_only_as_their_parts_are() {
        let values = ScalarBuffer::new(Buffer::from_vec(vec![-1_i64; 9]).slice(4), 0, 8);
        let nulls = NullBuffer::from([true, false].repeat(4));
        let array = scrubbed(Arc::new(IntervalDayTimeArray::new(values, Some(nulls.clone())))).unwrap();
        let expected = [IntervalDayTime::new(-1, -1), IntervalDayTime::new(0, 0)].repeat(4);
        assert_eq!(array.as_primitive::<IntervalDayTimeType>().values().to_vec(), expected);
        assert_eq!(array.nulls(), Some(&nulls));
    }
}
