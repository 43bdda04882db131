//! A run for each day.

use serde_json::Value as Json;
use wadi::chrono::NaiveDate;
use wadi::{Backfill, Driver, Request};
use wadi_tests::{assert_has, json_with};

use super::builder;
use crate::files::Folder;

const PROJECT: &str = "modules = { features = 'ROOT/plugins/features', m = 'm.py' }
    [nodes]
    sales = { load = 'sales.csv', extract = { day = 'date', customer = 'string', spend = 'f64' } }
    z = { use = 'standardize', bind = { value = 'spend', key = 'customer' } }
    week = { use = 'rolling_mean', bind = { value = 'spend', key = 'customer', length = 1000 }, window = { duration = '7d', order = 'day' } }
    out.load = 'out/'
    full.assemble = ['customer', 'z', 'week', 'day']";
const MODULE: &str = "from datetime import date
def days_ahead(day: date, run_date: date) -> int:
    assert day <= run_date, 'it read a later day'
    return (day - run_date).days
def picky(spend: float) -> float:
    assert spend != 666
    return spend
";

fn day(number: u32) -> NaiveDate {
    NaiveDate::from_ymd_opt(2024, 1, number).unwrap()
}

fn sales(folder: &Folder, spend: impl Fn(u32, u32) -> Option<f64>) {
    let rows = (1..=30).flat_map(|number| (0..4).map(move |row| (number, row)));
    let rows = rows.filter_map(|(number, row)| {
        Some(format!("{},c{},{}\n", day(number), (number + row) % 3, spend(number, row)?))
    });
    folder.write("sales.csv", "day,customer,spend\n".to_owned() + &rows.collect::<String>());
}

fn setup(outputs: &[&str]) -> (Folder, Driver, Backfill) {
    let folder = Folder::new();
    folder.write("m.py", MODULE);
    sales(&folder, |number, row| Some(f64::from(number * 37 % 11 + row) / 7.0));
    let (outputs, driver) =
        (outputs.iter().map(|&name| name.into()).collect(), builder(&folder, PROJECT).build().unwrap());
    let backfill = Backfill {
        outputs,
        to: folder.path("out"),
        date: "day".into(),
        sources: vec!["sales".into()],
        look_back: Some(6),
        ..Backfill::default()
    };
    (folder, driver, backfill)
}

/// The days that ran.
fn run(
    backfill: &Backfill,
    driver: &Driver,
    start: Option<u32>,
    end: u32,
    redo: bool,
) -> wadi::Result<Vec<NaiveDate>> {
    let mut days = Vec::new();
    backfill
        .run(driver, &Request::default(), (start.map(day), day(end)), redo, |day, _| days.push(day))
        .map(|()| days)
}

fn table(driver: &Driver, node: &str) -> Json {
    json_with(driver, node, Request::default()).unwrap()
}

#[test]
fn thirty_daily_runs_with_pinned_statistics_equal_one_full_run() {
    let (_folder, driver, mut backfill) = setup(&["customer", "z", "week"]);
    assert_has(
        run(&backfill, &driver, Some(1), 30, false).unwrap_err(),
        &["`z` is made of all rows", "wadi fit"],
    );
    backfill.bundle = Some(driver.fit(&Request::new(["z"])).unwrap());
    assert_has(
        run(&Backfill { look_back: None, ..backfill.clone() }, &driver, Some(1), 30, false).unwrap_err(),
        &["`week` has a window"],
    );
    assert_eq!(run(&backfill, &driver, Some(1), 30, false).unwrap().len(), 30);
    assert_eq!(table(&driver, "out"), table(&driver, "full"));
    assert_eq!(run(&backfill, &driver, Some(1), 30, true).unwrap().len(), 30);
    assert_eq!(table(&driver, "out"), table(&driver, "full"));
}

#[test]
fn it_goes_on_from_where_the_destination_ends_or_has_gaps() {
    let (folder, driver, backfill) = setup(&["days_ahead", "picky"]);
    assert_has(run(&backfill, &driver, None, 9, false).unwrap_err(), &["has no day yet", "--start"]);
    sales(&folder, |number, _| Some(if number == 6 { 666.0 } else { 1.0 }));
    assert_has(run(&backfill, &driver, Some(3), 9, false).unwrap_err(), &["the run for 2024-01-06 failed"]);
    sales(&folder, |_, _| Some(1.0));
    std::fs::remove_dir_all(folder.path("out/day=2024-01-04")).unwrap();
    assert_eq!(run(&backfill, &driver, None, 7, false).unwrap(), [day(4), day(6), day(7)]);
    assert_eq!(run(&backfill, &driver, None, 7, false).unwrap(), []);
    let rows = table(&driver, "out");
    assert!(
        rows.as_array().unwrap().len() == 20
            && rows.as_array().unwrap().iter().all(|row| row["days_ahead"] == 0)
    );

    sales(&folder, |number, _| (number != 5).then_some(1.0));
    assert_has(
        run(&backfill, &driver, Some(5), 5, true).unwrap_err(),
        &["has no rows now", "day=2024-01-05"],
    );
}
