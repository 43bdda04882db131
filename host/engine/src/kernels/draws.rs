//! Each row's seeded randomness. Results that users have stored depend on these very bits.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, UInt64Array};

/// Row n has the nth eight bytes of the BLAKE3 stream of the seed and the name. `seeds` has the one seed on
/// each of a batch's rows.
pub(crate) fn draws(node: &str, seeds: &ArrayRef, first_row: u64) -> ArrayRef {
    let seeds = seeds.as_primitive::<Int64Type>();
    let seed = seeds.values().first().copied().unwrap_or(0);
    let mut stream = blake3::Hasher::new().update(&seed.to_le_bytes()).update(node.as_bytes()).finalize_xof();
    let mut words = vec![[0; 8]; seeds.len()];
    stream.set_position(8 * first_row);
    stream.fill(words.as_flattened_mut());
    Arc::new(UInt64Array::new(words.into_iter().map(u64::from_le_bytes).collect(), seeds.nulls().cloned()))
}
