//! Virtual threads that no probe has seen: how to find them, and what can be known of them.

mod listing;
mod member;
mod scheduler;
mod waits;

use std::ffi::c_void;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use evtrace_hotspot::ThreadAddress;
use jni_bridge::{Jni, Jvmti, Obj};
use once_cell::sync::OnceCell;

pub use listing::{exist, for_each};
pub use scheduler::{Queues, Scheduler};
pub use waits::{Inspector, Waiting, monitors_of};

use super::JavaThread;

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
