//! Reads wadi.toml. It does no I/O, and leaves paths as they are written.

mod config;
mod edit;
mod lock;
mod tables;
mod test_file;

pub use edit::{with_module, with_value};
use indexmap::IndexMap;
pub use lock::{Lock, Locked};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
pub use tables::{Backfill, Cache, Endpoint, Flow, Grants, HttpGrant, Keep, Limits, Runs, Serve, Sql};
pub use test_file::DataTest;
use wadi_attributes::OneOrMany;
use wadi_graph::{Error, ErrorKind, Result, Tables, Wiring, did_you_mean};

pub const MANIFEST: &str = "wadi.toml";
pub const LOCK_FILE: &str = "wadi.lock";
/// What Wadi keeps in a project: the SDK and run records.
pub const OWN_FOLDER: &str = ".wadi";

/// Splits `[NODE=]URL`. A path that would be taken for that can be written `./a=b.csv`.
pub fn split_place(text: &str) -> (Option<&str>, &str) {
    let is_name = |name: &str| {
        !name.starts_with('.') && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'))
    };
    text.split_once('=')
        .filter(|(name, _)| is_name(name))
        .map_or((None, text), |(name, url)| (Some(name), url))
}

/// The only version of the format so far, and that of a file that names none.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Manifest {
    version: Option<u32>,
    /// What a bare `wadi run` computes.
    pub outputs: Option<Vec<String>>,
    /// Files that supply inputs, each as `--from` takes it.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(with = "OneOrMany<String>"))]
    pub from: Option<Vec<String>>,
    /// Each slot's source.
    pub modules: IndexMap<String, String>,
    /// Where `wadi search` and `wadi add` look.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(with = "OneOrMany<String>"))]
    pub hubs: Option<Vec<String>>,
    /// For each hub, team or module, the public keys that may sign: files, or PEM text.
    pub trust: IndexMap<String, OneOrMany<String>>,
    /// Of the modules under every profile.
    #[serde(skip)]
    pub all_sources: Vec<String>,
    /// Values for inputs, and what chooses variants.
    #[serde(deserialize_with = "config::table")]
    pub config: serde_json::Map<String, Json>,
    /// What each slot may use.
    pub limits: IndexMap<String, Limits>,
    /// What each slot may do.
    pub grants: IndexMap<String, Grants>,
    pub flow: Flow,
    /// The sources that the profile has put others in the place of.
    #[serde(skip)]
    pub swapped: Vec<(String, String)>,
    /// Read options for the files of `from`.
    pub read: Settings,
    /// By `scheme://bucket`, or by `scheme://`.
    pub stores: IndexMap<String, Settings>,
    pub connections: IndexMap<String, Settings>,
    pub sql: Sql,
    pub cache: Cache,
    pub runs: Runs,
    pub backfill: Backfill,
    pub serve: Serve,
    /// The colour of each tag in pictures.
    pub styles: IndexMap<String, String>,
    #[serde(skip)]
    pub wiring: Wiring,
    /// Each declares a node, or adds attributes to the one with its name.
    #[serde(deserialize_with = "config::table")]
    #[cfg_attr(feature = "schema", schemars(with = "IndexMap<String, wadi_attributes::Attributes>"))]
    nodes: serde_json::Map<String, Json>,
    /// Slots or subgraphs under a namespace.
    #[serde(deserialize_with = "config::table")]
    #[cfg_attr(feature = "schema", schemars(with = "IndexMap<String, wadi_attributes::Mount>"))]
    mount: serde_json::Map<String, Json>,
    /// Each overlays the rest of the file, key by key.
    profile: IndexMap<String, Manifest>,
}

/// Each value as a command line would spell it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Settings(
    #[serde(deserialize_with = "config::texts")]
    #[cfg_attr(feature = "schema", schemars(with = "IndexMap<String, Json>"))]
    pub IndexMap<String, String>,
);

impl Manifest {
    /// With a profile, its keys replace those of the file, one by one.
    pub fn parse(text: &str, profile: Option<&str>) -> Result<Self> {
        let mut manifest = versioned(text, VERSION, |manifest: &Self| manifest.version)?;
        let mut profiles = std::mem::take(&mut manifest.profile);
        manifest.all_sources =
            profiles.values().chain([&manifest]).flat_map(|own| own.modules.values().cloned()).collect();
        if let Some((name, _)) = profiles.iter().find(|(_, profile)| !profile.profile.is_empty()) {
            return Err(invalid(format!("the profile `{name}` has profiles of its own")));
        }
        if let Some(name) = profile {
            let Some(overlay) = profiles.shift_remove(name) else {
                let names: Vec<_> = profiles.keys().map(String::as_str).collect();
                let known = if names.is_empty() {
                    format!("add [profile.{name}]")
                } else {
                    format!("it has: {}", names.join(", "))
                };
                return Err(invalid(format!("it has no profile `{name}`"))
                    .maybe_hint(did_you_mean(name, names))
                    .hint(known));
            };
            manifest.overlay(overlay);
        }
        manifest.wired()
    }

    /// A JSON schema of the file, in the draft that editors know best.
    #[cfg(feature = "schema")]
    pub fn schema() -> Json {
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Self>().into()
    }

    /// With more settings, which are spelt as its own are, and laid over them as a profile is.
    pub fn with(mut self, settings: Json) -> Result<Self> {
        Tables { nodes: self.nodes, mount: self.mount } = std::mem::take(&mut self.wiring).into();
        self.overlay(Self::deserialize(settings).map_err(|error| invalid(error.to_string()))?);
        self.wired()
    }

    /// Each of `from`, after the node that it is for, if it is for one.
    pub fn files(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.from.iter().flatten().map(|place| split_place(place))
    }

    fn wired(mut self) -> Result<Self> {
        self.wiring =
            Tables { nodes: std::mem::take(&mut self.nodes), mount: std::mem::take(&mut self.mount) }
                .try_into()?;
        Ok(self)
    }

    fn overlay(&mut self, profile: Self) {
        let Self {
            version: _,
            outputs,
            from,
            modules,
            hubs,
            trust,
            all_sources: _,
            config,
            limits,
            grants,
            read,
            stores,
            connections,
            sql,
            cache,
            runs,
            backfill,
            serve,
            styles,
            nodes,
            mount,
            flow,
            swapped: _,
            wiring: _,
            profile: _,
        } = profile;
        self.outputs = outputs.or(self.outputs.take());
        self.hubs = hubs.or(self.hubs.take());
        self.trust.extend(trust);
        self.from = from.or(self.from.take());
        for (slot, source) in modules {
            self.swapped.extend(self.modules.insert(slot.clone(), source).map(|old| (slot, old)));
        }
        self.read.0.extend(read.0);
        stores.into_iter().for_each(|(bucket, top)| self.stores.entry(bucket).or_default().0.extend(top.0));
        connections
            .into_iter()
            .for_each(|(name, top)| self.connections.entry(name).or_default().0.extend(top.0));
        self.sql.overlay(sql);
        self.cache.overlay(cache);
        self.runs.overlay(runs);
        self.backfill.overlay(backfill);
        self.serve.overlay(serve);
        self.styles.extend(styles);
        config::overlay(&mut self.config, config);
        config::overlay(&mut self.nodes, nodes);
        config::overlay(&mut self.mount, mount);
        limits.into_iter().for_each(|(slot, top)| self.limits.entry(slot).or_default().overlay(top));
        grants.into_iter().for_each(|(slot, top)| self.grants.entry(slot).or_default().overlay(top));
        self.flow.overlay(flow);
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// A later version may have keys that this one would call mistakes, so the version is judged first.
fn versioned<T: DeserializeOwned>(text: &str, known: u32, version: impl Fn(&T) -> Option<u32>) -> Result<T> {
    let parsed = toml::from_str(text);
    let version = match &parsed {
        Ok(file) => version(file).map(i64::from),
        Err(_) => text.parse::<toml::Table>().ok().and_then(|table| table.get("version")?.as_integer()),
    };
    if let Some(version) = version.filter(|&version| version != i64::from(known)) {
        return Err(Error::of_version(ErrorKind::Config, version, known));
    }
    parsed.map_err(|error| invalid(error.to_string()))
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    OneOrMany::deserialize(deserializer).map(|texts| Some(texts.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TEXT: &str = r#"
        outputs = ["a"]
        modules = { loader = "local", features = "features" }
        config = { since = 2024-01-31, svm = { c = 1, gamma = 0.5 } }
        limits.features = { memory = "512MiB", timeout = "30s" }
        grants.loader.read = ["data/"]

        [profile.big]
        modules.loader = "other.wasm"
        config.svm.c = 100
        limits.features.memory = "2GiB"
        grants.loader.read = []
    "#;

    #[test]
    fn a_profile_overlays_key_by_key() {
        let manifest = Manifest::parse(TEXT, Some("big")).unwrap();
        assert_eq!(manifest.modules.values().collect::<Vec<_>>(), ["other.wasm", "features"]);
        assert_eq!(
            Json::from(manifest.config),
            json!({"since": "2024-01-31", "svm": {"c": 100, "gamma": 0.5}})
        );
        assert_eq!(
            manifest.limits["features"],
            Limits {
                memory: Some(2 << 30),
                timeout: Some(std::time::Duration::from_secs(30)),
                ..Limits::default()
            }
        );
        assert_eq!(manifest.grants["loader"].read, Some(Default::default()));
        assert_eq!(manifest.outputs.unwrap(), ["a"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, profile, expected) in [
            (TEXT, Some("bigg"), "did you mean `big`?"),
            ("output = []", None, "unknown field `output`"),
            ("\n[limits.x]\nmemory = \"lots\"", None, "line 3"),
            ("[profile.a]\ngrants.x.raed = []", None, "unknown field `raed`"),
            ("version = 2\nnew_key = 1", None, "it has version 2"),
        ] {
            let error = Manifest::parse(text, profile).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
