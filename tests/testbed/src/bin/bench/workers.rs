//! Making many requests at once.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};

/// As many as the controllers under test have.
pub const WORKERS: usize = 20;

/// Calls `job` with each number below `count`, on up to [`WORKERS`] threads. Stops at the first error.
pub fn in_parallel<T: Send>(count: usize, job: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|number| *number < count)
            .map(|number| job(number).inspect_err(|_| next.store(count, Ordering::Relaxed)))
            .collect::<Result<Vec<T>>>()
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..WORKERS.min(count)).map(|_| scope.spawn(work)).collect();
        let mut results = Vec::new();
        for worker in workers {
            results.extend(worker.join().map_err(|_| anyhow!("a worker panicked"))??);
        }
        Ok(results)
    })
}
