//! A module whose instances the page makes.

use std::sync::Arc;
use std::time::Duration;

use arrow_buffer::{Buffer, MutableBuffer};
use wadi_engine::ipc::Pieces;
use wadi_engine::{Fault, FaultRow, Instance, Level, Module, Monitor, Runnable, States};
use wadi_graph::descriptor::Descriptor;
use wadi_graph::plan::Program;
use wadi_graph::{Error, ErrorKind, Limit, Limits, Result};

use crate::bindings::wadi::playground::sandbox::{self, Line, Settings, Span, Stop};
use crate::{descriptor, program, wit};

/// In place of the default, since somebody is waiting.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct PageModule {
    settings: Settings,
    limits: Limits,
    digest: String,
    descriptor: Arc<Descriptor>,
}

impl PageModule {
    /// It is described unless its descriptor is `known`.
    pub fn load(
        slot: &str,
        source: &str,
        digest: String,
        limits: Limits,
        known: Option<Arc<Descriptor>>,
    ) -> Result<Self> {
        let timeout = if limits.timeout == Limits::default().timeout { TIMEOUT } else { limits.timeout };
        let (slot, source, timeout_ms) = (slot.to_owned(), source.to_owned(), timeout.as_secs_f64() * 1e3);
        let settings = Settings { slot, source, timeout_ms, clock: false, entropy: false };
        let describe = || {
            let guest = Guest::start(&settings, limits, &Monitor::default());
            let functions = guest.and_then(|guest| guest.heard(sandbox::describe(guest.number)));
            descriptor::read(functions.map_err(|fault| fault.error)?).map(Arc::new)
        };
        Ok(Self { descriptor: known.map_or_else(describe, Ok)?, settings, limits, digest })
    }
}

impl Module for PageModule {
    fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    fn digest(&self) -> String {
        self.digest.clone()
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn prepare(&self, program: &Program, output_schema: &[u8]) -> Box<dyn Runnable> {
        let (clock, entropy) = (program.ambient.clock, program.ambient.entropy);
        let settings = Settings { clock, entropy, ..self.settings.clone() };
        Box::new(Stage { settings, limits: self.limits, program: program::to_wire(program, output_schema) })
    }
}

struct Stage {
    settings: Settings,
    limits: Limits,
    program: wit::stage::Program,
}

impl Runnable for Stage {
    fn open(&self, constants: &[Pieces], monitor: &Monitor) -> Result<Box<dyn Instance>, Fault> {
        let guest = Guest::start(&self.settings, self.limits, monitor)?;
        guest.heard(sandbox::open(guest.number, &self.program, &spans(constants)))?;
        Ok(Box::new(guest))
    }
}

fn spans(streams: &[Pieces]) -> Vec<Vec<Span>> {
    let span = |piece: &Buffer| (piece.as_ptr() as u32, piece.len() as u32);
    streams.iter().map(|pieces| pieces.iter().map(span).collect()).collect()
}

fn fault(stop: Stop, step: Option<u32>) -> Fault {
    let failed = |message| Error::new(ErrorKind::Node, message);
    let (error, row, location) = match stop {
        Stop::Failure(own) => (failed(own.message), own.row.map_or(FaultRow::Unknown, FaultRow::Known), None),
        Stop::Trap((message, at)) => {
            (failed(message), FaultRow::Replayable, Some(at).filter(|at| !at.is_empty()))
        }
        Stop::Denied(message) => (Error::new(ErrorKind::Denied, message), FaultRow::Unknown, None),
    };
    Fault { error, step, row, location }
}

struct Guest {
    number: u32,
    slot: String,
    limits: Limits,
    monitor: Monitor,
}

impl Guest {
    fn start(settings: &Settings, limits: Limits, monitor: &Monitor) -> Result<Self, Fault> {
        let number = sandbox::start(settings).map_err(|stop| fault(stop, None))?;
        Ok(Self { number, slot: settings.slot.clone(), limits, monitor: monitor.clone() })
    }

    /// The outcome of a call, once its logs have been passed on.
    fn heard<T>(&self, outcome: Result<T, Stop>) -> Result<T, Fault> {
        let said = sandbox::listen(self.number);
        for Line { step, level, message } in said.lines {
            let level = match level {
                wit::host::Level::Error => Level::Error,
                wit::host::Level::Warn => Level::Warn,
                wit::host::Level::Info => Level::Info,
                wit::host::Level::Debug => Level::Debug,
            };
            self.monitor.log(&self.slot, step, level, &message);
        }
        outcome.map_err(|stop| fault(stop, said.step))
    }
}

impl Instance for Guest {
    fn push(&mut self, rows: u32, inputs: &[Pieces]) -> Result<Option<Buffer>, Fault> {
        let Some(length) = self.heard(sandbox::push(self.number, rows, &spans(inputs)))? else {
            return Ok(None);
        };
        if length as usize > self.limits.memory {
            return Err(self.limits.refusal(Limit::Memory, &self.slot).into());
        }
        let mut emitted = MutableBuffer::with_capacity(length as usize);
        sandbox::copy_emitted(self.number, (emitted.as_mut_ptr() as u32, length));
        // SAFETY: the page has just written that many bytes there.
        unsafe { emitted.set_len(length as usize) };
        Ok(Some(emitted.into()))
    }

    fn finish(&mut self) -> Result<Vec<States>, Fault> {
        self.heard(sandbox::finish(self.number))
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        sandbox::close(self.number);
    }
}
