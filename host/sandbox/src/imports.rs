//! All that a module can call.

use wadi_engine::Level;
use wadi_graph::{Error, ErrorKind, Limit, Result};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, WasmList, WasmStr};
use wasmtime::{Engine, StoreContextMut};

use crate::guest::{State, shortened};
use crate::{Payload, spare, wasi, wit};

pub(crate) type Context<'a> = StoreContextMut<'a, State>;

/// Refuses a component that wants anything else, before any of its code runs.
pub(crate) fn link(engine: &'static Engine, component: &Component) -> Result<InstancePre<State>> {
    let is_callable = |item: &ComponentItem| match item {
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(engine).any(|(_, export)| !matches!(export.ty, ComponentItem::Type(_)))
        }
        item => !matches!(item, ComponentItem::Type(_)),
    };
    let ty = component.component_type();
    let foreign = ty.imports(engine).filter(|(name, import)| {
        !name.starts_with("wadi:module/") && !wasi::is_wasi(name) && is_callable(&import.ty)
    });
    let foreign: Vec<_> = foreign.map(|(name, _)| name).collect();
    if !foreign.is_empty() {
        return Err(Error::new(
            ErrorKind::Denied,
            format!("it imports {}, which Wadi does not grant", foreign.join(", ")),
        )
        .hint("a module may import only wadi:module and WASI 0.2"));
    }
    linker(engine, component)
        .and_then(|linker| linker.instantiate_pre(component))
        .map_err(crate::module::not_a_module)
}

fn linker(engine: &Engine, component: &Component) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    let mut host = linker.instance("wadi:module/host@1.0.0")?;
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
    let mut ambient = linker.instance("wadi:module/ambient@1.0.0")?;
    ambient.func_wrap("now", |store: Context<'_>, (): ()| {
        Ok((store.data().surroundings.since_1970()?.as_micros() as i64,))
    })?;
    ambient.func_wrap("entropy", |store: Context<'_>, (): ()| {
        let mut bytes = [0; 8];
        store.data().surroundings.entropy(&mut bytes)?;
        Ok((u64::from_le_bytes(bytes),))
    })?;
    linker.instance("wadi:module/payload@1.0.0")?.func_wrap("read", |store: Context<'_>, (): ()| {
        let absent = || Error::new(ErrorKind::Module, "it is an interpreter, and has no source to run");
        let Payload { name, bytes } = store.data().module.payload.as_ref().ok_or_else(absent)?;
        Ok(((name.clone(), bytes.clone()),))
    })?;
    for (name, import) in component.component_type().imports(engine).filter(|(name, _)| wasi::is_wasi(name)) {
        if let ComponentItem::ComponentInstance(imported) = &import.ty {
            wasi::define(&mut linker.instance(name)?, engine, name, imported)?;
        }
    }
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
    let State { module, output_bytes, .. } = store.data_mut();
    *output_bytes = output_bytes.saturating_add(len);
    if len > module.limits.memory || *output_bytes > module.limits.output {
        return Err(module
            .refusal(if len > module.limits.memory { Limit::Memory } else { Limit::Output })
            .into());
    }
    let stream = spare::joined(len, pieces.iter().map(|piece| piece.as_le_slice(&store)));
    store.data_mut().emitted = Some(stream);
    Ok(())
}

fn log(mut store: Context<'_>, (level, message): (wit::host::Level, WasmStr)) -> wasmtime::Result<()> {
    if store.data().may_log() {
        let message = shortened(&message.to_str(&store)?);
        let level = match level {
            wit::host::Level::Error => Level::Error,
            wit::host::Level::Warn => Level::Warn,
            wit::host::Level::Info => Level::Info,
            wit::host::Level::Debug => Level::Debug,
        };
        store.data_mut().log(level, &message);
    }
    Ok(())
}
