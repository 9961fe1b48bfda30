//! The lives of threads: start, end, renames, interrupts and sleeps.

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind, Nanos, ThreadId, WaitFlags};
use jni_bridge::Jni;

use crate::context::class_waiters::Stage;
use crate::context::{Context, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;

pub fn start(jni: Jni<'_>, thread: JavaThread<'_>) {
    with_context(Site::Thread, |context| {
        context.begin_life();
        context.actor(jni, Some(thread));
        let first_carrier = &context.recording.first_carrier;
        (context.is_carrier()).then(|| context.untimed(|| first_carrier.arrive()))
    });
}

pub fn end(jni: Jni<'_>, thread: JavaThread<'_>) {
    with_context(Site::Thread, |context| {
        // The JVM also announces the end of a thread within `System.exit`, which keeps its locks.
        let frames = context.recording.vm.jvmti.stack_trace(None, 1);
        frames.unwrap_or_default().is_empty().then_some(())?;
        // A thread that the recording has not met yet gets its start first.
        let me = context.announce_platform(jni, thread, None);
        context.end_life();
        let me = me?;
        context.recording.prior_waits.end(context, me.id);
        context.check_name(jni, me.id);
        context.retire(me.id)
    });
}

/// `Thread.setName` has stored the name. From JDK 21 it comes here only for the calling thread.
pub fn renamed(jni: Jni<'_>, thread: JavaThread<'_>) {
    with_context(Site::Thread, |context| {
        context.check_name(jni, context.recording.vm.java.id(jni, thread)?)
    });
}

pub fn before_start(jni: Jni<'_>, target: JavaThread<'_>) {
    with_context(Site::Thread, |context| {
        let recording = context.recording;
        (recording.records(Group::Thread) && !recording.vm.java.is_carrier(jni, target))
            .then_some(())?;
        let actor = context.actor(jni, None)?;
        // The writer may need the name before the thread runs, and the start may fail.
        let target = recording.registry.name_absent(jni, target)?;
        let time = context.now();
        context.record(time, actor.id, EventKind::ThreadFork { target });
        Some(())
    });
}

pub fn before_interrupt(jni: Jni<'_>, target: JavaThread<'_>) {
    with_context(Site::Thread, |context| {
        let java = context.recording.vm.java;
        (context.recording.records(Group::Thread) && !java.is_carrier(jni, target)).then_some(())?;
        let (actor, target) = (context.actor(jni, None)?, java.id(jni, target)?);
        let time = context.now();
        context.record(time, actor.id, EventKind::ThreadInterrupt { target });
        Some(())
    });
}

/// Returns the recording's serial and the thread if the sleep was recorded.
pub fn before_sleep(jni: Jni<'_>, timeout: Nanos) -> Option<(u64, ThreadId)> {
    with_context(Site::Thread, |context| {
        context.recording.records(Group::Idle).then_some(())?;
        Some((
            context.recording.serial(),
            begin_sleep(context, jni, timeout)?,
        ))
    })
}

fn begin_sleep(context: &mut Context<'_>, jni: Jni<'_>, timeout: Nanos) -> Option<ThreadId> {
    let actor = context.actor(jni, None)?;
    let time = context.now();
    let stack = context.stack(jni, actor);
    context.record(time, actor.id, EventKind::SleepBegin { stack, timeout });
    Some(actor.id)
}

/// Calls no JNI, since an `InterruptedException` may be pending.
pub fn after_sleep((serial, thread): (u64, ThreadId)) {
    with_context(Site::Thread, |context| {
        let time = context.now();
        (context.recording.serial() == serial)
            .then(|| context.record(time, thread, EventKind::SleepEnd))
    });
}

/// Before a virtual thread parks to sleep.
pub fn before_virtual_sleep(jni: Jni<'_>, timeout: Nanos) {
    with_context(Site::Thread, |context| {
        context.recording.hears_virtual_rests().then_some(())?;
        begin_sleep(context, jni, timeout)
    });
}

/// The thread may be on another carrier by now.
pub fn after_virtual_sleep(jni: Jni<'_>) {
    with_context(Site::Thread, |context| {
        context.recording.hears_virtual_rests().then_some(())?;
        let actor = context.actor(jni, None)?;
        let time = context.now();
        context.record(time, actor.id, EventKind::SleepEnd);
        Some(())
    });
}

/// A virtual thread has unmounted to wait for a class's initialization.
pub fn awaits_class(
    context: &mut Context<'_>,
    jni: Jni<'_>,
    thread: JavaThread<'_>,
    flags: WaitFlags,
) {
    let recording = context.recording;
    if recording.hears_waits()
        && recording.records(Group::Monitor)
        && recording
            .class_waiters
            .add(jni, thread, Stage::Waiting(flags))
            .is_none()
    {
        let (time, thread) = (context.now(), recording.vm.java.id(jni, thread));
        let kind = EventKind::Lost {
            count: 1,
            until: time,
        };
        context.record_event(Event { time, thread, kind });
    }
}
