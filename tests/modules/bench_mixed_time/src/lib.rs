//! A third of the `mixed` workload. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node]
fn year(ordered: Date) -> i64 {
    ordered.year().into()
}

#[node]
fn month(ordered: Date) -> i64 {
    ordered.month().into()
}

#[node]
fn quarter(month: i64) -> i64 {
    (month - 1) / 3 + 1
}

#[node]
fn weekday(ordered: Date) -> i64 {
    ordered.weekday().number_from_monday().into()
}

#[node]
fn is_weekend(weekday: i64) -> bool {
    weekday >= 6
}

#[node]
fn day_of_year(ordered: Date) -> i64 {
    ordered.ordinal().into()
}

#[node]
fn is_holiday_season(day_of_year: i64) -> bool {
    day_of_year > 330
}

#[node]
fn tenure_days(ordered: Date, joined: Date) -> i64 {
    (ordered - joined).num_days()
}

#[node]
fn tenure_years(tenure_days: i64) -> f64 {
    tenure_days as f64 / 365.25
}

#[node]
fn is_new_customer(tenure_days: i64) -> bool {
    tenure_days < 30
}

#[node]
fn period(year: i64, quarter: i64) -> i64 {
    year * 10 + quarter
}

#[node]
fn is_peak(is_weekend: bool, is_holiday_season: bool) -> bool {
    is_weekend || is_holiday_season
}
