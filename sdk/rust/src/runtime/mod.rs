//! The module's side of `wit/module.wit`.

#[cfg(not(target_feature = "atomics"))]
mod allocator;
mod describe;
mod ipc;
mod stage;

use std::cell::RefCell;

use bindings::exports::wadi::module::nodes::Guest;
pub(crate) use bindings::wadi::module::ambient;
use bindings::wadi::module::{descriptor, host, stage as wire};
use stage::Stage;

use crate::call::Failure;
use crate::fold::States;
use crate::function::Function;

mod bindings {
    // Borrowing lets `emit` hand over slices of the columns where they lie.
    wit_bindgen::generate!({ path: "../../wit", world: "module", ownership: Borrowing { duplicate_if_necessary: true } });
}

struct Module;
bindings::export!(Module with_types_in bindings);

thread_local! {
    static STAGE: RefCell<Option<Stage>> = const { RefCell::new(None) };
}

/// The order is fixed when the module is linked, so a position names a function in every instance.
fn functions() -> Vec<&'static Function> {
    inventory::iter::<Function>.into_iter().collect()
}

fn with_stage<T>(run: impl FnOnce(&mut Stage) -> Result<T, Failure>) -> Result<T, wire::Failure> {
    STAGE.with_borrow_mut(|stage| run(stage.as_mut().expect("`open` comes first"))).map_err(|failure| {
        wire::Failure { message: failure.error.to_string(), row: failure.row.map(|row| row as u32) }
    })
}

impl Guest for Module {
    fn describe() -> Vec<descriptor::Function> {
        describe::describe(&functions())
    }

    fn open(program: wire::Program, constants: Vec<Vec<Vec<u8>>>) {
        report_to_host();
        STAGE.set(Some(Stage::open(functions(), program, constants)));
    }

    fn push(rows: u32, inputs: Vec<Vec<Vec<u8>>>) -> Result<(), wire::Failure> {
        with_stage(|stage| stage.push(rows as usize, inputs))
    }

    fn finish() -> Result<Vec<States>, wire::Failure> {
        with_stage(|stage| stage.finish())
    }
}

/// Sends panics and log records to the host, as a module has no stderr.
fn report_to_host() {
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(|at| format!("{}:{}", at.file(), at.line()));
        host::abort(panic.payload_as_str().unwrap_or("panicked"), &location.unwrap_or_default());
    }));
    if log::set_logger(&Module).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

impl log::Log for Module {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let level = match record.level() {
            log::Level::Error => host::Level::Error,
            log::Level::Warn => host::Level::Warn,
            log::Level::Info => host::Level::Info,
            log::Level::Debug | log::Level::Trace => host::Level::Debug,
        };
        host::log(level, &record.args().to_string());
    }

    fn flush(&self) {}
}
