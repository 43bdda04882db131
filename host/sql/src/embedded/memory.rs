//! Shares the memory limit among a query's operators.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

/// A quarter is for what can spill, and the rest for what cannot. In one pool the first kind takes all
/// that there is, and a sort then fails for want of room to merge, which takes up to twice its rows' size.
#[derive(Debug)]
pub(super) struct Shares {
    spilling: FairSpillPool,
    resident: GreedyMemoryPool,
    limit: usize,
    merges: AtomicUsize,
}

/// A merge of spilled runs takes all that it is given, and makes do with less in more rounds.
fn is_merge(consumer: &MemoryConsumer) -> bool {
    consumer.name().starts_with("ExternalSorterMerge")
}

impl Shares {
    pub fn new(limit: usize) -> Self {
        let (spilling, resident) = (FairSpillPool::new(limit / 4), GreedyMemoryPool::new(limit / 4 * 3));
        Self { spilling, resident, limit, merges: AtomicUsize::new(0) }
    }

    fn pool_for(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        if consumer.can_spill() { &self.spilling } else { &self.resident }
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {}", self.spilling, self.resident)
    }
}

impl MemoryPool for Shares {
    fn name(&self) -> &str {
        "shares"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.merges.fetch_add(is_merge(consumer).into(), Relaxed);
        self.pool_for(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.merges.fetch_sub(is_merge(consumer).into(), Relaxed);
        self.pool_for(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.pool_for(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.pool_for(reservation.consumer()).shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let (consumer, share) = (reservation.consumer(), self.limit / 2 / self.merges.load(Relaxed).max(1));
        if is_merge(consumer) && reservation.size() + additional > share {
            return Err(DataFusionError::ResourcesExhausted(format!(
                "a sort needs over {share} bytes to merge"
            )));
        }
        self.pool_for(consumer).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.spilling.reserved() + self.resident.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
