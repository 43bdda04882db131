//! The tables of settings, such as `[limits.SLOT]` and `[cache]`.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value as Json;
use wadi_graph::attributes::OneOrMany;

use crate::Settings;

/// A table whose keys are each optional, and each replaced by a profile's.
macro_rules! overlaid {
    ($name:ident { $($(#[$attribute:meta])* $key:ident: $ty:ty),* $(,)? }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $key: Option<$ty>,)*
        }

        impl $name {
            pub(crate) fn overlay(&mut self, top: Self) {
                $(self.$key = top.$key.or(self.$key.take());)*
            }
        }
    };
}

macro_rules! limits {
    ($($(#[$attribute:meta])* $key:ident: $ty:ty,)*) => {
        overlaid!(Limits { $($(#[$attribute])* $key: $ty,)* });

        impl Limits {
            pub fn or_defaults(&self) -> wadi_graph::Limits {
                let default = wadi_graph::Limits::default();
                wadi_graph::Limits { $($key: self.$key.unwrap_or(default.$key),)* }
            }
        }
    };
}

limits! {
    #[serde(deserialize_with = "bytes")] memory: usize,
    #[serde(deserialize_with = "duration")] timeout: Duration,
    #[serde(deserialize_with = "bytes")] output: usize,
    #[serde(deserialize_with = "bytes")] log: usize,
    handles: usize,
    #[serde(deserialize_with = "bytes")] descriptor: usize,
    fan_out: usize,
    #[serde(deserialize_with = "bytes")] size: usize,
    #[serde(deserialize_with = "duration")] compile: Duration,
    #[serde(deserialize_with = "duration")] query: Duration,
    requests: usize,
    #[serde(deserialize_with = "bytes")] reply: usize,
}

overlaid!(Grants {
    read: OneOrMany<String>,
    write: OneOrMany<String>,
    http: OneOrMany<HttpGrant>,
    private_network: bool,
    clock: bool,
    entropy: bool,
    sees: OneOrMany<String>,
    lifts: OneOrMany<String>,
});

overlaid!(Flow {
    tags: OneOrMany<String>,
    keep_swapped_tags: bool,
});

overlaid!(Sql {
    /// A connection, or `datafusion`.
    engine: String,
    #[serde(deserialize_with = "bytes")]
    memory: usize,
});

overlaid!(Cache {
    enabled: bool,
    #[serde(deserialize_with = "bytes")]
    size: usize,
    keep: Keep,
    shared: String,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    Costly,
    All,
}

overlaid!(Runs { record: bool, job: String, namespace: String, otlp: Endpoint, openlineage: Endpoint });

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    pub url: String,
    #[serde(default)]
    pub headers: Settings,
}

overlaid!(Backfill {
    to: String,
    date: String,
    column: String,
    sources: OneOrMany<String>,
    look_back: u32,
    per_run: OneOrMany<String>,
    bundle: String,
});

overlaid!(Serve {
    outputs: OneOrMany<String>,
    inputs: OneOrMany<String>,
    bundle: String,
    history: String,
    history_rows: usize,
    #[serde(deserialize_with = "bytes")]
    body: usize,
    rows: usize,
    #[serde(deserialize_with = "duration")]
    deadline: Duration,
    concurrency: NonZeroUsize,
    queue: usize,
});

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

fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let size = String::deserialize(deserializer)?.parse::<bytesize::ByteSize>();
    size.map(|size| Some(usize::try_from(size.as_u64()).unwrap_or(usize::MAX)))
        .map_err(|_| de::Error::custom("expected a size such as \"512MiB\""))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let duration = humantime::parse_duration(&String::deserialize(deserializer)?);
    duration.map(Some).map_err(|_| de::Error::custom("expected a duration such as \"30s\""))
}
