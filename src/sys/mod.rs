//! The operating system: files and locks, HTTP, processes and the environment.

pub mod browser;
pub mod digest;
pub mod encoding;
pub mod environment;
pub mod fs;
pub mod net;
pub mod process;
pub mod time;

use std::{
    sync::{Mutex, PoisonError},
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
    let next = || {
        waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
    };
    let work = || {
        let mut worker = new_worker();
        Vec::from_iter(std::iter::from_fn(next).map(|(index, item)| (index, worker(item))))
    };
    thread::scope(|scope| {
        // If the system has no thread to spare, the other threads do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = work();
        for other in others {
            results.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    })
}
