//! Finds virtual threads that no probe has seen. JVMTI lists none, and both ways here are slow.

mod scheduler;

use std::ffi::{CStr, c_void};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use evtrace_hotspot::ThreadAddress;
use jni_bridge::{Jni, Jvmti, Obj};
use once_cell::sync::OnceCell;

pub use scheduler::{Queues, Scheduler};

use super::{Java, JavaThread};

/// Listing allocates on the Java heap, so a container with more threads than this is passed over.
const MOST_LISTED: i64 = 20_000;

/// JDK 25's `VirtualThread-unblocker`, which a release wakes for an unmounted successor.
static UNBLOCKER: AtomicUsize = AtomicUsize::new(0);

/// Learns of a platform thread, in case it is the unblocker.
pub fn meet_platform_thread(name: &str, address: ThreadAddress) {
    if name == "VirtualThread-unblocker" {
        UNBLOCKER.store(address.0, Relaxed);
    }
}

#[inline]
pub fn is_unblocker(address: ThreadAddress) -> bool {
    address.0 == UNBLOCKER.load(Relaxed)
}

/// The virtual thread that is mounted on `carrier`.
pub fn mounted_on<'a>(
    _jni: Jni<'a>,
    jvmti: Jvmti,
    carrier: JavaThread<'_>,
) -> Option<JavaThread<'a>> {
    type GetVirtualThread =
        for<'a, 'b> unsafe extern "C" fn(Jvmti, Obj<'b>, *mut Option<Obj<'a>>) -> u32;
    static FUNCTION: OnceCell<Option<GetVirtualThread>> = OnceCell::new();
    let function = FUNCTION.get_or_init(|| {
        let address = jvmti.extension("com.sun.hotspot.functions.GetVirtualThread")?;
        // SAFETY: the signature that the extension declares.
        Some(unsafe { mem::transmute::<*const c_void, GetVirtualThread>(address) })
    });
    let mut mounted = None;
    // SAFETY: it writes one local reference, or nothing.
    unsafe { (*function)?(jvmti, carrier.object(), &raw mut mounted) };
    // SAFETY: that reference is to a thread.
    Some(unsafe { JavaThread::new(mounted?) })
}

/// Visits the virtual threads that the JDK tracks for thread dumps. Returns whether that was all.
pub fn for_each(
    jni: Jni<'_>,
    java: &Java,
    mut visit: impl for<'a> FnMut(Jni<'a>, JavaThread<'a>) + Send,
) -> bool {
    jni.scope(|jni| {
        let containers = jni.find_class(c"jdk/internal/vm/ThreadContainers").ok()?;
        // SAFETY: `containers` is a class.
        let root = unsafe {
            jni.static_method(containers, c"root", c"()Ljdk/internal/vm/ThreadContainer;")
        }
        .ok()?;
        // SAFETY: a static method of it that takes nothing.
        let root = unsafe { jni.call_static_object(containers, root, &[]) }.ok()??;
        visit_container(jni, java, root, &mut visit)
    })
    .is_some()
}

fn visit_container(
    jni: Jni<'_>,
    java: &Java,
    container: Obj<'_>,
    visit: &mut (dyn for<'a> FnMut(Jni<'a>, JavaThread<'a>) + Send),
) -> Option<()> {
    let class = jni.class_of(container)?;
    // SAFETY: `class` is a class.
    let count = unsafe { jni.method(class, c"threadCount", c"()J") }.ok()?;
    // SAFETY: a method of the container that takes nothing.
    let mut is_whole = unsafe { jni.call_long(container, count, &[]) }.ok()? <= MOST_LISTED;
    if is_whole {
        for_each_in_stream(jni, container, c"threads", |jni, thread| {
            java.as_thread(jni, thread)
                .filter(|&thread| java.is_virtual(jni, thread))
                .inspect(|&thread| visit(jni, thread));
        })?;
    }
    for_each_in_stream(jni, container, c"children", |jni, child| {
        is_whole &= visit_container(jni, java, child, visit).is_some()
    })?;
    is_whole.then_some(())
}

/// Visits the elements of the stream that `object.name()` returns.
fn for_each_in_stream(
    jni: Jni<'_>,
    object: Obj<'_>,
    name: &CStr,
    visit: impl for<'a> FnMut(Jni<'a>, Obj<'a>) + Send,
) -> Option<()> {
    let call = |object: Obj<'_>, name: &CStr, signature: &CStr| {
        // SAFETY: `class_of` gives a class.
        let method = unsafe { jni.method(jni.class_of(object)?, name, signature) }.ok()?;
        // SAFETY: a method of `object` that takes nothing and returns an object.
        unsafe { jni.call_object(object, method, &[]) }.ok()?
    };
    let array = call(
        call(object, name, c"()Ljava/util/stream/Stream;")?,
        c"toArray",
        c"()[Ljava/lang/Object;",
    )?;
    // SAFETY: the type that `toArray` returns.
    unsafe { jni.for_each_element(array, visit) };
    Some(())
}
