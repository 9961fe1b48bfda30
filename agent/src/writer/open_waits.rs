//! The waits that have begun and not ended, which a new file or epoch restates and a snapshot shows.

use evtrace_format::{Event, EventKind, Nanos, Reference, ThreadId, WaitFlags};
use rustc_hash::{FxHashMap, FxHashSet};

/// Further waits are recorded as ever, but not restated.
const MOST_THREADS: usize = 16_384;

/// Each thread's latest beginning or end of a wait. Buffers do not arrive in the order of time.
#[derive(Default)]
pub struct OpenWaits(FxHashMap<ThreadId, Event>);

fn flags_of(kind: &mut EventKind) -> Option<&mut WaitFlags> {
    match kind {
        EventKind::ParkBegin { flags, .. }
        | EventKind::MonitorEnter { flags, .. }
        | EventKind::MonitorWait { flags, .. } => Some(flags),
        _ => None,
    }
}

fn is_beginning(event: &Event) -> bool {
    flags_of(&mut { event.kind }).is_some()
}

fn is_end(event: &Event) -> bool {
    use EventKind::{Lost, MonitorEntered, MonitorWaited, ParkEnd, ThreadExit};
    matches!(
        event.kind,
        ParkEnd { .. } | MonitorEntered { .. } | MonitorWaited { .. } | ThreadExit | Lost { .. }
    )
}

impl OpenWaits {
    pub fn observe(&mut self, events: &[Event]) {
        for run in events.chunk_by(|one, next| one.thread == next.thread) {
            let latest = run
                .iter()
                .rev()
                .find(|event| is_beginning(event) || is_end(event));
            match latest.map(|event| (event, event.thread)) {
                Some((event, Some(thread))) => self.update(thread, event),
                // Any thread's end may be among the lost events.
                Some((event, None)) => self.0.retain(|_, known| known.time > event.time),
                None => {}
            }
        }
    }

    fn update(&mut self, thread: ThreadId, event: &Event) {
        let has_room = self.0.len() < MOST_THREADS;
        match self.0.get_mut(&thread) {
            Some(known) if known.time <= event.time => *known = *event,
            None if has_room || is_end(event) => drop(self.0.insert(thread, *event)),
            _ => {}
        }
    }

    /// Forgets the ends that no beginning can still arrive for.
    pub fn prune(&mut self, watermark: Nanos) {
        self.0
            .retain(|_, event| is_beginning(event) || event.time >= watermark);
    }

    /// The open waits as ongoing, at `earliest` or else just after they began.
    pub fn restate(&self, earliest: Nanos) -> Vec<Event> {
        let restate = |event: &Event| {
            let mut event = Event {
                time: earliest.max(Nanos(event.time.0 + 1)),
                ..*event
            };
            let flags = flags_of(&mut event.kind)?;
            *flags = flags.with(WaitFlags::ONGOING, true);
            Some(event)
        };
        let mut events: Vec<_> = self.0.values().filter_map(restate).collect();
        events.sort_by_key(|event| event.time);
        events
    }

    pub fn references(&self) -> FxHashSet<Reference> {
        let mut references = FxHashSet::default();
        for event in self.0.values() {
            event.references(|reference| references.extend([reference]));
        }
        references
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(time: u64, kind: EventKind) -> Event {
        Event {
            time: Nanos(time),
            thread: ThreadId::new(1),
            kind,
        }
    }

    const BEGIN: EventKind = EventKind::ParkBegin {
        lock: None,
        stack: None,
        owner: None,
        timeout: 0,
        flags: WaitFlags::NONE,
    };
    const END: EventKind = EventKind::ParkEnd { interrupted: false };

    #[test]
    fn an_end_that_arrives_before_its_beginning_still_closes_it() {
        let mut waits = OpenWaits::default();
        waits.observe(&[event(20, END)]);
        waits.observe(&[event(10, BEGIN)]);
        assert_eq!(waits.restate(Nanos(5)), []);
    }

    #[test]
    fn an_open_wait_is_restated_after_its_beginning() {
        let mut waits = OpenWaits::default();
        waits.observe(&[event(1, BEGIN), event(2, END), event(10, BEGIN)]);
        waits.prune(Nanos(100));
        let times = |earliest| {
            waits
                .restate(Nanos(earliest))
                .iter()
                .map(|event| event.time.0)
                .collect::<Vec<_>>()
        };
        assert_eq!((times(5), times(50)), (vec![11], vec![50]));
    }
}
