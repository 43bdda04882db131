//! Parts that take and return tables.

use wadi_sdk::prelude::*;

#[node]
fn scan(url: &str) -> Scan {
    Scan::new(url)
}

#[node(extract(age: i64, name: String))]
fn scan_people(url: &str) -> Scan {
    Scan::new(url)
}

#[node]
fn adults(people: Batch) -> Result<Batch> {
    people.filter(people.column::<Option<f64>>("age")?.iter().map(|age| age >= Some(18.0)))
}

#[node]
fn twice(people: Batch) -> Result<Batch> {
    people.take((0..people.len()).flat_map(|row| [row, row]))
}

#[node(per_row)]
fn ages(people: Batch) -> Result<Column<Option<i64>>> {
    people.column("age")
}

#[node(per_row)]
fn with_double(people: Batch) -> Result<Batch> {
    people.with_column("double", people.column::<i64>("age")?.iter().map(|age| age * 2))
}

#[node]
fn unchanged(people: Batch) -> Batch {
    people
}

#[derive(Record)]
struct Person {
    name: String,
    age: i32,
}

#[node(schema(name: String, age: i32))]
fn oldest_first(people: Table) -> Result<Table> {
    let mut people: Vec<Person> = people.records()?;
    people.sort_by_key(|person| -person.age);
    Table::from_records(people)
}

#[node]
fn row_count(people: Table) -> usize {
    people.len()
}

#[node(per_row)]
fn drops_a_row(people: Batch) -> Result<Batch> {
    people.take(1..people.len())
}

#[node(schema(height: f64))]
fn breaks_its_promise(people: Batch) -> Batch {
    people
}

#[node]
fn changes_columns(people: Batch) -> Result<Batch> {
    people.select(if people.len().is_multiple_of(2) { &["age"] } else { &["name"] })
}
