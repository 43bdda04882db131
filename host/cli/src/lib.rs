//! The `wadi` command: a thin front over the `wadi` library.

mod args;
mod commands;
mod print;
mod terminal;

use std::ffi::OsString;

use args::{Cli, Command};
use clap::Parser;
use terminal::Terminal;
use wadi::{Error, ErrorKind, Result};

/// Gives the exit code. The first argument is the program's name. Misuse and `--help` end the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(arguments);
    let terminal = Terminal::new();
    let result = run(cli, &terminal);
    terminal.clear();
    result.inspect_err(|error| terminal.error(error)).is_err().into()
}

fn run(cli: Cli, terminal: &Terminal) -> Result<()> {
    terminal.log_as(match &cli.command {
        Command::Run(args) => args.execution.log,
        Command::Fit(args) => args.execution.log,
        Command::Backfill(args) => args.execution.log,
        _ => None,
    });
    if let Some(folder) = &cli.directory {
        std::env::set_current_dir(folder)
            .map_err(Error::wrap(ErrorKind::Io, format!("cannot work in {}", folder.display())))?;
    }
    match cli.command {
        Command::New { folder } => commands::new(&folder, terminal),
        Command::Build(args) => commands::build(&args, terminal),
        Command::Run(args) => commands::run(&args, terminal),
        Command::Check(args) => commands::check(&args, terminal),
        Command::Ls(args) => commands::ls(&args, terminal),
        Command::Inspect(args) => commands::inspect(&args, terminal),
        Command::Graph(args) => commands::graph(&args, terminal),
        Command::Diff(args) => commands::diff(&args, terminal),
        Command::Test(args) => commands::test(&args, terminal),
        Command::Fit(args) => commands::fit(&args, terminal),
        Command::Backfill(args) => commands::backfill(&args, terminal),
        #[cfg(feature = "serve")]
        Command::Serve(args) => commands::serve(args, terminal),
        #[cfg(feature = "serve")]
        Command::Playground(args) => commands::playground(&args, terminal),
        Command::Runs(args) => commands::runs(&args, terminal),
        Command::Publish(args) => commands::publish(&args, terminal),
        Command::Search(args) => commands::search(&args, terminal),
        Command::Add(args) => commands::add(&args, terminal),
        Command::Update(args) => commands::update(&args, terminal),
        Command::Hub(command) => commands::hub(&command, terminal),
        Command::Generate(command) => commands::generate(&command),
        Command::Cache(args) => commands::cache(&args, terminal),
    }
}
