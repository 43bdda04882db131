//! One instance of a module, under its limits.

use std::sync::Arc;
use std::time::Instant;

use arrow_buffer::Buffer;
use wadi_engine::ipc::Pieces;
use wadi_engine::{Fault, FaultRow, Instance, Level, Monitor, States};
use wadi_graph::{Ambient, Error, ErrorKind, Limit};
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};

use crate::ambient::Surroundings;
use crate::module::Linked;
use crate::packed::Program;
use crate::runtime::{Permit, engine};
use crate::wasi::Wasi;
use crate::wit::{descriptor, stage};

/// Of an error message or a log line.
pub(crate) const LONGEST_TEXT: usize = 4096;

pub(crate) fn shortened(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    if kept.len() < text.len() { format!("{kept}...") } else { kept.to_owned() }
}

pub(crate) struct State {
    pub module: Arc<Linked>,
    pub monitor: Monitor,
    pub step: Option<u32>,
    pub emitted: Option<Buffer>,
    /// The message and location of a panic.
    pub abort: Option<(String, String)>,
    pub output_bytes: usize,
    pub surroundings: Surroundings,
    pub wasi: Wasi,
    logged: usize,
    /// The limit on what one call hands to the host.
    copy_limit: Limit,
    call_started: Instant,
    memory: usize,
}

impl State {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > self.module.limits.memory {
            // A trap, since a guest that is only refused aborts without saying why.
            return Err(self.module.refusal(Limit::Memory).into());
        }
        Ok(true)
    }

    /// Fails once the call is out of time, or its run is cancelled.
    pub fn proceed(&self) -> Result<(), Error> {
        self.monitor.proceed()?;
        let is_late = self.call_started.elapsed() > self.module.limits.timeout;
        if is_late { Err(self.module.refusal(Limit::Timeout)) } else { Ok(()) }
    }

    pub fn may_log(&self) -> bool {
        self.logged <= self.module.limits.log
    }

    pub fn log(&mut self, level: Level, message: &str) {
        if !self.may_log() {
            return;
        }
        let message = shortened(message);
        // An empty line is not free.
        self.logged += message.len() + 16;
        let dropped = (Level::Warn, "too much was logged; the rest of this stage's lines are dropped");
        let (level, message) = if self.may_log() { (level, message.as_str()) } else { dropped };
        self.monitor.log(&self.module.slot, self.step, level, message);
    }

    fn fault(&mut self, error: wasmtime::Error) -> Fault {
        let step = self.step;
        if let Some(error) = error.downcast_ref::<Error>() {
            return Fault { step, ..error.clone().into() };
        }
        let (message, location) = match (self.abort.take(), error.downcast_ref::<Trap>()) {
            (Some((message, location)), _) => {
                (message, Some(location).filter(|location| !location.is_empty()))
            }
            (None, Some(Trap::StackOverflow)) => ("it overflowed its stack".to_owned(), None),
            (None, Some(Trap::MemoryOutOfBounds)) => {
                ("it overflowed its stack, or read outside its memory".to_owned(), None)
            }
            (None, Some(trap)) => (trap.to_string(), None),
            // wasmtime does not export this error's type.
            (None, None) if error.root_cause().to_string().contains("fuel allocated for hostcalls") => {
                return Fault { step, ..self.module.refusal(self.copy_limit).into() };
            }
            (None, None) => {
                let error = Error::new(ErrorKind::Module, "it broke the contract").cause(error.root_cause());
                return Fault { step, ..error.into() };
            }
        };
        Fault { error: Error::new(ErrorKind::Node, message), step, row: FaultRow::Replayable, location }
    }
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }
}

pub(crate) struct Guest {
    store: Store<State>,
    instance: wasmtime::component::Instance,
    /// Last, so that the pool has the instance back before another may be made.
    _permit: Permit,
}

impl Guest {
    pub fn start(module: &Arc<Linked>, ambient: Ambient, monitor: &Monitor) -> Result<Self, Fault> {
        let engine = engine()?;
        let permit = Permit::acquire(engine);
        let state = State {
            module: module.clone(),
            monitor: monitor.clone(),
            step: None,
            emitted: None,
            abort: None,
            output_bytes: 0,
            surroundings: Surroundings::new(ambient),
            wasi: Wasi::default(),
            logged: 0,
            copy_limit: Limit::Memory,
            call_started: Instant::now(),
            memory: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.set_hostcall_fuel(module.limits.memory);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            Ok(store.data().proceed().map(|()| UpdateDeadline::Continue(1))?)
        });
        let instance =
            module.component.instantiate(&mut store).map_err(|error| store.data_mut().fault(error))?;
        Ok(Self { store, instance, _permit: permit })
    }

    fn call<Params, Results>(
        &mut self,
        export: fn(&Linked) -> ComponentExportIndex,
        params: Params,
    ) -> Result<Results, Fault>
    where
        Params: ComponentNamedList + Lower,
        Results: ComponentNamedList + Lift,
    {
        let state = self.store.data_mut();
        (state.call_started, state.step, state.emitted) = (Instant::now(), None, None);
        let export = export(&state.module);
        let function = self.instance.get_typed_func::<Params, Results>(&mut self.store, export);
        let outcome = function.and_then(|function| function.call(&mut self.store, params));
        self.store.data_mut().end_line();
        outcome.map_err(|error| self.store.data_mut().fault(error))
    }

    pub fn describe(&mut self) -> Result<Vec<descriptor::Function>, Fault> {
        let state = self.store.data_mut();
        state.copy_limit = Limit::Descriptor;
        let bytes = state.module.limits.descriptor;
        self.store.set_hostcall_fuel(bytes);
        self.call(|module| module.describe, ()).map(|(functions,)| functions)
    }

    pub fn open(&mut self, program: &Program, constants: &[Pieces]) -> Result<(), Fault> {
        self.call(|module| module.open, (program, borrowed(constants)))
    }

    fn returned<T>(&self, (result,): (Result<T, stage::Failure>,)) -> Result<T, Fault> {
        result.map_err(|failure| Fault {
            error: Error::new(ErrorKind::Node, shortened(&failure.message)),
            step: self.store.data().step,
            row: failure.row.map_or(FaultRow::Unknown, FaultRow::Known),
            location: None,
        })
    }
}

fn borrowed(streams: &[Pieces]) -> Vec<Vec<&[u8]>> {
    streams.iter().map(|pieces| pieces.iter().map(Buffer::as_slice).collect()).collect()
}

impl Instance for Guest {
    fn push(&mut self, rows: u32, inputs: &[Pieces]) -> Result<Option<Buffer>, Fault> {
        let result = self.call(|module| module.push, (rows, borrowed(inputs)))?;
        self.returned::<()>(result).map(|()| self.store.data_mut().emitted.take())
    }

    fn finish(&mut self) -> Result<Vec<States>, Fault> {
        let result = self.call(|module| module.finish, ())?;
        self.returned(result)
    }
}
