//! What must be made again in a forked process, which has none of its parent's threads.

use std::sync::{Mutex, PoisonError};

pub struct PerProcess<T: 'static> {
    make: fn() -> T,
    /// With the process that made it. A parent's is never dropped, since that would wait for its threads.
    made: Mutex<Option<(u32, &'static T)>>,
}

impl<T> PerProcess<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { make, made: Mutex::new(None) }
    }

    pub fn get(&self) -> &'static T {
        let (mut made, process) =
            (self.made.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        made.take_if(|(maker, _)| *maker != process);
        made.get_or_insert_with(|| (process, Box::leak(Box::new((self.make)())))).1
    }
}
