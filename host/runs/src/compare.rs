//! What differs between two runs.

use indexmap::{IndexMap, IndexSet};

use crate::line::{Artifact, named, seconds};
use crate::sections::values;
use crate::{Record, Section};

type Facts = IndexMap<String, String>;

fn compared(title: &str, old: &Record, new: &Record, facts: impl Fn(&Record) -> Facts) -> Section {
    let (before, after) = (facts(old), facts(new));
    let names: IndexSet<_> =
        after.keys().chain(before.keys()).filter(|name| before.get(*name) != after.get(*name)).collect();
    let shown = |facts: &Facts, name: &String| facts.get(name).cloned().unwrap_or("(none)".into());
    let rows = names.into_iter().map(|name| [name.clone(), shown(&before, name), shown(&after, name)]);
    Section::new(title, ["", &old.short_id(), &new.short_id()], rows)
}

fn name_of(artifact: &Artifact) -> String {
    artifact.node.clone().unwrap_or_else(|| artifact.location.clone())
}

/// Of the tables that both read, and of the nodes that both saw. One that only one run has is no change of schema.
pub(crate) fn schema_changes(old: &Record, new: &Record) -> Section {
    let schemas = |run: &Record| -> IndexMap<String, Facts> {
        let read = run.loads().map(|table| {
            let columns = table.columns.iter().map(|(name, ty)| {
                (format!("{}[{name}]", name_of(table)), ty.clone().unwrap_or("text".into()))
            });
            (name_of(table), columns.collect())
        });
        let seen = run.summaries().into_iter().filter(|(name, _)| !name.ends_with(']')).map(|(name, own)| {
            let columns =
                own.columns.iter().map(|(column, inner)| (format!("{name}[{column}]"), inner.r#type.clone()));
            (name.clone(), [(name.clone(), own.r#type.clone())].into_iter().chain(columns).collect())
        });
        seen.chain(read).collect()
    };
    let (before, after) = (schemas(old), schemas(new));
    let in_both = |run: &Record| {
        let shared = schemas(run)
            .into_iter()
            .filter(|(name, _)| before.contains_key(name) && after.contains_key(name));
        shared.flat_map(|(_, facts)| facts).collect()
    };
    compared("Schema changes", old, new, in_both)
}

/// Only the sections in which something differs.
pub fn differences(old: &Record, new: &Record) -> Vec<Section> {
    let run = |run: &Record| {
        let (profile, outputs) =
            (run.header.profile.clone().unwrap_or_default(), run.header.outputs.join(", "));
        let facts = [
            ("status", run.status().to_string()),
            ("took", seconds(run.seconds())),
            ("profile", profile),
            ("outputs", outputs),
        ];
        facts.into_iter().map(|(name, fact)| (name.to_owned(), fact)).collect()
    };
    let nodes = |run: &Record| {
        let facts = run.summaries().into_iter().flat_map(|(name, own)| {
            [("rows", own.rows.to_string()), ("nulls", own.nulls.to_string()), ("values", values(own))]
                .map(|(what, fact)| (format!("{name}: {what}"), fact))
        });
        facts.filter(|(_, fact)| !fact.is_empty()).collect()
    };
    let version = |own: &Artifact| {
        let version = own.digest.as_ref().or(own.stamp.as_ref()).map(|long| format!(" ({:.20})", long));
        (name_of(own), own.location.clone() + &version.unwrap_or_default())
    };
    let all = [
        compared("Run", old, new, run),
        compared("Modules", old, new, |run| run.header.modules.clone()),
        compared("Config", old, new, |run| {
            run.header.config.iter().map(|(key, value)| (key.clone(), value.to_string())).collect()
        }),
        compared("Read", old, new, |run| run.loads().map(version).collect()),
        compared("Written", old, new, |run| run.saves().map(version).collect()),
        schema_changes(old, new),
        compared("Nodes", old, new, nodes),
        compared("Checks", old, new, |run| {
            run.checks().map(|own| (format!("{}: {}", own.node, own.rule), own.verdict().into())).collect()
        }),
        compared("Stages", old, new, |run| {
            run.stages()
                .map(|own| (format!("{}: {}", own.slot, named(&own.nodes)), seconds(own.work)))
                .collect()
        }),
    ];
    all.into_iter().filter(|section| !section.rows.is_empty()).collect()
}
