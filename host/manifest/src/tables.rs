//! The tables of settings, such as `[limits.SLOT]` and `[cache]`.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value as Json;
use wadi_attributes::OneOrMany;

use crate::Settings;

/// A table whose keys are each optional, and each replaced by a profile's. After `as` comes the reader of a key that
/// is written as text.
macro_rules! overlaid {
    ($name:ident { $($(#[$attribute:meta])* $key:ident: $ty:ty $(as $reader:literal)?),* $(,)? }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub struct $name {
            $(
                $(#[$attribute])*
                $(
                    #[serde(deserialize_with = $reader)]
                    #[cfg_attr(feature = "schema", schemars(with = "String"))]
                )?
                pub $key: Option<$ty>,
            )*
        }

        impl $name {
            pub(crate) fn overlay(&mut self, top: Self) {
                $(self.$key = top.$key.or(self.$key.take());)*
            }
        }
    };
}

macro_rules! limits {
    ($($(#[$attribute:meta])* $key:ident: $ty:ty $(as $reader:literal)?,)*) => {
        overlaid!(Limits { $($(#[$attribute])* $key: $ty $(as $reader)?,)* });

        impl Limits {
            pub fn or_defaults(&self) -> wadi_graph::Limits {
                let default = wadi_graph::Limits::default();
                wadi_graph::Limits { $($key: self.$key.unwrap_or(default.$key),)* }
            }
        }
    };
}

limits! {
    /// Of one instance, such as "512MiB".
    memory: usize as "bytes",
    /// For one call, such as "30s".
    timeout: Duration as "duration",
    /// What one instance emits.
    output: usize as "bytes",
    /// What one instance logs.
    log: usize as "bytes",
    /// WASI handles held at once.
    handles: usize,
    /// What the module says of itself.
    descriptor: usize as "bytes",
    /// The items of one fan-out.
    fan_out: usize,
    /// Of the component or the source file.
    size: usize as "bytes",
    /// For compiling the component.
    compile: Duration as "duration",
    /// For one SQL query.
    query: Duration as "duration",
    /// HTTP requests under way at once.
    requests: usize,
    /// One HTTP reply.
    reply: usize as "bytes",
}

overlaid!(Grants {
    /// Files, folders, URLs and connections that it may scan.
    read: OneOrMany<String>,
    /// Those that it may save to.
    write: OneOrMany<String>,
    /// Methods and URLs that it may have requests sent to.
    http: OneOrMany<HttpGrant>,
    /// Whether a granted name may resolve to a private address.
    private_network: bool,
    clock: bool,
    entropy: bool,
    /// Protected tags that it may be given, though it has a way out.
    sees: OneOrMany<String>,
    /// Its nodes that are clean, whatever they are made from.
    lifts: OneOrMany<String>,
});

overlaid!(Flow {
    /// More protected tags, beside pii.
    tags: OneOrMany<String>,
    /// Whether a module that is swapped out is still loaded, for its tags.
    keep_swapped_tags: bool,
});

overlaid!(Sql {
    /// A connection, or `datafusion`.
    engine: String,
    memory: usize as "bytes",
});

overlaid!(Cache {
    enabled: bool,
    /// Past it, what was used longest ago goes.
    size: usize as "bytes",
    keep: Keep,
    /// A URL under which a team shares results.
    shared: String,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Keep {
    Costly,
    All,
}

overlaid!(Runs { record: bool, job: String, namespace: String, otlp: Endpoint, openlineage: Endpoint });

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Endpoint {
    pub url: String,
    #[serde(default)]
    pub headers: Settings,
}

overlaid!(Backfill {
    /// A folder, on disk or in a bucket.
    to: String,
    /// The node that gives each output row its day.
    date: String,
    /// The sources' column of dates or times.
    column: String,
    /// The loaders whose rows are dated.
    sources: OneOrMany<String>,
    /// The days before its own that a run reads.
    look_back: u32,
    /// Nodes that are meant to see all of one run's rows, and only those.
    per_run: OneOrMany<String>,
    /// A file of `wadi fit`.
    bundle: String,
});

overlaid!(Serve {
    /// What callers get.
    outputs: OneOrMany<String>,
    /// What callers send.
    inputs: OneOrMany<String>,
    /// A file of `wadi fit`.
    bundle: String,
    /// A table of earlier rows for windows, or "request".
    history: String,
    /// How many are kept for each key.
    history_rows: usize,
    /// The largest request.
    body: usize as "bytes",
    /// The most rows in a request.
    rows: usize,
    /// From a request's head to its answer.
    deadline: Duration as "duration",
    /// Requests that run at once.
    concurrency: NonZeroUsize,
    /// Requests that may wait.
    queue: usize,
});

impl Serve {
    /// In the place of a URL, says that callers send the rows that windows need.
    pub const HISTORY_IN_REQUEST: &str = "request";
}

/// Methods and a URL, alone or in a table with the headers that the host adds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Json")]
pub struct HttpGrant {
    pub allow: String,
    pub headers: Settings,
}

impl TryFrom<Json> for HttpGrant {
    type Error = serde_json::Error;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            allow: String,
            #[serde(default)]
            headers: Settings,
        }
        let table = if json.is_string() { serde_json::json!({ "allow": json }) } else { json };
        serde_json::from_value(table).map(|Table { allow, headers }| Self { allow, headers })
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for HttpGrant {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "HttpGrant".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "Methods and a URL, alone or with the headers that the host adds.",
            "type": ["string", "object"],
            "properties": { "allow": { "type": "string" }, "headers": generator.subschema_for::<Settings>() },
            "required": ["allow"],
            "additionalProperties": false,
        })
    }
}

fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let size = String::deserialize(deserializer)?.parse::<bytesize::ByteSize>();
    size.map(|size| Some(usize::try_from(size.as_u64()).unwrap_or(usize::MAX)))
        .map_err(|_| de::Error::custom("expected a size such as \"512MiB\""))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let duration = humantime::parse_duration(&String::deserialize(deserializer)?);
    duration.map(Some).map_err(|_| de::Error::custom("expected a duration such as \"30s\""))
}
