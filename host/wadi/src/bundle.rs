//! A run's fitted state as one file: a line of JSON, and then each value as an Arrow IPC stream.

use std::collections::BTreeMap;
use std::io::Read;

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use serde::{Deserialize, Serialize};
use wadi_data::{BlobReader, io_error};
use wadi_engine::{Monitor, Value, decode_arrays, digest_text, encode_arrays};
use wadi_graph::{Error, ErrorKind, Graph, Pin, Recipe, Result, Role};
use wadi_store::{Access, redacted};

use crate::request::Destination;
use crate::{Driver, Request};

const VERSION: u32 = 1;

/// Folds and models, with all that they were made by. Cloning copies no data.
#[derive(Clone, Debug)]
pub struct Bundle {
    header: Header,
    /// One for each pin.
    values: Vec<ArrayRef>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Header {
    wadi_bundle: u32,
    /// Of each slot when it was fitted, for people. The recipe has those that must still match.
    modules: BTreeMap<String, String>,
    recipe: Recipe,
    pins: Vec<Pinned>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pinned {
    name: String,
    /// Whether it has a state for each key.
    is_keyed: bool,
    bytes: usize,
    digest: String,
}

impl Pinned {
    fn new(name: &str, is_keyed: bool, frame: &[u8]) -> Self {
        Self { name: name.to_owned(), is_keyed, bytes: frame.len(), digest: digest_text(blake3::hash(frame)) }
    }
}

fn frame(value: &ArrayRef) -> Result<Vec<u8>> {
    encode_arrays(std::slice::from_ref(value))
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Data, "it is not a whole bundle").cause(reason)
}

impl Bundle {
    pub fn pins(&self) -> Vec<Pin<'_>> {
        self.header.pins.iter().map(|pinned| Pin::parse(&pinned.name)).collect()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let frames = self.values.iter().map(frame).collect::<Result<Vec<_>>>()?;
        let mut header = self.header.clone();
        // Another release of Arrow may frame the same values differently.
        for (pinned, frame) in header.pins.iter_mut().zip(&frames) {
            *pinned = Pinned::new(&pinned.name, pinned.is_keyed, frame);
        }
        Ok([serde_json::to_vec(&header).map_err(damaged)?, b"\n".into(), frames.concat()].concat())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let first_line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let json: serde_json::Value = serde_json::from_slice(first_line).map_err(damaged)?;
        if let Some(version) = json["wadi_bundle"].as_u64().filter(|&version| version != u64::from(VERSION)) {
            return Err(Error::of_version(ErrorKind::Data, version, VERSION));
        }
        let (header, mut body) = (
            Header::deserialize(json).map_err(damaged)?,
            bytes.get(first_line.len() + 1..).unwrap_or_default(),
        );
        let value = |Pinned { name, bytes, digest, .. }: &Pinned| {
            let frame = body.split_off(..*bytes).filter(|frame| *digest == digest_text(blake3::hash(frame)));
            let frame = frame.ok_or_else(|| damaged(format!("`{name}` does not match its digest")))?;
            Ok(decode_arrays(Buffer::from(frame))?.swap_remove(0))
        };
        Ok(Self { values: header.pins.iter().map(value).collect::<Result<_>>()?, header })
    }

    /// Fails unless the graph would make this state in the same way, and reads it in the same way.
    pub fn check(&self, graph: &Graph) -> Result<()> {
        const SHOWN: usize = 5;
        let now = graph.recipe(&self.pins());
        let changes = self.header.recipe.changes(&now);
        if changes.is_empty() {
            return Ok(());
        }
        let causes =
            changes.iter().take(SHOWN).map(|(node, was, is)| format!("`{node}` was {was}, and is {is}"));
        let error = Error::new(ErrorKind::Config, "the bundle was not fitted with this graph");
        Err(causes
            .fold(error, Error::cause)
            .hint("run `wadi fit` again, or go back to its modules and config"))
    }
}

impl Driver {
    /// Computes the state that a request's outputs rest on, and not those outputs.
    pub fn fit(&self, request: &Request) -> Result<Bundle> {
        let (graph, checked) = (self.graph(), self.check(request)?);
        let outputs: Vec<_> = checked.plan().targets.iter().flat_map(|target| target.nodes.clone()).collect();
        let pins = graph.pins(&outputs, checked.plan());
        if pins.is_empty() {
            return Err(Error::new(
                ErrorKind::Request,
                "these outputs rest on no fold and no model, so there is nothing to fit",
            ));
        }
        let mut request = request.clone();
        request.targets = pins.iter().map(|pin| (vec![pin.name()], Destination::Memory)).collect();
        let values = self.execute(&request.keep_going(false))?.values;
        let arrays = values.values().map(Value::to_array).collect::<Result<Vec<_>>>()?;
        let pinned = |((name, value), array): ((&String, &Value), _)| {
            Ok(Pinned::new(name, !matches!(value, Value::Scalar(_)), &frame(array)?))
        };
        let modules = graph.modules().map(|(slot, digest)| (slot.to_owned(), digest_text(digest))).collect();
        let header = Header {
            wadi_bundle: VERSION,
            modules,
            recipe: graph.recipe(&pins),
            pins: values.iter().zip(&arrays).map(pinned).collect::<Result<_>>()?,
        };
        Ok(Bundle { header, values: arrays })
    }

    /// The request with a bundle's state in the place of the folds and models that it was made from. A node
    /// that the request overrides stays so.
    pub fn pin(&self, bundle: &Bundle, mut request: Request) -> Result<Request> {
        bundle.check(self.graph()).map_err(|error| error.and(self.graph().validate()))?;
        for (pinned, array) in bundle.header.pins.iter().zip(bundle.values.iter().cloned()) {
            let pin = Pin::parse(&pinned.name);
            let role = if pin.parameter.is_some() { Role::State } else { Role::Override };
            if !request.supplies(pin.node) {
                request = request.supply(
                    pinned.name.clone(),
                    role,
                    if pinned.is_keyed { array.into() } else { Value::Scalar(array) },
                );
            }
        }
        Ok(request)
    }

    /// From a file or a bucket. A relative path starts at the working folder.
    pub fn load_bundle(&self, url: &str) -> Result<Bundle> {
        let (blob, mut bytes) =
            (self.storage().blob(url, Access::unbounded(&Monitor::default()))?, Vec::new());
        let read = BlobReader::new(&blob)
            .read_to_end(&mut bytes)
            .map_err(io_error)
            .and_then(|_| Bundle::from_bytes(&bytes));
        read.map_err(|error| error.context(format!("cannot read {}", redacted(url))))
    }

    pub fn save_bundle(&self, bundle: &Bundle, url: &str) -> Result<()> {
        self.storage().put(url, &mut &bundle.to_bytes()?[..], Access::unbounded(&Monitor::default()))
    }
}
