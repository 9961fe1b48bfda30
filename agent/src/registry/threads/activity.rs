//! What a thread's own events last said of it, so that the observer need not ask the JVM.
//!
//! The thread writes and the observer reads, with no order between the words. A stale one costs a
//! sample, or causes one too many.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evtrace_format::{EventKind, Nanos, ThreadId};

const PHASE_BITS: u32 = 2;
/// More virtual threads than the observer can walk in a second.
const VIRTUAL_PLACES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// In no recorded wait or sleep.
    Active,
    Parked,
    /// In any other recorded wait, or asleep.
    Waiting,
}

#[derive(Default)]
pub struct Activity {
    /// When the phase began, and which it is.
    phase: AtomicU64,
    last_handoff: AtomicU64,
}

impl Activity {
    #[inline(always)]
    pub fn note(&self, time: Nanos, kind: &EventKind) {
        use EventKind::*;
        let phase = match kind {
            ParkBegin { .. } => Phase::Parked,
            MonitorEnter { .. } | MonitorWait { .. } | SleepBegin { .. } => Phase::Waiting,
            ThreadStart
            | ParkEnd { .. }
            | MonitorEntered { .. }
            | MonitorWaited { .. }
            | SleepEnd => Phase::Active,
            _ => return,
        };
        self.begin(time, phase);
    }

    #[inline(always)]
    fn begin(&self, time: Nanos, phase: Phase) {
        self.phase
            .store(time.0 << PHASE_BITS | phase as u64, Relaxed);
    }

    /// The phase and its beginning, which is 0 until the thread has recorded one.
    pub fn phase(&self) -> (Phase, Nanos) {
        let word = self.phase.load(Relaxed);
        let phase = match word % (1 << PHASE_BITS) {
            0 => Phase::Active,
            1 => Phase::Parked,
            _ => Phase::Waiting,
        };
        (phase, Nanos(word >> PHASE_BITS))
    }

    /// The thread has woken one that waited for something other than a lock.
    #[inline]
    pub fn note_handoff(&self, time: Nanos) {
        self.last_handoff.store(time.0, Relaxed);
    }

    pub fn last_handoff(&self) -> Option<Nanos> {
        Some(Nanos(self.last_handoff.load(Relaxed))).filter(|time| time.0 != 0)
    }
}

/// The activities of a few virtual threads that lately took part in a hand-off. A running thread
/// keeps its place until the observer frees it, so a swarm of quick ones cannot displace a slow one.
pub struct VirtualActivities([Place; VIRTUAL_PLACES]);

#[derive(Default)]
#[repr(align(64))]
struct Place {
    thread: AtomicU64,
    activity: Activity,
}

impl Default for VirtualActivities {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Place::default()))
    }
}

impl VirtualActivities {
    #[inline]
    fn place(&self, id: ThreadId) -> &Place {
        &self.0[id.get() as usize % VIRTUAL_PLACES]
    }

    #[inline]
    pub fn get(&self, id: ThreadId) -> Option<&Activity> {
        let place = self.place(id);
        (place.thread.load(Relaxed) == id.get()).then_some(&place.activity)
    }

    /// Gives the calling thread its place, if that is free or its holder waits.
    #[inline]
    pub fn enrol(&self, id: ThreadId, now: Nanos) -> Option<&Activity> {
        let Place { thread, activity } = self.place(id);
        let holder = thread.load(Relaxed);
        if holder != id.get() {
            (holder == 0 || activity.phase().0 != Phase::Active).then_some(())?;
            thread
                .compare_exchange(holder, id.get(), Relaxed, Relaxed)
                .ok()?;
            activity.begin(now, Phase::Active);
        }
        Some(activity)
    }

    pub fn free(&self, id: ThreadId) {
        let _ = self
            .place(id)
            .thread
            .compare_exchange(id.get(), 0, Relaxed, Relaxed);
    }

    pub fn all(&self) -> impl Iterator<Item = (ThreadId, &Activity)> {
        self.0
            .iter()
            .filter_map(|place| Some((ThreadId::new(place.thread.load(Relaxed))?, &place.activity)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_thread_keeps_its_place_until_it_waits() {
        let table = VirtualActivities::default();
        let [slow, quick] = [1, 1 + VIRTUAL_PLACES as u64].map(|id| ThreadId::new(id).unwrap());
        let activity = table.enrol(slow, Nanos(10)).unwrap();
        assert!(table.enrol(quick, Nanos(20)).is_none());
        assert_eq!(activity.phase(), (Phase::Active, Nanos(10)));

        let sleep = EventKind::SleepBegin {
            stack: None,
            timeout: Nanos(1),
        };
        activity.note(Nanos(30), &sleep);
        assert_eq!(
            table.enrol(quick, Nanos(40)).unwrap().phase(),
            (Phase::Active, Nanos(40))
        );
        assert!(table.get(slow).is_none());
    }
}
