//! Nodes that take and return tables, and deferred scans.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use wadi::{Driver, Request, Value};
use wadi_tests::{assert_has, builder, cutting, nonzero};

use crate::files::Folder;

fn people(rows: i64) -> RecordBatch {
    let names =
        (0..rows).map(|row| ["ann", "bo", "cy"][row as usize % 3]).collect::<DictionaryArray<Int8Type>>();
    let ages = Int64Array::from_iter_values((0..rows).map(|row| row * 7 % 40));
    RecordBatch::try_from_iter([("name", Arc::new(names) as ArrayRef), ("Age", Arc::new(ages))]).unwrap()
}

fn tables(definitions: &str) -> Driver {
    builder(&[("tables", definitions)]).build().unwrap()
}

fn column_of(table: &Value, name: &str) -> Value {
    table.to_array().unwrap().as_struct().column_by_name(name).unwrap().clone().into()
}

#[test]
fn batches_drop_and_add_rows_in_order() {
    let driver = builder(&[
        ("tables", "grown = adults(people); doubled = twice(grown); age = ages(doubled)"),
        (
            "kit",
            "recent = sum_of_3(age); back = reversed(age); sum = total(age); all = add(recent, back); y = add(all, sum)",
        ),
    ]);
    let driver = driver.build().unwrap();
    let ages: Vec<f64> = (0..500)
        .map(|row| f64::from(row * 7 % 40))
        .filter(|&age| age >= 18.0)
        .flat_map(|age| [age, age])
        .collect();
    let y = |row: usize| {
        ages[row.saturating_sub(2)..=row].iter().sum::<f64>()
            + ages[ages.len() - 1 - row]
            + ages.iter().sum::<f64>()
    };
    for (batch_rows, threads) in [(1, 3), (7, 2), (4096, 1)] {
        let request = Request::new(["y"])
            .input("people", people(500))
            .cutting(cutting(batch_rows, 3))
            .threads(nonzero(threads));
        assert_eq!(
            driver.execute(&request).unwrap()["y"].to_vec::<f64>().unwrap(),
            (0..ages.len()).map(y).collect::<Vec<_>>()
        );
    }
}

#[test]
fn filtered_rows_do_not_pair_with_their_source() {
    let driver = builder(&[
        ("tables", "grown = adults(people); a = ages(grown); b = ages(people)"),
        ("kit", "y = add(a, b)"),
    ]);
    let error = driver.build().unwrap().check(&Request::new(["y"]).input("people", people(3))).err().unwrap();
    assert_has(error, &["`a` has the rows of `grown`", "`b` has the rows of the input `people`"]);
}

#[test]
fn a_table_node_sees_every_row() {
    let request = Request::new(["ordered", "n", "wider"]).input("people", people(5)).cutting(cutting(2, 1));
    let outputs =
        tables("ordered = oldest_first(people); n = row_count(ordered); wider = with_double(ordered)")
            .execute(&request)
            .unwrap();
    assert_eq!(
        column_of(&outputs["ordered"], "name").to_vec::<String>().unwrap(),
        ["bo", "ann", "cy", "bo", "ann"]
    );
    assert_eq!(column_of(&outputs["wider"], "double").to_vec::<i64>().unwrap(), [56, 42, 28, 14, 0]);
    assert_eq!(outputs["n"].get::<i64>().unwrap(), 5);
}

#[test]
fn an_empty_table_keeps_its_schema() {
    let driver = tables("grown = adults(people); wider = with_double(grown)");
    for rows in [0, 2] {
        let outputs = driver.execute(&Request::new(["wider"]).input("people", people(rows))).unwrap();
        let table = outputs["wider"].to_array().unwrap();
        assert_eq!((table.len(), table.as_struct().column_names()), (0, vec!["name", "Age", "double"]));
    }
}

#[test]
fn columns_of_types_that_no_node_names_pass_through() {
    let times = Arc::new(Time64NanosecondArray::from(vec![Some(1), None])) as ArrayRef;
    let nanos = Arc::new(TimestampNanosecondArray::from(vec![1, 2]).with_timezone("Asia/Tokyo"));
    let table = RecordBatch::try_from_iter([
        ("Time of day", times),
        ("at", nanos),
        ("nothing", Arc::new(NullArray::new(2))),
    ])
    .unwrap();
    let outputs = tables("y = unchanged(x)").execute(&Request::new(["y"]).input("x", table.clone())).unwrap();
    let passed = outputs["y"].to_array().unwrap();
    assert_eq!(passed.as_struct().columns(), table.columns());
    assert_eq!(passed.as_struct().column_names(), ["Time of day", "at", "nothing"]);
}

#[test]
fn a_table_node_is_held_to_its_word() {
    for (definition, expected) in [
        ("y = drops_a_row(people)", "one row for each of 2, but it returned 1"),
        ("y = breaks_its_promise(people)", "`y` has the wrong columns\n  cause: it has no column `height`"),
        ("y = changes_columns(people)", "one batch is"),
    ] {
        let request = Request::new(["y"]).input("people", people(3)).cutting(cutting(2, 1));
        assert_has(tables(definition).execute(&request).unwrap_err(), &[expected]);
    }
}

#[test]
fn a_scan_is_checked_when_it_is_opened_and_check_says_so() {
    let folder = Folder::new();
    let driver = builder(&[("tables", "people = scan_people(url)"), ("faulty", "y = panics(age)")]);
    let driver = driver.grant_read("tables", folder.path("")).build().unwrap();
    // Were any row to flow, `y` would fail first.
    let request = Request::new(["y"]).input("url", folder.write("p.csv", "age,nmae\n-1,x\n"));
    assert_has(
        driver.check(&request).unwrap().plan().deferred_checks.join("\n"),
        &["`people`", "when it is opened"],
    );
    assert_has(
        driver.execute(&request).unwrap_err(),
        &["node `people`", "no column `name`", "did you mean `nmae`?"],
    );
}

#[test]
fn a_scan_reads_only_the_columns_that_are_needed() {
    let folder = Folder::new();
    let driver = builder(&[("tables", "people = scan_people(url)")])
        .grant_read("tables", folder.path(""))
        .build()
        .unwrap();
    let url = folder.write("p.csv", "Age,Name\nnot a number,00123\n");
    let run = |output| driver.execute(&Request::new([output]).input("url", url.clone()));
    assert_eq!(run("name").unwrap()["name"].to_vec::<String>().unwrap(), ["00123"]);
    assert_has(run("age").unwrap_err(), &["line 2, column `Age`"]);
}

#[test]
fn a_file_can_replace_a_loader() {
    let folder = Folder::new();
    let request = Request::new(["age"]).node_from("people", folder.write("p.csv", "name,age\nann,3\n"));
    assert_eq!(
        tables("people = scan_people(url)").execute(&request).unwrap()["age"].to_vec::<i64>().unwrap(),
        [3]
    );
}
