//! From descriptors to a plan: what the nodes are, how they connect, and what one run must compute.
//!
//! Nothing here does I/O, touches Arrow data or recurses over the graph.

mod define;
pub mod descriptor;
mod error;
mod graph;
mod lineage;
mod literal;
mod lower;
mod node;
pub mod plan;
mod request;
mod resolve;
mod schedule;
mod suggest;
mod types;

pub use error::{Error, ErrorKind, Failure, Problem, Result};
pub use graph::{Graph, ModuleId, ModuleSpec};
pub use lineage::{Selection, TagFilter};
pub use literal::Literal;
pub use node::{Argument, Call, Definition, Dependency, Node, NodeId};
pub use request::{Request, Role, Shape, Supplied};
pub use suggest::did_you_mean;
pub use types::{Field, Type};
pub use wadi_attributes as attributes;
