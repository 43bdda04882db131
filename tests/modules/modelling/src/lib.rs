//! Each construct as a module's author writes it.

use std::collections::BTreeMap;

use wadi_sdk::prelude::*;

#[node(when(pricing = "flat"))]
fn price__flat(base: f64) -> f64 {
    base
}

#[node(when(pricing = ["peak", "surge"]), unless(region = ["eu", "uk"]))]
fn price__peak(base: f64, demand: f64) -> f64 {
    base * demand
}

#[node(when(pricing = ["peak", "surge"], region = "eu"), unless(tier = 1))]
fn price__capped(base: f64, demand: f64) -> f64 {
    base * demand.min(2.0)
}

#[node(default(price = 0))]
fn bill(price: f64) -> f64 {
    price + 1.0
}

/// {node}: whether {value} is {wanted}.
#[node(each(
    is_red(value = colour, wanted = "red"),
    is_blue(value = colour, wanted = "blue"),
    matches_trim(value = colour, wanted = trim),
))]
fn equals(value: &str, wanted: &str) -> bool {
    value == wanted
}

#[node(each(gain(), loss(before = after, after = before)))]
fn change(before: f64, after: f64) -> f64 {
    after - before
}

#[derive(Record)]
struct Split {
    whole: i64,
    fraction: f64,
}

#[node(extract(whole, remainder(from = fraction)))]
fn split(amount: f64) -> Split {
    log::info!("split {amount}");
    Split { whole: amount as i64, fraction: amount.fract() }
}

#[node(extract(id: String, years(from = age): i64, bonus(fill = 0.5): f64, note(fill = None): String))]
fn staff(staff_url: &str) -> Scan {
    Scan::new(staff_url)
}

#[node(
    template,
    window(rows = length, order = time, lag = lag, min = fewest),
    by = key,
    default(key = None, time = None, lag = 0, fewest = 1),
)]
fn rolling(value: Window<f64>) -> f64 {
    value.mean()
}

#[node(window(duration = "7d", order = day), by = customer)]
fn weekly_spend(spend: Window<f64>) -> f64 {
    spend.sum()
}

#[node(template, by = key, where = mask, default(key = None, mask = true))]
fn average(value: Folded<Moments>) -> f64 {
    value.mean()
}

#[node(by = customer, bind(usual = spend))]
fn spend_z(spend: f64, usual: Folded<Moments>) -> f64 {
    (spend - usual.mean()) / usual.std_dev()
}

#[node(bind(parts = [rent, food, 0.5]))]
fn costs(parts: Vec<f64>) -> f64 {
    parts.iter().sum()
}

#[node(bind(parts = config(chosen)))]
fn largest(parts: BTreeMap<String, Option<f64>>) -> Option<String> {
    let present = parts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    present.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name)
}

#[node(subgraph = fitting)]
fn slope(x: Folded<Moments>, y: Folded<Moments>, shrink: f64) -> f64 {
    y.sum() / x.sum() * shrink
}

#[node(subgraph = fitting)]
fn fitted(x: f64, slope: f64) -> f64 {
    x * slope
}

declare! {
    /// The columns that a model would take.
    colours(assemble = [colour, node("is_*")], tag(stage = "features"));
    last_two(use = rolling, bind(value = spend, length = 2));
    plain(mount(of = fitting, bind(y = sales), config(shrink = 1)));
    shrunk(mount(of = fitting, bind(y = plain.fitted), config(shrink = 0.5)));
}

#[node]
fn reading(sensor: f64) -> f64 {
    sensor
}

#[node(after = reading, when(clean = true), bind(limit = 10))]
fn clipped(value: f64, limit: f64) -> f64 {
    value.min(limit)
}

#[node(after = reading)]
fn halved(value: f64) -> f64 {
    value / 2.0
}

#[node(before = reading)]
fn calibrated(sensor: f64) -> f64 {
    sensor + 2.0
}

#[node(fan_out)]
fn shop(shops: i64) -> Vec<i64> {
    (0..shops).collect()
}

#[node(fan_out)]
fn till(shop: i64) -> Vec<i64> {
    (0..shop % 4).collect()
}

#[node]
fn takings(shop: i64, till: i64) -> i64 {
    log::info!("till {till} of shop {shop}");
    shop * 10 + till
}

#[node(collect = takings)]
fn shop_takings(takings: Vec<i64>) -> Vec<i64> {
    takings
}

#[node(collect = shop_takings)]
fn all_takings(shop_takings: Vec<Vec<i64>>) -> Vec<Vec<i64>> {
    shop_takings
}

#[node(check(range = 0.0..1.0, null_share = 0), check(mean = ..=0.5, warn), check(holds = share_is_round))]
fn share(part: f64, total: f64) -> f64 {
    part / total
}

#[node]
fn share_is_round(share: f64) -> bool {
    (share * 100.0).fract() == 0.0
}
