//! The process's one wasmtime engine, its pool of instances, and the clock that interrupts them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use wadi_graph::{Error, ErrorKind, Result};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

/// Instances alive at once. A thread holds at most one, so any more callers wait their turn.
const INSTANCES: u32 = 128;
/// Room in the pool for each component, whose adapters are core instances with tables of their own.
const MEMORIES_EACH: u32 = 2;
const TABLES_EACH: u32 = 8;
const CORE_INSTANCES_EACH: u32 = 64;
/// Clearing this much of a used memory by hand is cheaper than the page faults of a fresh one.
const RESIDENT_BYTES: usize = 16 << 20;
/// Memories that are kept so while no instance has them.
const WARM_SLOTS: u32 = 32;
/// How often a running instance checks its deadline and whether its run is cancelled.
const TICK: Duration = Duration::from_millis(20);

pub(crate) fn engine() -> Result<&'static Engine> {
    static ENGINE: LazyLock<Result<Engine>> = LazyLock::new(|| {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_component_instances(INSTANCES)
            .total_core_instances(INSTANCES * CORE_INSTANCES_EACH)
            .total_memories(INSTANCES * MEMORIES_EACH)
            .total_tables(INSTANCES * TABLES_EACH)
            .max_core_instances_per_component(CORE_INSTANCES_EACH)
            .max_memories_per_component(MEMORIES_EACH)
            .max_tables_per_component(TABLES_EACH)
            .table_elements(1 << 20)
            .max_core_instance_size(16 << 20)
            .max_component_instance_size(16 << 20)
            .linear_memory_keep_resident(RESIDENT_BYTES)
            .max_unused_warm_slots(WARM_SLOTS)
            .table_keep_resident(64 << 10)
            .pagemap_scan(Enabled::Auto);
        let mut config = Config::new();
        // Relaxed SIMD gives different results on different processors.
        config.allocation_strategy(pool).epoch_interruption(true).wasm_relaxed_simd(false);
        Engine::new(&config).map_err(|error| {
            Error::new(ErrorKind::Module, "cannot start the sandbox")
                .cause(format!("{error:#}"))
                .hint("it reserves 1 TiB of address space, though not of memory, so lift any `ulimit -v`")
        })
    });
    ENGINE.as_ref().map_err(Clone::clone)
}

#[derive(Default)]
struct Usage {
    instances: u32,
    /// Threads that wait on [`CHANGED`]. Waking nobody would still cost a system call.
    waiting: u32,
    clock_is_idle: bool,
}

static USAGE: LazyLock<Mutex<Usage>> = LazyLock::new(Mutex::default);
static CHANGED: Condvar = Condvar::new();
/// Set under the lock of [`USAGE`].
static HAS_CLOCK: AtomicBool = AtomicBool::new(false);

fn usage() -> MutexGuard<'static, Usage> {
    USAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to one instance. While any is held, the clock ticks.
pub(crate) struct Permit(());

impl Permit {
    pub fn acquire(engine: &'static Engine) -> Self {
        let mut usage = usage();
        if !HAS_CLOCK.load(Ordering::Relaxed) {
            start_clock(engine);
        }
        usage.waiting += 1;
        usage = CHANGED
            .wait_while(usage, |usage| usage.instances == INSTANCES)
            .unwrap_or_else(PoisonError::into_inner);
        usage.waiting -= 1;
        usage.instances += 1;
        if std::mem::take(&mut usage.clock_is_idle) {
            CHANGED.notify_all();
        }
        Self(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut usage = usage();
        usage.instances -= 1;
        if usage.waiting > 0 {
            CHANGED.notify_all();
        }
    }
}

/// For work that the clock has to see to while no instance runs.
pub(crate) fn wake_clock() {
    if std::mem::take(&mut usage().clock_is_idle) {
        CHANGED.notify_all();
    }
}

fn start_clock(engine: &'static Engine) {
    /// A fork leaves the clock's thread behind.
    extern "C" fn in_child() {
        HAS_CLOCK.store(false, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    let failure = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    assert_eq!(failure, 0, "no memory is left for a fork's handler");
    std::thread::spawn(move || tick(engine));
    HAS_CLOCK.store(true, Ordering::Relaxed);
}

fn tick(engine: &Engine) {
    loop {
        std::thread::sleep(TICK);
        engine.increment_epoch();
        crate::spare::free_old();
        let mut usage = usage();
        usage.clock_is_idle = usage.instances == 0 && crate::spare::is_empty();
        drop(CHANGED.wait_while(usage, |usage| usage.clock_is_idle));
    }
}
