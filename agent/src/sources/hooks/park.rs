//! Parks, unparks and signals: how `java.util.concurrent` waits, on platform and virtual threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind, LockId, ThreadId, WaitFlags};
use jni_bridge::{Jni, Obj};

use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::locks::{Blocker, Lock};
use crate::probe::{Actor, Probe, probe};

/// Enough of a thread's last park to tell whether the next one continues it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LastPark {
    lock: Option<LockId>,
    /// The identity hash of the thread's node in the lock's queue. An acquisition has one node,
    /// however often it parks, and the next acquisition has another.
    node: Option<i32>,
}

#[derive(Default)]
pub struct Parking {
    last: LastPark,
    /// The lock that a platform thread is parked on.
    lock: Option<Arc<Lock>>,
}

/// How long a park may last.
#[derive(Clone, Copy)]
pub struct Timeout {
    /// 0 for ever.
    pub time: i64,
    pub is_absolute: bool,
}

impl Probe<'_> {
    /// What `thread` is parked on, and the object itself.
    #[inline(always)]
    fn blocker_of<'j>(
        &mut self,
        jni: Jni<'j>,
        thread: JavaThread<'_>,
    ) -> Option<(Blocker, Obj<'j>)> {
        let object = self.recording.java.park_blocker(jni, thread)?;
        Some((
            self.local.locks.blocker(jni, self.recording, object)?,
            object,
        ))
    }

    /// Whether parks on this blocker, and their unparks, are recorded. Virtual threads do their I/O
    /// by parking without one, far too often to be worth a stack.
    #[inline(always)]
    fn cares_for(&self, blocker: Option<&Blocker>, is_virtual: bool) -> bool {
        match blocker {
            Some(Blocker::Lock(_)) => self.recording.records(Group::Park),
            None if is_virtual => false,
            _ => self.recording.records(Group::Idle),
        }
    }

    /// The owner of a lock that the actor is about to park on, and whether it has parked for this
    /// acquisition before.
    #[inline]
    fn look_at_queue(
        &mut self,
        jni: Jni<'_>,
        actor: Actor<'_>,
        lock: &Lock,
        object: Obj<'_>,
    ) -> (Option<ThreadId>, bool) {
        let recording = self.recording;
        let (Some(queue), Ok(synchronizers)) = (lock.queue, &recording.java.synchronizers) else {
            return (None, false);
        };
        // SAFETY: the queue is that of the object's class.
        let node = unsafe { queue.node_of(jni, object, actor.thread) };
        let park = LastPark {
            lock: Some(lock.id),
            node: node.and_then(|node| recording.jvm.jvmti.hash_code(node).ok()),
        };
        let last = match actor.is_virtual {
            true => recording.threads.swap_last_park(actor.id, park),
            false => std::mem::replace(&mut self.local.parking.last, park),
        };
        // SAFETY: every lock with a queue is ownable, except a `StampedLock`, which names no owner.
        let owner = (node.is_some() && lock.can_name_owner())
            .then(|| unsafe { synchronizers.owner_of(jni, object) })
            .flatten();
        (
            owner.and_then(|owner| self.mention(jni, owner)),
            park.node.is_some() && park == last,
        )
    }

    #[inline]
    fn park_begin(&mut self, jni: Jni<'_>, actor: Actor<'_>, timeout: Timeout) -> Option<()> {
        let time = self.now();
        let blocker = self.blocker_of(jni, actor.thread);
        self.cares_for(
            blocker.as_ref().map(|(blocker, _)| blocker),
            actor.is_virtual,
        )
        .then_some(())?;
        let lock = blocker.as_ref().map(|(blocker, _)| blocker.id());
        let mut flags = WaitFlags::NONE.with(WaitFlags::ABSOLUTE, timeout.is_absolute);
        let mut owner = None;
        match blocker {
            Some((Blocker::Lock(lock), object)) => {
                let is_again;
                (owner, is_again) = self.look_at_queue(jni, actor, &lock, object);
                flags = flags.with(WaitFlags::AGAIN, is_again);
                lock.begin_wait(self.recording);
                self.local.parking.lock = (!actor.is_virtual).then_some(lock);
            }
            Some((Blocker::Condition(_), _)) => flags = flags.with(WaitFlags::CONDITION, true),
            Some((Blocker::Idle(_), _)) | None => {}
        }
        let stack = self.stack(jni, actor);
        // A negative timeout returns at once, like the shortest positive one.
        let timeout = u64::try_from(timeout.time).unwrap_or(1);
        self.record(
            time,
            actor.id,
            EventKind::ParkBegin {
                lock,
                stack,
                owner,
                timeout,
                flags,
            },
        );
        Some(())
    }

    #[inline]
    fn park_end(&mut self, jni: Jni<'_>, actor: Actor<'_>) {
        let time = self.now();
        let interrupted = self.recording.java.is_interrupted(jni, actor.thread);
        self.record(time, actor.id, EventKind::ParkEnd { interrupted });
    }
}

/// Before `Unsafe.park`. Returns the recording's serial if the park was recorded.
#[inline]
pub fn before_park(jni: Jni<'_>, timeout: Timeout) -> Option<u64> {
    probe(Site::Park, |probe| {
        let actor = probe.actor(jni, None)?;
        if actor.is_virtual {
            // The hook class has recorded this park, and now it turns out to keep its carrier.
            probe.mark_pinned(actor.id);
            return None;
        }
        probe
            .park_begin(jni, actor, timeout)
            .map(|()| probe.recording.serial)
    })
}

#[inline]
pub fn after_park(jni: Jni<'_>, serial: u64) {
    probe(Site::Park, |probe| {
        let actor = probe
            .actor(jni, None)
            .filter(|_| probe.recording.serial == serial)?;
        probe.park_end(jni, actor);
        probe
            .local
            .parking
            .lock
            .take()
            .inspect(|lock| lock.end_wait());
        Some(())
    });
}

pub fn before_virtual_park(jni: Jni<'_>, nanos: i64) {
    probe(Site::Park, |probe| {
        let actor = probe.actor(jni, None)?;
        probe.park_begin(
            jni,
            actor,
            Timeout {
                time: nanos,
                is_absolute: false,
            },
        )
    });
}

/// The thread may be on another carrier by now, but its blocker is still set.
pub fn after_virtual_park(jni: Jni<'_>) {
    probe(Site::Park, |probe| {
        let thread = probe.recording.java.current_thread(jni)?;
        let (blocker, _) = probe
            .blocker_of(jni, thread)
            .filter(|(blocker, _)| probe.cares_for(Some(blocker), true))?;
        let actor = probe.actor(jni, Some(thread))?;
        probe.park_end(jni, actor);
        if let Blocker::Lock(lock) = blocker {
            lock.end_wait();
        }
        Some(())
    });
}

/// Records an unpark. `wake` is called early, so that the stack is taken while the target wakes,
/// or not at all.
#[inline]
pub fn unpark(jni: Jni<'_>, target: JavaThread<'_>, is_virtual: bool, wake: impl FnOnce()) {
    probe(Site::Park, |probe| {
        let recording = probe.recording;
        // Waking a carrier is the scheduler's doing.
        if !is_virtual
            && recording.threads.has_carriers.load(Relaxed)
            && recording.java.is_carrier(jni, target)
        {
            return None;
        }
        // Once awake, the target clears its blocker.
        let blocker = recording.java.park_blocker(jni, target);
        if is_virtual && blocker.is_none() {
            return None;
        }
        // A carrier wakes threads too, as when its virtual thread ends. That has no thread or stack.
        let actor = probe.actor(jni, None);
        (actor.is_some() || probe.is_carrier()).then_some(())?;
        let time = probe.now();
        probe.untimed(wake);
        let blocker =
            blocker.and_then(|blocker| probe.local.locks.blocker(jni, recording, blocker));
        let target = recording.java.id(jni, target)?;
        // Without a blocker it may be a release whose successor has yet to park.
        if blocker.is_none() || probe.cares_for(blocker.as_ref(), is_virtual) {
            let stack = actor.and_then(|actor| probe.stack(jni, actor));
            let kind = EventKind::Unpark {
                target,
                lock: blocker.map(|blocker| blocker.id()),
                stack,
            };
            probe.record_event(Event {
                time,
                thread: actor.map(|actor| actor.id),
                kind,
            });
        }
        recording.inherited.end_park(probe, target);
        Some(())
    });
}

/// The calling thread has moved `target` from a condition to the queue of `lock`.
pub fn signalled(jni: Jni<'_>, lock: Obj<'_>, target: JavaThread<'_>) {
    probe(Site::Park, |probe| {
        probe.recording.records(Group::Idle).then_some(())?;
        let actor = probe.actor(jni, None)?;
        let lock = probe.local.locks.blocker(jni, probe.recording, lock)?.id();
        let target = probe.recording.java.id(jni, target)?;
        let stack = probe.stack(jni, actor);
        let time = probe.now();
        probe.record(
            time,
            actor.id,
            EventKind::ConditionSignal {
                lock,
                target,
                stack,
            },
        );
        Some(())
    });
}
