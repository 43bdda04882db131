//! Run data and ML pipelines made of sandboxed Wasm modules.
//!
//! A [`Builder`] loads modules and resolves them into a graph. The [`Driver`] that it makes is
//! `Send + Sync`, and keeps the plan of each kind of [`Request`] that it has seen.
//!
//! ```
//! use wadi::{Builder, Request};
//!
//! let driver = Builder::new().module("features", "../../examples/marketing/modules/features").build()?;
//! let outputs = driver.execute(
//!     &Request::new(["spend_per_signup", "spend_mean"])
//!         .input("spend", vec![10.0, 30.0])
//!         .input("signups", vec![4, 3]),
//! )?;
//! assert_eq!(outputs["spend_per_signup"].to_vec::<f64>()?, [2.5, 10.0]);
//! assert_eq!(outputs["spend_mean"].get::<f64>()?, 20.0);
//! # Ok::<(), wadi::Error>(())
//! ```

mod backfill;
mod batches;
mod builder;
mod bundle;
pub mod cluster;
mod driver;
mod execute;
mod lock;
mod materializer;
mod opening;
mod project;
mod recording;
mod releases;
mod request;
mod slots;
mod snapshot;
mod source;
mod testing;
mod threads;
#[cfg(not(feature = "sql"))]
mod without_sql;
mod world;

#[cfg(feature = "sql")]
use wadi_sql as sql;
#[cfg(not(feature = "sql"))]
use without_sql as sql;

pub use backfill::Backfill;
pub use batches::streamed;
pub use builder::Builder;
pub use bundle::Bundle;
pub use driver::{Checked, Driver, Probed};
pub use execute::Outputs;
pub use lock::LockFile;
pub use materializer::Materializer;
pub use project::{Project, parse_wiring};
pub use recording::Recording;
pub use request::Request;
pub use snapshot::Snapshot;
pub use source::{ModuleSource, build_component, cache_folder, is_named, module_to_publish};
pub use testing::Test;
pub use wadi_build::{BuildEvent, new_project};
pub use wadi_cache::CacheSettings;
pub use wadi_engine::{CheckResult, Cutting, Event, Level, Monitor, NativeFunction, Value, Written};
pub use wadi_grants::Grant;
pub use wadi_graph::{
    Checking, Error, ErrorKind, Failure, Graph, Limits, Literal, Problem, Result, Selection, TagFilter, Type,
    Wiring,
};
pub use wadi_manifest::split_place;
pub use wadi_sandbox::WasmModule;
pub use {
    arrow_array, arrow_schema, chrono, wadi_cache as cache, wadi_data as data, wadi_engine as engine,
    wadi_graph as graph, wadi_hub as hub, wadi_manifest as manifest, wadi_picture as picture,
    wadi_runs as runs, wadi_store as store,
};
