//! The library, end to end. One binary, since each would link wasmtime again.

mod boundary;
mod csv;
mod driver;
mod failures;
mod files;
mod modelling;
mod names;
mod operating;
mod outside;
mod random_graphs;
mod row_sets;
mod safety;
mod sandbox;
mod tables;
mod values;
