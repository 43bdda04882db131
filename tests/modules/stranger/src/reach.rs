//! Honest ways to reach outside, as far as the grants allow.

use wadi_sdk::prelude::*;
use wasip2::{cli, clocks, filesystem, random};

#[node(default(method = "GET", header = "x-test"), retry(attempts = 3, delay = "1ms"))]
fn fetched(method: &str, url: &str, header: &str) -> Http {
    Http::new(method, url).header(header, "1").accept(404)
}

#[node]
fn searched(url: &str, words: &str) -> Http {
    Http::get(url).query("q", words)
}

#[node]
fn body(fetched: Response) -> String {
    fetched.body
}

#[node(needs(clock, entropy, read = "data/", write = "out/", http = "GET POST https://api.example.com/v1/"))]
fn needy(x: f64) -> f64 {
    x
}

#[node]
fn scanned(url: &str) -> Scan {
    Scan::new(url)
}

#[node]
fn saved(table: Relation, url: &str) -> Save {
    Save::new(url)
}

#[node(needs(clock))]
fn year() -> i64 {
    wadi_sdk::now().year().into()
}

#[node(needs(entropy))]
fn noise(_x: f64) -> f64 {
    (wadi_sdk::entropy() >> 44) as f64
}

#[node(needs(entropy))]
fn sampled(table: Batch) -> Result<Batch> {
    table.filter((0..table.len()).map(|_| wadi_sdk::entropy().is_multiple_of(2)))
}

#[node(each(draw(), other_draw()))]
fn uniform(_x: f64, mut rng: Rng) -> f64 {
    rng.uniform()
}

#[node]
fn normal(_x: f64, mut rng: Rng) -> f64 {
    rng.normal()
}

#[node]
fn die(_x: f64, mut rng: Rng) -> i64 {
    rng.integer(1..7)
}

/// The counts of what WASI shows, then its time and a random number.
#[node]
fn surroundings() -> Vec<u64> {
    _ = cli::stdout::get_stdout().blocking_write_and_flush(b"printed\nin two lines");
    let counts = [
        cli::environment::get_environment().len(),
        cli::environment::get_arguments().len(),
        filesystem::preopens::get_directories().len(),
        cli::stdin::get_stdin().blocking_read(100).map_or(0, |bytes| bytes.len()),
    ];
    let drawn = [clocks::monotonic_clock::now(), random::random::get_random_u64()];
    counts.into_iter().map(|count| count as u64).chain(drawn).collect()
}

#[node]
fn column_names(table: Table) -> Vec<String> {
    table.names().map(str::to_owned).collect()
}
