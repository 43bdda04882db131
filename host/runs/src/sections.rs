//! A record as tables of text, which the terminal and the report both show.

use std::collections::HashMap;

use bytesize::ByteSize;
use wadi_engine::{Numbers, Summary};

use crate::Record;
use crate::compare::schema_changes;
use crate::line::{Artifact, Entry, Pass, named, seconds};

pub struct Section {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// What other runs say about one.
#[derive(Default)]
pub struct Context {
    pub previous: Option<Record>,
    /// The run that wrote each stamp.
    pub makers: HashMap<String, String>,
}

impl Section {
    pub(crate) fn new<const N: usize>(
        title: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self {
            title: title.into(),
            header: header.map(str::to_owned).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
        }
    }
}

/// To six digits, past which threads may add in another order.
pub(crate) fn number(number: f64) -> String {
    let rounded = format!("{number:.5e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e15).contains(&f64::abs(rounded)) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub(crate) fn values(summary: &Summary) -> String {
    let numbers = summary.numbers.map(|Numbers { min, max, mean, std_dev }| {
        format!("{} to {}, mean {}, deviation {}", number(min), number(max), number(mean), number(std_dev))
    });
    let top: Vec<_> = summary.top.iter().map(|(value, count)| format!("{value} ({count})")).collect();
    let parts: Vec<_> = summary
        .value
        .clone()
        .into_iter()
        .chain(numbers)
        .chain((!top.is_empty()).then(|| top.join(", ")))
        .collect();
    let is_sample = (1..summary.rows).contains(&summary.sampled) && !parts.is_empty();
    parts.join("; ")
        + &if is_sample { format!("; in a sample of {}", summary.sampled) } else { String::new() }
}

fn started(record: &Record) -> String {
    record.header.time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn listing(records: &[Record]) -> Section {
    let row = |run: &Record| {
        let (profile, outputs) = (run.header.profile.clone().unwrap_or_default(), named(&run.header.outputs));
        [run.short_id(), started(run), run.status().to_string(), seconds(run.seconds()), profile, outputs]
    };
    Section::new("Runs", ["run", "started", "status", "took", "profile", "outputs"], records.iter().map(row))
}

/// How each pass fared in the cache; with a node, only those that compute it.
pub fn cache_section(record: &Record, node: Option<&str>) -> Section {
    let has_node = |pass: &Pass| node.is_none_or(|node| pass.nodes.iter().any(|own| own == node));
    let rows = record.timeline().into_iter().filter(|(pass, _)| has_node(pass)).map(|(pass, stages)| {
        let (cached, all) =
            stages.iter().fold((0, 0), |(cached, all), own| (cached + own.cached_morsels, all + own.morsels));
        let reused = if cached > 0 {
            format!("; {cached} of {all} calls of its stages were reused")
        } else {
            String::new()
        };
        [
            pass.title(),
            named(&pass.nodes),
            pass.rows.to_string(),
            seconds(pass.end - pass.start),
            pass.cache_text() + &reused,
        ]
    });
    Section::new("Passes", ["over", "nodes", "rows", "took", "cache"], rows)
}

/// Those that have rows.
pub fn sections(record: &Record, context: &Context) -> Vec<Section> {
    let (header, text) = (&record.header, |text: &Option<String>| text.clone().unwrap_or_default());
    let stages = record.stages().map(|own| {
        [
            own.slot.clone(),
            named(&own.nodes),
            own.rows_in.to_string(),
            own.rows_out.to_string(),
            seconds(own.work),
        ]
    });
    let nodes = record.summaries().into_iter().map(|(name, own)| {
        [name, own.r#type.clone(), own.rows.to_string(), own.nulls.to_string(), values(own)]
    });
    let checks = record
        .checks()
        .map(|own| [own.node.clone(), own.rule.clone(), own.verdict().into(), own.samples.join("; ")]);
    let maker =
        |own: &Artifact| text(&own.stamp.as_ref().and_then(|stamp| context.makers.get(stamp).cloned()));
    let written = record.saves().map(|own| {
        let (rows, bytes) = (own.rows.unwrap_or(0).to_string(), ByteSize(own.bytes.unwrap_or(0)).to_string());
        [own.location.clone(), text(&own.node), rows, bytes, text(&own.digest)]
    });
    let logs = record.lines.iter().filter_map(|line| match &line.entry {
        Entry::Log { slot, node, message, .. } => {
            Some([seconds(line.at), node.as_ref().unwrap_or(slot).clone(), message.clone()])
        }
        _ => None,
    });
    let all = [
        Section { title: "Run".into(), ..listing(std::slice::from_ref(record)) },
        Section::new("Errors", ["error"], record.errors().map(|error| [error.clone()])),
        Section::new(
            "Modules",
            ["slot", "digest"],
            header.modules.iter().map(|(slot, digest)| [slot.clone(), digest.clone()]),
        ),
        Section::new(
            "Config",
            ["key", "value"],
            header.config.iter().map(|(key, value)| [key.clone(), value.to_string()]),
        ),
        Section::new(
            "Read",
            ["location", "node", "made by run"],
            record.loads().map(|own| [own.location.clone(), text(&own.node), maker(own)]),
        ),
        Section::new("Written", ["location", "node", "rows", "size", "digest"], written),
        cache_section(record, None),
        Section::new("Stages", ["module", "nodes", "rows in", "rows out", "work"], stages),
        Section::new("Nodes", ["node", "type", "rows", "nulls", "values"], nodes),
        Section::new("Checks", ["node", "rule", "result", "samples"], checks),
        Section::new("Logs", ["at", "node", "message"], logs),
    ];
    let changes = context.previous.as_ref().map(|previous| schema_changes(previous, record));
    all.into_iter().chain(changes).filter(|section| !section.rows.is_empty()).collect()
}
