use wadi_sdk::prelude::*;

/// One row for each absence from work.
#[node(extract(
    employee(from = id): i64,
    age: i64,
    son: i64,
    pet: i64,
    month_of_absence: i64,
    seasons: i64,
    work_load_average_day: f64,
    absenteeism_time_in_hours: i64,
))]
fn raw_data_set(folder: &str) -> Scan {
    Scan::new(format!("{folder}/absenteeism.csv"))
}
