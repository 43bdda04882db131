//! Reads text as a type: the cells of a CSV file, and values on a command line.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use arrow_cast::parse::{Parser, parse_decimal, string_to_datetime};
use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDate, NaiveDateTime, Timelike, Utc};
use fast_float2::FastFloat;
use wadi_graph::Type;

use super::types::data_type;

/// Spellings of a date that can be read in only one way. `01/02/2024` is not among them.
const DATE_FORMATS: [&str; 7] =
    ["%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];

/// What a file's author may have spelt another way.
#[derive(Clone, Debug, Default)]
pub struct TextFormat {
    /// `1.234,5` in place of `1234.5`.
    pub decimal_comma: bool,
    /// For dates and zoneless times, in strftime's notation.
    pub date_format: Option<String>,
}

/// The position of the first text that does not spell a value of the type exactly.
#[derive(Debug)]
pub struct Unparsed(pub usize);

/// `None` is null. No text spells a list, a record or an opaque value.
pub fn parse_texts<'a>(
    texts: impl ExactSizeIterator<Item = Option<&'a str>>,
    ty: &Type,
    format: &TextFormat,
) -> Result<ArrayRef, Unparsed> {
    match ty {
        Type::String => {
            let mut strings = StringBuilder::with_capacity(texts.len(), 16 * texts.len());
            texts.for_each(|text| strings.append_option(text));
            Ok(Arc::new(strings.finish()))
        }
        Type::Bytes => Ok(Arc::new(texts.collect::<BinaryArray>())),
        Type::Bool => {
            let flag = |(row, text): (_, Option<&str>)| {
                text.map(|text| boolean(text).ok_or(Unparsed(row))).transpose()
            };
            Ok(Arc::new(texts.enumerate().map(flag).collect::<Result<BooleanArray, _>>()?))
        }
        Type::I8 => each::<Int8Type>(texts, ty, |text| format.read(text, integer)),
        Type::I16 => each::<Int16Type>(texts, ty, |text| format.read(text, integer)),
        Type::I32 => each::<Int32Type>(texts, ty, |text| format.read(text, integer)),
        Type::I64 => each::<Int64Type>(texts, ty, |text| format.read(text, integer)),
        Type::U8 => each::<UInt8Type>(texts, ty, |text| format.read(text, integer)),
        Type::U16 => each::<UInt16Type>(texts, ty, |text| format.read(text, integer)),
        Type::U32 => each::<UInt32Type>(texts, ty, |text| format.read(text, integer)),
        Type::U64 => each::<UInt64Type>(texts, ty, |text| format.read(text, integer)),
        Type::F32 => {
            each::<Float32Type>(texts, ty, |text| format.read(text, |text| float(text, f32::MANTISSA_DIGITS)))
        }
        Type::F64 => {
            each::<Float64Type>(texts, ty, |text| format.read(text, |text| float(text, f64::MANTISSA_DIGITS)))
        }
        Type::Decimal(scale) => {
            each::<Decimal128Type>(texts, ty, |text| decimal(&format.number(text)?, *scale))
        }
        Type::Date if format.date_format.is_none() => {
            each::<Date32Type>(texts, ty, |text| iso_date(text).or_else(|| format.date(text)))
        }
        Type::Date => each::<Date32Type>(texts, ty, |text| format.date(text)),
        Type::DateTime => each::<TimestampMicrosecondType>(texts, ty, |text| format.datetime(text)),
        Type::Timestamp => each::<TimestampMicrosecondType>(texts, ty, |text| format.timestamp(text)),
        Type::Duration => each::<DurationMicrosecondType>(texts, ty, duration),
        Type::List(_) | Type::Record(_) | Type::Opaque(_) | Type::Window(_) | Type::Table | Type::Any => {
            let rows = texts.len();
            match texts.into_iter().position(|text| text.is_some()) {
                Some(row) => Err(Unparsed(row)),
                None => Ok(arrow_array::new_null_array(&data_type(ty), rows)),
            }
        }
    }
}

fn each<'a, T: ArrowPrimitiveType>(
    mut texts: impl ExactSizeIterator<Item = Option<&'a str>>,
    ty: &Type,
    parse: impl Fn(&str) -> Option<T::Native>,
) -> Result<ArrayRef, Unparsed> {
    let (mut values, mut valid) =
        (vec![T::Native::default(); texts.len()], BooleanBufferBuilder::new(texts.len()));
    valid.append_n(texts.len(), true);
    for (row, value) in values.iter_mut().enumerate() {
        match texts.next().flatten() {
            Some(text) => *value = parse(text.trim_ascii()).ok_or(Unparsed(row))?,
            None => valid.set_bit(row, false),
        }
    }
    let nulls = Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0);
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type(ty))))
}

/// Only `2024-01-31`. arrow-rs allows for other spellings, and takes several times as long.
#[inline]
fn iso_date(text: &str) -> Option<i32> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text.as_bytes() else { return None };
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, &digit| Some(10 * number + char::from(digit).to_digit(10)?))
    };
    Some(
        NaiveDate::from_ymd_opt(number(&[a, b, c, d])? as i32, number(&[e, f])?, number(&[g, h])?)?
            .to_epoch_days(),
    )
}

fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim_ascii()));
    [true, false].into_iter().find(|&flag| {
        is_any(if flag { ["true", "t", "yes", "y", "1"] } else { ["false", "f", "no", "n", "0"] })
    })
}

/// `3.0` is an integer too: that is how pandas writes one in a column with nulls.
fn integer<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok().or_else(|| {
        let (whole, fraction) = text.split_once('.')?;
        fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse().ok())?
    })
}

/// Refuses a number that overflows, and an integer that would be rounded, such as a long id.
#[inline(always)]
fn float<T: FastFloat + Into<f64> + ToString>(text: &str, mantissa_digits: u32) -> Option<T> {
    let value: T = fast_float2::parse(text).ok()?;
    let wide: f64 = value.into();
    if wide.abs() < (1u64 << mantissa_digits) as f64 || wide.is_nan() {
        return Some(value);
    }
    is_faithful(text, &value, wide).then_some(value)
}

#[cold]
fn is_faithful(text: &str, value: &impl ToString, wide: f64) -> bool {
    let rounded =
        text.parse::<i128>().is_ok_and(|integer| integer != wide as i128 && value.to_string() != text);
    let overflowed = wide.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    !rounded && !overflowed
}

fn decimal(text: &str, scale: u8) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let zeros = fraction.bytes().rev().chain(whole.bytes().rev()).take_while(|&digit| digit == b'0').count();
    let places = fraction.len() as i64 - zeros as i64 - i64::from(exponent.parse::<i32>().ok()?);
    (places <= scale.into()).then(|| parse_decimal::<Decimal128Type>(text, 38, scale as i8).ok())?
}

fn has_zone(text: &str) -> bool {
    text.get(10..)
        .is_some_and(|time| time.contains(['Z', 'z', '+', '-']) || time.ends_with(char::is_alphabetic))
}

fn iso_time(text: &str) -> Option<i64> {
    micros(string_to_datetime(&Utc, text).ok()?.naive_utc())
}

fn micros(time: NaiveDateTime) -> Option<i64> {
    time.nanosecond().is_multiple_of(1000).then(|| time.and_utc().timestamp_micros())
}

/// Seconds, alone or as ISO 8601 spells them, or a number and a unit: `90`, `PT90S` or `1m 30s`.
fn duration(text: &str) -> Option<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let seconds = if text == "P0D" {
        "0"
    } else {
        text.strip_prefix("PT").and_then(|rest| rest.strip_suffix('S')).unwrap_or(text)
    };
    let with_units =
        || humantime::parse_duration(text).ok().filter(|time| time.subsec_nanos().is_multiple_of(1000));
    let micros = decimal(seconds, 6).or_else(|| with_units()?.as_micros().try_into().ok())?;
    (sign * micros).try_into().ok()
}

impl TextFormat {
    /// Most numbers are plain, and looking for their commas first would add a fifth to reading them.
    #[inline]
    fn read<T>(&self, text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        (!self.decimal_comma).then(|| parse(text)).flatten().or_else(|| parse(&self.number(text)?))
    }

    /// The number with a decimal point and no grouping. `1,234` alone could be either, so it stays unread.
    fn number<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        let (group, point) = if self.decimal_comma { ('.', ',') } else { (',', '.') };
        if !self.decimal_comma && !text.as_bytes().contains(&b',') {
            return Some(text.into());
        }
        let (whole, fraction) =
            text.split_once(point).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
        let groups: Vec<_> = whole.split(group).collect();
        let leading = groups[0].trim_start_matches(['-', '+']);
        let is_grouped = (1..=3).contains(&leading.len())
            && !leading.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        let is_certain = self.decimal_comma || fraction.is_some() || groups.len() > 2;
        (groups.len() == 1 || (is_grouped && is_certain)).then(|| {
            fraction.map_or(groups.concat(), |fraction| format!("{}.{fraction}", groups.concat())).into()
        })
    }

    fn date(&self, text: &str) -> Option<i32> {
        const MICROS_PER_DAY: i64 = 86_400_000_000;
        let is_midnight = |own: &Parsed| {
            let parts = [own.hour_div_12(), own.hour_mod_12(), own.minute(), own.second(), own.nanosecond()];
            own.offset().is_none() && parts.into_iter().flatten().all(|part| part == 0)
        };
        let spelt = |format: &str| parsed(text, format).filter(is_midnight)?.to_naive_date().ok();
        if let Some(format) = &self.date_format {
            return spelt(format).map(|date| date.to_epoch_days());
        }
        let iso = (text.len() <= 10).then(|| Date32Type::parse(text)).flatten();
        let midnight = || iso_time(text).filter(|time| !has_zone(text) && time % MICROS_PER_DAY == 0);
        iso.or_else(|| DATE_FORMATS.into_iter().find_map(spelt).map(|date| date.to_epoch_days()))
            .or_else(|| midnight().map(|time| (time / MICROS_PER_DAY) as i32))
    }

    fn datetime(&self, text: &str) -> Option<i64> {
        let spelt = |format: &str| {
            parsed(text, format).filter(|own| own.offset().is_none())?.to_naive_datetime_with_offset(0).ok()
        };
        let given = self.date_format.as_deref().and_then(spelt).and_then(micros);
        // The usual spellings might read a day where the given format has its month.
        let usual = DATE_FORMATS.into_iter().filter(|_| self.date_format.is_none());
        given
            .or_else(|| iso_time(text).filter(|_| !has_zone(text)))
            .or_else(|| micros(["%Y-%m-%d"].into_iter().chain(usual).find_map(spelt)?))
    }

    fn timestamp(&self, text: &str) -> Option<i64> {
        let spelt = |format: &str| micros(parsed(text, format)?.to_datetime().ok()?.naive_utc());
        self.date_format.as_deref().and_then(spelt).or_else(|| iso_time(text).filter(|_| has_zone(text)))
    }
}

/// Every field that the text has, since chrono's own readers drop those that their type lacks. A time of day may
/// follow what the format spells, so that one format serves a file's dates and its times.
fn parsed(text: &str, format: &str) -> Option<Parsed> {
    let mut fields = Parsed::new();
    let time = parse_and_remainder(&mut fields, text, StrftimeItems::new(format)).ok()?;
    if !time.is_empty() {
        let format = if time.matches(':').count() > 1 { "%H:%M:%S%.f" } else { "%H:%M" };
        chrono::format::parse(&mut fields, time.strip_prefix(' ')?, StrftimeItems::new(format)).ok()?;
    }
    // `%Y` would read `24` as the year 24.
    fields.year().is_none_or(|year| year >= 1000).then_some(fields)
}

#[cfg(test)]
mod tests {
    use arrow_cast::display::array_value_to_string;

    use super::*;

    fn read(text: &str, ty: &Type, format: &TextFormat) -> Option<String> {
        let array = parse_texts([Some(text)].into_iter(), ty, format).ok()?;
        array_value_to_string(&array, 0).ok()
    }

    #[test]
    fn text_is_read_exactly_or_not_at_all() {
        for (text, ty, expected) in [
            (" 007 ", Type::I64, Some("7")),
            ("3.00", Type::I32, Some("3")),
            ("3.5", Type::I32, None),
            ("256", Type::U8, None),
            ("1,234.5", Type::F64, Some("1234.5")),
            ("1,234,567", Type::I64, Some("1234567")),
            ("1,234", Type::F64, None),
            ("1,5", Type::F64, None),
            ("9007199254740993", Type::F64, None),
            ("1e999", Type::F64, None),
            ("-inf", Type::F64, Some("-inf")),
            ("1.230", Type::Decimal(2), Some("1.23")),
            ("1.235", Type::Decimal(2), None),
            ("1e-3", Type::Decimal(2), None),
            ("TRUE", Type::Bool, Some("true")),
            ("31 Jan 2024", Type::Date, Some("2024-01-31")),
            ("2024-01-31 00:00:00", Type::Date, Some("2024-01-31")),
            ("2024-01-31T10:00:00", Type::Date, None),
            ("01/02/2024", Type::Date, None),
            ("01.02.24", Type::Date, None),
            ("31.01.2024 10:30", Type::DateTime, Some("2024-01-31T10:30:00")),
            ("2024-01-31 10:30", Type::DateTime, Some("2024-01-31T10:30:00")),
            ("2024-01-31T10:00:00+02:00", Type::Timestamp, Some("2024-01-31T08:00:00Z")),
            ("2024-01-31T10:00:00", Type::Timestamp, None),
            ("2024-01-31T10:00:00Z", Type::DateTime, None),
            ("2024-01-31 10:00:00.000000001", Type::DateTime, None),
            ("7d", Type::Duration, Some("PT604800S")),
            ("-PT1.5S", Type::Duration, Some("-PT1.5S")),
        ] {
            assert_eq!(read(text, &ty, &TextFormat::default()).as_deref(), expected, "{text} as {ty}");
        }
    }

    #[test]
    fn a_format_settles_what_is_ambiguous() {
        let format = TextFormat { decimal_comma: true, date_format: Some("%d/%m/%Y".into()) };
        assert_eq!(read("1.234,5", &Type::F64, &format).as_deref(), Some("1234.5"));
        assert_eq!(read("1.5", &Type::F64, &format), None);
        assert_eq!(read("01/02/2024", &Type::Date, &format).as_deref(), Some("2024-02-01"));
    }

    #[test]
    fn a_format_drops_no_time_and_no_zone() {
        for (format, text, ty, expected) in [
            ("%d/%m/%Y %H:%M", "31/01/2024 10:30", Type::Date, None),
            ("%d/%m/%Y %H:%M", "31/01/2024 00:00", Type::Date, Some("2024-01-31")),
            ("%d/%m/%Y %H:%M", "31/01/2024 10:30", Type::DateTime, Some("2024-01-31T10:30:00")),
            ("%d/%m/%Y %H:%M", "31/01/2024 10:30", Type::Timestamp, None),
            ("%d/%m/%Y", "01/02/2024 10:30", Type::DateTime, Some("2024-02-01T10:30:00")),
            ("%d/%m/%Y", "01/02/2024 10:30:05.5", Type::DateTime, Some("2024-02-01T10:30:05.500")),
            ("%d/%m/%Y", "01/02/2024 10:30", Type::Date, None),
            ("%m.%d.%Y", "13.01.2024 10:30", Type::DateTime, None),
            ("%d/%m/%Y", "01/02/2024 10:30 PM", Type::DateTime, None),
            ("%d/%m/%Y %R %z", "31/01/2024 10:30 +0200", Type::DateTime, None),
            ("%d/%m/%Y %R %z", "31/01/2024 10:30 +0200", Type::Timestamp, Some("2024-01-31T08:30:00Z")),
        ] {
            let format = TextFormat { decimal_comma: false, date_format: Some(format.into()) };
            assert_eq!(read(text, &ty, &format).as_deref(), expected, "{text} as {ty}");
        }
    }
}
