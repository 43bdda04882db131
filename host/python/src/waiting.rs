//! Waits for a run with the GIL released, and stops it on Ctrl-C.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::prelude::*;
use wadi::Monitor;

const NAP: Duration = Duration::from_millis(30);

/// `None` once the sender has gone. A signal's exception cancels the run.
pub fn receive<T: Send>(
    py: Python<'_>,
    receiver: &Mutex<Receiver<T>>,
    monitor: &Monitor,
) -> PyResult<Option<T>> {
    loop {
        match py.detach(|| {
            receiver.lock().map_or(Err(RecvTimeoutError::Disconnected), |own| own.recv_timeout(NAP))
        }) {
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| monitor.cancel())?,
            received => return Ok(received.ok()),
        }
    }
}

/// Python handles signals only on its main thread, and only while that is free to ask. So the work gets another.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    monitor: &Monitor,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    /// As much as a main thread has, which deep SQL and Python callbacks expect.
    const STACK: usize = 8 << 20;
    let (alive, ended) = channel::<()>();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, move || (work(), drop(alive)).0)?;
        let waited = receive(py, &Mutex::new(ended), monitor);
        let done = py.detach(|| thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        waited.map(|_| done)
    })
}
