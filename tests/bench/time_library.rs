//! Times `Driver::execute`, memory to memory, for `run.py`.
//!
//! Arguments: modules with commas between them, `scalars` or `columns`, an Arrow file of inputs, an Arrow file for the results, then the outputs.

mod timing;

use std::error::Error;
use std::fs::File;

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
    timing::on_request(|| Ok(driver.execute(&with_inputs(Request::new(outputs))).map(drop)?))
}
