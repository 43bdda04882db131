use serde_json::{Value, json};
use wadi::Result;
use wadi::runs::{Section, differences, listing, report, sections};

use crate::args::{ListFormat, RunsArgs, RunsCommand};
use crate::print::{print_sections, to_stdout};
use crate::terminal::Terminal;

pub fn runs(args: &RunsArgs, terminal: &Terminal) -> Result<()> {
    let archive = super::project(None, true)?.runs();
    let print = |sections: Vec<Section>, json: Value| match args.format {
        ListFormat::Table => print_sections(&sections),
        ListFormat::Json => to_stdout(|out| writeln!(out, "{json:#}")),
    };
    match args.command.as_ref().unwrap_or(&RunsCommand::List) {
        RunsCommand::List => {
            let read = |id| archive.read(id).inspect_err(|error| terminal.warn(error)).ok();
            let records: Vec<_> = archive.ids().into_iter().take(args.limit).filter_map(read).collect();
            print(vec![listing(&records)], records.iter().map(|run| run.overview()).collect())
        }
        RunsCommand::Show { run } => {
            let record = archive.find(run)?;
            print(sections(&record, &archive.context(&record)), json!(record.lines))
        }
        RunsCommand::Compare { old, new } => {
            let sections = differences(&archive.find(old)?, &archive.find(new)?);
            let json =
                sections.iter().map(|section| (section.title.to_lowercase(), json!(section.rows))).collect();
            print(sections, json)
        }
        RunsCommand::Report { run, output } => {
            let record = archive.find(run)?;
            wadi::store::write_whole(output, report(&record, &archive.context(&record))?.as_bytes())?;
            terminal.say(&format!("wrote {}", output.display()));
            Ok(())
        }
    }
}
