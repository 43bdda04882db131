//! Dates and times, as chrono's types. They are stored to the microsecond.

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

converted!(Date: Type::Date, as i32, Date::from_epoch_days, |date: Date| Some(date.to_epoch_days()));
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
