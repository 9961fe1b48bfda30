//! Turns events into lines, with what follows from them. Who waits for what is the tracker's to say.

use std::collections::BTreeMap;

use evtrace_format::{
    Definitions, Event, EventKind, Header, LockId, LockKind, Nanos, Owner, SampleSource, StackId,
    ThreadId, WaitFlags,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Backlog, Place};
use super::park::{ParkRules, Parker, Wake};
use super::{Fact, Group, Line, LockState, ParkEnd, ThreadState, Unpark, Waiter};
use crate::tables::Tables;
use crate::waits::{Phase, Tracker};

/// The tracker's evidence for blame, which nothing here needs, is dropped after this many events.
const EVENTS_KEPT: usize = 32_768;

/// What the event with which a wait began says of it.
#[derive(Clone, Copy)]
struct Beginning {
    lock: Option<LockId>,
    stack: Option<StackId>,
    owner: Option<ThreadId>,
    /// Whether a `notify` has told of its re-entry.
    is_notified: bool,
}

/// What is kept for a thread while it is in the middle of something.
#[derive(Default)]
struct Activity {
    state: ThreadState,
    parker: Parker,
    wait: Option<Beginning>,
    group: Option<Group>,
    /// Where the group's line goes if its last park was the final one.
    group_place: Option<Place>,
}

/// Turns events into lines. Give it each event, and take the lines that are ready after each.
pub struct EventLog {
    rules: ParkRules,
    now: Nanos,
    started: FxHashSet<ThreadId>,
    activities: FxHashMap<ThreadId, Activity>,
    tracker: Tracker,
    events_left: usize,
    /// What the samples for the next monitor dump have found.
    owners: FxHashMap<LockId, (Option<ThreadId>, Option<StackId>)>,
    backlog: Backlog,
}

impl EventLog {
    /// An event log for the recording with this header.
    pub fn new(header: &Header) -> Self {
        Self {
            rules: ParkRules::new(header),
            now: Nanos(0),
            started: FxHashSet::default(),
            activities: FxHashMap::default(),
            tracker: Tracker::new(Tables::default(), 0, false),
            events_left: EVENTS_KEPT,
            owners: FxHashMap::default(),
            backlog: Backlog::default(),
        }
    }

    /// Takes the next event of the recording.
    pub fn add(&mut self, event: &Event, definitions: &Definitions) {
        self.now = self.now.max(event.time);
        if let Some(thread) = event.thread
            && self.started.insert(thread)
        {
            self.say(Some(thread), Fact::Event(EventKind::ThreadStart));
        }
        let concerned = match event.kind {
            EventKind::ConditionSignal { target, .. } => Some(target),
            _ => event.thread,
        };
        let before = concerned.and_then(|thread| self.tracker.phase(thread.get()));
        self.track(event, definitions);
        match (event.thread, event.kind) {
            (_, EventKind::ThreadStart) => {}
            (thread, EventKind::MonitorDump) => {
                let locks = self.dump(definitions);
                self.say(thread, Fact::MonitorDump(locks));
            }
            (Some(thread), kind) => self.add_own(thread, kind, before, definitions),
            (None, kind) => self.say(None, Fact::Event(kind)),
        }
        self.add_effects(event, before);
    }

    /// Ends the recording, which releases all lines.
    pub fn finish(&mut self, end: Nanos) {
        self.now = self.now.max(end);
        self.forget_all();
        self.backlog.finish();
    }

    /// The next line that is ready.
    pub fn next_line(&mut self) -> Option<Line> {
        self.backlog.pop()
    }

    fn track(&mut self, event: &Event, definitions: &Definitions) {
        self.events_left -= 1;
        if self.events_left == 0 {
            self.tracker.forget_evidence();
            self.events_left = EVENTS_KEPT.max(self.activities.len());
        }
        self.tracker.advance(event.time.0);
        self.tracker.track(event, definitions);
    }

    /// What the event says of its own thread, which was in the phase `before` it.
    fn add_own(
        &mut self,
        thread: ThreadId,
        kind: EventKind,
        before: Option<Phase>,
        definitions: &Definitions,
    ) {
        let waiting = |timeout| {
            if timeout == 0 {
                ThreadState::Waiting
            } else {
                ThreadState::TimedWaiting
            }
        };
        let (fact, state) = match kind {
            EventKind::ParkBegin { flags, .. }
            | EventKind::MonitorEnter { flags, .. }
            | EventKind::MonitorWait { flags, .. }
                if flags.has(WaitFlags::ONGOING) && before.is_some_and(|phase| !phase.is_over) =>
            {
                return;
            }
            EventKind::ParkBegin {
                lock,
                stack,
                timeout,
                flags,
                ..
            } => {
                self.begin_park(thread, lock, stack, flags, definitions);
                let (now, deadline) = (self.now, self.rules.deadline(self.now, timeout, flags));
                self.activity(thread)
                    .parker
                    .begin(now, deadline, flags.has(WaitFlags::ONGOING));
                (Fact::Event(kind), waiting(timeout))
            }
            EventKind::ParkEnd { interrupted, .. } => return self.end_park(thread, interrupted),
            EventKind::MonitorEnter {
                lock, stack, owner, ..
            } => {
                let wait = &mut self.activity(thread).wait;
                if wait.is_some_and(|wait| wait.is_notified && wait.lock == Some(lock)) {
                    return;
                }
                *wait = Some(Beginning {
                    lock: Some(lock),
                    stack,
                    owner,
                    is_notified: false,
                });
                (Fact::Event(kind), ThreadState::Blocked)
            }
            EventKind::MonitorEntered { lock, slept } => (
                self.enter(thread, lock, slept, before),
                ThreadState::Runnable,
            ),
            EventKind::MonitorWait {
                lock,
                stack,
                timeout,
                ..
            } => {
                self.begin_wait(thread, Some(lock), stack);
                (Fact::Event(kind), waiting(timeout.0))
            }
            EventKind::MonitorWaited { lock, .. } => {
                let wait = &mut self.activity(thread).wait;
                if wait.is_some_and(|wait| wait.is_notified) {
                    self.say(Some(thread), Fact::Event(kind));
                    (
                        self.enter(thread, lock, Some(true), before),
                        ThreadState::Runnable,
                    )
                } else if before.is_some_and(|phase| phase.reentry && !phase.is_over) {
                    (Fact::Event(kind), ThreadState::Blocked)
                } else {
                    *wait = None;
                    (Fact::Event(kind), ThreadState::Runnable)
                }
            }
            EventKind::SleepBegin { .. } => (Fact::Event(kind), ThreadState::TimedWaiting),
            EventKind::SleepEnd => (Fact::Event(kind), ThreadState::Runnable),
            EventKind::ThreadExit => {
                self.forget(thread);
                self.say(Some(thread), Fact::StateChange(ThreadState::Terminated));
                return self.say(Some(thread), Fact::Event(kind));
            }
            _ => return self.say(Some(thread), Fact::Event(kind)),
        };
        self.say(Some(thread), fact);
        self.set_state(thread, state);
    }

    /// What the event does to other threads, and to the dump.
    fn add_effects(&mut self, event: &Event, before: Option<Phase>) {
        let time = self.now;
        match event.kind {
            EventKind::Unpark { target, stack, .. } => {
                let unpark = Unpark {
                    time,
                    thread: event.thread,
                    stack,
                };
                self.activity(target).parker.wake(Wake::Unpark(unpark));
            }
            EventKind::ThreadInterrupt { target } => {
                self.activity(target).parker.wake(Wake::Interrupt(time))
            }
            EventKind::ConditionSignal { lock, target, .. }
                if before.is_some_and(|phase| phase.awaits_signal) =>
            {
                let stack = self.activity(target).wait.and_then(|wait| wait.stack);
                self.begin_group(target, lock, stack, true);
            }
            EventKind::MonitorNotify { lock, .. } => {
                let owner = event.thread;
                for thread in self
                    .tracker
                    .notified()
                    .to_vec()
                    .into_iter()
                    .filter_map(ThreadId::new)
                {
                    let wait = &mut self.activity(thread).wait;
                    let stack = wait.and_then(|wait| wait.stack);
                    *wait = Some(Beginning {
                        lock: Some(lock),
                        stack,
                        owner,
                        is_notified: true,
                    });
                    let flags = WaitFlags::REENTRY;
                    let enter = EventKind::MonitorEnter {
                        lock,
                        stack,
                        owner,
                        flags,
                    };
                    self.say(Some(thread), Fact::Event(enter));
                    self.set_state(thread, ThreadState::Blocked);
                }
            }
            EventKind::HolderSample {
                lock,
                owner,
                stack,
                source: SampleSource::Dump,
                ..
            } => {
                let thread = match owner {
                    Owner::Running(thread) | Owner::Resting(thread) => Some(thread),
                    Owner::Free | Owner::Unnamed => None,
                };
                self.owners.insert(lock, (thread, stack));
            }
            EventKind::Pinned { lock } => self.pin(event.thread, lock),
            EventKind::Lost { .. } => match event.thread {
                Some(thread) => self.forget(thread),
                None => self.forget_all(),
            },
            _ => {}
        }
    }

    /// Marks the line with which the wait began. A sleep has none, and follows the last park's end.
    fn pin(&mut self, thread: Option<ThreadId>, lock: Option<LockId>) {
        let flags = (self.backlog.held())
            .filter(|line| line.thread == thread)
            .take_while(|line| !matches!(line.fact, Fact::ParkEnd(_)))
            .find_map(|line| match &mut line.fact {
                Fact::Event(kind) => kind.flags_of_wait_for(lock),
                _ => None,
            });
        if let Some(flags) = flags {
            *flags = flags.with(WaitFlags::PINNED, true);
        }
    }

    fn begin_wait(&mut self, thread: ThreadId, lock: Option<LockId>, stack: Option<StackId>) {
        self.activity(thread).wait = Some(Beginning {
            lock,
            stack,
            owner: None,
            is_notified: false,
        });
    }

    fn enter(
        &mut self,
        thread: ThreadId,
        lock: LockId,
        slept: Option<bool>,
        before: Option<Phase>,
    ) -> Fact {
        let wait = self
            .activity(thread)
            .wait
            .take()
            .filter(|wait| wait.lock == Some(lock));
        let phase = wait.and(before);
        Fact::MonitorEntered {
            lock,
            stack: wait.and_then(|wait| wait.stack),
            owner: wait.and_then(|wait| wait.owner),
            duration: phase.map(|phase| Nanos(self.now.0.saturating_sub(phase.since))),
            reentry: phase.is_some_and(|phase| phase.reentry),
            slept,
        }
    }

    /// Who holds and who waits for each lock now.
    fn dump(&mut self, definitions: &Definitions) -> Vec<LockState> {
        let owners = std::mem::take(&mut self.owners);
        let open = self.activities.iter().filter_map(|(&thread, activity)| {
            let phase = self
                .tracker
                .phase(thread.get())
                .filter(|phase| !phase.is_over)?;
            Some((thread, phase, activity.wait?))
        });
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|&(thread, phase, _)| (phase.since, thread));
        let mut locks = BTreeMap::new();
        for (thread, phase, Beginning { lock, stack, .. }) in open {
            let Some(lock) = lock.filter(|&lock| is_lock(lock, definitions)) else {
                continue;
            };
            let (owner, owner_stack) = owners.get(&lock).copied().unwrap_or_default();
            let state = locks.entry(lock).or_insert_with(|| LockState {
                lock,
                owner,
                owner_stack,
                entering: Vec::new(),
                waiting: Vec::new(),
            });
            let waiters = if phase.awaits_signal {
                &mut state.waiting
            } else {
                &mut state.entering
            };
            waiters.push(Waiter {
                thread,
                since: Nanos(phase.since),
                stack,
            });
        }
        locks.into_values().collect()
    }

    fn begin_park(
        &mut self,
        thread: ThreadId,
        lock: Option<LockId>,
        stack: Option<StackId>,
        flags: WaitFlags,
        definitions: &Definitions,
    ) {
        self.begin_wait(thread, lock, stack);
        let activity = self.activities.entry(thread).or_default();
        if let Some(group) = &mut activity.group
            && flags.has(WaitFlags::AGAIN)
            && lock == Some(group.lock)
        {
            group.parks += 1;
            group.end = None;
            activity.group_place = None;
            return;
        }
        self.end_group(thread);
        if let Some(lock) =
            lock.filter(|&lock| !flags.has(WaitFlags::CONDITION) && is_lock(lock, definitions))
        {
            self.begin_group(thread, lock, stack, false);
        }
    }

    fn end_park(&mut self, thread: ThreadId, interrupted: bool) {
        let (now, rules) = (self.now, self.rules);
        let (lock, stack) = self
            .activity(thread)
            .wait
            .take()
            .map_or((None, None), |wait| (wait.lock, wait.stack));
        let end = self.activity(thread).parker.end(now, interrupted, rules);
        self.say(Some(thread), Fact::ParkEnd(ParkEnd { lock, stack, ..end }));
        self.set_state(thread, ThreadState::Runnable);
        if let Some(Activity {
            group: Some(group @ Group { end: None, .. }),
            group_place,
            ..
        }) = self.activities.get_mut(&thread)
        {
            group.end = Some(now);
            *group_place = Some(self.backlog.keep_place());
        }
    }

    fn begin_group(
        &mut self,
        thread: ThreadId,
        lock: LockId,
        stack: Option<StackId>,
        reentry: bool,
    ) {
        let group = Group {
            lock,
            stack,
            start: self.now,
            end: None,
            parks: 1,
            reentry,
        };
        self.activity(thread).group = Some(group);
    }

    fn end_group(&mut self, thread: ThreadId) {
        let Some(activity) = self.activities.get_mut(&thread) else {
            return;
        };
        let Some(group) = activity.group.take() else {
            return;
        };
        let line = Line {
            time: group.end.unwrap_or(self.now),
            thread: Some(thread),
            fact: Fact::Group(group),
        };
        let placed = match activity.group_place.take() {
            Some(place) => self.backlog.fill(place, line),
            None => Err(line),
        };
        if let Err(line) = placed {
            self.say(line.thread, line.fact);
        }
    }

    fn set_state(&mut self, thread: ThreadId, state: ThreadState) {
        let activity = self.activity(thread);
        let changed = std::mem::replace(&mut activity.state, state) != state;
        // Virtual threads come by the million and never say that they are gone.
        if state == ThreadState::Runnable && activity.group.is_none() && activity.parker.is_blank()
        {
            self.activities.remove(&thread);
        }
        if changed {
            self.say(Some(thread), Fact::StateChange(state));
        }
    }

    /// Drops what was open, since its end will not come or cannot be trusted.
    fn forget(&mut self, thread: ThreadId) {
        self.end_group(thread);
        self.activities.remove(&thread);
    }

    fn forget_all(&mut self) {
        let mut threads: Vec<_> = self.activities.keys().copied().collect();
        threads.sort();
        for thread in threads {
            self.forget(thread);
        }
    }

    fn activity(&mut self, thread: ThreadId) -> &mut Activity {
        self.activities.entry(thread).or_default()
    }

    fn say(&mut self, thread: Option<ThreadId>, fact: Fact) {
        self.backlog.push(Line {
            time: self.now,
            thread,
            fact,
        });
    }
}

/// Whether the blocker is a lock, and not a latch, a future or the like.
fn is_lock(lock: LockId, definitions: &Definitions) -> bool {
    definitions
        .lock(lock)
        .is_none_or(|lock| lock.kind != LockKind::Idle)
}
