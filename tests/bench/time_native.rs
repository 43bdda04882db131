//! Times `features` as native Rust: the same loops over strips of rows on every core, with no host and no sandbox.
//!
//! Arguments: an Arrow file of inputs, and one for the results. Every run fills the same output buffers.

mod timing;

use std::error::Error;
use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;

const COLUMNS: usize = 8;
const NODES: usize = 48;
/// Every node's values for this many rows stay in the processor's nearest cache.
const STRIP: usize = 64;
/// Fewer rows are not worth a thread.
const LEAST_SHARE: usize = 16_384;

fn compute(inputs: &[&[f64]], first: usize, outputs: &mut [&mut [f64]]) {
    let (mut v, rows) = ([[0.0; STRIP]; COLUMNS + NODES], outputs[0].len());
    for start in (0..rows).step_by(STRIP) {
        let len = STRIP.min(rows - start);
        for (strip, input) in v.iter_mut().zip(inputs) {
            strip[..len].copy_from_slice(&input[first + start..][..len]);
        }
        for i in 0..NODES {
            let (earlier, later) = v.split_at_mut(i + COLUMNS);
            let (x, y, result) = (&earlier[i + 7], &earlier[i + 5 * i % 7], &mut later[0]);
            match i % 4 {
                0 => apply(x, y, result, |x, y| 0.5 * x + y),
                1 => apply(x, y, result, |x, y| x / (y.abs() + 1.0)),
                2 => apply(x, y, result, |x, y| if x > y { x - y } else { 0.25 * y }),
                _ => apply(x, y, result, |x, y| (x - 1.5) * (y + 0.5)),
            }
        }
        for (output, strip) in outputs.iter_mut().zip(&v[NODES..]) {
            output[start..][..len].copy_from_slice(&strip[..len]);
        }
    }
}

fn apply(x: &[f64; STRIP], y: &[f64; STRIP], result: &mut [f64; STRIP], node: impl Fn(f64, f64) -> f64) {
    result.iter_mut().zip(x.iter().zip(y)).for_each(|(result, (&x, &y))| *result = node(x, y));
}

fn run(inputs: &[&[f64]], outputs: &mut [Vec<f64>], threads: usize) {
    let share = inputs[0].len().div_ceil(threads).max(LEAST_SHARE);
    let mut columns = Vec::from_iter(outputs.iter_mut().map(|output| output.chunks_mut(share)));
    let mut shares =
        std::iter::from_fn(|| columns.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>());
    let mut own = shares.next().expect("some rows");
    std::thread::scope(|scope| {
        for (number, mut outputs) in (1..).zip(shares) {
            scope.spawn(move || compute(inputs, number * share, &mut outputs));
        }
        compute(inputs, 0, &mut own);
    });
}

fn main() -> Result<(), Box<dyn Error>> {
    let [inputs, results] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: time-native INPUTS RESULTS".into());
    };
    let batch = FileReader::try_new(File::open(inputs)?, None)?.next().ok_or("no rows")??;
    let inputs =
        Vec::from_iter(batch.columns().iter().map(|own| &own.as_primitive::<Float64Type>().values()[..]));
    let (mut outputs, threads) =
        (vec![vec![0.0; batch.num_rows()]; COLUMNS], std::thread::available_parallelism()?.get());
    run(&inputs, &mut outputs, threads);

    let named = |(node, values): (usize, &Vec<f64>)| {
        (format!("v{node}"), Arc::new(Float64Array::from(values.clone())) as ArrayRef)
    };
    let table = RecordBatch::try_from_iter((NODES..).zip(&outputs).map(named))?;
    let mut file = FileWriter::try_new_buffered(File::create(results)?, table.schema_ref())?;
    file.write(&table).and_then(|()| file.finish())?;
    timing::on_request(|| {
        run(&inputs, std::hint::black_box(&mut outputs), threads);
        Ok(())
    })
}
