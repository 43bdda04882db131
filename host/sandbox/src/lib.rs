//! Runs modules in wasmtime. No other crate knows wasmtime.
//!
//! A module gets no ambient authority: it can import only the interfaces of `wit/module.wit`, and a closed WASI.

mod ambient;
mod cache;
mod compile;
mod descriptor;
mod guest;
mod imports;
mod module;
mod packed;
mod program;
mod runtime;
mod spare;
mod wasi;

pub use module::{Payload, WasmModule};

mod wit {
    wasmtime::component::bindgen!({ path: "../../wit", world: "module" });

    pub use self::wadi::module::{descriptor, host, stage};
}
