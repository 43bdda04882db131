//! Runs a plan over Arrow values.
//!
//! The engine is synchronous and does no I/O. A [`Run`] hands out tasks and takes them back; threads,
//! clocks, files and the sandbox belong to whoever drives it, through the traits here.

mod attempts;
mod bind;
mod cache;
mod checks;
mod events;
mod functions;
pub mod ipc;
mod kernels;
mod module;
mod monitor;
mod names;
mod native;
mod prepared;
mod run;
mod sink;
mod source;
mod states;
mod stream;
mod summary;
mod table;
mod values;
mod world;

pub use attempts::Attempts;
pub use bind::{Bindings, check};
pub use cache::frames::{decode as decode_arrays, encode as encode_arrays};
pub use cache::{Cache, CacheDraft, CacheEntry, Key, Label};
pub use checks::{CheckResult, Sample, Tally};
pub use events::{Artifact, CacheUse, Event, Keeping, Level, PassReport, StageReport};
pub use functions::{Function, Functions};
pub use kernels::columns::repeat;
pub use kernels::groups::rows_by_key;
pub use kernels::keys::{Keys, canonical};
pub use module::{Fault, FaultRow, Instance, Module, Runnable, States};
pub use monitor::Monitor;
pub use names::{ColumnIndex, column_key};
pub use native::{NativeFunction, NativeModule};
pub use prepared::Prepared;
pub use run::{Cutting, Environment, Report, Run, Stores, Task};
pub use sink::{Append, Collect, Sink};
pub use source::{Bounds, Claim, MemorySource, Pruner, Scanner, Source, SourceColumn, table_array};
pub use states::merge_states;
pub use stream::StreamScanner;
pub use summary::{Numbers, Summary};
pub use table::{OpenTable, copy, read_columns};
pub use values::convert::{convert, plain};
pub use values::literal::{json_array, literal_array};
pub use values::text::{TextFormat, Unparsed, parse_texts};
pub use values::types::{data_type, is_opaque, nearest_type, plain_encoding};
pub use values::{FromValue, Value};
pub use world::{
    Exchange, HttpRequest, HttpResponse, Place, Query, Saver, Sent, Spool, Usage, World, Written, digest_text,
};

use wadi_graph::{Error, ErrorKind};

/// For `map_err`, where arrow-rs's message says all there is to say.
pub fn arrow_error(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Data, error.to_string())
}
