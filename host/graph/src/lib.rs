//! From descriptors to a plan: what the nodes are, how they connect, and what one run must compute.
//!
//! Nothing here does I/O, touches Arrow data or recurses over the graph.

mod assembly;
mod check;
mod define;
pub mod descriptor;
mod diff;
mod distribution;
mod draft;
mod effect;
mod error;
mod export;
mod fitted;
mod flow;
mod graph;
mod infer;
mod limits;
mod lineage;
mod literal;
mod lower;
mod needs;
mod node;
pub mod plan;
mod redact;
mod request;
mod resolve;
mod schedule;
mod suggest;
mod types;
mod wiring;

pub use assembly::{Assembly, Part};
pub use check::{Check, Rule};
pub use diff::{Change, Consumers, Diff};
pub use distribution::{Distribution, Round, Scatter, Spreading};
pub use effect::{Description, Effect, Piece, Purpose, RESPONSE, SAVED, Template};
pub use error::{Error, ErrorKind, Failure, Problem, Result};
pub use fitted::{Pin, Reach, Recipe};
pub use flow::{Mark, Policy, Trust};
pub use graph::{Graph, ModuleId, ModuleSpec};
pub use limits::{Limit, Limits};
pub use lineage::{Selection, TagFilter};
pub use literal::Literal;
pub use needs::Need;
pub use node::{Ambient, Argument, Call, Definition, Dependency, Node, NodeId, Read, Retry, Setting};
pub use redact::{BUCKET_SCHEMES, redacted};
pub use request::{Checking, Filter, Request, Role, Shape, Supplied};
pub use suggest::{did_you_mean, toml_key};
pub use types::{Field, Type};
pub use wadi_attributes as attributes;
pub use wiring::{Tables, Wiring};
