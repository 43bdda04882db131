//! Dates and times, as chrono's types. They are stored to the microsecond.

use std::cell::Cell;

use super::plain::converted;
use super::{Decode, Encode, Type, Value};
use crate::Result;
use crate::vector::Vector;

/// A day in the calendar.
pub type Date = chrono::NaiveDate;
/// A date and a time on a wall clock, in no particular zone.
pub type DateTime = chrono::NaiveDateTime;
/// An instant.
pub type Timestamp = chrono::DateTime<chrono::Utc>;
pub type Duration = chrono::TimeDelta;

/// Remembers its answers: the calendar takes longer than most nodes do, and a column has few different days.
#[inline]
fn date(days: i32) -> Option<Date> {
    const DAYS: usize = 4096;
    thread_local!(static KNOWN: [Cell<(i32, Option<Date>)>; DAYS] = const { [const { Cell::new((0, None)) }; DAYS] });
    KNOWN.with(|known| {
        let entry = &known[days as usize % DAYS];
        if !matches!(entry.get(), (day, Some(_)) if day == days) {
            entry.set((days, Date::from_epoch_days(days)));
        }
        entry.get().1
    })
}

converted!(Date: Type::Date, as i32, date, |date: Date| Some(date.to_epoch_days()));
converted!(
    DateTime: Type::DateTime, as i64,
    |micros| Timestamp::from_timestamp_micros(micros).map(|instant| instant.naive_utc()),
    |time: DateTime| Some(time.and_utc().timestamp_micros())
);
converted!(
    Timestamp: Type::Timestamp, as i64,
    Timestamp::from_timestamp_micros,
    |instant: Timestamp| Some(instant.timestamp_micros())
);
converted!(
    Duration: Type::Duration, as i64,
    |micros| Some(Duration::microseconds(micros)),
    |duration: Duration| duration.num_microseconds()
);
