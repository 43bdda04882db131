//! Runs a plan over Arrow values.
//!
//! The engine is synchronous and does no I/O. A [`Run`] hands out tasks and takes them back; threads,
//! clocks, files and the sandbox belong to whoever drives it, through the traits here.

mod bind;
mod checks;
pub mod ipc;
mod kernels;
mod module;
mod monitor;
mod prepared;
mod run;
mod sink;
mod source;
mod values;

pub use bind::{Bindings, check};
pub use checks::{CheckResult, Sample};
pub use module::{Fault, FaultRow, Instance, Module, Runnable, States};
pub use monitor::{Event, Level, Monitor};
pub use prepared::Prepared;
pub use run::{Cutting, Environment, Report, Run, Task};
pub use sink::{Append, Collect, Sink};
pub use source::{Claim, Deferred, Opener, Scanner, Source, SourceColumn, column_key, table_array};
pub use values::convert::plain;
pub use values::text::{TextFormat, Unparsed, parse_texts};
pub use values::types::{data_type, is_opaque};
pub use values::{FromValue, Value};

use wadi_graph::{Error, ErrorKind};

/// For `map_err`, where arrow-rs's message says all there is to say.
pub fn arrow_error(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Data, error.to_string())
}
