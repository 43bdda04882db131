//! Which rows break a rule. A null breaks none but the null share.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use serde_json::Value as Json;
use wadi_graph::attributes::Bounds;
use wadi_graph::{Error, ErrorKind, Field, Literal, Result, Rule, Type};

use crate::arrow_error;
use crate::kernels::columns::extract;
use crate::kernels::keys::Keys;
use crate::values::convert::{check_convertible, convert, exact, plain};
use crate::values::literal::literal_array;
use crate::values::types::nearest_type;

/// A flag for each row, or the reason why no row could pass.
type Failing = std::result::Result<BooleanBuffer, String>;

pub(super) fn failing(rule: &Rule, array: &ArrayRef, seen: &mut Keys) -> Result<Failing> {
    let nulls = array.logical_nulls();
    let failing = match rule {
        Rule::NullShare(_) => {
            return Ok(Ok(nulls.map_or(BooleanBuffer::new_unset(array.len()), |nulls| !nulls.inner())));
        }
        // A column of no values, such as an empty one of a CSV file, has no type to compare by.
        _ if array.data_type().is_null() => BooleanBuffer::new_unset(array.len()),
        Rule::NanShare(_) => flags(numbers(array)?.values(), f64::is_nan),
        Rule::Range(bounds) => outside(bounds, array)?,
        Rule::Values(allowed) => {
            let (array, allowed) = comparable(array, allowed.iter().collect())?;
            let mut keys = Keys::default();
            let count = keys.number(&[allowed]).map(|_| keys.len() as u32)?;
            flags(&keys.number(&[array])?, |number| number >= count)
        }
        Rule::Unique => {
            let mut next = seen.len() as u32;
            let is_repeat = |number: u32| {
                let is_new = number == next;
                next += u32::from(is_new);
                !is_new
            };
            seen.number(std::slice::from_ref(array))?.into_iter().map(is_repeat).collect()
        }
        Rule::Holds(_) => !array.as_boolean().values(),
        Rule::Type(ty) => return Ok(inexact(array, ty)),
        Rule::Schema(columns) => return Ok(misfits(array, columns)),
        Rule::Mean(_) | Rule::StdDev(_) => unreachable!("these are of all the rows together"),
    };
    Ok(Ok(nulls.map_or(failing.clone(), |nulls| &failing & nulls.inner())))
}

fn flags<T: Copy>(values: &[T], flag: impl Fn(T) -> bool) -> BooleanBuffer {
    // Most batches have none, which a vectorised loop can tell.
    if !values.iter().fold(false, |any, &value| any | flag(value)) {
        return BooleanBuffer::new_unset(values.len());
    }
    BooleanBuffer::collect_bool(values.len(), |row| flag(values[row]))
}

pub(super) fn numbers(array: &ArrayRef) -> Result<Float64Array> {
    let array = plain(array)?;
    if !array.data_type().is_numeric() && !array.data_type().is_null() {
        return Err(Error::new(ErrorKind::Data, format!("it is {}, not a number", array.data_type())));
    }
    Ok(arrow_cast::cast(&array, &DataType::Float64)
        .map_err(arrow_error)?
        .as_primitive::<Float64Type>()
        .clone())
}

/// The values and some literals, as one type.
fn comparable(array: &ArrayRef, literals: Vec<&Json>) -> Result<(ArrayRef, ArrayRef)> {
    let ty = nearest_type(array.data_type()).ok_or_else(|| {
        Error::new(ErrorKind::Data, format!("values of {} cannot be compared", array.data_type()))
    })?;
    let list = Literal::Json(literals.iter().copied().cloned().collect());
    match literal_array(&list, Some(&ty), true) {
        // Such as integers against 0.5, or unsigned ones against -1.
        Err(_) if ty.is_number() && literals.iter().all(|literal| literal.is_number()) => {
            // This holds every integer exactly, which a float does not.
            let wide = Type::Decimal(18);
            match literal_array(&list, Some(&wide), true) {
                Ok(literals) if array.data_type().is_integer() => {
                    Ok((convert(array, &wide, None)?, literals))
                }
                _ => Ok((Arc::new(numbers(array)?), literal_array(&list, Some(&Type::F64), true)?)),
            }
        }
        literals => Ok((convert(array, &ty, None)?, literals?)),
    }
}

/// NaN is outside every range.
fn outside(bounds: &Bounds<Json>, array: &ArrayRef) -> Result<BooleanBuffer> {
    let (array, limits) = comparable(array, bounds.each().map(|(_, limit, _)| limit).collect())?;
    let mut outside = BooleanBuffer::new_unset(array.len());
    for (position, (_, _, is_within)) in bounds.each().enumerate() {
        let [less, equal, greater] = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(is_within);
        let beyond = if array.data_type().is_floating() {
            // Arrow's kernels would put -0 below 0, and NaN above everything.
            let limit = numbers(&limits)?.value(position);
            flags(numbers(&array)?.values(), |x| {
                !((less & (x < limit)) | (equal & (x == limit)) | (greater & (x > limit)))
            })
        } else {
            use arrow_ord::cmp::{gt, gt_eq, lt, lt_eq};
            let is_beyond = [[gt_eq, gt], [lt_eq, lt]][usize::from(greater)][usize::from(equal)];
            is_beyond(&array, &arrow_array::Scalar::new(limits.slice(position, 1)))
                .map_err(arrow_error)?
                .into_parts()
                .0
        };
        outside = &outside | &beyond;
    }
    Ok(outside)
}

fn inexact(array: &ArrayRef, ty: &Type) -> Failing {
    check_convertible(array.data_type(), ty).map_err(|error| error.problems()[0].message.clone())?;
    let is_exact = exact(array, ty).is_some();
    Ok(BooleanBuffer::collect_bool(array.len(), |row| !is_exact && exact(&array.slice(row, 1), ty).is_none()))
}

fn misfits(table: &ArrayRef, columns: &[Field]) -> Failing {
    let (mut failing, mut reasons) = (BooleanBuffer::new_unset(table.len()), Vec::new());
    for Field { name, ty } in columns {
        let column = extract(name, std::slice::from_ref(table), None)
            .map_err(|error| error.problems()[0].message.clone());
        match column
            .and_then(|column| inexact(&column[0], ty).map_err(|reason| format!("`{name}`: {reason}")))
        {
            Ok(inexact) => failing = &failing | &inexact,
            Err(reason) => reasons.push(reason),
        }
    }
    if reasons.is_empty() { Ok(failing) } else { Err(reasons.join("; ")) }
}
