//! Pauses and losses: the stretches of time in which blame needs a second look.

use crate::wait::Pause;

/// The pauses and losses that unsettled time may overlap.
#[derive(Default)]
pub(crate) struct Disturbances {
    /// Each change of the JVM's state, in order.
    pauses: Vec<(u64, Option<Pause>)>,
    /// Disjoint ranges with both ends included, in order.
    losses: Vec<(u64, u64)>,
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

    /// The state at `time`, and until when it lasts.
    pub fn pause_at(&self, time: u64) -> (Option<Pause>, u64) {
        let next = self.pauses.partition_point(|&(change, _)| change <= time);
        let state = self.pauses[..next].last().and_then(|&(_, state)| state);
        (
            state,
            self.pauses
                .get(next)
                .map_or(u64::MAX, |&(change, _)| change),
        )
    }

    pub fn forget_before(&mut self, time: u64) {
        let over = self.pauses.partition_point(|&(change, _)| change <= time);
        self.pauses.drain(..over.saturating_sub(1));
        self.losses.retain(|&(_, until)| until >= time);
    }
}
