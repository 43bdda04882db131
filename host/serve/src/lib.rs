//! Answers HTTP requests from the same modules that run in batch.
//!
//! A [`Service`] is one graph, known to give a row the answer that a batch run would. A [`Server`] puts
//! one behind HTTP, and swaps it for another between requests.

mod body;
mod history;
mod metrics;
mod openapi;
mod routes;
mod server;
mod service;

pub use server::{Notice, Server};
pub use service::Service;
