use wadi::{Error, Outputs, Result};

use crate::args::{Format, RunArgs};
use crate::print::Printer;
use crate::terminal::Terminal;

pub fn run(args: &RunArgs, terminal: &Terminal) -> Result<()> {
    let (project, driver) = args.request.graph.load(terminal)?;
    let mut outputs = args.request.outputs(&project, &driver)?;
    let request = args.request.request(&project, &driver, &outputs)?.keep_going(args.keep_going);
    let request = args.execution.apply(request, &project, terminal);
    outputs.retain(|output| args.format.is_some() || !args.request.writes(output));

    let (printer, request) =
        Printer::attach(args.format.unwrap_or(Format::Table), outputs, &driver, request)?;
    let Outputs { written, failures, finished, .. } = driver.execute(&request)?;
    terminal.clear();
    written.iter().for_each(|file| terminal.wrote(file));
    // The process is about to end, and freeing a large graph takes a tenth of the time of running it.
    std::mem::forget((project, driver));
    printer.print(&finished).and(Error::all(failures))
}
