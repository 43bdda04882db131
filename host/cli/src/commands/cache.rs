use std::time::Duration;

use indicatif::HumanBytes;
use wadi::cache::{Folder, Listed};
use wadi::runs::{Section, cache_section};
use wadi::{Error, ErrorKind, Result};

use crate::args::{CacheArgs, CacheCommand};
use crate::print::{count, print_sections};
use crate::terminal::Terminal;

fn folder() -> Result<Folder> {
    let missing = || Error::new(ErrorKind::Config, "there is no cache folder").hint("set WADI_CACHE_DIR");
    wadi::cache_folder().map(|cache| Folder::within(&cache)).ok_or_else(missing)
}

fn row(Listed { name, bytes, used, label }: &Listed) -> Vec<String> {
    let (subject, work) =
        label.as_ref().map_or(("(damaged)", Duration::ZERO), |label| (&label.subject, label.work));
    let used = humantime::format_rfc3339_seconds(*used).to_string();
    vec![
        format!("{name:.12}"),
        subject.to_owned(),
        HumanBytes(*bytes).to_string(),
        format!("{work:.1?}"),
        used,
    ]
}

pub fn cache(args: &CacheArgs, terminal: &Terminal) -> Result<()> {
    match args.command.as_ref().unwrap_or(&CacheCommand::List) {
        CacheCommand::List => {
            let (folder, header) =
                (folder()?, ["key", "nodes", "size", "work", "last used"].map(str::to_owned).into());
            let entries = folder.list();
            let bytes = HumanBytes(entries.iter().map(|entry| entry.bytes).sum());
            let title = format!(
                "{} of {bytes} in {}",
                count(entries.len() as u64, "result"),
                folder.path().display()
            );
            print_sections(&[Section { title, header, rows: entries.iter().map(row).collect() }])
        }
        CacheCommand::Explain { node, run } => {
            let record = super::project(None, true)?.runs().find(run)?;
            let section = cache_section(&record, node.as_deref());
            match node.as_ref().filter(|_| section.rows.is_empty()) {
                Some(node) => Err(Error::new(
                    ErrorKind::Request,
                    format!("no module computed `{node}` in run {}", record.short_id()),
                )
                .hint("queries and loaders are not cached; with no node, this lists each pass")),
                None => print_sections(&[Section { title: format!("Run {}", record.short_id()), ..section }]),
            }
        }
        CacheCommand::Clear => {
            let freed = folder()?.shrink(0).map_err(Error::wrap(ErrorKind::Io, "cannot clear the cache"))?;
            terminal.say(&format!("removed {}", HumanBytes(freed)));
            Ok(())
        }
    }
}
