//! Pauses, losses and a slow machine: the stretches of time in which blame needs a second look.

use crate::wait::Pause;

/// A process is starved if its threads wait for a processor this many times as long as they run.
/// Less than that is usual wherever more threads are busy than there are processors.
const STARVED_READY_OVER_USED: u64 = 3;
/// That must have gone on this long. A JVM's compilers cause it for a moment at every start.
const SHORTEST_STARVATION_NS: u64 = 500_000_000;

/// The wall time that a process lost to its machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slowdowns {
    /// None of its threads ran, as after SIGSTOP.
    pub stopped_ns: u64,
    /// Its cgroup had used up its quota.
    pub throttled_ns: u64,
    /// Its threads were ready, and the processors busy.
    pub starved_ns: u64,
}

/// The state of the JVM and of its machine at some time.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    pub pause: Option<Pause>,
    pub is_stopped: bool,
    /// The share of the time that a running thread lost to throttling or starvation.
    pub lost_share: f64,
    /// Until when they last.
    pub until: u64,
}

/// The pauses and losses that unsettled time may overlap.
#[derive(Default)]
pub(crate) struct Disturbances {
    /// Each change of the JVM's state, in order.
    pauses: Vec<(u64, Option<Pause>)>,
    /// Disjoint ranges with both ends included, in order.
    losses: Vec<(u64, u64)>,
    /// Disjoint ranges in order: when the process was stopped, and when it lost a share of its time.
    stops: Vec<(u64, u64, f64)>,
    slowdowns: Vec<(u64, u64, f64)>,
    /// The range in which the latest samples all showed starvation.
    starving: (u64, u64),
    gc_since: Option<u64>,
    safepoint_since: Option<u64>,
}

impl Disturbances {
    /// Notes that a pause begins or ends. At an end, returns when it began.
    pub fn switch(&mut self, pause: Pause, on: bool, time: u64) -> Option<u64> {
        let since = match pause {
            Pause::Gc => &mut self.gc_since,
            Pause::Safepoint => &mut self.safepoint_since,
        };
        let began = std::mem::replace(since, on.then_some(time));
        let state = self
            .gc_since
            .map(|_| Pause::Gc)
            .or(self.safepoint_since.map(|_| Pause::Safepoint));
        self.pauses.push((time, state));
        began.filter(|_| !on)
    }

    /// Notes a loss. If it concerns `any_thread`, the end of a pause may be among the lost.
    pub fn lose(&mut self, from: u64, until: u64, any_thread: bool) {
        match self.losses.last_mut() {
            Some((_, end)) if *end >= from => *end = until.max(*end),
            _ => self.losses.push((from, until.max(from))),
        }
        if any_thread {
            self.switch(Pause::Gc, false, from);
            self.switch(Pause::Safepoint, false, from);
        }
    }

    #[inline]
    pub fn has_loss(&self, start: u64, end: u64) -> bool {
        let next = self.losses.partition_point(|&(_, until)| until < start);
        self.losses.get(next).is_some_and(|&(from, _)| from <= end)
    }

    /// Whether the process lost a share of any unsettled time.
    #[inline]
    pub fn has_slowdown(&self) -> bool {
        !self.slowdowns.is_empty()
    }

    pub fn stop(&mut self, from: u64, until: u64) {
        let from = self.stops.last().map_or(from, |last| from.max(last.1));
        self.stops.push((from, until.max(from), 1.0));
    }

    /// Notes how the process fared from `from` to `until`. Returns the shares of that time that it
    /// lost to throttling and to starvation.
    pub fn slow_down(
        &mut self,
        (from, until): (u64, u64),
        used: u64,
        ready: u64,
        throttled: u64,
    ) -> (f64, f64) {
        let from = self.slowdowns.last().map_or(from, |last| from.max(last.1));
        let length = until.saturating_sub(from).max(1);
        let throttled = (throttled as f64 / length as f64).min(1.0);
        let mut starved = 0.0;
        if ready > used.saturating_mul(STARVED_READY_OVER_USED) {
            let goes_on = from <= self.starving.1.saturating_add(length);
            self.starving = (if goes_on { self.starving.0 } else { from }, until);
            if until.saturating_sub(self.starving.0) >= SHORTEST_STARVATION_NS {
                // A throttled thread counts as ready too.
                // Nobody is starved for longer than all were ready.
                let share = ready as f64 / ready.saturating_add(used).max(length) as f64;
                starved = (share - throttled).max(0.0);
            }
        }
        if throttled + starved > 0.0 {
            self.slowdowns
                .push((from, until.max(from), throttled + starved));
        }
        (throttled, starved)
    }

    #[inline]
    pub fn at(&self, time: u64) -> Conditions {
        let next = self.pauses.partition_point(|&(change, _)| change <= time);
        let share_in = |ranges: &[(u64, u64, f64)]| match ranges
            .get(ranges.partition_point(|range| range.1 <= time))
        {
            Some(&(start, end, share)) if start <= time => (share, end),
            later => (0.0, later.map_or(u64::MAX, |range| range.0)),
        };
        let (stop, slowdown) = (share_in(&self.stops), share_in(&self.slowdowns));
        let pause_until = self
            .pauses
            .get(next)
            .map_or(u64::MAX, |&(change, _)| change);
        Conditions {
            pause: self.pauses[..next].last().and_then(|&(_, state)| state),
            is_stopped: stop.0 > 0.0,
            lost_share: slowdown.0,
            until: pause_until.min(stop.1).min(slowdown.1),
        }
    }

    pub fn forget_before(&mut self, time: u64) {
        let over = self.pauses.partition_point(|&(change, _)| change <= time);
        self.pauses.drain(..over.saturating_sub(1));
        self.losses.retain(|&(_, until)| until >= time);
        self.stops.retain(|&(_, until, _)| until >= time);
        self.slowdowns.retain(|&(_, until, _)| until >= time);
    }
}
