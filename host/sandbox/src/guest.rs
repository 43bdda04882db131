//! One instance of a module, under its limits.

use std::sync::Arc;
use std::time::Instant;

use arrow_buffer::Buffer;
use wadi_engine::ipc::Pieces;
use wadi_engine::{Fault, FaultRow, Instance, Monitor, States};
use wadi_graph::{Error, ErrorKind};
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};

use crate::module::Linked;
use crate::runtime::{Permit, engine};
use crate::wit::{descriptor, stage};

/// Of an error message or a log line.
const LONGEST_TEXT: usize = 4096;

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
    pub logged: usize,
    call_started: Instant,
    memory: usize,
}

impl State {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > self.module.limits.memory {
            // A trap, since a guest that is only refused aborts without saying why.
            return Err(self.module.limits.out_of_memory(&self.module.slot).into());
        }
        Ok(true)
    }

    fn on_tick(&self) -> wasmtime::Result<UpdateDeadline> {
        self.monitor.proceed()?;
        if self.call_started.elapsed() > self.module.limits.timeout {
            return Err(self.module.limits.out_of_time(&self.module.slot).into());
        }
        Ok(UpdateDeadline::Continue(1))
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
    pub fn start(module: &Arc<Linked>, monitor: &Monitor) -> Result<Self, Fault> {
        let engine = engine()?;
        let permit = Permit::acquire(engine);
        let state = State {
            module: module.clone(),
            monitor: monitor.clone(),
            step: None,
            emitted: None,
            abort: None,
            logged: 0,
            call_started: Instant::now(),
            memory: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.set_hostcall_fuel(module.limits.memory);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| store.data().on_tick());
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
        function
            .and_then(|function| function.call(&mut self.store, params))
            .map_err(|error| self.store.data_mut().fault(error))
    }

    pub fn describe(&mut self) -> Result<Vec<descriptor::Function>, Fault> {
        self.call(|module| module.describe, ()).map(|(functions,)| functions)
    }

    pub fn open(&mut self, program: &stage::Program, constants: &[Pieces]) -> Result<(), Fault> {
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
