//! Monitors: contended entry and `wait`.
//!
//! The stack is taken before the thread has the monitor. `entered` runs with it held, so it does as
//! little as it can. On JDK 25 a virtual thread may end on one carrier the wait that it began on
//! another, so what a carrier remembers is only ever a shortcut.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use evtrace_format::{EventKind, LockKind, MonitorUse, Nanos, StackId, WaitFlags};

use jni_bridge::{Jni, Obj};

use super::release;
use crate::context::class_waiters::Stage;
use crate::context::prior_waits::Wait;
use crate::context::{Actor, Blocking, Context, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::registry::locks::Lock;

/// How many threads' lock stacks a blocking thread searches for an owner that its monitor does not
/// name. Each takes a system call; the sampler searches the rest.
const LOCK_STACKS_SEARCHED: usize = 64;

/// `stack` tells the JVM's own lock on a class's initialization from the application's arrays.
fn monitor_of<'c>(
    context: &'c mut Context<'_>,
    jni: Jni<'_>,
    object: Obj<'_>,
    stack: Option<StackId>,
) -> Option<&'c Arc<Lock>> {
    let recording = context.recording;
    let is_class_init = || {
        let stack = stack.and_then(|stack| recording.registry.catalog.stack_of(stack));
        let top = stack.as_ref().and_then(|stack| stack.frames.first());
        top.is_some_and(|(method, bci)| {
            method.frame(*bci).monitor == MonitorUse::None
                && method.class.definition.name != "java.lang.Object"
        })
    };
    context.local.locks.monitor(jni, object, || {
        recording.registry.monitor_lock(jni, object, is_class_init)
    })
}

/// The monitor of `object`, only if some thread has waited for it or on it.
pub(super) fn known_monitor<'c>(
    context: &'c mut Context<'_>,
    jni: Jni<'_>,
    object: Obj<'_>,
) -> Option<&'c Arc<Lock>> {
    let recording = context.recording;
    context.local.locks.monitor(jni, object, || {
        recording
            .registry
            .tagged(object)
            .and_then(|_| recording.registry.monitor_lock(jni, object, || false))
    })
}

fn pinned(context: &Context<'_>, actor: Actor<'_>) -> WaitFlags {
    WaitFlags::NONE.with(
        WaitFlags::PINNED,
        actor.is_virtual && context.recording.vm.jvm.capabilities.pins_at_monitors,
    )
}

/// Whether the actor may unmount at this lock, and get it without a `MonitorContendedEntered`.
/// Such a wait is ended like one from before the recording.
fn may_end_unannounced(context: &Context<'_>, actor: Actor<'_>, lock: &Lock) -> bool {
    let unmounts = actor.is_virtual && !context.recording.vm.jvm.capabilities.pins_at_classes;
    unmounts && lock.kind == LockKind::ClassInit
}

pub fn enter(jni: Jni<'_>, thread: JavaThread<'_>, object: Obj<'_>) {
    with_context(Site::Monitor, |context| {
        let (recording, actor) = (context.recording, context.actor(jni, Some(thread))?);
        let time = context.now();
        let blocking = recording
            .vm
            .monitors
            .zip(context.vm_thread(jni))
            .and_then(|(monitors, me)| monitors.blocking(me));
        let owner = blocking.and_then(|(monitor, owner)| {
            recording
                .registry
                .id_of_owner(monitor, owner, LOCK_STACKS_SEARCHED)
        });
        let stack = context.stack(jni, actor);
        let lock = monitor_of(context, jni, object, stack)?.clone();
        if let Some((monitor, _)) = blocking {
            lock.set_monitor(monitor);
        }
        if may_end_unannounced(context, actor, &lock) {
            (recording.prior_waits).add_virtual(actor.id, Wait::Enter(lock.id));
            recording.class_waiters.add(jni, thread, Stage::Entering);
        } else if actor.is_virtual {
            lock.begin_wait(&recording.registry.locks);
            recording.registry.threads.swap_reentering(actor.id, false);
            recording.registry.locks.virtual_waits.add(&lock);
        } else {
            lock.begin_wait(&recording.registry.locks);
            if recording.vm.jvm.capabilities.notes_spinning
                && let Some(me) = context.vm_thread(jni)
            {
                recording.registry.locks.contenders.add(actor.id, me);
            }
        }
        let me = context.vm_thread(jni);
        let monitor = me.and_then(|me| me.pending_monitor());
        // A thread comes here from `wait` after a timeout, and from JDK 27 on also after `notify`.
        let is_reentry = monitor.is_some() && monitor == me.and_then(|me| me.waiting_monitor());
        context.record(
            time,
            actor.id,
            EventKind::MonitorEnter {
                lock: lock.id,
                stack,
                owner,
                flags: pinned(context, actor).with(WaitFlags::REENTRY, is_reentry),
            },
        );
        context.local.blocking = Blocking::Entering {
            thread: actor.id,
            lock,
            monitor,
            slept: false,
        };
        Some(())
    });
}

pub fn entered(jni: Jni<'_>, thread: JavaThread<'_>, object: Obj<'_>) {
    with_context(Site::Monitor, |context| {
        let actor = context.actor(jni, Some(thread))?;
        let time = context.now();
        let (lock, slept) = match std::mem::take(&mut context.local.blocking) {
            Blocking::Entering {
                thread,
                lock,
                monitor,
                slept,
            } if !actor.is_virtual && thread == actor.id => (
                lock,
                (monitor.is_some() && release::is_hooked()).then_some(slept),
            ),
            _ if actor.is_virtual => (known_monitor(context, jni, object)?.clone(), None),
            // The wait began before the recording.
            _ => return None,
        };
        // Finding the actor has ended such a wait.
        (!may_end_unannounced(context, actor, &lock)).then_some(())?;
        // JDK 25 also posts this when a virtual thread has the monitor back after `Object.wait`.
        if !(actor.is_virtual
            && context
                .recording
                .registry
                .threads
                .swap_reentering(actor.id, false))
        {
            lock.end_wait();
        }
        context.record(
            time,
            actor.id,
            EventKind::MonitorEntered {
                lock: lock.id,
                slept,
            },
        );
        Some(())
    });
}

pub fn wait(jni: Jni<'_>, thread: JavaThread<'_>, object: Obj<'_>, timeout_ms: i64) {
    with_context(Site::Monitor, |context| {
        let actor = context.actor(jni, Some(thread))?;
        // In either case Java throws, and no end is announced.
        let timeout = Nanos(u64::try_from(timeout_ms).ok()?.saturating_mul(1_000_000));
        (context.recording.vm.jvm.holds_lock(jni, object) != Some(false)).then_some(())?;
        let stack = context.stack(jni, actor);
        let lock = monitor_of(context, jni, object, stack)?;
        lock.is_all_notified.store(false, Relaxed);
        let lock = lock.id;
        // Last, since the monitor is held until the callback returns.
        let time = context.now();
        context.record(
            time,
            actor.id,
            EventKind::MonitorWait {
                lock,
                stack,
                timeout,
                flags: pinned(context, actor),
            },
        );
        context.local.blocking = Blocking::Waiting {
            thread: actor.id,
            lock,
            stack,
        };
        Some(())
    });
}

pub fn waited(jni: Jni<'_>, thread: JavaThread<'_>, object: Obj<'_>, timed_out: bool) {
    with_context(Site::Monitor, |context| {
        let actor = context.actor(jni, Some(thread))?;
        let time = context.now();
        let stack = match std::mem::take(&mut context.local.blocking) {
            Blocking::Waiting { thread, stack, .. } if thread == actor.id => stack,
            _ if actor.is_virtual => None,
            // The wait began before the recording, or was the JVM's own.
            _ => return None,
        };
        let lock = known_monitor(context, jni, object)?.clone();
        context.record(
            time,
            actor.id,
            EventKind::MonitorWaited {
                lock: lock.id,
                timed_out,
            },
        );
        if actor.is_virtual {
            context.note_handoff(actor);
            context
                .recording
                .registry
                .threads
                .swap_reentering(actor.id, true);
        }
        let monitor = context.vm_thread(jni)?.waiting_monitor()?;
        // Within the VM, where it may be needed, it could not be taken.
        let stack = stack
            .filter(|stack| context.recording.registry.catalog.is_current(stack.get()))
            .or_else(|| context.stack(jni, actor));
        context.local.blocking = Blocking::Reentering {
            thread: actor.id,
            lock,
            monitor,
            stack,
        };
        Some(())
    });
}
