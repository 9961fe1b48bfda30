//! Threads that were waiting for a class's initialization when the recording began. They count as
//! runnable, so only the VM's own structures show them.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use evtrace_control::options::Group;
use evtrace_format::{EventKind, Nanos, WaitFlags};
use jni_bridge::Jni;

use crate::context::prior_waits::Wait;
use crate::context::{Context, Recording, with_context};
use crate::fault::Site;
use crate::jvm::virtual_threads;
use crate::registry::threads::PlatformThread;

pub fn adopt(jni: Jni<'_>, recording: &Recording, threads: &[Arc<PlatformThread>]) {
    for thread in threads.iter().filter(|_| recording.records(Group::Idle)) {
        if thread.is_carrier || !thread.has_spoken.load(SeqCst) {
            with_context(Site::Session, |context| {
                jni.scope(|jni| adopt_one(jni, context, thread))
            });
        }
    }
}

fn adopt_one(jni: Jni<'_>, context: &mut Context<'_>, platform: &PlatformThread) -> Option<()> {
    let (recording, registry) = (context.recording, &context.recording.registry);
    let (inside, address) = (recording.vm.inside?, platform.facts.as_ref()?.address);
    let monitor = inside.threads.waiting_monitor(inside.peek, address)?;
    let thread = match platform.is_carrier {
        true => virtual_threads::mounted_on(jni, recording.vm.jvmti, platform.thread())?,
        false => platform.thread(),
    };
    let state = recording.vm.jvmti.thread_state(thread.object()).ok()?;
    (!state.is_in_object_wait() && !state.is_blocked()).then_some(())?;
    let lock = registry
        .class_init(monitor, address)
        .filter(|lock| lock.knows_class())?;
    let id = context.mention(jni, thread)?;
    let kind = EventKind::MonitorWait {
        lock: lock.id,
        stack: registry.walk(jni, thread).map(|stack| stack.id),
        timeout: Nanos(0),
        flags: WaitFlags::ONGOING.with(WaitFlags::PINNED, platform.is_carrier),
    };
    lock.begin_wait(&registry.locks);
    recording
        .prior_waits
        .begin(context, id, Wait::Initialization(lock), kind);
    Some(())
}
