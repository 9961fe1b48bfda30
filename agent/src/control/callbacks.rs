//! Routes the events of the agent's main JVMTI environment.

use std::sync::Mutex;

use evtrace_format::EndReason;
use jni_bridge::{Events, Jni, Obj};

use crate::context::{with_context, with_recording};
use crate::fault::{self, Site, fenced};
use crate::jvm::boot_caller;
use crate::jvm::{JavaThread, Jvm};
use crate::registry::catalog::code_epoch;
use crate::session::{self, Plan};
use crate::sources::hooks::{monitor, thread};
use crate::sync::locked;

/// The recording asked for on the command line, until the JVM is ready for it.
pub static AT_LAUNCH: Mutex<Option<Plan>> = Mutex::new(None);

pub struct Callbacks;

/// Only for the `thread` parameter of a JVMTI callback.
fn event_thread(thread: Obj<'_>) -> JavaThread<'_> {
    // SAFETY: the specification's type for that parameter.
    unsafe { JavaThread::new(thread) }
}

// SAFETY: the collector's callbacks set a flag.
unsafe impl Events for Callbacks {
    fn vm_init(_: Jni<'_>) {
        fenced(Site::Control, || {
            let (jvm, plan) = (Jvm::get()?, locked(&AT_LAUNCH).take());
            if let Some(Err(error)) = plan.map(|plan| plan.start(jvm, false)) {
                fault::say(format!("nothing is traced: {error}"));
            }
            super::listen(jvm);
            Some(())
        });
    }

    fn vm_death(_: Jni<'_>) {
        fenced(Site::Control, || session::stop(EndReason::VmExit).ok());
    }

    fn thread_start(jni: Jni<'_>, started: Obj<'_>) {
        thread::start(jni, event_thread(started));
    }

    fn thread_end(jni: Jni<'_>, ended: Obj<'_>) {
        thread::end(jni, event_thread(ended));
    }

    fn class_load(jni: Jni<'_>, _: Option<Obj<'_>>, class: Obj<'_>) {
        fenced(Site::Class, || {
            with_recording(|recording| recording.registry.arrivals.add(jni, class))
        });
    }

    fn class_prepare(jni: Jni<'_>, _: Option<Obj<'_>>, class: Obj<'_>) {
        code_epoch::on_class_prepare();
        // Not in a probe: a probe's own call into Java may be what loads the class.
        fenced(Site::Class, || {
            with_recording(|recording| {
                // Again, since only now does it have methods to list.
                recording.registry.arrivals.add(jni, class);
                recording
                    .registry
                    .classes
                    .add(jni, recording.vm.jvmti, class)
            })?
        });
    }

    fn gc_start() {
        code_epoch::on_collection();
    }

    fn gc_finish() {
        code_epoch::on_collection();
    }

    fn data_dump_request() {
        with_context(Site::Thread, |context| {
            context.recording.deferred.request_dump();
            Some(())
        });
    }

    fn monitor_wait(jni: Jni<'_>, waiter: Obj<'_>, object: Obj<'_>, timeout_ms: i64) {
        if !boot_caller::on_wait(jni) {
            monitor::wait(jni, event_thread(waiter), object, timeout_ms);
        }
    }

    fn monitor_waited(jni: Jni<'_>, waiter: Obj<'_>, object: Obj<'_>, timed_out: bool) {
        monitor::waited(jni, event_thread(waiter), object, timed_out);
    }

    fn monitor_contended_enter(jni: Jni<'_>, waiter: Obj<'_>, object: Obj<'_>) {
        monitor::enter(jni, event_thread(waiter), object);
    }

    fn monitor_contended_entered(jni: Jni<'_>, waiter: Obj<'_>, object: Obj<'_>) {
        monitor::entered(jni, event_thread(waiter), object);
    }
}
