//! Records the waits of virtual threads that began before the recording did. There can be a million,
//! so each is recorded, but only some get what is costly: a stack, and the identity of a condition.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

use evtrace_control::options::Group;
use evtrace_format::{EventKind, LockDef, LockId, LockKind, Nanos, StackId, ThreadId, WaitFlags};
use jni_bridge::{Jni, Obj, Weak};
use rustc_hash::FxHashMap;

use super::monitors::AwaitedMonitors;
use super::prior_waits::{Adopted, PriorWaits};
use crate::clock;
use crate::context::prior_waits::Wait;
use crate::context::{Context, Recording, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::jvm::virtual_threads::{self, Inspector, Waiting};
use crate::registry::catalog::MOST_WAITING;
use crate::registry::locks::{Blocker, Lock, types};
use crate::sources::hooks::thread;

/// Of the waits for locks, and again of the idle ones, this many get a stack; and as many again
/// that are the first of their sort. On JDK 21 each takes a safepoint.
const MOST_STACKS: usize = 10_000;
const MOST_STACKS_AT_SAFEPOINTS: usize = 100;
/// So many idle waits of one sort get their own condition, which the JVM must tag. The others are
/// known by the blocker's class.
const MOST_TAGGED_ALIKE: usize = 100;
/// Each wait is compared with the classes of blocker met so far. Further ones are not remembered.
const MOST_CLASSES: usize = 64;
/// After this, idle waits are only counted, so that the command that attached gets its answer.
const PATIENCE: Duration = Duration::from_secs(15);
const THREADS_PER_BREAK: usize = 1024;

/// Waits that are probably at one place in the code: by lock or class of blocker, and size of stack.
type Sort = (LockId, Option<i32>);

#[derive(Default)]
struct Quota {
    waits: usize,
    extra_stacks: usize,
    alike: FxHashMap<Sort, usize>,
}

impl Quota {
    /// Counts a wait. Returns how many of its sort there now are, and whether it gets a stack.
    fn count(&mut self, sort: Sort, most_stacks: usize) -> (usize, bool) {
        let alike = self.alike.entry(sort).or_default();
        *alike += 1;
        self.waits += 1;
        let is_extra = self.waits > most_stacks && *alike == 1 && self.extra_stacks < most_stacks;
        self.extra_stacks += usize::from(is_extra);
        (*alike, self.waits <= most_stacks || is_extra)
    }
}

/// A wait that is ready to be recorded.
struct Found {
    wait: Wait,
    kind: EventKind,
    monitor: Option<Arc<Lock>>,
}

struct Adoption<'a> {
    recording: &'a Recording,
    inspector: &'static Inspector,
    began: Nanos,
    /// With the id that stands for all of the class, unless it is one of locks.
    classes: Vec<(Weak, Option<LockId>)>,
    monitors: AwaitedMonitors,
    locks: Quota,
    idle: Quota,
    /// How many waits for locks have no stack.
    bare: usize,
    /// The threads whose waits are not shown: how many, and one of them.
    missed: Option<(u64, ThreadId)>,
}

/// Finds the waits. `take_break` is called now and then, outside any probe.
pub fn adopt(
    jni: Jni<'_>,
    recording: &Recording,
    inspector: &'static Inspector,
    waits: &mut PriorWaits,
    mut take_break: impl FnMut(Jni<'_>) + Send,
) {
    let mut adoption = Adoption {
        recording,
        inspector,
        began: clock::now(),
        classes: Vec::new(),
        monitors: AwaitedMonitors::default(),
        locks: Quota::default(),
        idle: Quota::default(),
        bare: 0,
        missed: None,
    };
    let mut threads = 0usize;
    let listed = virtual_threads::for_each(jni, recording.vm.java, |jni, thread| {
        with_context(Site::Session, |context| {
            let (adopted, is_urgent) = adoption.adopt(jni, context, thread)?;
            waits.add(adopted, is_urgent);
            Some(())
        });
        threads += 1;
        if threads.is_multiple_of(THREADS_PER_BREAK) {
            take_break(jni);
            // Unlike a probe, this thread can wait for the writer.
            while recording.outbox.pool.is_backed_up() && clock::since(adoption.began) < PATIENCE {
                recording.outbox.pool.wake_writer();
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Continue(())
    });
    adoption.own_up(jni, listed);
}

impl Adoption<'_> {
    /// Returns the wait, and whether its end must be looked for often.
    fn adopt(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        thread: JavaThread<'_>,
    ) -> Option<(Adopted, bool)> {
        let (recording, java) = (self.recording, self.recording.vm.java);
        // Before the look, so that whatever the thread records afterwards comes later. If it has
        // recorded this wait itself, a reader ignores that it is said to go on.
        let time = context.now();
        if self.inspector.awaits_class(jni, thread) {
            thread::awaits_class(context, jni, thread, WaitFlags::ONGOING);
            return None;
        }
        let (waiting, id) = (
            self.inspector.waiting(jni, java, thread)?,
            java.id(jni, thread)?,
        );
        let flags = WaitFlags::ONGOING.with(WaitFlags::PINNED, waiting.carrier.is_some());
        let found = match waiting.blocker {
            Some(_) => self.park(jni, context, (thread, id), waiting, flags)?,
            None => self.monitor(jni, (thread, id), waiting, flags)?,
        };
        let is_urgent = !waiting.is_dormant || !matches!(found.wait, Wait::Park(None));
        let name = java.name(jni, thread).unwrap_or_default();
        recording.registry.catalog.name_waiting_thread(id, name);
        if recording.records(Group::Thread) {
            context.record(time, id, EventKind::ThreadStart);
        }
        context.record(time, id, found.kind);
        recording.prior_waits.add_virtual(id, found.wait);
        let thread = Weak::new(jni, thread.object()).ok()?;
        Some((Adopted::new(id, thread, found.monitor), is_urgent))
    }

    fn park(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        (thread, id): (JavaThread<'_>, ThreadId),
        waiting: Waiting<'_>,
        flags: WaitFlags,
    ) -> Option<Found> {
        let object = waiting.blocker?;
        let (recording, registry) = (self.recording, &self.recording.registry);
        let (blocker, stack, owner) = if let Some(class) = self.idle_class(jni, context, object)? {
            recording.records(Group::Idle).then_some(())?;
            let is_in_time = clock::since(self.began) < PATIENCE;
            self.has_room(id, self.locks.waits + self.idle.waits, is_in_time)?;
            let (alike, stack) = self.count(jni, thread, class, false);
            let blocker = match alike <= MOST_TAGGED_ALIKE || stack.is_some() {
                true => context.local.locks.blocker(jni, registry, object)?,
                false => Blocker::Idle(class),
            };
            (blocker, stack, None)
        } else {
            recording.records(Group::Park).then_some(())?;
            self.has_room(id, self.locks.waits, true)?;
            let blocker = context.local.locks.blocker(jni, registry, object)?;
            let owner = match &blocker {
                Blocker::Lock(lock) => lock.owner(jni, recording.vm.java),
                _ => None,
            };
            let stack = self.count(jni, thread, blocker.id(), true).1;
            (
                blocker,
                stack,
                owner.and_then(|it| context.mention(jni, it)),
            )
        };
        let kind = EventKind::ParkBegin {
            lock: Some(blocker.id()),
            stack,
            owner,
            // How long it is cannot be told.
            timeout: if waiting.has_timeout {
                i64::MAX as u64
            } else {
                0
            },
            flags: flags.with(
                WaitFlags::CONDITION,
                matches!(blocker, Blocker::Condition(_)),
            ),
        };
        let lock = match blocker {
            Blocker::Lock(lock) => Some(lock),
            _ => None,
        };
        lock.as_ref()
            .inspect(|lock| lock.begin_wait(&registry.locks));
        Some(Found {
            wait: Wait::Park(lock),
            kind,
            monitor: None,
        })
    }

    fn monitor(
        &mut self,
        jni: Jni<'_>,
        (thread, id): (JavaThread<'_>, ThreadId),
        waiting: Waiting<'_>,
        flags: WaitFlags,
    ) -> Option<Found> {
        let (recording, inspector) = (self.recording, self.inspector);
        recording.records(Group::Monitor).then_some(())?;
        self.has_room(id, self.locks.waits, true)?;
        let lock = self.monitors.find(jni, recording, thread, waiting);
        let still = inspector.waiting(jni, recording.vm.java, thread);
        still.filter(|still| still.blocker.is_none())?;
        self.has_room(id, 0, lock.is_some())?;
        let lock = lock?;
        lock.begin_wait(&recording.registry.locks);
        let kind = EventKind::MonitorEnter {
            lock: lock.id,
            stack: self.count(jni, thread, lock.id, true).1,
            owner: None,
            flags,
        };
        Some(Found {
            wait: Wait::Enter(lock.id),
            kind,
            monitor: Some(lock),
        })
    }

    /// Counts the thread as missed, unless its wait can be recorded beside `others`.
    fn has_room(&mut self, id: ThreadId, others: usize, is_possible: bool) -> Option<()> {
        let has_room = others < MOST_WAITING && is_possible;
        if !has_room {
            self.missed.get_or_insert((0, id)).0 += 1;
        }
        has_room.then_some(())
    }

    /// Returns how many waits of this sort there now are, and the thread's stack if it gets one.
    fn count(
        &mut self,
        jni: Jni<'_>,
        thread: JavaThread<'_>,
        blocker: LockId,
        is_lock: bool,
    ) -> (usize, Option<StackId>) {
        let most = match self.recording.vm.jvm.capabilities.pins_at_monitors {
            true => MOST_STACKS_AT_SAFEPOINTS,
            false => MOST_STACKS,
        };
        let quota = if is_lock {
            &mut self.locks
        } else {
            &mut self.idle
        };
        let sort = (blocker, self.inspector.stack_size(jni, thread));
        let (alike, has_stack) = quota.count(sort, most);
        self.bare += usize::from(is_lock && !has_stack);
        let stack = has_stack.then(|| self.recording.registry.walk(jni, thread));
        (alike, stack.flatten().map(|stack| stack.id))
    }

    /// The id that stands for all blockers of this one's class, unless they are locks.
    fn idle_class(
        &mut self,
        jni: Jni<'_>,
        context: &mut Context<'_>,
        object: Obj<'_>,
    ) -> Option<Option<LockId>> {
        let (class, recording) = (jni.class_of(object)?, self.recording);
        if let Some((_, id)) = self.classes.iter().find(|(known, _)| known.is(jni, class)) {
            return Some(*id);
        }
        let id = match (context.local.locks).blocker(jni, &recording.registry, object)? {
            Blocker::Lock(_) => None,
            _ => {
                let (class, kind) = (recording.vm.jvmti.class_name(class).ok()?, LockKind::Idle);
                Some(types::lock_id(LockDef { class, kind }, 0)?)
            }
        };
        if self.classes.len() < MOST_CLASSES {
            self.classes.push((Weak::new(jni, class).ok()?, id));
        }
        Some(id)
    }

    /// Says what is missing.
    fn own_up(&self, jni: Jni<'_>, listed: jni_bridge::Result<bool>) {
        let recording = self.recording;
        if let bare @ 1.. = self.bare {
            recording.notice(format!("{bare} of the virtual threads that were waiting for a lock when tracing began are shown without a stack, since each takes time from the JVM."));
        }
        if let Some((count, thread)) = self.missed {
            recording.notice(format!("{count} virtual threads were waiting when tracing began, and are not shown: there were too many, or the JVM does not say for which monitor."));
            record_loss(thread, count);
        }
        let reason = match listed {
            Ok(true) => return,
            Ok(false) => "jdk.trackAllThreads is false".to_owned(),
            Err(error) => error.to_string(),
        };
        recording.notice(format!("Not all virtual threads could be listed, so waits that began before tracing may be missing: {reason}."));
        // How many is unknown, and whose. It is put down to this thread, since a loss that has none
        // would make a reader doubt the waits that were found.
        let java = recording.vm.java;
        let own = java.current_thread(jni).and_then(|own| java.id(jni, own));
        own.inspect(|&own| record_loss(own, 1));
    }
}

fn record_loss(thread: ThreadId, count: u64) {
    with_context(Site::Session, |context| {
        let until = context.now();
        context.record(until, thread, EventKind::Lost { count, until });
        Some(())
    });
}
