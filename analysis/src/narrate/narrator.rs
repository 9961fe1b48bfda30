//! Follows every thread through the events, and says what follows from them.

use evtrace_format::{
    Definitions, Event, EventKind, Header, LockId, Nanos, SampleSource, StackId, ThreadId,
    WaitFlags,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Backlog, Place};
use super::park::{ParkRules, Parker, Wake};
use super::waits::{Wait, WaitKind, Waits, is_lock};
use super::{Fact, Group, Line, ParkEnd, ThreadState, Unpark};

/// What is kept for a thread while it is in the middle of something.
#[derive(Default)]
struct Activity {
    state: ThreadState,
    parker: Parker,
    group: Option<Group>,
    /// Where the group's line goes if its last park was the final one.
    group_place: Option<Place>,
}

/// Turns events into lines. Give it each event, and take the lines that are ready after each.
pub struct Narrator {
    rules: ParkRules,
    now: Nanos,
    started: FxHashSet<ThreadId>,
    activities: FxHashMap<ThreadId, Activity>,
    waits: Waits,
    backlog: Backlog,
}

impl Narrator {
    /// A narrator for the recording with this header.
    pub fn new(header: &Header) -> Self {
        Self {
            rules: ParkRules::new(header),
            now: Nanos(0),
            started: FxHashSet::default(),
            activities: FxHashMap::default(),
            waits: Waits::default(),
            backlog: Backlog::default(),
        }
    }

    /// Takes the next event of the recording.
    pub fn hear(&mut self, event: &Event, definitions: &Definitions) {
        self.now = self.now.max(event.time);
        if let Some(thread) = event.thread
            && self.started.insert(thread)
        {
            self.say(Some(thread), Fact::Event(EventKind::ThreadStart));
        }
        match (event.thread, event.kind) {
            (_, EventKind::ThreadStart) => {}
            (thread, EventKind::MonitorDump) => {
                let locks = self.waits.dump(definitions);
                self.say(thread, Fact::MonitorDump(locks));
            }
            (Some(thread), kind) => self.hear_thread(thread, kind, definitions),
            (None, kind) => self.say(None, Fact::Event(kind)),
        }
        self.hear_effects(event);
    }

    /// Ends the recording, which releases all lines.
    pub fn finish(&mut self, end: Nanos) {
        self.now = self.now.max(end);
        self.forget_all();
    }

    /// The next line that is ready.
    pub fn next_line(&mut self) -> Option<Line> {
        self.backlog.pop()
    }

    /// What the event says of its own thread.
    fn hear_thread(&mut self, thread: ThreadId, kind: EventKind, definitions: &Definitions) {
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
                if flags.has(WaitFlags::ONGOING) && self.waits.get(thread).is_some() =>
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
            EventKind::ParkEnd { interrupted } => return self.end_park(thread, interrupted),
            EventKind::MonitorEnter {
                lock,
                stack,
                owner,
                flags,
            } => {
                let wait = if flags.has(WaitFlags::REENTRY) {
                    WaitKind::Reentry
                } else {
                    WaitKind::Monitor
                };
                let open = self.waits.get(thread);
                if open
                    .is_some_and(|open| open.kind == WaitKind::Notified && open.lock == Some(lock))
                {
                    // The notification has told of this re-entry already.
                    return;
                }
                self.waits.begin(
                    thread,
                    Wait {
                        kind: wait,
                        lock: Some(lock),
                        stack,
                        since: self.now,
                        owner,
                    },
                );
                (Fact::Event(kind), ThreadState::Blocked)
            }
            EventKind::MonitorEntered { lock, slept } => {
                (self.enter(thread, lock, slept), ThreadState::Runnable)
            }
            EventKind::MonitorWait {
                lock,
                stack,
                timeout,
                ..
            } => {
                self.begin_wait(thread, WaitKind::WaitSet, Some(lock), stack);
                (Fact::Event(kind), waiting(timeout.0))
            }
            EventKind::MonitorWaited { lock, .. } => {
                match self.waits.get(thread).map(|wait| wait.kind) {
                    Some(WaitKind::Notified) => {
                        self.say(Some(thread), Fact::Event(kind));
                        (self.enter(thread, lock, Some(true)), ThreadState::Runnable)
                    }
                    Some(WaitKind::Reentry) => (Fact::Event(kind), ThreadState::Blocked),
                    _ => {
                        self.waits.end(thread);
                        (Fact::Event(kind), ThreadState::Runnable)
                    }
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
    fn hear_effects(&mut self, event: &Event) {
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
            EventKind::ConditionSignal { lock, target, .. } => {
                if let Some(Wait {
                    kind: WaitKind::Condition,
                    stack,
                    ..
                }) = self.waits.get(target)
                {
                    self.begin_wait(target, WaitKind::Park, Some(lock), stack);
                    self.begin_group(target, lock, stack, true);
                }
            }
            EventKind::MonitorNotify { lock, all, .. } => {
                while let Some((thread, Wait { stack, .. })) =
                    self.waits.notify(lock, time, event.thread)
                {
                    let flags = WaitFlags::REENTRY;
                    let enter = EventKind::MonitorEnter {
                        lock,
                        stack,
                        owner: event.thread,
                        flags,
                    };
                    self.say(Some(thread), Fact::Event(enter));
                    self.set_state(thread, ThreadState::Blocked);
                    if !all {
                        break;
                    }
                }
            }
            EventKind::HolderSample {
                lock,
                owner,
                stack,
                source: SampleSource::Dump,
                ..
            } => {
                self.waits.note_owner(lock, owner, stack);
            }
            EventKind::Lost { .. } => match event.thread {
                Some(thread) => self.forget(thread),
                None => self.forget_all(),
            },
            _ => {}
        }
    }

    fn begin_wait(
        &mut self,
        thread: ThreadId,
        kind: WaitKind,
        lock: Option<LockId>,
        stack: Option<StackId>,
    ) {
        self.waits.begin(
            thread,
            Wait {
                kind,
                lock,
                stack,
                since: self.now,
                owner: None,
            },
        );
    }

    fn enter(&mut self, thread: ThreadId, lock: LockId, slept: Option<bool>) -> Fact {
        let wait = self
            .waits
            .end(thread)
            .filter(|wait| wait.lock == Some(lock));
        Fact::MonitorEntered {
            lock,
            stack: wait.and_then(|wait| wait.stack),
            owner: wait.and_then(|wait| wait.owner),
            duration: wait.map(|wait| Nanos(self.now.0 - wait.since.0)),
            reentry: wait.is_some_and(|wait| wait.kind != WaitKind::Monitor),
            slept,
        }
    }

    fn begin_park(
        &mut self,
        thread: ThreadId,
        lock: Option<LockId>,
        stack: Option<StackId>,
        flags: WaitFlags,
        definitions: &Definitions,
    ) {
        let activity = self.activities.entry(thread).or_default();
        if let Some(group) = &mut activity.group
            && flags.has(WaitFlags::AGAIN)
            && lock == Some(group.lock)
        {
            group.parks += 1;
            group.end = None;
            if let Some(place) = activity.group_place.take() {
                self.backlog.cancel(place);
            }
            return self.waits.begin(
                thread,
                Wait {
                    kind: WaitKind::Park,
                    lock,
                    stack,
                    since: group.start,
                    owner: None,
                },
            );
        }
        self.end_group(thread);
        if flags.has(WaitFlags::CONDITION) {
            return self.begin_wait(thread, WaitKind::Condition, lock, stack);
        }
        self.begin_wait(thread, WaitKind::Park, lock, stack);
        if let Some(lock) = lock.filter(|&lock| is_lock(lock, definitions)) {
            self.begin_group(thread, lock, stack, false);
        }
    }

    fn end_park(&mut self, thread: ThreadId, interrupted: bool) {
        let (now, rules) = (self.now, self.rules);
        let (lock, stack) = self
            .waits
            .end(thread)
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
        self.waits.end(thread);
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
