//! Write a Wadi module as plain functions.
//!
//! ```
//! use wadi_sdk::prelude::*;
//!
//! #[node]
//! fn spend_mean(spend: Folded<Moments>) -> f64 {
//!     spend.mean()
//! }
//!
//! #[node]
//! fn spend_centred(spend: f64, spend_mean: f64) -> f64 {
//!     spend - spend_mean
//! }
//!
//! // Nodes stay ordinary functions.
//! assert_eq!(spend_centred(10.0, spend_mean(Folded::over([10.0, 30.0]))), -10.0);
//! ```
//!
//! A parameter's type says how much of its input the node sees: a plain value for one row, a
//! [`Window`], a [`Folded`] accumulator, a [`Batch`], or a whole [`Column`] or [`Table`].

// Only the Wasm build has the runtime that calls registered functions.
#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]

mod ambient;
mod call;
mod column;
mod copy;
mod deferred;
mod fold;
mod function;
mod http;
mod parameters;
mod random;
#[cfg(target_arch = "wasm32")]
mod runtime;
mod selection;
#[cfg(any(test, target_arch = "wasm32"))]
mod stand_ins;
mod table;
mod value;
mod vector;

pub use ambient::{entropy, now};
pub use column::{Column, Window};
pub use deferred::{Relation, Save, Scan, Sql};
pub use fold::{Count, Fold, Folded, Max, Min, Moments, Sum};
pub use http::{Http, Response};
pub use random::Rng;
pub use table::{AllRows, Batch, Rows, SomeRows, Table};
pub use value::{Date, DateTime, Decimal, Duration, Opaque, Record, Timestamp};
pub use wadi_macros::{Opaque, Record, declare, node};
pub use {arrow_array, arrow_schema, chrono, log, memchr, serde_json};

/// Any error. `?` converts into it, and so does `"text".into()`.
pub type Error = Box<dyn std::error::Error>;
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub mod prelude {
    pub use chrono::{Datelike as _, Timelike as _};

    pub use crate::{
        Batch, Column, Count, Date, DateTime, Decimal, Duration, Fold, Folded, Http, Max, Min, Moments,
        Opaque, Record, Relation, Response, Result, Rng, Save, Scan, Sql, Sum, Table, Timestamp, Window,
        declare, log, node,
    };
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::function::{Function, Output, Parameter};
    pub use crate::value::{Decode, Encode, Type, Value};
    pub use crate::vector::Vector;
}
