//! A run as one OpenTelemetry trace, in OTLP's JSON encoding. The trace's id is the run's.

use serde_json::{Value as Json, json};

use crate::Record;
use crate::line::{Entry, Line, Status, named};

const KIND_INTERNAL: u8 = 1;
const STATUS_OK: u8 = 1;
const STATUS_ERROR: u8 = 2;

/// From an object of scalars.
fn attributes(object: Json) -> Json {
    let attribute = |(key, value): (&String, &Json)| {
        let value = match value {
            Json::Null => return None,
            Json::Bool(flag) => json!({ "boolValue": flag }),
            Json::Number(number) if number.is_f64() => json!({ "doubleValue": number }),
            // 64-bit integers are strings in OTLP's JSON.
            Json::Number(number) => json!({ "intValue": number.to_string() }),
            Json::String(text) => json!({ "stringValue": text }),
            nested => json!({ "stringValue": nested.to_string() }),
        };
        Some(json!({ "key": format!("wadi.{key}"), "value": value }))
    };
    object.as_object().into_iter().flatten().filter_map(attribute).collect()
}

/// The run, its passes and their stages are spans. Loads, saves, checks, logs and retries are the run's events.
pub fn trace(record: &Record) -> Json {
    let header = &record.header;
    let nanos = |at: f64| (header.time.timestamp_nanos_opt().unwrap_or(0) + (at * 1e9) as i64).to_string();
    let id = |number: usize| format!("{:016x}", header.id.as_u64_pair().1.wrapping_add(number as u64));
    let span = |number: usize, parent: Option<usize>, name: String, (start, end): (f64, f64), facts: Json| {
        json!({
            "traceId": header.id.simple().to_string(),
            "spanId": id(number),
            "parentSpanId": parent.map(id).unwrap_or_default(),
            "name": name,
            "kind": KIND_INTERNAL,
            "startTimeUnixNano": nanos(start),
            "endTimeUnixNano": nanos(end),
            "attributes": attributes(facts),
        })
    };
    let event = |Line { at, entry }: &Line| {
        let is_event = matches!(
            entry,
            Entry::Load(_) | Entry::Save(_) | Entry::Check(_) | Entry::Log { .. } | Entry::Retry { .. }
        );
        let mut facts = json!(is_event.then_some(entry)?);
        let name = facts.as_object_mut()?.shift_remove("event");
        Some(json!({ "timeUnixNano": nanos(*at), "name": name, "attributes": attributes(facts) }))
    };

    let facts = json!({ "outputs": header.outputs, "profile": header.profile, "modules": header.modules, "config": header.config });
    let mut spans = vec![span(0, None, format!("run {}", header.job), (0.0, record.seconds()), facts)];
    spans[0]["events"] = record.lines.iter().filter_map(event).collect();
    spans[0]["status"] = match record.status() {
        Status::Succeeded => json!({ "code": STATUS_OK }),
        _ => json!({ "code": STATUS_ERROR, "message": record.errors().next() }),
    };
    for (pass, stages) in record.timeline() {
        let (parent, facts) = (spans.len(), json!({ "rows": pass.rows, "cache": pass.cache_text() }));
        spans.push(span(
            parent,
            Some(0),
            format!("pass over {}", pass.title()),
            (pass.start, pass.end),
            facts,
        ));
        for stage in stages {
            let name = format!("stage {}: {}", stage.slot, named(&stage.nodes));
            spans.push(span(spans.len(), Some(parent), name, (stage.start, stage.end), json!(stage)));
        }
    }
    json!({ "resourceSpans": [{
        "resource": { "attributes": [{ "key": "service.name", "value": { "stringValue": header.job } }] },
        "scopeSpans": [{ "scope": { "name": "wadi", "version": header.wadi }, "spans": spans }],
    }] })
}
