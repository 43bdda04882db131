//! WASI 0.2, closed. A component that was built for it loads, and finds nothing there.
//!
//! No code here can reach a file, a socket or the environment. What language runtimes call as they start
//! gets an empty answer, what they print becomes log lines, and every other function is refused by name.

use std::time::{Duration, Instant};

use wadi_engine::Level;
use wadi_graph::{Error, ErrorKind, Limit};
use wasmtime::component::types::{ComponentInstance, ComponentItem};
use wasmtime::component::{LinkerInstance, Resource, ResourceAny, ResourceType, Val, WasmList};
use wasmtime::{Engine, Result};

use crate::guest::State;
use crate::imports::Context;

/// The most bytes for one call to make or to take.
const LARGEST_PIECE: u64 = 1 << 20;
/// How soon a sleeper notices its timeout.
const NAP: Duration = Duration::from_millis(20);

/// Stands for every kind of resource.
struct Handle;

#[derive(Default)]
pub(crate) struct Wasi {
    /// When each handle is ready. Only a timer's time is in the future.
    handles: slab::Slab<Instant>,
    /// What has been printed since the last line break.
    line: Vec<u8>,
}

pub(crate) fn is_wasi(name: &str) -> bool {
    name.starts_with("wasi:") && name.split_once('@').is_some_and(|(_, version)| version.starts_with("0.2."))
}

/// Defines all that a component imports from the interface `name`.
pub(crate) fn define(
    linker: &mut LinkerInstance<'_, State>,
    engine: &Engine,
    name: &str,
    imported: &ComponentInstance,
) -> Result<()> {
    let interface = name.split('@').next().unwrap_or(name);
    for (item, export) in imported.exports(engine) {
        match export.ty {
            ComponentItem::Resource(_) => {
                linker.resource(item, ResourceType::host::<Handle>(), |mut store, handle| {
                    store.data_mut().wasi.handles.try_remove(handle as usize);
                    Ok(())
                })?
            }
            ComponentItem::ComponentFunc(_) => function(linker, interface, item)?,
            _ => {}
        }
    }
    Ok(())
}

fn function(linker: &mut LinkerInstance<'_, State>, interface: &str, name: &str) -> Result<()> {
    let mut answer = |answer: fn(Context<'_>, &[Val]) -> Result<Val>| {
        linker.func_new(name, move |mut store, _, arguments, results| {
            // Each is a borrow, which must end with the call.
            for argument in arguments {
                if let Val::Resource(borrowed) = argument {
                    borrowed.resource_drop(&mut store)?;
                }
            }
            let value = answer(store, arguments)?;
            results.first_mut().into_iter().for_each(|result| *result = value.clone());
            Ok(())
        })
    };
    match (interface.trim_start_matches("wasi:"), name.trim_start_matches("[method]")) {
        ("cli/environment", "get-environment" | "get-arguments") | ("filesystem/preopens", _) => {
            answer(|_, _| Ok(Val::List(Vec::new())))
        }
        ("cli/environment" | "cli/terminal-stdin" | "cli/terminal-stdout" | "cli/terminal-stderr", _) => {
            answer(|_, _| Ok(Val::Option(None)))
        }
        ("cli/exit", _) => {
            answer(|_, _| Err(Error::new(ErrorKind::Node, "it tried to end the process").into()))
        }
        ("cli/stdin" | "cli/stdout" | "cli/stderr" | "sockets/instance-network", _)
        | ("io/streams", "input-stream.subscribe" | "output-stream.subscribe") => {
            answer(|store, _| handle(store, Duration::ZERO))
        }
        ("io/streams", "input-stream.read" | "input-stream.blocking-read") => {
            answer(|_, _| Ok(Val::Result(Err(Some(Box::new(Val::Variant("closed".into(), None)))))))
        }
        ("io/streams", "output-stream.check-write") => {
            answer(|_, _| Ok(Val::Result(Ok(Some(Box::new(Val::U64(LARGEST_PIECE)))))))
        }
        ("io/streams", "output-stream.flush" | "output-stream.blocking-flush") => {
            answer(|_, _| Ok(Val::Result(Ok(None))))
        }
        ("io/streams", "output-stream.write" | "output-stream.blocking-write-and-flush") => {
            linker.func_wrap(name, print)
        }
        ("clocks/wall-clock", "now") => {
            answer(|store, _| Ok(datetime(store.data().surroundings.since_1970()?)))
        }
        ("clocks/wall-clock", "resolution") => answer(|_, _| Ok(datetime(Duration::from_micros(1)))),
        ("clocks/monotonic-clock", "now") => {
            answer(|store, _| Ok(Val::U64(store.data().surroundings.since_start().as_nanos() as u64)))
        }
        ("clocks/monotonic-clock", "resolution") => answer(|_, _| Ok(Val::U64(1))),
        ("clocks/monotonic-clock", "subscribe-duration") => {
            answer(|store, arguments| handle(store, nanoseconds(arguments)))
        }
        ("clocks/monotonic-clock", "subscribe-instant") => answer(|store, arguments| {
            let now = store.data().surroundings.since_start();
            handle(store, nanoseconds(arguments).saturating_sub(now))
        }),
        ("io/poll", "pollable.ready") => {
            linker.func_wrap(name, |store: Context<'_>, (pollable,): (Resource<Handle>,)| {
                Ok((store.data().wasi.ready_at(&pollable) <= Instant::now(),))
            })
        }
        ("io/poll", "pollable.block") => linker
            .func_wrap(name, |store: Context<'_>, (pollable,): (Resource<Handle>,)| {
                poll(store, (vec![pollable],)).map(drop)
            }),
        ("io/poll", "poll") => linker.func_wrap(name, poll),
        ("random/random", "get-random-bytes") | ("random/insecure", "get-insecure-random-bytes") => linker
            .func_wrap(name, |mut store: Context<'_>, (len,): (u64,)| {
                wasmtime::ensure!(len <= LARGEST_PIECE, "it asked for {len} random bytes at once");
                let mut bytes = vec![0; len as usize];
                store.data_mut().surroundings.entropy_or_fixed(&mut bytes)?;
                Ok((bytes,))
            }),
        ("random/random" | "random/insecure", _) => answer(|mut store, _| random(&mut store)),
        ("random/insecure-seed", _) => {
            answer(|mut store, _| Ok(Val::Tuple(vec![random(&mut store)?, random(&mut store)?])))
        }
        _ => {
            let refusal =
                Error::new(ErrorKind::Denied, format!("it called `{name}` of {interface}, which is closed"))
                    .hint("a node reaches files and servers by returning a Scan, a Save or an Http");
            linker.func_new(name, move |_, _, _, _| Err(refusal.clone().into()))
        }
    }
}

impl Wasi {
    fn ready_at(&self, handle: &Resource<Handle>) -> Instant {
        self.handles.get(handle.rep() as usize).copied().unwrap_or_else(Instant::now)
    }
}

fn handle(mut store: Context<'_>, ready_in: Duration) -> Result<Val> {
    let state = store.data_mut();
    if state.wasi.handles.len() >= state.module.limits.handles {
        return Err(state.module.refusal(Limit::Handles).into());
    }
    let number = state.wasi.handles.insert(Instant::now() + ready_in) as u32;
    ResourceAny::try_from_resource(Resource::<Handle>::new_own(number), &mut store).map(Val::Resource)
}

fn nanoseconds(arguments: &[Val]) -> Duration {
    Duration::from_nanos(if let [Val::U64(count)] = arguments { *count } else { 0 })
}

fn datetime(time: Duration) -> Val {
    Val::Record(vec![
        ("seconds".into(), Val::U64(time.as_secs())),
        ("nanoseconds".into(), Val::U32(time.subsec_nanos())),
    ])
}

fn random(store: &mut Context<'_>) -> Result<Val> {
    let mut bytes = [0; 8];
    store.data_mut().surroundings.entropy_or_fixed(&mut bytes)?;
    Ok(Val::U64(u64::from_le_bytes(bytes)))
}

fn poll(store: Context<'_>, (pollables,): (Vec<Resource<Handle>>,)) -> Result<(Vec<u32>,)> {
    let state = store.data();
    let times: Vec<_> = pollables.iter().map(|pollable| state.wasi.ready_at(pollable)).collect();
    let first = *times.iter().min().ok_or_else(|| wasmtime::format_err!("it waits for nothing"))?;
    while let Some(left) = first.checked_duration_since(Instant::now()) {
        state.proceed()?;
        std::thread::sleep(left.min(NAP));
    }
    Ok(((0..).zip(times).filter(|(_, time)| *time <= first).map(|(position, _)| position).collect(),))
}

#[derive(wasmtime::component::ComponentType, wasmtime::component::Lower)]
#[component(variant)]
#[expect(dead_code, reason = "printing never fails, but its type says how it could")]
enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Resource<Handle>),
    #[component(name = "closed")]
    Closed,
}

fn print(
    mut store: Context<'_>,
    (_, bytes): (Resource<Handle>, WasmList<u8>),
) -> Result<(Result<(), StreamError>,)> {
    let bytes = bytes.as_le_slice(&store);
    let bytes = bytes[..bytes.len().min(LARGEST_PIECE as usize)].to_vec();
    let state = store.data_mut();
    for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
        state.wasi.line.extend_from_slice(piece);
        if piece.ends_with(b"\n") || state.wasi.line.len() > crate::guest::LONGEST_TEXT {
            state.end_line();
        }
    }
    Ok((Ok(()),))
}

impl State {
    /// Logs what has been printed.
    pub(crate) fn end_line(&mut self) {
        let line = std::mem::take(&mut self.wasi.line);
        if !line.is_empty() {
            self.log(Level::Info, String::from_utf8_lossy(&line).trim_end());
        }
    }
}
