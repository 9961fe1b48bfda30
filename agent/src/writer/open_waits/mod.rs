//! The waits that have begun and not ended, which a new file or epoch restates and a snapshot shows.
//!
//! A service can have a million, nearly all of them old. Those lie apart from the recent ones, so
//! that the writer's regular work does not grow with their number.

use evtrace_format::{Event, EventKind, LockKind, Nanos, StackId, ThreadId, WaitFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::registry::catalog::MOST_WAITING;
use crate::registry::locks::types;

/// A reader keeps its open waits from one epoch to the next, and needs them again only after damage.
/// Epochs can be a second apart, so they restate no more than this many.
const MOST_IN_AN_EPOCH: usize = 16_384;

/// For each thread, an event that began or ended a wait, or that says its events were lost.
type Latest = FxHashMap<ThreadId, (Nanos, EventKind)>;

pub struct OpenWaits {
    /// Since the watermark, with the ends too: buffers do not arrive in the order of time.
    recent: Latest,
    /// Older waits for locks, and all other older entries. A thread is in at most one table.
    for_locks: Latest,
    others: Latest,
    most: usize,
    /// Any wait that began until then may have had its end among lost events.
    doubted_until: Nanos,
    /// How many waits found no room, and the thread of one. Nothing says when they end.
    dropped: Option<(u64, ThreadId)>,
}

fn flags_of(kind: &mut EventKind) -> Option<&mut WaitFlags> {
    match kind {
        EventKind::ParkBegin { flags, .. }
        | EventKind::MonitorEnter { flags, .. }
        | EventKind::MonitorWait { flags, .. } => Some(flags),
        _ => None,
    }
}

fn is_beginning(mut kind: EventKind) -> bool {
    flags_of(&mut kind).is_some()
}

fn is_end(event: &Event) -> bool {
    use EventKind::{Lost, MonitorEntered, MonitorWaited, ParkEnd, ThreadExit};
    matches!(
        event.kind,
        ParkEnd { .. } | MonitorEntered { .. } | MonitorWaited { .. } | ThreadExit | Lost { .. }
    )
}

fn is_for_lock(kind: EventKind) -> bool {
    match kind {
        EventKind::MonitorEnter { .. } => true,
        EventKind::ParkBegin { lock, flags, .. } if !flags.has(WaitFlags::CONDITION) => {
            (lock.and_then(types::definition)).is_some_and(|lock| lock.kind != LockKind::Idle)
        }
        _ => false,
    }
}

impl Default for OpenWaits {
    fn default() -> Self {
        Self {
            recent: Latest::default(),
            for_locks: Latest::default(),
            others: Latest::default(),
            most: MOST_WAITING,
            doubted_until: Nanos(0),
            dropped: None,
        }
    }
}

impl OpenWaits {
    pub fn observe(&mut self, events: &[Event]) {
        for run in events.chunk_by(|one, next| one.thread == next.thread) {
            let latest = run
                .iter()
                .rev()
                .find(|event| is_beginning(event.kind) || is_end(event));
            match latest.map(|event| (event, event.thread)) {
                Some((event, Some(thread))) => self.update(thread, (event.time, event.kind)),
                Some((event, None)) => self.doubted_until = self.doubted_until.max(event.time),
                None => {}
            }
            // Once it is pinned, a thread says nothing more until the wait ends.
            run.last().inspect(|&event| self.pin(event));
        }
    }

    fn pin(&mut self, event: &Event) {
        if let (EventKind::Pinned { lock }, Some(thread)) = (event.kind, event.thread)
            && let Some((_, kind)) = [&mut self.recent, &mut self.for_locks, &mut self.others]
                .into_iter()
                .find_map(|table| table.get_mut(&thread))
                .filter(|(began, _)| *began < event.time)
            && let Some(flags) = kind.flags_of_wait_for(lock)
        {
            *flags = flags.with(WaitFlags::PINNED, true);
        }
    }

    fn update(&mut self, thread: ThreadId, new: (Nanos, EventKind)) {
        // The search for waits that predate an attach can meet one that a probe has recorded, with
        // its true beginning and its stack.
        let repeats = |(_, first): (Nanos, EventKind), (_, mut second): (Nanos, EventKind)| {
            is_beginning(first)
                && flags_of(&mut second).is_some_and(|flags| flags.has(WaitFlags::ONGOING))
        };
        let known = self.recent.entry(thread).or_insert_with(|| {
            let old = self.for_locks.remove(&thread);
            old.or_else(|| self.others.remove(&thread)).unwrap_or(new)
        });
        let (first, second) = match known.0 <= new.0 {
            true => (*known, new),
            false => (new, *known),
        };
        *known = if repeats(first, second) {
            first
        } else {
            second
        };
    }

    /// Sets aside what no earlier event can still arrive for, and forgets the ends among that.
    pub fn prune(&mut self, watermark: Nanos) {
        for (thread, entry) in self.recent.extract_if(|_, (time, _)| *time < watermark) {
            if is_for_lock(entry.1) {
                self.for_locks.insert(thread, entry);
            } else if is_beginning(entry.1) || matches!(entry.1, EventKind::Lost { .. }) {
                self.others.insert(thread, entry);
            }
        }
        let mut excess = (self.for_locks.len() + self.others.len()).saturating_sub(self.most);
        for table in [&mut self.others, &mut self.for_locks] {
            for (thread, _) in table.extract_if(|_, _| true).take(excess) {
                self.dropped.get_or_insert((0, thread)).0 += 1;
                excess -= 1;
            }
        }
        for table in [&mut self.recent, &mut self.others, &mut self.for_locks] {
            table.shrink_to(4 * table.len().max(1024));
        }
    }

    /// Those of the waits for locks come early.
    fn entries(&self) -> impl Iterator<Item = (&ThreadId, &(Nanos, EventKind))> {
        self.for_locks
            .iter()
            .chain(&self.recent)
            .chain(&self.others)
    }

    /// The waits that are certain to be open, as ongoing: at `earliest`, or else just after they began.
    fn ongoing(&self, earliest: Nanos) -> impl Iterator<Item = Event> {
        self.entries()
            .filter_map(move |(&thread, &(time, mut kind))| {
                let flags = flags_of(&mut kind).filter(|_| time > self.doubted_until)?;
                *flags = flags.with(WaitFlags::ONGOING, true);
                Some(Event {
                    time: earliest.max(Nanos(time.0 + 1)),
                    thread: Some(thread),
                    kind,
                })
            })
    }

    /// How many threads may be waiting unseen. The event names one of them, since a loss that has no
    /// thread would make a reader doubt the waits that are certain.
    fn loss(&self, time: Nanos) -> Option<Event> {
        let doubted = self.entries().filter(|&(_, &(began, kind))| {
            matches!(kind, EventKind::Lost { .. })
                || (is_beginning(kind) && began <= self.doubted_until)
        });
        let (count, thread) = (doubted.map(|(&thread, _)| (1, thread)))
            .chain(self.dropped)
            .reduce(|(count, thread), (more, _)| (count + more, thread))?;
        Some(Event {
            time,
            thread: Some(thread),
            kind: EventKind::Lost { count, until: time },
        })
    }

    /// What a file that stands alone must begin with, in the order of time.
    pub fn for_file(&self, earliest: Nanos) -> Vec<Event> {
        let mut events: Vec<_> = self.ongoing(earliest).collect();
        let first = events.iter().map(|event| event.time).min();
        events.extend(self.loss(first.unwrap_or(earliest)));
        events.sort_unstable_by_key(|event| (event.time, is_beginning(event.kind), event.thread));
        events
    }

    pub fn for_epoch(&self, earliest: Nanos) -> Vec<Event> {
        let mut events: Vec<_> = self.ongoing(earliest).take(MOST_IN_AN_EPOCH).collect();
        events.sort_by_key(|event| event.time);
        events
    }

    /// The stacks and the owners that the waits refer to.
    pub fn references(&self) -> (FxHashSet<StackId>, FxHashSet<ThreadId>) {
        let (mut stacks, mut owners) = (FxHashSet::default(), FxHashSet::default());
        for (_, &(_, kind)) in self.entries() {
            match kind {
                EventKind::ParkBegin { stack, owner, .. }
                | EventKind::MonitorEnter { stack, owner, .. } => {
                    stacks.extend(stack);
                    owners.extend(owner);
                }
                EventKind::MonitorWait { stack, .. } => stacks.extend(stack),
                _ => {}
            }
        }
        (stacks, owners)
    }

    /// Whether a restatement may name the thread as waiting.
    pub fn has(&self, thread: ThreadId) -> bool {
        let tables = [&self.others, &self.for_locks, &self.recent];
        let entry = tables.into_iter().find_map(|table| table.get(&thread));
        entry.is_some_and(|&(_, kind)| is_beginning(kind) || matches!(kind, EventKind::Lost { .. }))
            || self.dropped.is_some_and(|(_, named)| named == thread)
    }
}

#[cfg(test)]
mod tests;
