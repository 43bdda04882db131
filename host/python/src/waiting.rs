//! Waits for a run with the GIL released, and stops it on Ctrl-C.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use pyo3::prelude::*;
use wadi::Monitor;

/// As much as a main thread has, which deep SQL and Python callbacks expect.
pub const STACK: usize = 8 << 20;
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

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A thread that is kept for the caller's next run, since starting one takes longer than a small run.
struct Helper {
    /// A fork leaves the thread behind.
    process: u32,
    jobs: Sender<Job<'static>>,
}

thread_local! {
    static IDLE: Cell<Option<Helper>> = const { Cell::new(None) };
}

impl Helper {
    fn take() -> std::io::Result<Self> {
        let process = std::process::id();
        match IDLE.take() {
            Some(own) if own.process == process => return Ok(own),
            // Its channel may have been locked when the fork came.
            inherited => std::mem::forget(inherited),
        }
        let (jobs, given) = channel::<Job<'_>>();
        std::thread::Builder::new().stack_size(STACK).spawn(|| given.into_iter().for_each(|job| job()))?;
        Ok(Self { process, jobs })
    }
}

/// Python handles signals only on its main thread, and only while that is free to ask. So the work gets another.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    monitor: &Monitor,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    let (helper, (sender, receiver)) = (Helper::take()?, channel());
    let job: Job<'_> = Box::new(move || _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
    // SAFETY: this does not return until `work` has ended, so what that borrows outlives it.
    let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
    helper.jobs.send(job).expect("it lives as long as its sender");
    let receiver = Mutex::new(receiver);
    let waited = receive(py, &receiver, monitor)
        .inspect_err(|_| py.detach(|| _ = receiver.lock().map(|own| own.recv())));
    IDLE.set(Some(helper));
    Ok(waited?.expect("a job always sends").unwrap_or_else(|panic| resume_unwind(panic)))
}
