use std::time::{Duration, SystemTime};

use wadi::chrono::{DateTime, Utc};
use wadi::{Backfill, Error, ErrorKind, Result};

use crate::args::BackfillArgs;
use crate::print::count;
use crate::terminal::Terminal;

pub fn backfill(args: &BackfillArgs, terminal: &Terminal) -> Result<()> {
    let (project, driver) = args.request.graph.load(terminal)?;
    let settings = project.backfill();
    let missing =
        |what: &str, hint: &str| Error::new(ErrorKind::Config, format!("a backfill needs {what}")).hint(hint);
    let to = match &args.request.to[..] {
        [] => settings.to,
        [url] if wadi::split_place(url).0.is_none() => Some(url.clone()),
        _ => None,
    };
    let bundle = args.request.bundle.clone().or(settings.bundle);
    let backfill = Backfill {
        outputs: args.request.outputs(&project, &driver)?,
        to: to.ok_or_else(|| {
            missing("one folder to write to", "give --to URL, or set `to` under [backfill]")
        })?,
        date: settings
            .date
            .ok_or_else(|| missing("the node that gives each row its day", "set `date` under [backfill]"))?,
        column: settings.column,
        sources: settings.sources.unwrap_or_default().0,
        look_back: settings.look_back,
        per_run: settings.per_run.unwrap_or_default().0,
        bundle: bundle.map(|url| driver.load_bundle(&url)).transpose()?,
    };
    let yesterday = DateTime::<Utc>::from(SystemTime::now() - Duration::from_secs(24 * 60 * 60)).date_naive();
    let (request, mut days) = (args.execution.apply(args.request.supplies(&project), &project, terminal), 0);
    backfill.run(
        &driver,
        &request,
        (args.start, args.end.unwrap_or(yesterday)),
        args.redo,
        |day, outputs| {
            terminal.clear();
            terminal.say(&format!("{day}: {}", count(outputs.written[0].rows, "row")));
            days += 1;
        },
    )?;
    terminal.say(&format!(
        "ran {}; {} is up to date",
        count(days, "day"),
        wadi::store::redacted(&backfill.to)
    ));
    Ok(())
}
