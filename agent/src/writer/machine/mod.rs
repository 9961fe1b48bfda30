//! Whether the machine is the cause of a stall: the process was stopped, starved of processors, or
//! throttled. The writer finds that out, since it runs whatever the JVM does and sets the watermark.

mod run_queue;
mod throttling;

use std::time::Duration;

use evtrace_format::{Event, EventKind, Nanos};

use crate::clock;
use run_queue::RunQueue;
use throttling::Throttling;

const MILLISECOND: u64 = 1_000_000;
/// A shorter overrun of a sleep is within what a busy host does.
const SHORTEST_STOP: u64 = 200 * MILLISECOND;
/// Readings are this many times their own cost apart, within `INTERVALS`.
const INTERVAL_PER_COST: u64 = 1000;
const INTERVALS: (u64, u64) = (90 * MILLISECOND, 390 * MILLISECOND);
/// Each wake-up of an idle process waits a moment for its processor. That is no starvation until
/// it makes up one part in this many of the time.
const LEAST_READY_SHARE: u64 = 50;

pub struct Machine {
    run_queue: RunQueue,
    throttling: Throttling,
    processors: u64,
    /// When the last reading was, and the process's processor time then.
    since: Nanos,
    used: u64,
    next_reading: Nanos,
    /// From when the writer would notice a stop, and its time in line for a processor by then.
    watch: (Nanos, u64),
    events: Vec<Event>,
}

impl Machine {
    pub fn new() -> Self {
        let now = clock::now();
        Self {
            run_queue: RunQueue::default(),
            throttling: Throttling::default(),
            // SAFETY: no precondition.
            processors: unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64,
            since: now,
            used: clock::process_time(),
            next_reading: now,
            watch: (now, run_queue::own_delay()),
            events: Vec::new(),
        }
    }

    /// Parks the calling thread for at most `timeout`.
    pub fn park(&mut self, timeout: Duration) {
        self.check(Duration::ZERO);
        std::thread::park_timeout(timeout);
        self.check(timeout);
    }

    /// The writer has been at the disk, which may have held it up for any time.
    pub fn watch_anew(&mut self) {
        self.watch = (clock::now(), run_queue::own_delay());
    }

    /// Notes a stop of the process since the last check, after which the writer has slept for `slept`.
    fn check(&mut self, slept: Duration) {
        let (start, ready) = self.watch;
        self.watch_anew();
        let due = Nanos(start.max(self.since).0 + slept.as_nanos() as u64);
        let now = self.watch.0;
        if now.0 < due.0 + SHORTEST_STOP {
            return;
        }
        // Time in line for a processor is starvation or throttling.
        let until = Nanos(now.0.saturating_sub(self.watch.1.saturating_sub(ready)));
        let outside = (due.0 - self.since.0) + (now.0 - until.0);
        let used = clock::process_time().saturating_sub(self.used);
        if is_stop(
            until.0.saturating_sub(due.0),
            used,
            outside * self.processors,
        ) {
            self.events.push(Event {
                time: due,
                thread: None,
                kind: EventKind::ProcessStopped { until },
            });
        }
    }

    /// Appends what has been found. Returns a time that no later event precedes.
    pub fn drain(&mut self, out: &mut Vec<Event>) -> Nanos {
        if clock::now() >= self.next_reading {
            self.check(Duration::ZERO);
            self.read();
        }
        out.append(&mut self.events);
        self.since
    }

    fn read(&mut self) {
        let (own_time, now, total) = (clock::own_time(), clock::now(), clock::process_time());
        let since = std::mem::replace(&mut self.since, now);
        let used = total.saturating_sub(std::mem::replace(&mut self.used, total));
        let interval = now.0 - since.0;
        let ready = self.run_queue.delay(now, used);
        let throttled = throttling::wall_time(self.throttling.sum(now), used, interval);
        if throttled > 0 || ready >= used.max(interval / LEAST_READY_SHARE).max(1) {
            let kind = EventKind::ProcessorUse {
                until: now,
                used: Nanos(used),
                ready: Nanos(ready),
                throttled: Nanos(throttled),
            };
            self.events.push(Event {
                time: since,
                thread: None,
                kind,
            });
        }
        let cost = clock::own_time().saturating_sub(own_time);
        self.next_reading =
            Nanos(now.0 + (cost * INTERVAL_PER_COST).clamp(INTERVALS.0, INTERVALS.1));
    }
}

/// Whether a sleep's `overrun` was a stop. Of the processor time `used` since before the sleep, the
/// time outside the overrun can explain `explained`.
fn is_stop(overrun: u64, used: u64, explained: u64) -> bool {
    overrun >= SHORTEST_STOP && used.saturating_sub(explained) < overrun / 20
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_wake_up_is_no_stop_if_other_threads_ran() {
        let is_stop =
            |overrun, used| is_stop(overrun * MILLISECOND, used * MILLISECOND, 200 * MILLISECOND);
        assert!(is_stop(1000, 210));
        assert!(!is_stop(1000, 700));
        assert!(!is_stop(150, 0));
    }
}
