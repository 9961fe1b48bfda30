//! Runs native code below a caller of the boot loader.
//!
//! JDK 17 and later warn on stdout when `RegisterNatives` changes a class of the JDK, unless the
//! second Java frame on the stack is the boot loader's. A class of our own could supply the frames,
//! but a JVM that writes an archive would warn of that class. `Object.wait(long, int)` has them too,
//! and JVMTI calls us from within it. Only the controller comes here.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jni_bridge::{Arg, Error, Event, Jni, Result};

use super::Jvm;
use crate::fault::{Site, fenced};
use crate::sync::locked;

type Job = Box<dyn FnOnce(Jni<'_>) + Send>;

/// The `JNIEnv` of the thread whose next wait is to run the job.
static CALLER: AtomicUsize = AtomicUsize::new(0);
static JOB: Mutex<Option<Job>> = Mutex::new(None);

pub fn run(
    jni: Jni<'_>,
    jvm: &Jvm,
    job: impl FnOnce(Jni<'_>) -> Result<()> + Send + 'static,
) -> Result<()> {
    let (java, (done, outcome)) = (jvm.java(jni)?, crossbeam_channel::bounded(1));
    let me = java
        .current_thread(jni)
        .ok_or(Error::Threw("currentThread"))?
        .object();
    let object = jni.new_string("evtrace")?;
    // SAFETY: `find_class` gives a class.
    let method =
        |class, name, signature| unsafe { jni.method(jni.find_class(class)?, name, signature) };
    let wait = method(c"java/lang/Object", c"wait", c"(JI)V")?;
    let interrupt = method(c"java/lang/Thread", c"interrupt", c"()V")?;

    *locked(&JOB) = Some(Box::new(move |jni| drop(done.send(job(jni)))));
    jvm.jvmti
        .set_event_for(Some(me), Event::MonitorWait, true)?;
    CALLER.store(jni.as_raw() as usize, Relaxed);
    let _ = jni.synchronized(object, || {
        // The wait then ends as soon as it has been announced, and clears the interrupt.
        // SAFETY: a method of the thread that takes nothing.
        let _ = unsafe { jni.call_void(me, interrupt, &[]) };
        // SAFETY: a method of any object, which takes a `long` and an `int`.
        unsafe { jni.call_void(object, wait, &[Arg::Long(1), Arg::Int(0)]) }
    });
    CALLER.store(0, Relaxed);
    jvm.jvmti
        .set_event_for(Some(me), Event::MonitorWait, false)?;
    outcome
        .try_recv()
        .unwrap_or(Err(Error::Threw("Object.wait")))
}

/// Call for each `MonitorWait`. Returns whether that wait was ours.
#[inline]
pub fn on_wait(jni: Jni<'_>) -> bool {
    let is_ours = CALLER.load(Relaxed) == jni.as_raw() as usize;
    if is_ours {
        fenced(Site::Session, || {
            let job = locked(&JOB).take()?;
            jni.scope(job);
            Some(())
        });
    }
    is_ours
}
