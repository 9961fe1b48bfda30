//! Parks, unparks and signals: how `java.util.concurrent` waits, on platform and virtual threads.

use std::sync::atomic::Ordering::Relaxed;

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind, ThreadId, WaitFlags};
use jni_bridge::{Jni, Obj};

use crate::context::{Actor, Context, ParkedOn, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::registry::locks::{Blocker, Lock};
use crate::registry::threads::LastPark;

/// How long a park may last.
#[derive(Clone, Copy)]
pub struct Timeout {
    /// 0 for ever.
    pub time: i64,
    pub is_absolute: bool,
}

/// What `thread` is parked on, and the object itself.
#[inline(always)]
fn blocker_of<'j>(
    context: &mut Context<'_>,
    jni: Jni<'j>,
    thread: JavaThread<'_>,
) -> Option<(Blocker, Obj<'j>)> {
    let object = context.recording.vm.java.park_blocker(jni, thread)?;
    Some((
        context
            .local
            .locks
            .blocker(jni, &context.recording.registry, object)?,
        object,
    ))
}

/// Whether parks on this blocker, and their unparks, are recorded. Virtual threads do their I/O
/// by parking without one, too often to be worth a stack unless spans are to be explained.
#[inline(always)]
fn cares_for(context: &Context<'_>, blocker: Option<&Blocker>, is_virtual: bool) -> bool {
    match blocker {
        Some(Blocker::Lock(_)) => context.recording.records(Group::Park),
        None if is_virtual => context.recording.hears_virtual_rests(),
        _ => context.recording.records(Group::Idle),
    }
}

/// The owner of a lock that the actor is about to park on, and whether it has parked for this
/// acquisition before.
#[inline]
fn look_at_queue(
    context: &mut Context<'_>,
    jni: Jni<'_>,
    actor: Actor<'_>,
    lock: &Lock,
    object: Obj<'_>,
) -> (Option<ThreadId>, bool) {
    let recording = context.recording;
    let Some(queue) = lock.queue else {
        return (None, false);
    };
    // SAFETY: the queue is that of the object's class.
    let node = unsafe { queue.node_of(jni, object, actor.thread) };
    let park = LastPark {
        lock: Some(lock.id),
        node: node.and_then(|node| recording.vm.jvmti.hash_code(node).ok()),
    };
    let last = match actor.is_virtual {
        true => recording.registry.threads.swap_last_park(actor.id, park),
        false => std::mem::replace(&mut context.local.parking.last, park),
    };
    // SAFETY: it is the lock's object.
    let owner = node.and_then(|_| unsafe { lock.owner_in(jni, recording.vm.java, object) });
    (
        owner.and_then(|owner| context.mention(jni, owner)),
        park.node.is_some() && park == last,
    )
}

#[inline]
fn park_begin(
    context: &mut Context<'_>,
    jni: Jni<'_>,
    actor: Actor<'_>,
    timeout: Timeout,
) -> Option<()> {
    let time = context.now();
    let blocker = blocker_of(context, jni, actor.thread);
    cares_for(
        context,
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
            (owner, is_again) = look_at_queue(context, jni, actor, &lock, object);
            flags = flags.with(WaitFlags::AGAIN, is_again);
            lock.begin_wait(&context.recording.registry.locks);
            let is_timed = timeout.time != 0;
            context.local.parking.on = (!actor.is_virtual).then_some(ParkedOn { lock, is_timed });
        }
        Some((Blocker::Condition(_), _)) => flags = flags.with(WaitFlags::CONDITION, true),
        Some((Blocker::Idle(_), _)) | None => {}
    }
    let stack = context.stack(jni, actor);
    // A negative timeout returns at once, like the shortest positive one.
    let timeout = u64::try_from(timeout.time).unwrap_or(1);
    context.record(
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

/// Records the end of a park, and of the wait for `lock`. Where a park may time out, a look whether
/// the lock is `owned` keeps threads that poll it from seeming to get it.
#[inline]
fn park_end(
    context: &mut Context<'_>,
    jni: Jni<'_>,
    actor: Actor<'_>,
    lock: Option<&Lock>,
    owned: bool,
) {
    let (time, java) = (context.now(), context.recording.vm.java);
    let interrupted = java.is_interrupted(jni, actor.thread);
    context.record(time, actor.id, EventKind::ParkEnd { interrupted, owned });
    match lock {
        Some(lock) if owned => lock.end_wait_in_vain(),
        Some(lock) => lock.end_wait(),
        None => {}
    }
}

/// Before `Unsafe.park`. Returns the recording's serial if the park was recorded.
#[inline]
pub fn before_park(jni: Jni<'_>, timeout: Timeout) -> Option<u64> {
    with_context(Site::Park, |context| {
        let actor = context.actor(jni, None)?;
        if actor.is_virtual {
            // The hook class has recorded this park, and now it turns out to keep its carrier.
            let blocker = blocker_of(context, jni, actor.thread).map(|(blocker, _)| blocker);
            cares_for(context, blocker.as_ref(), true).then_some(())?;
            let (time, lock) = (context.now(), blocker.map(|blocker| blocker.id()));
            context.record(time, actor.id, EventKind::Pinned { lock });
            return None;
        }
        park_begin(context, jni, actor, timeout).map(|()| context.recording.serial())
    })
}

#[inline]
pub fn after_park(jni: Jni<'_>, serial: u64) {
    with_context(Site::Park, |context| {
        let actor = context
            .actor(jni, None)
            .filter(|_| context.recording.serial() == serial)?;
        let (java, on) = (context.recording.vm.java, context.local.parking.on.take());
        let owned =
            (on.as_ref()).is_some_and(|on| on.is_timed && on.lock.owner(jni, java).is_some());
        park_end(context, jni, actor, on.as_ref().map(|on| &*on.lock), owned);
        Some(())
    });
}

pub fn before_virtual_park(jni: Jni<'_>, nanos: i64) {
    with_context(Site::Park, |context| {
        let actor = context.actor(jni, None)?;
        park_begin(
            context,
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
    with_context(Site::Park, |context| {
        let java = context.recording.vm.java;
        let thread = java.current_thread(jni)?;
        let (blocker, object) = blocker_of(context, jni, thread).unzip();
        cares_for(context, blocker.as_ref(), true).then_some(())?;
        let actor = context.actor(jni, Some(thread))?;
        let lock = match &blocker {
            Some(Blocker::Lock(lock)) => Some(&**lock),
            _ => None,
        };
        // SAFETY: it is the lock's object.
        let owner_of = |(lock, object): (&Lock, _)| unsafe { lock.owner_in(jni, java, object) };
        let owned = lock.zip(object).and_then(owner_of).is_some();
        park_end(context, jni, actor, lock, owned);
        if blocker.is_some() && lock.is_none() {
            context.note_handoff(actor);
        }
        Some(())
    });
}

/// Records an unpark. `wake` is called early, so that the stack is taken while the target wakes,
/// or not at all.
#[inline]
pub fn unpark(jni: Jni<'_>, target: JavaThread<'_>, is_virtual: bool, wake: impl FnOnce()) {
    with_context(Site::Park, |context| {
        let recording = context.recording;
        // Waking a carrier is the scheduler's doing.
        if !is_virtual
            && recording.registry.threads.has_carriers.load(Relaxed)
            && recording.vm.java.is_carrier(jni, target)
        {
            return None;
        }
        // Once awake, the target clears its blocker.
        let blocker = recording.vm.java.park_blocker(jni, target);
        if is_virtual && blocker.is_none() {
            return None;
        }
        // A carrier wakes threads too, as when its virtual thread ends. That has no thread or stack.
        let actor = context.actor(jni, None);
        (actor.is_some() || context.is_carrier()).then_some(())?;
        let time = context.now();
        context.untimed(wake);
        let blocker = blocker.and_then(|blocker| {
            context
                .local
                .locks
                .blocker(jni, &recording.registry, blocker)
        });
        let target = recording.vm.java.id(jni, target)?;
        // Without a blocker it may be a release whose successor has yet to park.
        if blocker.is_none() || cares_for(context, blocker.as_ref(), is_virtual) {
            if let (Some(actor), Some(Blocker::Condition(_) | Blocker::Idle(_))) = (actor, &blocker)
            {
                context.note_handoff(actor);
            }
            let stack = actor.and_then(|actor| context.stack(jni, actor));
            let kind = EventKind::Unpark {
                target,
                lock: blocker.map(|blocker| blocker.id()),
                stack,
            };
            context.record_event(Event {
                time,
                thread: actor.map(|actor| actor.id),
                kind,
            });
        }
        recording.prior_waits.end_park(context, target);
        Some(())
    });
}

/// The calling thread has moved `target` from a condition to the queue of `lock`.
pub fn signalled(jni: Jni<'_>, lock: Obj<'_>, target: JavaThread<'_>) {
    with_context(Site::Park, |context| {
        context.recording.records(Group::Idle).then_some(())?;
        let actor = context.actor(jni, None)?;
        let lock = context
            .local
            .locks
            .blocker(jni, &context.recording.registry, lock)?
            .id();
        let target = context.recording.vm.java.id(jni, target)?;
        let stack = context.stack(jni, actor);
        let time = context.now();
        context.note_handoff(actor);
        context.record(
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
