//! A component, compiled and described.

use std::path::Path;
use std::sync::Arc;

use wadi_engine::ipc::Pieces;
use wadi_engine::{Fault, Instance, Module, Monitor, Runnable};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, ErrorKind, Result};
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use crate::guest::{Guest, State};
use crate::{Limits, cache, descriptor, imports, program, runtime, wit};

const NODES: &str = "wadi:module/nodes@1.0.0";

/// What every instance of a module shares.
pub(crate) struct Linked {
    pub slot: String,
    pub limits: Limits,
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

impl WasmModule {
    /// `slot` is for messages. With a `cache` folder, a component is compiled and described only once.
    pub fn load(slot: &str, bytes: &[u8], limits: Limits, cache: Option<&Path>) -> Result<Self> {
        let (engine, digest) = (runtime::engine()?, blake3::hash(bytes));
        let entry = cache.and_then(|folder| cache::Entry::new(folder, engine, &digest));
        if let Some((component, descriptor)) = entry.as_ref().and_then(|entry| entry.load(engine)) {
            return Ok(Self {
                linked: link(slot, &component, limits)?,
                descriptor: Arc::new(descriptor),
                digest,
            });
        }
        let component = Component::from_binary(engine, bytes).map_err(not_a_module)?;
        let linked = link(slot, &component, limits)?;
        let functions = Guest::start(&linked, &Monitor::default()).and_then(|mut guest| guest.describe());
        let descriptor = descriptor::read(
            functions.map_err(|fault| fault.error.context("it failed to describe itself"))?,
        )?;
        entry.map(|entry| entry.store(&component, &descriptor));
        Ok(Self { linked, descriptor: Arc::new(descriptor), digest })
    }
}

fn link(slot: &str, component: &Component, limits: Limits) -> Result<Arc<Linked>> {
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

    fn memory_limit(&self) -> usize {
        self.linked.limits.memory
    }

    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable> {
        Box::new(WasmStage { linked: self.linked.clone(), program: program::to_wire(program, output_schema) })
    }
}

struct WasmStage {
    linked: Arc<Linked>,
    program: wit::stage::Program,
}

impl Runnable for WasmStage {
    fn open(&self, constants: &[Pieces], monitor: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        let mut guest = Guest::start(&self.linked, monitor)?;
        guest.open(&self.program, constants)?;
        Ok(Box::new(guest))
    }
}
