use clap::CommandFactory;
use wadi::Result;
use wadi::manifest::Manifest;

use crate::args::{Cli, GenerateCommand};
use crate::print::to_stdout;

pub fn generate(command: &GenerateCommand) -> Result<()> {
    match command {
        GenerateCommand::Completions { shell } => {
            // clap_complete would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "wadi", &mut script);
            to_stdout(|out| out.write_all(&script))
        }
        GenerateCommand::Schema => to_stdout(|out| writeln!(out, "{:#}", Manifest::schema())),
    }
}
