//! A third of the `mixed` workload. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node]
fn country_code(country: &str) -> String {
    country.to_uppercase()
}

#[node]
fn is_domestic(country_code: &str) -> bool {
    country_code == "DE"
}

#[node]
fn clean_email(email: &str) -> String {
    email.trim().to_lowercase()
}

#[node]
fn domain(clean_email: &str) -> &str {
    clean_email.split_once('@').map_or("", |(_, domain)| domain)
}

#[node]
fn is_company(domain: &str) -> bool {
    !domain.starts_with("mail")
}

#[node]
fn email_length(clean_email: &str) -> i64 {
    clean_email.len() as i64
}

#[node]
fn category(sku: &str) -> &str {
    sku.get(..3).unwrap_or(sku)
}

#[node]
fn item_number(sku: &str) -> Result<i64> {
    Ok(sku.get(4..).unwrap_or_default().parse()?)
}

#[node]
fn is_book(category: &str) -> bool {
    category == "BOK"
}

#[node]
fn is_sale_item(sku: &str) -> bool {
    sku.ends_with('9')
}

#[node]
fn market(country_code: &str, category: &str) -> String {
    [country_code, category].join("/")
}

#[node]
fn has_email(email: Option<&str>) -> bool {
    email.is_some()
}
