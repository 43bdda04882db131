//! Parts from which tests wire up graphs, under names of their own choosing.

use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};
use wadi_sdk::prelude::*;

#[node]
fn add(a: f64, b: f64) -> f64 {
    a + b
}

#[node]
fn divide(a: f64, b: f64) -> f64 {
    a / b
}

#[node]
fn add_integers(a: i64, b: i64) -> i64 {
    a + b
}

#[node]
fn low_bits(a: i64) -> i32 {
    (a % 1000) as i32
}

#[node]
fn is_less(a: f64, b: f64) -> bool {
    a < b
}

#[node]
fn choose(flag: bool, a: f64, b: f64) -> f64 {
    if flag { a } else { b }
}

#[node]
fn or_else(a: Option<f64>, b: f64) -> f64 {
    a.unwrap_or(b)
}

#[node]
fn if_positive(a: f64) -> Option<f64> {
    (a > 0.0).then_some(a)
}

#[node]
fn label(a: i64) -> String {
    format!("é{a}")
}

#[node]
fn longer<'a>(a: &'a str, b: &'a str) -> &'a str {
    if b.len() > a.len() { b } else { a }
}

/// It calls each function of the standard library that the SDK stands in for.
#[node]
fn recase(a: &str) -> String {
    let (before, after) = a.split_once('@').unwrap_or((a, ""));
    before.to_lowercase() + &after.to_uppercase()
}

#[node]
fn length(a: &str) -> i64 {
    a.len() as i64
}

#[node]
fn count_to(a: i64) -> Vec<i64> {
    (0..a.rem_euclid(4)).collect()
}

#[node]
fn list_sum(a: Vec<i64>) -> i64 {
    a.iter().sum()
}

#[node(default(rate = 2))]
fn scaled(a: f64, rate: f64) -> f64 {
    a * rate
}

#[node(default(rate = -0.5))]
fn scaled_down(a: f64, rate: f64) -> f64 {
    a * rate
}

#[node(window(rows = 3))]
fn sum_of_3(a: Window<f64>) -> f64 {
    a.sum()
}

#[node(window(rows = 41))]
fn lag_40(a: Window<Option<String>>) -> Option<String> {
    a.lag(40).flatten()
}

#[node]
fn mean(a: Folded<Moments>) -> f64 {
    a.mean()
}

#[node]
fn deviation(a: Folded<Moments>) -> f64 {
    a.std_dev()
}

#[node]
fn total(a: Folded<Sum<i64>>) -> i64 {
    a.sum()
}

#[node]
fn count(a: Folded<Count>) -> i64 {
    a.count() as i64
}

#[node]
fn least(a: Folded<Min<String>>) -> Option<String> {
    a.min()
}

#[node]
fn below_max(a: f64, b: Folded<Max>) -> Option<f64> {
    Some(b.max()? - a)
}

/// Shows the order in which rows and states were taken.
#[derive(Default, Serialize, Deserialize)]
struct Joined(String);

impl Fold for Joined {
    type Row<'a> = (&'a str, bool);

    fn update(&mut self, (text, wanted): (&str, bool)) {
        self.0.extend(text.chars().last().filter(|_| wanted));
    }

    fn merge(&mut self, later: Self) {
        self.0 += &later.0;
    }
}

#[node(bind(rows = [text, wanted]))]
fn last_letters(rows: Folded<Joined>) -> String {
    rows.0.clone()
}

#[node(per_row)]
fn reversed(a: Column<Option<f64>>) -> Column<Option<f64>> {
    a.iter().rev().collect()
}

#[node]
fn sorted(a: Column<f64>) -> Column<f64> {
    let mut values = a.to_vec();
    values.sort_by(f64::total_cmp);
    values.into()
}

#[node]
fn over_rows(a: f64, b: Column<Option<&str>>) -> f64 {
    a / b.len() as f64
}

/// Not a function of its input: it counts the calls that its instance has seen.
#[node]
fn calls_so_far(_a: f64) -> i64 {
    static CALLS: AtomicI64 = AtomicI64::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed)
}

#[node]
fn chatty(a: f64) -> f64 {
    log::warn!("saw {a}\u{1b}[2J");
    a
}

#[derive(Record)]
struct Everything {
    flag: bool,
    tiny: i8,
    small: u16,
    big: u64,
    ratio: f32,
    text: Option<String>,
    bytes: Vec<u8>,
    day: Date,
    local: DateTime,
    instant: Timestamp,
    wait: Duration,
    price: Decimal<2>,
    grid: Vec<Vec<Option<i32>>>,
    point: Option<Point>,
}

#[derive(Record)]
struct Point {
    x: f64,
    y: f64,
}

#[node]
fn echo(a: Everything) -> Everything {
    a
}

#[node]
fn norm(a: Point) -> f64 {
    a.x.hypot(a.y)
}

#[node]
fn due(a: Date, b: i64) -> Date {
    a + Duration::days(b)
}

#[node]
fn hour(a: Timestamp) -> u32 {
    a.hour()
}

#[node]
fn with_tax(a: Decimal<2>) -> Decimal<2> {
    a.times(Decimal::<2>::from_units(120))
}

#[derive(Serialize, Deserialize, Opaque)]
#[opaque("kit.Line")]
struct Line {
    slope: f64,
}

#[node]
fn fit(a: Column<f64>, b: Column<f64>) -> Line {
    Line { slope: b.iter().sum::<f64>() / a.iter().sum::<f64>() }
}

#[node]
fn predict(a: &Line, b: f64) -> f64 {
    a.slope * b
}
