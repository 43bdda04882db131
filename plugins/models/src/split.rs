//! Templates for `is_train`.

use std::collections::BTreeMap;

use siphasher::sip::SipHasher13;
use wadi_sdk::prelude::*;

fn check_share(test_share: f64) -> Result<()> {
    if (0.0..=1.0).contains(&test_share) {
        Ok(())
    } else {
        Err(format!("`test_share` is {test_share}, and must be from 0 to 1").into())
    }
}

/// Holds out whole values of {key}, so that nobody is on both sides. A key keeps its side as rows come and go.
#[node(template, default(test_share = 0.2, seed = 0))]
fn split_by_key(key: &str, test_share: f64, seed: u64) -> Result<bool> {
    check_share(test_share)?;
    let draw = SipHasher13::new_with_keys(seed, 0).hash(key.as_bytes()) >> 11;
    Ok(draw as f64 / (1u64 << 53) as f64 >= test_share)
}

/// As `split_by_key`, for keys that are integers.
#[node(template, default(test_share = 0.2, seed = 0))]
fn split_by_id(key: i64, test_share: f64, seed: u64) -> Result<bool> {
    split_by_key(&key.to_string(), test_share, seed)
}

/// Holds out the same share of each value of {stratum}, at random.
#[node(template, per_row, default(test_share = 0.2))]
fn split_by_stratum(stratum: Column<Option<i64>>, test_share: f64, mut rng: Rng) -> Result<Column<bool>> {
    check_share(test_share)?;
    let mut strata: BTreeMap<_, Vec<_>> = BTreeMap::new();
    stratum
        .iter()
        .enumerate()
        .for_each(|(row, value)| strata.entry(value).or_default().push((rng.uniform(), row)));
    let mut is_train = vec![true; stratum.len()];
    for rows in strata.values_mut() {
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows[..(rows.len() as f64 * test_share).round() as usize]
            .iter()
            .for_each(|&(_, row)| is_train[row] = false);
    }
    Ok(is_train.into())
}

/// Holds out the rows whose {day} is {test_from} or later.
#[node(template)]
fn split_by_date(day: Date, test_from: Date) -> bool {
    day < test_from
}

/// Holds out the rows whose {time} is {test_from} or later.
#[node(template)]
fn split_by_time(time: Timestamp, test_from: Timestamp) -> bool {
    time < test_from
}
