//! Compiles a stranger's component, within its limits.

use std::sync::mpsc;

use wadi_graph::{Error, ErrorKind, Limit, Limits, Result};
use wasmparser::{CanonicalFunction, Parser, Payload};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::module::not_a_module;

/// wasmtime cannot be interrupted while it compiles, so past the limit its threads are left to finish
/// alone. They are this compilation's own, and hold up no other.
pub(crate) fn compile(
    engine: &'static Engine,
    bytes: &[u8],
    limits: &Limits,
    slot: &str,
) -> Result<Component> {
    refuse_own_resources(bytes)?;
    let threads =
        rayon::ThreadPoolBuilder::new().thread_name(|_| "wadi-compile".into()).panic_handler(drop).build();
    let ((sender, outcome), bytes) = (mpsc::channel(), bytes.to_vec());
    threads
        .map_err(Error::wrap(ErrorKind::Io, "cannot start the compiler"))?
        .spawn(move || _ = sender.send(Component::from_binary(engine, &bytes)));
    match outcome.recv_timeout(limits.compile) {
        Ok(compiled) => compiled.map_err(not_a_module),
        Err(mpsc::RecvTimeoutError::Timeout) => Err(limits.refusal(Limit::Compile, slot)),
        Err(mpsc::RecvTimeoutError::Disconnected) => {
            Err(Error::new(ErrorKind::Module, "the compiler failed on it"))
        }
    }
}

/// Their handles take the host's memory, and wasmtime does not count them against any limit.
fn refuse_own_resources(bytes: &[u8]) -> Result<()> {
    let makes_handles = |payload| match payload {
        Payload::ComponentCanonicalSection(functions) => functions
            .into_iter()
            .map_while(Result::ok)
            .any(|function| matches!(function, CanonicalFunction::ResourceNew { .. })),
        _ => false,
    };
    if Parser::new(0).parse_all(bytes).map_while(Result::ok).any(makes_handles) {
        return Err(Error::new(
            ErrorKind::Denied,
            "it makes resource handles of its own, which cannot be limited",
        ));
    }
    Ok(())
}
