//! What a sleep or a wake-up within the VM says about a monitor. The parent's rules hold here.

use std::mem;
use std::sync::Arc;

use evtrace_format::{Event, EventKind, LockId, Nanos, ThreadId, WaitFlags};
use evtrace_hotspot::{CallFrame, Caller, CurrentThread, MonitorOwner, Position};

use super::Shared;
use crate::context::deferred::imprecise_key;
use crate::context::{Blocking, Context};
use crate::registry::catalog::code_epoch;
use crate::registry::locks::Lock;

/// Sets a release's key apart from that of a stack which `GetStackTrace` decoded.
const KEY_SALT: u64 = 0x5eed << 48;

/// A sleep for a monitor. If JVMTI does not tell of it, `end` is recorded when it is over.
pub(super) struct Sleep {
    pub lock: LockId,
    /// With the recording's serial, the thread, and the lock whose waiter it was counted as.
    pub end: Option<(u64, ThreadId, EventKind, Arc<Lock>)>,
}

/// Which lock the thread is about to sleep for. What it remembers may be another virtual
/// thread's, or over, so it counts only if the VM agrees.
pub(super) fn fall_asleep(context: &mut Context<'_>, me: CurrentThread<'_>) -> Option<Sleep> {
    let is_me = |thread: &ThreadId| me.owner_id().is_none_or(|id| id == thread.get());
    match &mut context.local.blocking {
        Blocking::Entering {
            thread,
            lock,
            monitor,
            slept,
        } if is_me(thread) && *monitor == me.pending_monitor() => {
            let (thread, lock, is_first) = (*thread, lock.id, !mem::replace(slept, true));
            if is_first && context.is_carrier() {
                let time = context.now();
                context.record(time, thread, EventKind::Pinned { lock: Some(lock) });
            }
            Some(Sleep { lock, end: None })
        }
        Blocking::Waiting { thread, lock, .. }
            if is_me(thread) && me.waiting_monitor().is_some() =>
        {
            Some(Sleep {
                lock: *lock,
                end: None,
            })
        }
        Blocking::Reentering {
            thread,
            lock,
            monitor,
            stack,
        } if is_me(thread) && Some(*monitor) == me.waiting_monitor() => {
            let (thread, lock, stack) = (
                *thread,
                lock.clone(),
                stack.filter(|stack| context.recording.registry.catalog.is_current(stack.get())),
            );
            lock.set_monitor(*monitor);
            let flags = WaitFlags::REENTRY.with(WaitFlags::AGAIN, true);
            let time = context.now();
            context.record(
                time,
                thread,
                EventKind::MonitorEnter {
                    lock: lock.id,
                    stack,
                    owner: None,
                    flags,
                },
            );
            Some(sleep_unannounced(
                context,
                thread,
                EventKind::MonitorEntered {
                    lock: lock.id,
                    slept: Some(true),
                },
                lock,
            ))
        }
        Blocking::Nothing if !context.recording.hears_waits() => None,
        _ => wait_for_initialization(context, me),
    }
}

/// The one wait that JVMTI does not announce is for another thread to initialize a class.
fn wait_for_initialization(context: &mut Context<'_>, me: CurrentThread<'_>) -> Option<Sleep> {
    let monitor = me
        .waiting_monitor()
        .filter(|_| me.pending_monitor().is_none() && context.recording.hears_waits())?;
    let (thread, position) = (
        context.actor_in_vm(me)?,
        context.recording.vm.tracer?.at_anchor(me)?,
    );
    let lock = context
        .recording
        .registry
        .class_init(monitor, me.address())?;
    let kind = EventKind::MonitorWait {
        lock: lock.id,
        stack: None,
        timeout: Nanos(0),
        flags: WaitFlags::NONE,
    };
    let event = Event {
        time: context.now(),
        thread: Some(thread),
        kind,
    };
    context.note_activity(&event);
    record_with_stack(context, event, me, position, None);
    Some(sleep_unannounced(
        context,
        thread,
        EventKind::MonitorWaited {
            lock: lock.id,
            timed_out: false,
        },
        lock,
    ))
}

fn sleep_unannounced(
    context: &Context<'_>,
    thread: ThreadId,
    end: EventKind,
    lock: Arc<Lock>,
) -> Sleep {
    lock.begin_wait(&context.recording.registry.locks);
    Sleep {
        lock: lock.id,
        end: Some((context.recording.serial(), thread, end, lock)),
    }
}

/// The unblocker is not told which monitor was released. But that one has waiters and no owner,
/// so if just one is like that, it is known.
pub(super) fn only_free_monitor(context: &Context<'_>) -> Option<LockId> {
    let (monitors, inside) = context
        .recording
        .vm
        .monitors
        .zip(context.recording.vm.inside)?;
    context
        .recording
        .registry
        .locks
        .virtual_waits
        .only(|monitor| monitors.owner(inside.peek, monitor) == Some(MonitorOwner::Free))
}

pub(super) fn released(
    context: &mut Context<'_>,
    shared: &Shared,
    caller: Caller,
    time: Nanos,
    lock: LockId,
) -> Option<()> {
    let (recording, me) = (context.recording, shared.current_thread()?);
    // `MonitorWait` has told of this release.
    if me.waiting_monitor().is_some() {
        return None;
    }
    let tracer = recording.vm.tracer?;
    let (position, thread) = (tracer.at_release(me, caller)?, context.actor_in_vm(me)?);
    // Compiled code may have lost the debug information here. The controller clears this doubt if the
    // frames end at a release.
    let site = tracer.between_safepoints(position).map_or(0, |(id, pc)| {
        (id.wrapping_mul(0x9e37_79b9) ^ pc as u32).max(1)
    });
    let key = tracer
        .key(
            me,
            position,
            code_epoch::seed() ^ KEY_SALT,
            recording.depth() + 1,
        )
        .filter(|_| recording.trusts_frame_key());
    let cached = |key: Option<u64>| recording.registry.catalog.cached(key?);
    let (stack, uncertain_site) = match cached(key) {
        Some(stack) => (Some(stack), 0),
        None => (cached(key.map(imprecise_key)), site),
    };
    let event = Event {
        time,
        thread: Some(thread),
        kind: EventKind::MonitorExit {
            lock,
            stack,
            uncertain_site,
        },
    };
    if stack.is_some() {
        context.count_hit();
        context.record_event(event);
    } else {
        record_with_stack(context, event, me, position, key);
    }
    Some(())
}

/// Has the controller name the stack and record the event. Failing that, it goes without a stack.
fn record_with_stack(
    context: &mut Context<'_>,
    event: Event,
    me: CurrentThread<'_>,
    position: Position,
    key: Option<u64>,
) {
    let recording = context.recording;
    if let Some(tracer) = recording.vm.tracer.filter(|_| recording.depth() > 0) {
        context.count_miss();
        let mut frames = vec![CallFrame::default(); recording.depth() + 1];
        let count = tracer.decode(me, position, &mut frames);
        frames.truncate(count);
        frames.shrink_to_fit();
        if count > 0 && recording.deferred.name(event, frames, key) {
            return;
        }
    }
    context.record_event(event);
}
