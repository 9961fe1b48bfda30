//! Ties what the sampler finds to the moment at which it looked.
//!
//! A call into the JVM answers for any moment within it, and the sampler can lose its processor
//! between any two steps. A thread may meanwhile let go of the lock, do something innocent, and
//! take the lock again.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use evtrace_format::Nanos;

/// A read from memory takes less, and a thread that goes to sleep and wakes again takes more.
const INSTANT_NS: u64 = 20_000;

/// One sample of one lock, from the read of its owner to the walk of that thread's stack.
pub struct Look {
    pub time: Nanos,
    handovers: u32,
}

impl Look {
    /// The lock's count of `handovers` is taken first, so that none after `clock` goes unnoticed.
    pub fn begin(handovers: &AtomicU32, clock: impl FnOnce() -> Nanos) -> Self {
        Self {
            handovers: handovers.load(Relaxed),
            time: clock(),
        }
    }

    /// Whether all that was found up to `now` is of one instant, or of one hold.
    pub fn is_placed(&self, handovers: &AtomicU32, now: Nanos) -> bool {
        now.0 <= self.time.0 + INSTANT_NS || handovers.load(Relaxed) == self.handovers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_finding_counts_only_while_no_waiter_has_got_through() {
        let handovers = AtomicU32::new(7);
        let look = Look::begin(&handovers, || Nanos(1_000_000));
        let (at_once, late) = (Nanos(1_002_000), Nanos(2_000_000));
        assert!(look.is_placed(&handovers, late));

        handovers.fetch_add(1, Relaxed);
        assert!(look.is_placed(&handovers, at_once));
        assert!(!look.is_placed(&handovers, late));
    }

    #[test]
    fn a_waiter_that_gets_through_as_the_time_is_taken_is_noticed() {
        let handovers = AtomicU32::new(0);
        let look = Look::begin(&handovers, || {
            handovers.fetch_add(1, Relaxed);
            Nanos(1_000_000)
        });
        assert!(!look.is_placed(&handovers, Nanos(2_000_000)));
    }
}
