//! Applies a [`Filter`] to lines. A line passes a list of patterns only if it has what they are
//! about: a thread, a lock or a stack.

use evtrace_format::{
    Definitions, EventKind, Header, LockDef, LockId, LockKind, Owner, Reference, StackId, ThreadId,
};
use rustc_hash::FxHashMap;

use super::{Fact, Line, LockState, ThreadNames};
use crate::{Filter, Pattern, WaitKind, Window, stable_class_name};

/// A filter, for one recording.
pub struct LineFilter {
    filter: Filter,
    window: Window,
    /// Whether a stack has a frame to include, and one to exclude.
    stacks: FxHashMap<StackId, (bool, bool)>,
}

impl LineFilter {
    /// A filter for the recording with this header.
    pub fn new(filter: &Filter, header: &Header) -> Self {
        Self {
            window: Window::new(filter, header),
            filter: filter.clone(),
            stacks: FxHashMap::default(),
        }
    }

    /// What it applies.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// A marker that the time range needs and that has not come.
    pub fn missing_marker(&self) -> Option<&str> {
        self.window.missing_marker()
    }

    /// What passes of `line`. Call it for each, in order.
    pub fn apply(
        &mut self,
        mut line: Line,
        names: &ThreadNames,
        definitions: &Definitions,
    ) -> Option<Line> {
        if let Fact::Event(EventKind::Marker { name }) = line.fact {
            self.window
                .marker(definitions.text(name).unwrap_or_default(), line.time.0);
        }
        let until = match line.fact {
            Fact::Event(EventKind::Lost { until, .. }) => until.max(line.time),
            _ => line.time,
        };
        self.window.clip(line.time.0, until.0)?;

        let mut admits = |subject: Subject| self.admits(&subject, names, definitions);
        let passes = match &mut line.fact {
            // These qualify every other line.
            Fact::Event(
                EventKind::Lost { .. }
                | EventKind::VmEventsLost { .. }
                | EventKind::Notice { .. }
                | EventKind::MechanismOff { .. },
            ) => true,
            Fact::MonitorDump(locks) => {
                locks.retain(|state| subjects_of_lock(state).any(&mut admits));
                true
            }
            fact => admits(Subject::of(line.thread, fact)),
        };
        passes.then_some(line)
    }

    fn admits(
        &mut self,
        subject: &Subject,
        names: &ThreadNames,
        definitions: &Definitions,
    ) -> bool {
        let Filter {
            kinds,
            threads,
            lock_classes,
            include,
            exclude,
            ..
        } = &self.filter;
        let thread = || names.get(subject.thread?, definitions);
        let class = || Some(stable_class_name(&definitions.lock(subject.lock?)?.class));
        let has_frame_patterns = !include.is_empty() || !exclude.is_empty();
        let (included, excluded) =
            subject
                .stack
                .filter(|_| has_frame_patterns)
                .map_or((false, false), |stack| {
                    *self.stacks.entry(stack).or_insert_with(|| {
                        (
                            has_frame(stack, include, definitions),
                            has_frame(stack, exclude, definitions),
                        )
                    })
                });
        let is_of_kind = |lock: &LockDef| {
            let mut possible = kinds_of_wait(lock.kind).iter();
            possible.any(|&kind| kinds.iter().any(|kinds| kinds.contains(kind)))
        };
        (kinds.is_empty()
            || subject
                .lock
                .and_then(|lock| definitions.lock(lock))
                .is_some_and(is_of_kind))
            && (threads.is_empty() || thread().is_some_and(|name| Pattern::selects(threads, &name)))
            && (lock_classes.is_empty()
                || class().is_some_and(|name| Pattern::selects(lock_classes, &name)))
            && (include.is_empty() || included)
            && !excluded
    }
}

/// What a line is about.
#[derive(Default)]
struct Subject {
    thread: Option<ThreadId>,
    lock: Option<LockId>,
    stack: Option<StackId>,
}

impl Subject {
    fn of(thread: Option<ThreadId>, fact: &Fact) -> Self {
        let mut subject = Self {
            thread,
            ..Self::default()
        };
        match *fact {
            Fact::Event(kind) => {
                if let EventKind::HolderSample {
                    owner: Owner::Running(owner) | Owner::Resting(owner),
                    ..
                } = kind
                {
                    subject.thread = Some(owner);
                }
                kind.references(|id| match id {
                    Reference::Lock(lock) => subject.lock = Some(lock),
                    Reference::Stack(stack) => subject.stack = Some(stack),
                    _ => {}
                });
            }
            Fact::ParkEnd(end) => (subject.lock, subject.stack) = (end.lock, end.stack),
            Fact::MonitorEntered { lock, stack, .. } => {
                (subject.lock, subject.stack) = (Some(lock), stack)
            }
            Fact::Group(group) => (subject.lock, subject.stack) = (Some(group.lock), group.stack),
            Fact::StateChange(_) | Fact::MonitorDump(_) => {}
        }
        subject
    }
}

/// The ways in which a thread can wait for such a lock. A single event does not say which it is.
fn kinds_of_wait(lock: LockKind) -> &'static [WaitKind] {
    use WaitKind::*;
    match lock {
        LockKind::Monitor | LockKind::ClassMonitor => {
            &[Monitor, ObjectWait, Resource, Result, Backpressure]
        }
        LockKind::ClassInit => &[ClassInit],
        LockKind::Reentrant => &[ReentrantLock, Condition, Resource, Result, Backpressure],
        LockKind::ReadWrite | LockKind::Stamped => &[ReadLock, WriteLock, Condition],
        LockKind::Semaphore => &[Semaphore],
        LockKind::Synchronizer => &[Synchronizer, Condition, Resource, Result, Backpressure],
        LockKind::Idle => &[Park, Resource, Result, Backpressure],
    }
}

/// The owner and each waiter.
fn subjects_of_lock(state: &LockState) -> impl Iterator<Item = Subject> {
    let waiters = state
        .entering
        .iter()
        .chain(&state.waiting)
        .map(|waiter| (Some(waiter.thread), waiter.stack));
    let owner = state.owner.map(|owner| (Some(owner), state.owner_stack));
    waiters.chain(owner).map(|(thread, stack)| Subject {
        thread,
        lock: Some(state.lock),
        stack,
    })
}

fn has_frame(stack: StackId, patterns: &[Pattern], definitions: &Definitions) -> bool {
    let frames = definitions
        .stack(stack)
        .into_iter()
        .flat_map(|stack| stack.frames);
    let mut names = frames.filter_map(|frame| {
        let method = definitions.method(frame.method)?;
        Some(format!(
            "{}.{}",
            stable_class_name(&definitions.class(method.class)?.name),
            method.name
        ))
    });
    !patterns.is_empty() && names.any(|name| Pattern::selects(patterns, &name))
}
