//! All parallel work goes through here: private rayon pools that are rebuilt after a fork.

use std::num::NonZero;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

const MOST_THREADS: usize = 256;
const LONGEST_WAIT_AWAKE: Duration = Duration::from_micros(300);

struct Pool {
    process: u32,
    workers: ThreadPool,
}

/// One pool for each thread count. There is no lock, which a fork could inherit locked.
static POOLS: [AtomicPtr<Pool>; MOST_THREADS + 1] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MOST_THREADS + 1];

/// The cores that this process may use, under its affinity and its cgroup's quota.
pub fn usable_cores() -> usize {
    // Cached, because asking reads several files.
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Ordering::Relaxed) == 0 {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        CORES.store(cores.min(MOST_THREADS), Ordering::Relaxed);
    }
    CORES.load(Ordering::Relaxed)
}

fn pool(threads: usize) -> Option<&'static ThreadPool> {
    let process = std::process::id();
    let slot = &POOLS[threads];
    loop {
        let current = slot.load(Ordering::Acquire);
        // SAFETY: a slot holds null or a pointer from `Box::into_raw` that is never freed.
        match unsafe { current.as_ref() } {
            Some(pool) if pool.process == process => return Some(&pool.workers),
            // A parent's pool has no threads in this process, so it is abandoned, not dropped.
            _ => {}
        }
        let workers = ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
        let fresh = Box::into_raw(Box::new(Pool { process, workers }));
        if slot.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: `fresh` came from `Box::into_raw` above and was never shared.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

/// The threads that a caller gets who asks for so many. 0 is all cores.
pub fn count(asked: usize) -> usize {
    // Each count keeps its pool, so counts that no machine of this size could use are lowered.
    if asked == 0 { usable_cores() } else { asked.min(4 * usable_cores()).min(MOST_THREADS) }
}

/// Keeps a helper awake through the short serial work that lies between two stages of a search.
fn await_next_stage() {
    let start = Instant::now();
    while rayon::yield_now() == Some(Yield::Idle) && start.elapsed() < LONGEST_WAIT_AWAKE {
        std::thread::yield_now();
    }
}

/// Applies `work` to each job on up to `threads` threads (0 is all cores), keeping their order.
///
/// One thread, one job, or a system that refuses new threads, runs on the caller's thread.
pub fn map<J: Send, R: Send>(threads: usize, jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    let threads = count(threads);
    let helpers = threads.min(jobs.len()).saturating_sub(1);
    let Some(pool) = (helpers > 0).then(|| pool(threads - 1)).flatten() else {
        return jobs.into_iter().map(work).collect();
    };
    let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.into_iter().zip(&mut results));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work_off = || {
        while let Some((job, result)) = next() {
            *result = Some(work(job));
        }
    };
    // The caller works too. Waking a thread takes about as long as a small job, so the caller
    // stays awake a little for the helpers' last ones.
    let busy = AtomicUsize::new(helpers);
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                work_off();
                rayon::spawn(await_next_stage);
                busy.fetch_sub(1, Ordering::Relaxed);
            });
        }
        work_off();
        let start = Instant::now();
        while busy.load(Ordering::Relaxed) > 0 && start.elapsed() < LONGEST_WAIT_AWAKE {
            std::thread::yield_now();
        }
    });
    results.into_iter().flatten().collect()
}
