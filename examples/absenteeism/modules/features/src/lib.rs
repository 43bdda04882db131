use wadi_sdk::prelude::*;

#[node]
fn age_mean(age: Folded<Moments>) -> f64 {
    age.mean()
}

#[node]
fn age_std_dev(age: Folded<Moments>) -> f64 {
    age.std_dev()
}

/// Age in standard deviations from the mean.
#[node(check(range = -4.0..=4.0))]
fn age_z(age: f64, age_mean: f64, age_std_dev: f64) -> f64 {
    (age - age_mean) / age_std_dev
}

#[node]
fn has_children(son: i64) -> bool {
    son > 0
}

#[node]
fn has_pet(pet: i64) -> bool {
    pet > 0
}

#[node(when(hemisphere = "south"))]
fn is_summer__south(month_of_absence: i64) -> bool {
    matches!(month_of_absence, 12 | 1 | 2)
}

#[node(when(hemisphere = "north"))]
fn is_summer__north(month_of_absence: i64) -> bool {
    matches!(month_of_absence, 6..=8)
}

/// Whether {code} is {wanted}.
#[node(each(
    season_1(code = seasons, wanted = 1),
    season_2(code = seasons, wanted = 2),
    season_3(code = seasons, wanted = 3),
    season_4(code = seasons, wanted = 4),
))]
fn one_hot(code: i64, wanted: i64) -> bool {
    code == wanted
}

declare! {
    /// The features that this run's config lists, side by side.
    feature_set(assemble = config(features));
}

#[node]
fn total_hours(absenteeism_time_in_hours: Folded<Sum<i64>>) -> i64 {
    absenteeism_time_in_hours.sum()
}

#[node]
fn total_work_load(work_load_average_day: Folded<Moments>) -> f64 {
    work_load_average_day.sum()
}
