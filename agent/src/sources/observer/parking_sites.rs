//! Reads the code around each new stack at which a thread parks, which tells a pool from a signal.

use evtrace_format::{Event, EventKind, Nanos, StackId};
use jni_bridge::Jni;

use super::REPEAT_INTERVAL;
use super::allowance::Allowance;
use crate::clock;
use crate::context::Recording;
use crate::sources::release_sites::{Site, SiteReader};

const PER_MILLE: u64 = 1;
/// Further sites are recorded once, and not repeated.
const MOST_REPEATED: usize = 4096;

pub struct ParkingSites {
    reader: SiteReader,
    allowance: Allowance,
    known: Vec<(StackId, Site)>,
    next_repeat: Nanos,
}

impl ParkingSites {
    pub fn new() -> Self {
        Self {
            reader: SiteReader::default(),
            allowance: Allowance::new(PER_MILLE),
            known: Vec::new(),
            next_repeat: Nanos(0),
        }
    }

    pub fn tick(&mut self, jni: Jni<'_>, recording: &Recording, events: &mut Vec<Event>) {
        let now = clock::now();
        if now >= self.next_repeat {
            self.repeat(recording, events);
        }
        while !recording.registry.catalog.new_parks().is_empty() && self.allowance.is_open(now) {
            self.read_next(jni, recording, events);
        }
    }

    /// Says all that is known. Returns whether there was time for all stacks.
    pub fn dump(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        deadline: Nanos,
        events: &mut Vec<Event>,
    ) -> bool {
        self.repeat(recording, events);
        (0..recording.registry.catalog.new_parks().len()).all(|_| {
            self.read_next(jni, recording, events);
            clock::now() < deadline
        })
    }

    fn repeat(&mut self, recording: &Recording, events: &mut Vec<Event>) {
        let now = clock::now();
        self.known
            .retain(|(stack, _)| recording.registry.catalog.is_current(stack.get()));
        events.extend(
            self.known
                .iter()
                .map(|&(stack, site)| event(now, stack, site)),
        );
        self.next_repeat = Nanos(now.0 + REPEAT_INTERVAL);
    }

    fn read_next(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        let (catalog, now) = (&recording.registry.catalog, clock::now());
        let id = catalog
            .new_parks()
            .try_recv()
            .ok()
            .filter(|id| catalog.is_current(id.get()))?;
        let stack = catalog.stack_of(id)?;
        let site = self
            .allowance
            .spend(false, || self.reader.of_waiter(jni, recording, &stack))?;
        self.known
            .extend((self.known.len() < MOST_REPEATED).then_some((id, site)));
        events.push(event(now, id, site));
        Some(())
    }
}

fn event(time: Nanos, stack: StackId, frame: Site) -> Event {
    Event {
        time,
        thread: None,
        kind: EventKind::ReturnSite { stack, frame },
    }
}
