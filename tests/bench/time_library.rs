//! Times `Driver::execute`, memory to memory, for `run.py`.
//!
//! Arguments: modules with commas between them, `scalars` or `columns`, an Arrow file of inputs, an Arrow file for the results, then the outputs. For
//! each count that it reads on stdin, it runs that many times and prints the mean in seconds.

use std::error::Error;
use std::fs::File;
use std::time::Instant;

use arrow_ipc::reader::FileReader;
use wadi::{Builder, Request, Value};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [modules, form, inputs, results, outputs @ ..] = &arguments[..] else {
        return Err("usage: time-library MODULES FORM INPUTS RESULTS OUTPUT...".into());
    };
    let add = |builder: Builder, (slot, module)| builder.module(format!("m{slot}"), module);
    let driver = modules.split(',').enumerate().fold(Builder::new(), add).build()?;
    let batches = FileReader::try_new(File::open(inputs)?, None)?.collect::<Result<Vec<_>, _>>()?;
    let with_inputs = |request: Request| match &batches[..] {
        // One row goes in as a service would send it.
        [row] if form == "scalars" => {
            let columns = row.schema_ref().fields().iter().zip(row.columns());
            columns.fold(request, |request, (field, array)| {
                request.input(field.name(), Value::Scalar(array.clone()))
            })
        }
        _ => request.columns(Value::Table(batches.clone())),
    };
    driver.execute(&with_inputs(Request::default().to(outputs, results)))?;
    println!("ready");

    for line in std::io::stdin().lines() {
        let (runs, started) = (line?.parse::<u32>()?, Instant::now());
        for _ in 0..runs {
            driver.execute(&with_inputs(Request::new(outputs)))?;
        }
        println!("{}", started.elapsed().as_secs_f64() / f64::from(runs));
    }
    Ok(())
}
