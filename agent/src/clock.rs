//! The clocks: that of `System.nanoTime`, the wall's, and threads' processor time.

use std::time::{Duration, SystemTime};

use evtrace_format::Nanos;

#[inline]
fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: one `timespec` is written. The call is safe in a signal handler.
    let code = unsafe { libc::clock_gettime(clock, &mut time) };
    (code == 0).then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The time of an event.
#[inline]
pub fn now() -> Nanos {
    Nanos(read(libc::CLOCK_MONOTONIC).unwrap_or(0))
}

/// The time since `then`.
pub fn since(then: Nanos) -> Duration {
    Duration::from_nanos(now().0.saturating_sub(then.0))
}

/// Nanoseconds since 1970 at the moment `time`.
pub fn unix_ns(time: Nanos) -> u64 {
    let wall = SystemTime::now()
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    wall.saturating_sub(since(time)).as_nanos() as u64
}

/// The kernel's clock for the processor time of one of this process's threads.
pub fn thread_clock(os_id: i32) -> libc::clockid_t {
    const PER_THREAD_SCHEDULER_CLOCK: i32 = 6;
    (!os_id << 3) | PER_THREAD_SCHEDULER_CLOCK
}

/// The processor time of a thread, unless it has ended.
pub fn thread_time(os_id: i32) -> Option<u64> {
    read(thread_clock(os_id))
}

/// The processor time of all threads, also of those that have ended.
pub fn process_time() -> u64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0)
}

/// The processor time of the calling thread.
pub fn own_time() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(0)
}

/// Measures the processor time of the thread that makes it.
pub struct OwnTime(u64);

impl OwnTime {
    pub fn new() -> Self {
        Self(0)
    }

    /// The nanoseconds used since the last call.
    pub fn lap(&mut self) -> u64 {
        let total = own_time().max(self.0);
        total - std::mem::replace(&mut self.0, total)
    }
}
