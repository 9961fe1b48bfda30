//! Trials of HotSpot's internals: each sets up what it knows the answer to, and reads that back.
//!
//! They run on the controller's own thread and objects. A layout that has changed fails its trial, so
//! no release needs to be known by its number.

use evtrace_hotspot::{
    CallFrame, CallTracer, CurrentThread, Frames, Heap, Monitors, Peek, Threads, Unsupported,
};
use jni_bridge::{Error, Event, Jni, Weak};

use super::{Java, Jvm, boot_caller};

/// A collection or a deoptimization can spoil an attempt. No number of them passes a wrong layout.
const ATTEMPTS: usize = 5;
/// More than [`boot_caller`] puts on the stack.
const FRAMES: usize = 8;

fn passes(failure: &str, mut attempt: impl FnMut() -> Option<bool>) -> Result<(), Unsupported> {
    Unsupported::unless((0..ATTEMPTS).any(|_| attempt() == Some(true)), failure)
}

/// Reads the current thread's id and name both ways.
pub fn heap(jni: Jni<'_>, java: &Java, heap: &Heap) -> Result<(), Unsupported> {
    passes("objects are not laid out as expected", || {
        let (thread, name_field) = (java.current_thread(jni)?, java.thread_name?);
        let id = java.id(jni, thread)?.get();
        // SAFETY: an object field of `Thread`.
        let name = Weak::new(jni, unsafe { jni.get_object(thread.object(), name_field) }?).ok()?;
        let thread = Weak::new(jni, thread.object()).ok()?;
        let object = heap.resolve(thread.handle())?;
        let same_name =
            heap.object(object, java.place_of(name_field)?)? == heap.resolve(name.handle())?;
        Some(same_name && heap.long(object, java.place_of(java.thread_id)?)? == id)
    })
}

/// Takes a monitor through JNI, which inflates it, and finds that monitor owned by this thread.
pub fn monitors(
    jni: Jni<'_>,
    jvm: &Jvm,
    (peek, threads): (&Peek, &Threads),
    monitors: &mut Monitors,
) -> Result<(), Unsupported> {
    passes("monitors are not laid out as expected", || {
        let java = jvm.java(jni).ok()?;
        let id = java.id(jni, java.current_thread(jni)?)?.get();
        let memory = java.memory.as_ref()?;
        let object = jni.new_string("evtrace").ok()?;
        // SAFETY: `jni` is this thread's.
        let me = unsafe { threads.current(jni.as_raw().cast()) };
        let learn = || Some(monitors.learn(peek, me, id, memory.header(jni, object)?));
        jni.synchronized(object, learn).ok()?
    })
}

/// Walks some Java frames of this thread, and compares them with what JVMTI says.
pub fn frames(
    jni: Jni<'_>,
    jvm: &'static Jvm,
    (peek, threads): (&'static Peek, &'static Threads),
    frames: &'static Frames,
) -> Result<(), Unsupported> {
    passes("frames are not laid out as expected", || {
        below_java(jni, jvm, threads, |me, truth| {
            frames.walks_like(peek, me, truth)
        })
    })
}

/// The same for `AsyncGetCallTrace`, which works only while an environment has `ClassLoad` on. No
/// recording is under way, so that is off before and after.
pub fn tracer(
    jni: Jni<'_>,
    jvm: &'static Jvm,
    threads: &'static Threads,
    tracer: &'static CallTracer,
) -> Result<(), Unsupported> {
    let _ = jvm.jvmti.set_event(Event::ClassLoad, true);
    let outcome = passes("AsyncGetCallTrace gives wrong stacks", || {
        below_java(jni, jvm, threads, |me, truth| {
            let mut frames = [CallFrame::default(); FRAMES];
            let count = (tracer.at_anchor(me)).map_or(0, |at| tracer.decode(me, at, &mut frames));
            let method = |frame: &CallFrame| frame.method;
            frames[..count]
                .iter()
                .map(method)
                .eq(truth.iter().map(method))
        })
    });
    let _ = jvm.jvmti.set_event(Event::ClassLoad, false);
    outcome
}

/// Runs `agrees` with Java frames on this thread's stack, and gives it those frames.
fn below_java(
    jni: Jni<'_>,
    jvm: &'static Jvm,
    threads: &'static Threads,
    agrees: impl FnOnce(CurrentThread<'_>, &[CallFrame]) -> bool + Send + 'static,
) -> Option<bool> {
    let job = move |jni: Jni<'_>| {
        let me = jvm.java(jni)?.current_thread(jni).map(|me| me.object());
        let truth = jvm.jvmti.stack_trace(me, FRAMES)?;
        let truth = truth.iter().map(|frame| CallFrame {
            bci: frame.location as i32,
            method: frame.method.0,
        });
        let truth: Vec<_> = truth.collect();
        // SAFETY: `jni` is this thread's.
        let me = unsafe { threads.current(jni.as_raw().cast()) };
        let agrees = !truth.is_empty() && agrees(me, &truth);
        agrees.then_some(()).ok_or(Error::Threw("a trial"))
    };
    Some(jni.scope(|jni| boot_caller::run(jni, jvm, job).is_ok()))
}
