//! A module as an OCI artifact, in the CNCF layout for Wasm: one layer, and a config that describes it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest as _, Sha256};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::{Error, ErrorKind, Result};

use crate::{Reference, refused};

pub(crate) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const SOURCE_CONFIG: &str = "application/vnd.wadi.config.v1+json";
/// Each kind of module's extension, and its layer's media type.
const KINDS: [(&str, &str); 3] =
    [("wasm", "application/wasm"), ("py", "text/x-python"), ("sql", "application/sql")];
const TITLE: &str = "org.opencontainers.image.title";
const VERSION: &str = "org.opencontainers.image.version";
const REPOSITORY: &str = "dev.wadi.module";
const CARD_VERSION: u32 = 1;
/// What OCI asks registries to allow.
pub(crate) const LARGEST_MANIFEST: u64 = 4 << 20;
pub(crate) const LARGEST_CONFIG: u64 = 32 << 20;

/// `sha256:` and 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{}", hex::encode(Sha256::digest(bytes))))
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let is_hex = |hex: &str| {
            hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        if text.strip_prefix("sha256:").is_some_and(is_hex) {
            Ok(Self(text))
        } else {
            Err(Error::new(ErrorKind::Data, format!("{text:.80} is not a SHA-256 digest")))
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// OCI calls this a descriptor.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Link {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl Link {
    pub fn to(bytes: &[u8], media_type: &str) -> Self {
        Self {
            media_type: media_type.into(),
            digest: Digest::of(bytes),
            size: bytes.len() as u64,
            annotations: BTreeMap::new(),
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.annotations.insert(key.into(), value.into());
        self
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    schema_version: u32,
    #[serde(default)]
    media_type: String,
    pub config: Link,
    pub layers: Vec<Link>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

/// What a release says of itself, so that it can be found and compared with no download.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub description: String,
    pub owners: Vec<String>,
    pub license: String,
    pub readme: String,
    pub descriptor: Arc<Descriptor>,
}

/// A component, or Python or SQL source.
pub struct Module {
    /// `wasm`, `py` or `sql`.
    pub extension: &'static str,
    pub bytes: Vec<u8>,
}

impl Module {
    /// A file with any other extension is taken for a component.
    pub fn of(extension: &str, bytes: Vec<u8>) -> Self {
        Self {
            extension: KINDS
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(extension))
                .unwrap_or(&KINDS[0])
                .0,
            bytes,
        }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("its keys are text")
}

impl Card {
    /// `None` for what another tool pushed.
    pub(crate) fn of(config: &[u8]) -> Result<Option<Self>> {
        let config: serde_json::Value = serde_json::from_slice(config).unwrap_or_default();
        match config["wadi"]["version"].as_u64() {
            None => Ok(None),
            Some(version) if version == u64::from(CARD_VERSION) => Self::deserialize(&config["wadi"])
                .map(Some)
                .map_err(Error::wrap(ErrorKind::Data, "its description is not valid")),
            Some(version) => Err(Error::new(
                ErrorKind::Data,
                format!("its description has version {version}, and this wadi reads version {CARD_VERSION}"),
            )
            .hint("upgrade wadi")),
        }
    }
}

impl Manifest {
    pub fn new(config: Link, layers: Vec<Link>) -> Self {
        Self { schema_version: 2, media_type: MANIFEST.into(), config, layers, annotations: BTreeMap::new() }
    }

    /// With its config. It has no time in it, so the same module and card give the same digest.
    pub fn of_release(reference: &Reference, version: &str, module: &Module, card: &Card) -> (Self, Vec<u8>) {
        let media_type =
            KINDS.iter().find(|(extension, _)| *extension == module.extension).unwrap_or(&KINDS[0]).1;
        let layer = Link::to(&module.bytes, media_type)
            .with(TITLE, format!("{}.{}", reference.name(), module.extension));
        let mut config = json!({
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.digest],
            "component": { "exports": ["wadi:module/nodes@1.0.0"], "imports": [] },
            "wadi": card,
        });
        config["wadi"]["version"] = CARD_VERSION.into();
        let config = to_json(&config);
        let annotations = [
            (REPOSITORY, reference.repository.clone()),
            (VERSION, version.to_owned()),
            ("org.opencontainers.image.description", card.description.clone()),
            ("org.opencontainers.image.authors", card.owners.join(", ")),
            ("org.opencontainers.image.licenses", card.license.clone()),
        ];
        let annotations = annotations
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.into(), value))
            .collect();
        let link = Link::to(&config, if module.extension == "wasm" { WASM_CONFIG } else { SOURCE_CONFIG });
        (Self { annotations, ..Self::new(link, vec![layer]) }, config)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > LARGEST_MANIFEST {
            return Err(Error::new(ErrorKind::Limit, "its manifest has more than 4 MiB"));
        }
        serde_json::from_slice(bytes)
            .map_err(Error::wrap(ErrorKind::Module, "it is not an OCI image manifest"))
    }

    pub fn version(&self) -> Option<&str> {
        self.annotations.get(VERSION).map(String::as_str)
    }

    /// A release says what it was published as, and its signature covers that.
    pub fn check_name(&self, repository: &str, version: Option<&str>) -> Result<()> {
        let (own, own_version) = (self.annotations.get(REPOSITORY), self.version().unwrap_or_default());
        match own.filter(|own| *own != repository || version.is_some_and(|version| version != own_version)) {
            Some(own) => {
                Err(refused(format!("it was published as {own}:{own_version}, and has been tagged again")))
            }
            None => Ok(()),
        }
    }

    /// The layer that is the module, and its extension. Other tools may give it only a file's name.
    pub fn module(&self) -> Result<(&Link, &'static str)> {
        let kind = |layer: &Link| {
            let title = layer
                .annotations
                .get(TITLE)
                .and_then(|title| title.rsplit_once('.'))
                .map(|(_, extension)| extension);
            KINDS
                .iter()
                .find(|(extension, media_type)| layer.media_type == *media_type || title == Some(extension))
                .map(|(extension, _)| *extension)
        };
        match self.layers.iter().filter_map(|layer| Some((layer, kind(layer)?))).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            _ => Err(Error::new(
                ErrorKind::Module,
                "it is not a module: it must have one layer of application/wasm",
            )),
        }
    }
}
