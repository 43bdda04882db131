//! Parts that load, query and save.

use wadi_sdk::prelude::*;

#[node(template)]
fn scan(url: &str) -> Scan {
    Scan::new(url)
}

#[node(template)]
fn save(data: Relation, url: &str) -> Save {
    Save::new(url)
}

#[node(template, default(floor = 0))]
fn query(t: Relation, text: &str, floor: i64) -> Sql {
    Sql::new(text)
}

#[node(template)]
fn query_two(a: Relation, b: Relation, text: &str) -> Sql {
    Sql::new(text)
}

#[node(template)]
fn query_for(t: Relation, text: &str, word: &str, day: Date) -> Sql {
    Sql::new(text)
}

// A loader and a saver of a format that the host does not know.

#[node(subgraph = read_pairs, extract(line: String))]
fn lines(path: &str) -> Scan {
    Scan::new(path).option("format", "txt")
}

#[derive(Record)]
struct Pair {
    key: String,
    value: i64,
}

#[node(subgraph = read_pairs, extract)]
fn pair(line: &str) -> Result<Pair> {
    let (key, value) = line.split_once(" -> ").ok_or("a line has no arrow")?;
    Ok(Pair { key: key.to_owned(), value: value.parse()? })
}

#[node(subgraph = write_pairs)]
fn formatted(key: &str, value: i64) -> String {
    format!("{key} -> {value}")
}

#[node(subgraph = write_pairs, bind(data = [formatted]))]
fn saved(data: Relation, path: &str) -> Save {
    Save::new(path).option("format", "txt")
}
