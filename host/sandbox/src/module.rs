//! A component, compiled and described.

use std::path::Path;
use std::sync::Arc;

use wadi_engine::ipc::Pieces;
use wadi_engine::{Fault, Instance, Module, Monitor, Runnable};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Ambient, Error, ErrorKind, Limit, Limits, Result};
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use crate::cache::Cache;
use crate::compile::compile;
use crate::guest::{Guest, State};
use crate::{descriptor, imports, packed, program, runtime};

const NODES: &str = "wadi:module/nodes@1.0.0";

/// What every instance of a module shares.
pub(crate) struct Linked {
    pub slot: String,
    pub limits: Limits,
    pub payload: Option<Payload>,
    pub component: InstancePre<State>,
    pub describe: ComponentExportIndex,
    pub open: ComponentExportIndex,
    pub push: ComponentExportIndex,
    pub finish: ComponentExportIndex,
}

pub struct WasmModule {
    linked: Arc<Linked>,
    descriptor: Arc<Descriptor>,
    digest: blake3::Hash,
}

pub(crate) fn not_a_module(error: wasmtime::Error) -> Error {
    Error::new(ErrorKind::Module, "it is not a Wadi module")
        .cause(format!("{error:#}"))
        .hint("`wadi build` makes one from a crate")
}

/// The source that an interpreter runs.
pub struct Payload {
    /// As tracebacks are to show it.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Linked {
    pub fn refusal(&self, limit: Limit) -> Error {
        self.limits.refusal(limit, &self.slot)
    }
}

impl WasmModule {
    /// `slot` is for messages. With a `cache` folder, a component is compiled and described only once.
    pub fn load(slot: &str, bytes: &[u8], limits: Limits, cache: Option<&Path>) -> Result<Self> {
        Self::load_with(slot, bytes, None, limits, cache)
    }

    /// The same for a component that may be an interpreter. It is compiled once for all payloads.
    pub fn load_with(
        slot: &str,
        bytes: &[u8],
        payload: Option<Payload>,
        limits: Limits,
        cache: Option<&Path>,
    ) -> Result<Self> {
        if payload.as_ref().map_or(bytes.len(), |payload| payload.bytes.len()) > limits.size {
            return Err(limits.refusal(Limit::Size, slot));
        }
        let (engine, code_digest) = (runtime::engine()?, blake3::hash(bytes));
        let digest = payload.as_ref().map_or(code_digest, |Payload { name, bytes }| {
            let mut hasher = blake3::Hasher::new_keyed(code_digest.as_bytes());
            hasher.update(blake3::hash(name.as_bytes()).as_bytes()).update(bytes).finalize()
        });
        let cache = cache.and_then(|folder| Cache::open(folder, engine));
        let component = cache.as_ref().and_then(|cache| cache.code(engine, &code_digest)).map_or_else(
            || {
                compile(engine, bytes, &limits, slot)
                    .inspect(|code| _ = cache.as_ref().map(|cache| cache.store_code(&code_digest, code)))
            },
            Ok,
        )?;
        let linked = link(slot, &component, payload, limits)?;
        let descriptor = cache.as_ref().and_then(|cache| cache.descriptor(&digest)).map_or_else(
            || {
                describe(&linked)
                    .inspect(|found| _ = cache.as_ref().map(|cache| cache.store_descriptor(&digest, found)))
            },
            Ok,
        )?;
        Ok(Self { linked, descriptor: Arc::new(descriptor), digest })
    }
}

fn describe(linked: &Arc<Linked>) -> Result<Descriptor> {
    let guest = Guest::start(linked, Ambient::default(), &Monitor::default());
    let functions = guest.and_then(|mut guest| guest.describe());
    descriptor::read(functions.map_err(|fault| fault.error.context("it failed as it started"))?)
}

fn link(slot: &str, component: &Component, payload: Option<Payload>, limits: Limits) -> Result<Arc<Linked>> {
    let instance = imports::link(runtime::engine()?, component)?;
    let export = |name: &str| {
        let function = component
            .get_export_index(None, NODES)
            .and_then(|nodes| component.get_export_index(Some(&nodes), name));
        function.ok_or_else(|| not_a_module(wasmtime::format_err!("it does not export `{name}` of {NODES}")))
    };
    Ok(Arc::new(Linked {
        slot: slot.to_owned(),
        limits,
        payload,
        component: instance,
        describe: export("describe")?,
        open: export("open")?,
        push: export("push")?,
        finish: export("finish")?,
    }))
}

impl Module for WasmModule {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        self.digest.to_string()
    }

    fn limits(&self) -> Limits {
        self.linked.limits
    }

    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable> {
        Box::new(WasmStage {
            linked: self.linked.clone(),
            program: program::to_wire(program, output_schema).into(),
            ambient: program.ambient,
        })
    }
}

struct WasmStage {
    linked: Arc<Linked>,
    program: packed::Program,
    ambient: Ambient,
}

impl Runnable for WasmStage {
    fn open(&self, constants: &[Pieces], monitor: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        let mut guest = Guest::start(&self.linked, self.ambient, monitor)?;
        guest.open(&self.program, constants)?;
        Ok(Box::new(guest))
    }
}
