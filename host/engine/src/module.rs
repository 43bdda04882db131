//! What the engine needs from a sandbox. These mirror `wit/module.wit`.

use std::sync::Arc;

use arrow_buffer::Buffer;
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, Limits, ModuleSpec};

use crate::Monitor;
use crate::ipc::Pieces;

pub trait Module: Send + Sync {
    fn descriptor(&self) -> &Arc<Descriptor>;

    /// Equal digests mean equal code.
    fn digest(&self) -> String;

    /// The host holds what it does for the module to these too.
    fn limits(&self) -> Limits;

    /// Whether it runs with no sandbox.
    fn is_native(&self) -> bool {
        false
    }

    /// What the graph needs of it, in this slot.
    fn spec(&self, slot: String) -> ModuleSpec {
        ModuleSpec {
            slot,
            descriptor: self.descriptor().clone(),
            digest: self.digest(),
            is_native: self.is_native(),
        }
    }

    /// Does once, for a plan, whatever each instance would otherwise repeat.
    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable>;
}

pub trait Runnable: Send + Sync {
    /// Starts an instance that remembers nothing of any other.
    fn open(&self, constants: &[Pieces], monitor: &Monitor) -> Result<Box<dyn Instance>, Fault>;
}

pub trait Instance {
    /// Gives the emitted IPC stream, unchecked.
    fn push(&mut self, rows: u32, inputs: &[Pieces]) -> Result<Option<Buffer>, Fault>;

    /// For each updating step, the state of each group.
    fn finish(&mut self) -> Result<Vec<States>, Fault>;
}

/// End to end, and the length of each.
pub type States = (Vec<u8>, Vec<u32>);

/// Why a call into a module failed. The numbers are the module's word, so they may be out of range.
#[derive(Debug)]
pub struct Fault {
    pub error: Error,
    pub step: Option<u32>,
    pub row: FaultRow,
    /// `file:line` of a panic.
    pub location: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultRow {
    /// Counted from the start of the batch.
    Known(u32),
    /// The instance trapped. Running part of the batch again can find the row.
    Replayable,
    Unknown,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, step: None, row: FaultRow::Unknown, location: None }
    }
}
