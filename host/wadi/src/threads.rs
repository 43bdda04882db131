//! Drives a run on the caller's thread, and on more once there is work for them.

use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread::{self, Scope};

use wadi_engine::{Report, Run};
use wadi_graph::Result;

pub(crate) fn cores() -> usize {
    // Asking reads cgroup files, which takes longer than a small request.
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

struct Pool<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    run: Run<'a>,
    unstarted: usize,
    idle: usize,
}

pub(crate) fn run(run: Run<'_>, threads: usize) -> Result<Report> {
    let pool =
        Pool { state: Mutex::new(State { run, unstarted: threads - 1, idle: 0 }), changed: Condvar::new() };
    thread::scope(|scope| pool.work(scope));
    pool.state.into_inner().unwrap_or_else(PoisonError::into_inner).run.finish()
}

/// Wakes the other threads when one leaves, even by an observer's panic.
struct WakeOnExit<'p, 'a>(&'p Pool<'a>);

impl Drop for WakeOnExit<'_, '_> {
    fn drop(&mut self) {
        if self.0.state.lock().map_or(true, |state| state.idle > 0) {
            self.0.changed.notify_all();
        }
    }
}

impl Pool<'_> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Option<()> {
        let _wake = WakeOnExit(self);
        let mut state = self.state.lock().ok()?;
        while !state.run.is_over() {
            let Some(mut task) = state.run.next_task() else {
                state.idle += 1;
                state = self.changed.wait(state).ok()?;
                state.idle -= 1;
                continue;
            };
            let has_more = state.run.has_task();
            let (wake, start) =
                (has_more && state.idle > 0, has_more && state.idle == 0 && state.unstarted > 0);
            state.unstarted -= usize::from(start);
            drop(state);
            if wake {
                self.changed.notify_one();
            } else if start {
                // If the system has no thread to give, those that exist do the work.
                _ = thread::Builder::new().spawn_scoped(scope, || self.work(scope));
            }
            task.run();
            state = self.state.lock().ok()?;
            state.run.complete(task);
        }
        Some(())
    }
}
