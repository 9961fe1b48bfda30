//! Tests whether calls of the JDK's native methods still reach our hooks, by making one. The JVM
//! does not tell to what a method is bound, and a tool that binds it may or may not call us in turn.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jni_bridge::{Arg, Error, Jni, Obj, Result};

/// The `JNIEnv` of the thread that is testing.
static CALLER: AtomicUsize = AtomicUsize::new(0);

/// Whether this call of a hook is only a test, which the hook then leaves at that.
#[inline]
pub(super) fn answer(jni: Jni<'_>) -> bool {
    let is_ping = CALLER.load(Relaxed) == jni.as_raw() as usize;
    if is_ping {
        CALLER.store(0, Relaxed);
    }
    is_ping
}

/// Whether `call` reaches a hook. It fails if the call did, and so proves nothing.
fn reaches_us(jni: Jni<'_>, call: impl FnOnce() -> Result<()>) -> Result<bool> {
    CALLER.store(jni.as_raw() as usize, Relaxed);
    let called = call();
    let was_answered = CALLER.swap(0, Relaxed) == 0;
    called.map(|()| was_answered)
}

/// # Safety
/// `method` is a static method of the class that takes `argument` and returns nothing.
unsafe fn ping_static(
    jni: Jni<'_>,
    class: &CStr,
    method: (&CStr, &CStr),
    argument: Arg<'_>,
) -> Result<bool> {
    let class = jni.find_class(class)?;
    // SAFETY: `class` is a class.
    let method = unsafe { jni.static_method(class, method.0, method.1) }?;
    // SAFETY: the caller's promise.
    reaches_us(jni, || unsafe {
        jni.call_static_void(class, method, &[argument])
    })
}

fn current_thread(jni: Jni<'_>) -> Result<Obj<'_>> {
    let class = jni.find_class(c"java/lang/Thread")?;
    // SAFETY: `class` is a class.
    let method = unsafe { jni.static_method(class, c"currentThread", c"()Ljava/lang/Thread;") }?;
    // SAFETY: a static method of it that takes nothing.
    unsafe { jni.call_static_object(class, method, &[]) }?.ok_or(Error::Threw("currentThread"))
}

pub(super) fn parks(jni: Jni<'_>) -> Result<bool> {
    let (class, me) = (
        c"java/util/concurrent/locks/LockSupport",
        current_thread(jni)?,
    );
    // SAFETY: the argument follows the descriptor.
    let parks = unsafe { ping_static(jni, class, (c"parkNanos", c"(J)V"), Arg::Long(1)) }?;
    // SAFETY: as above.
    let unparks = unsafe {
        ping_static(
            jni,
            class,
            (c"unpark", c"(Ljava/lang/Thread;)V"),
            Arg::Object(Some(me)),
        )
    }?;
    Ok(parks && unparks)
}

pub(super) fn idling(jni: Jni<'_>) -> Result<bool> {
    // SAFETY: the argument follows the descriptor.
    let mut all =
        unsafe { ping_static(jni, c"java/lang/Thread", (c"sleep", c"(J)V"), Arg::Long(0)) }?;
    let (class, object) = (jni.find_class(c"java/lang/Object")?, jni.new_string("")?);
    for name in [c"notify", c"notifyAll"] {
        // SAFETY: `class` is a class.
        let method = unsafe { jni.method(class, name, c"()V") }?;
        // SAFETY: a method of every object that takes nothing.
        let notify = || unsafe { jni.call_void(object, method, &[]) };
        // Any function but ours throws, since we do not hold the monitor.
        all &= reaches_us(jni, || notify().or(Ok(())))?;
    }
    Ok(all)
}
