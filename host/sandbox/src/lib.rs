//! Runs modules in wasmtime. No other crate knows wasmtime.
//!
//! A module gets no ambient authority: it can import only the `host` interface of `wit/module.wit`.

mod cache;
mod descriptor;
mod guest;
mod imports;
mod limits;
mod module;
mod program;
mod runtime;

pub use limits::Limits;
pub use module::WasmModule;

mod wit {
    wasmtime::component::bindgen!({ path: "../../wit" });

    pub use self::wadi::module::{descriptor, host, stage};
}
