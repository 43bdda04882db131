//! All that a module can call.

use std::sync::LazyLock;

use arrow_buffer::MutableBuffer;
use wadi_engine::{Event, Level};
use wadi_graph::{Error, ErrorKind, Result};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, WasmList, WasmStr};
use wasmtime::{Engine, StoreContextMut};

use crate::guest::{State, shortened};
use crate::wit;

const HOST: &str = "wadi:module/host@1.0.0";
/// What one instance may log. Past it, lines are dropped rather than failing the run.
const LOG_BYTES: usize = 64 << 10;

type Context<'a> = StoreContextMut<'a, State>;

/// Refuses a component that wants anything else, before any of its code runs.
pub(crate) fn link(engine: &'static Engine, component: &Component) -> Result<InstancePre<State>> {
    static LINKER: LazyLock<Linker<State>> = LazyLock::new(|| {
        linker(crate::runtime::engine().expect("a component has an engine"))
            .expect("each import is defined once")
    });
    let is_callable = |item: &ComponentItem| match item {
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(engine).any(|(_, export)| !matches!(export.ty, ComponentItem::Type(_)))
        }
        item => !matches!(item, ComponentItem::Type(_)),
    };
    let ty = component.component_type();
    let foreign = ty
        .imports(engine)
        .filter(|(name, import)| !name.starts_with("wadi:module/") && is_callable(&import.ty));
    let foreign: Vec<_> = foreign.map(|(name, _)| name).collect();
    if !foreign.is_empty() {
        return Err(Error::new(
            ErrorKind::Denied,
            format!("it imports {}, which Wadi does not grant", foreign.join(", ")),
        )
        .hint("build it for wasm32-unknown-unknown, as `wadi build` does"));
    }
    LINKER.instantiate_pre(component).map_err(crate::module::not_a_module)
}

fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    let mut host = linker.instance(HOST)?;
    host.func_wrap("enter", |mut store: Context<'_>, (step,): (u32,)| {
        store.data_mut().step = Some(step);
        Ok(())
    })?;
    host.func_wrap("emit", emit)?;
    host.func_wrap("abort", |mut store: Context<'_>, (message, location): (WasmStr, WasmStr)| {
        let abort = (shortened(&message.to_str(&store)?), shortened(&location.to_str(&store)?));
        store.data_mut().abort = Some(abort);
        Ok(())
    })?;
    host.func_wrap("log", log)?;
    Ok(linker)
}

/// The one copy out: from where the pieces lie in the module, into one aligned buffer.
fn emit(mut store: Context<'_>, (stream,): (WasmList<WasmList<u8>>,)) -> wasmtime::Result<()> {
    /// Three buffers and their padding for each of far more columns than a module can hold.
    const MOST_PIECES: usize = 1 << 22;
    if store.data().emitted.is_some() || stream.len() > MOST_PIECES {
        return Err(
            Error::new(ErrorKind::Module, "the module emitted more than one stream for a batch").into()
        );
    }
    let pieces = stream.iter(&mut store)?.collect::<wasmtime::Result<Vec<_>>>()?;
    // Pieces may overlap, so their sum is not bounded by the memory that they are in.
    let len: usize = pieces.iter().map(WasmList::len).sum();
    let module = &store.data().module;
    if len > module.limits.memory {
        return Err(module.limits.out_of_memory(&module.slot).into());
    }
    let mut buffer = MutableBuffer::with_capacity(len);
    pieces.iter().for_each(|piece| buffer.extend_from_slice(piece.as_le_slice(&store)));
    store.data_mut().emitted = Some(buffer.into());
    Ok(())
}

fn log(mut store: Context<'_>, (level, message): (wit::host::Level, WasmStr)) -> wasmtime::Result<()> {
    if store.data().logged > LOG_BYTES {
        return Ok(());
    }
    let message = shortened(&message.to_str(&store)?);
    let state = store.data_mut();
    // An empty line is not free.
    state.logged += message.len() + 16;
    let (level, message) = match level {
        _ if state.logged > LOG_BYTES => {
            (Level::Warn, "too much was logged; the rest of this stage's lines are dropped")
        }
        wit::host::Level::Error => (Level::Error, message.as_str()),
        wit::host::Level::Warn => (Level::Warn, message.as_str()),
        wit::host::Level::Info => (Level::Info, message.as_str()),
        wit::host::Level::Debug => (Level::Debug, message.as_str()),
    };
    state.monitor.notify(Event::Log { slot: &state.module.slot, level, message });
    Ok(())
}
