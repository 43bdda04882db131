use indicatif::HumanBytes;
use wadi::{Error, Monitor, Outputs, Result};

use crate::args::{Format, RunArgs};
use crate::print::{Printer, count};
use crate::terminal::Terminal;

pub fn run(args: &RunArgs, terminal: &Terminal) -> Result<()> {
    let (project, driver) = args.request.graph.load(terminal)?;
    let mut outputs = args.request.outputs(&project, &driver)?;
    let request =
        args.request.request(&project, &outputs)?.monitor(monitor(terminal)).keep_going(args.keep_going);
    let request = args.threads.into_iter().fold(request, wadi::Request::threads);
    outputs.retain(|output| args.format.is_some() || !args.request.writes(output));

    let (printer, request) =
        Printer::attach(args.format.unwrap_or(Format::Table), outputs, &driver, request)?;
    let Outputs { written, failures, finished, .. } = driver.execute(&request)?;
    terminal.clear();
    for file in written {
        terminal.say(&format!(
            "wrote {} to {} ({})",
            count(file.rows, "row"),
            file.location,
            HumanBytes(file.bytes)
        ));
    }
    // The process is about to end, and freeing a large graph takes a tenth of the time of running it.
    std::mem::forget((project, driver));
    printer.print(&finished).and(Error::all(failures))
}

/// The first Ctrl-C lets the run remove its unfinished files. A second one does not wait.
fn monitor(terminal: &Terminal) -> Monitor {
    const INTERRUPTED: i32 = 130;
    let terminal = terminal.clone();
    let monitor = Monitor::new(move |event| terminal.on_run(event));
    let to_cancel = monitor.clone();
    _ = ctrlc::set_handler(move || match to_cancel.proceed() {
        Ok(()) => to_cancel.cancel(),
        Err(_) => std::process::exit(INTERRUPTED),
    });
    monitor
}
