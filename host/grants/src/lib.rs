//! What each slot may do, and which nodes are refused for it. Its only I/O is to follow a path's links.

mod grants;
mod http_grant;
mod location;
mod policy;

pub use grants::{Grant, Grants, Permit, Right};
pub use http_grant::HttpGrant;
pub use location::{Location, real_path};
pub use policy::{ALWAYS_PROTECTED, Protected, Refusals};
pub use wadi_graph::redacted;
