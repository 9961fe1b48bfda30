//! The lives of threads: start, end, renames, interrupts and sleeps.

use evtrace_control::options::Group;
use evtrace_format::{EventKind, Nanos, ThreadId};
use jni_bridge::Jni;

use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::probe::{Probe, probe};

pub fn start(jni: Jni<'_>, thread: JavaThread<'_>) {
    probe(Site::Thread, |probe| {
        probe.begin_life();
        probe.actor(jni, Some(thread)).map(drop)
    });
}

pub fn end(jni: Jni<'_>, thread: JavaThread<'_>) {
    probe(Site::Thread, |probe| {
        // A thread that the recording has not met yet gets its start first.
        let me = probe.register(jni, thread);
        probe.end_life();
        let me = me?;
        probe.recording.inherited.end(probe, me.id);
        probe.check_name(jni, me.id);
        probe.retire(me.id)
    });
}

impl Probe<'_> {
    /// Records a platform thread's new name, if it has one.
    pub fn check_name(&mut self, jni: Jni<'_>, id: ThreadId) -> Option<()> {
        let thread = self
            .recording
            .threads
            .platform(id)
            .filter(|_| self.recording.records(Group::Thread))?;
        self.rename(&thread, self.recording.java.name(jni, thread.thread())?)
    }

    /// Records a platform thread's end, unless that has been done.
    pub fn retire(&mut self, id: ThreadId) -> Option<()> {
        self.recording.threads.remove(id)?;
        self.recording.catalog.retire_thread(id);
        let time = self.now();
        self.recording
            .records(Group::Thread)
            .then(|| self.record(time, id, EventKind::ThreadExit))
    }
}

/// `Thread.setName` has stored the name. From JDK 21 it comes here only for the calling thread.
pub fn renamed(jni: Jni<'_>, thread: JavaThread<'_>) {
    probe(Site::Thread, |probe| {
        probe.check_name(jni, probe.recording.java.id(jni, thread)?)
    });
}

pub fn before_interrupt(jni: Jni<'_>, target: JavaThread<'_>) {
    probe(Site::Thread, |probe| {
        let java = probe.recording.java;
        (probe.recording.records(Group::Thread) && !java.is_carrier(jni, target)).then_some(())?;
        let (actor, target) = (probe.actor(jni, None)?, java.id(jni, target)?);
        let time = probe.now();
        probe.record(time, actor.id, EventKind::ThreadInterrupt { target });
        Some(())
    });
}

/// Returns the recording's serial and the thread if the sleep was recorded.
pub fn before_sleep(jni: Jni<'_>, timeout: Nanos) -> Option<(u64, ThreadId)> {
    probe(Site::Thread, |probe| {
        probe.recording.records(Group::Idle).then_some(())?;
        let actor = probe.actor(jni, None)?;
        let time = probe.now();
        let stack = probe.stack(jni, actor);
        probe.record(time, actor.id, EventKind::SleepBegin { stack, timeout });
        Some((probe.recording.serial, actor.id))
    })
}

/// Calls no JNI, since an `InterruptedException` may be pending.
pub fn after_sleep((serial, thread): (u64, ThreadId)) {
    probe(Site::Thread, |probe| {
        let time = probe.now();
        (probe.recording.serial == serial).then(|| probe.record(time, thread, EventKind::SleepEnd))
    });
}
