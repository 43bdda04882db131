//! All that goes to stdout. A run's results wait in sinks, so that a failed run prints none.

mod preview;

use std::sync::Arc;

use comfy_table::{ContentArrangement, Table, presets};
use indicatif::HumanCount;
use preview::Preview;
use wadi::data::write::{JsonValue, Writer, json_writer, writer};
use wadi::engine::Collect;
use wadi::graph::plan::Target;
use wadi::runs::Section;
pub use wadi::store::to_stdout;
use wadi::store::{SpillFile, inert};
use wadi::{Driver, Request, Result};

use crate::args::Format;

pub fn count(number: u64, noun: &str) -> String {
    let ending = if number == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{} {noun}{ending}", HumanCount(number))
}

pub fn grid(header: impl IntoIterator<Item = impl Into<comfy_table::Cell>>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(header.into_iter().map(Into::into).collect::<Vec<_>>());
    table
}

pub fn print_sections(sections: &[Section]) -> Result<()> {
    let text = |Section { title, header, rows }: &Section| {
        let mut table = grid(header);
        table.add_rows(rows.iter().map(|row| row.iter().map(|cell| inert(cell, true))));
        format!("{}\n{}\n", inert(title, false), table.trim_fmt())
    };
    to_stdout(|out| out.write_all(sections.iter().map(text).collect::<Vec<_>>().join("\n").as_bytes()))
}

pub enum Printer {
    Table(Vec<(String, Target, Arc<Preview>)>),
    Csv(Option<(Arc<dyn Writer>, SpillFile)>),
    Json(Vec<(String, Arc<dyn Writer>, SpillFile)>),
}

impl Printer {
    /// Adds to the request a sink for each thing to print.
    pub fn attach(
        format: Format,
        outputs: Vec<String>,
        driver: &Driver,
        mut request: Request,
    ) -> Result<(Self, Request)> {
        if format == Format::Csv || outputs.is_empty() {
            let sink = (!outputs.is_empty()).then(SpillFile::default).map(|spool| {
                (
                    Arc::<dyn Writer>::from(writer(
                        wadi::data::Format::Csv.into(),
                        &Default::default(),
                        false,
                        Box::new(spool.clone()),
                    )),
                    spool,
                )
            });
            let request =
                sink.iter().fold(request, |request, (sink, _)| request.to_sink(&outputs, sink.clone()));
            return Ok((Self::Csv(sink), request));
        }
        // The plan tells scalars from columns. The run has the same one, so it is made only once.
        let unwritten = Arc::new(Collect::default());
        let checked = driver.check(
            &outputs
                .iter()
                .fold(request.clone(), |request, output| request.to_sink([output], unwritten.clone())),
        )?;
        let targets = &checked.plan().targets;
        let targets = targets[targets.len() - outputs.len()..].iter().cloned();

        let (mut previews, mut values) = (Vec::new(), Vec::new());
        for (output, target) in outputs.into_iter().zip(targets) {
            if format == Format::Table {
                let preview = Arc::new(Preview::default());
                request = request.to_sink([&output], preview.clone());
                previews.push((output, target, preview));
            } else {
                let value = JsonValue::of(&target);
                let spool = SpillFile::default();
                let sink: Arc<dyn Writer> = json_writer(Box::new(spool.clone()), value).into();
                request = request.to_sink([&output], sink.clone());
                values.push((output, sink, spool));
            }
        }
        Ok((if format == Format::Table { Self::Table(previews) } else { Self::Json(values) }, request))
    }

    /// `finished` has a flag for each of the request's targets, of which this printer's are the last.
    pub fn print(mut self, finished: &[bool]) -> Result<()> {
        fn keep<T>(all: &mut Vec<T>, finished: &[bool]) {
            let mut flags = finished[finished.len() - all.len()..].iter();
            all.retain(|_| flags.next() == Some(&true));
        }
        match &mut self {
            Self::Table(previews) => keep(previews, finished),
            Self::Json(values) => keep(values, finished),
            Self::Csv(sink) => _ = sink.take_if(|_| finished.last() == Some(&false)),
        }
        match self {
            Self::Table(previews) => to_stdout(|out| out.write_all(preview::render(&previews).as_bytes())),
            Self::Csv(None) => Ok(()),
            Self::Csv(Some((sink, spool))) => {
                sink.finish().and_then(|()| to_stdout(|out| spool.copy_to(out)))
            }
            Self::Json(values) => {
                values.iter().try_for_each(|(_, sink, _)| sink.finish())?;
                to_stdout(|out| {
                    write!(out, "{{")?;
                    for (position, (name, _, spool)) in values.iter().enumerate() {
                        write!(
                            out,
                            "{}{}:",
                            if position == 0 { "" } else { "," },
                            serde_json::Value::from(name.as_str())
                        )?;
                        spool.copy_to(out)?;
                    }
                    writeln!(out, "}}")
                })
            }
        }
    }
}
