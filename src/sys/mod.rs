//! The operating system: files and locks, HTTP, processes and the environment.

pub mod browser;
pub mod digest;
pub mod encoding;
pub mod environment;
pub mod fs;
mod memory;
pub mod net;
pub mod process;
pub mod time;

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

/// Works through `items` on up to `threads` threads, and gives the results in the order of the items.
/// Each thread calls `new_worker` once, so that a worker can keep state from one item to the next.
pub fn map_in_parallel<T: Send, U: Send, W: FnMut(T) -> U>(
    items: Vec<T>,
    threads: usize,
    new_worker: impl Fn() -> W + Sync,
) -> Vec<U> {
    let threads = threads.min(items.len());
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || locked(&waiting).next();
    let results = Mutex::new(BTreeMap::new());
    let work = || {
        let mut worker = new_worker();
        while let Some((index, item)) = next() {
            let result = worker(item);
            locked(&results).insert(index, result);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system has no thread to spare, the other threads do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    std::mem::take(&mut *locked(&results))
        .into_values()
        .collect()
}

/// Locks a mutex, even if a thread has panicked while it held the lock.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
