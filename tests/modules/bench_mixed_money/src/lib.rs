//! A third of the `mixed` workload. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node(check(range = 1..=100))]
fn units(quantity: Option<i64>) -> i64 {
    quantity.unwrap_or(1)
}

#[node]
fn gross(units: f64, price: f64) -> f64 {
    units * price
}

#[node(check(range = 0.0..=1.0))]
fn rate(discount: Option<f64>) -> f64 {
    discount.unwrap_or(0.0)
}

#[node]
fn net(gross: f64, rate: f64) -> f64 {
    gross * (1.0 - rate)
}

#[node]
fn tax_rate(is_domestic: bool, is_book: bool) -> f64 {
    match (is_domestic, is_book) {
        (true, true) => 0.07,
        (true, false) => 0.19,
        _ => 0.0,
    }
}

#[node]
fn tax(net: f64, tax_rate: f64) -> f64 {
    net * tax_rate
}

#[node]
fn shipping(net: f64, is_peak: bool) -> f64 {
    if net > 50.0 {
        0.0
    } else if is_peak {
        6.9
    } else {
        4.9
    }
}

#[node(check(null_share = 0.2))]
fn total(net: f64, tax: f64, shipping: f64) -> f64 {
    net + tax + shipping
}

#[node]
fn net_mean(net: Folded<Moments>) -> f64 {
    net.mean()
}

#[node]
fn net_std_dev(net: Folded<Moments>) -> f64 {
    net.std_dev()
}

#[node]
fn net_z(net: f64, net_mean: f64, net_std_dev: f64) -> f64 {
    (net - net_mean) / net_std_dev
}

#[node(window(rows = 7))]
fn recent_net(net: Window<f64>) -> f64 {
    net.mean()
}

#[node(window(rows = 3))]
fn recent_units(units: Window<i64>) -> i64 {
    units.sum()
}

#[node]
fn shelf(item_number: i64, email_length: Option<i64>) -> i64 {
    (item_number + email_length.unwrap_or(0)) % 64
}

#[node]
fn loyalty(tenure_years: f64, is_new_customer: bool, net: f64) -> f64 {
    if is_new_customer { 0.0 } else { tenure_years * net }
}

#[node]
fn is_lead(has_email: bool, is_company: Option<bool>, is_sale_item: bool) -> bool {
    has_email && is_company == Some(true) && !is_sale_item
}
