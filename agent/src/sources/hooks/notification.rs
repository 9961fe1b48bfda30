//! `notify` and `notifyAll`.
//!
//! Some libraries send fifty for each wait, with a lock held, so those that nobody waits for are
//! sorted out before any probe. From JDK 21 on, a probe's look at the object's tag would also give it a
//! hash, and might inflate its monitor.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use evtrace_format::EventKind;
use evtrace_hotspot::{Monitors, Threads};
use jni_bridge::{Jni, Obj};

use super::monitor::known_monitor;
use crate::context::with_context;
use crate::fault::Site;
use crate::jvm::Jvm;

static READS_HEADERS: AtomicBool = AtomicBool::new(false);

/// Says whether the recording that begins lets these hooks read the VM's monitors.
pub fn allow_reading_headers(is_allowed: bool) {
    READS_HEADERS.store(is_allowed, Relaxed);
}

#[inline]
fn layouts(jvm: &Jvm) -> Option<(&Threads, &Monitors)> {
    let internals = (jvm.known_internals()).filter(|_| READS_HEADERS.load(Relaxed))?;
    let threads = internals.threads.as_ref().ok()?;
    Some((threads, internals.monitors.as_ref().ok()?))
}

/// Sends a notification, and records it if a thread may be waiting for it.
///
/// # Safety
/// `original` notifies `object`, and `header` reads that object's first word.
#[inline]
pub(super) unsafe fn send(
    jni: Jni<'_>,
    jvm: &Jvm,
    object: Obj<'_>,
    all: bool,
    header: impl FnOnce() -> Option<usize>,
    original: impl FnOnce(),
) {
    let layouts = layouts(jvm);
    let succeeds = || {
        original();
        // SAFETY: `jni` is this thread's.
        let me = layouts.map(|(threads, _)| unsafe { threads.current(jni.as_raw().cast()) });
        let has_thrown = me.and_then(|me| me.has_exception());
        !has_thrown.unwrap_or_else(|| jni.has_exception())
    };
    let look = || Some((layouts?.1, header()?));
    if jvm.capabilities.wakes_at_notify {
        // The probe encloses the call. So its event precedes the waiter's, and the hook on the
        // wake-up does not take that for a release.
        let mut pending = Some(succeeds);
        let mut send_once = || pending.take().is_some_and(|succeeds| succeeds());
        if look().is_none_or(|(monitors, header)| monitors.may_be_inflated(header)) {
            record(jni, object, all, &mut send_once);
        }
        send_once();
    } else if succeeds()
        // SAFETY: the JVM has not thrown, so this thread holds the monitor.
        && look().is_none_or(|(monitors, header)| unsafe { monitors.may_have_waiting(header) })
    {
        record(jni, object, all, &mut || true);
    }
}

/// Records a notification if it `succeeds`, unless nobody has waited since the last `notifyAll`.
fn record(jni: Jni<'_>, object: Obj<'_>, all: bool, succeeds: &mut dyn FnMut() -> bool) {
    with_context(Site::Monitor, |context| {
        let lock = known_monitor(context, jni, object)?;
        let lock = (!lock.is_all_notified.load(Relaxed)).then(|| lock.clone())?;
        let actor = context.actor(jni, None)?;
        let stack = context.stack(jni, actor);
        let time = context.now();
        context.untimed(succeeds).then_some(())?;
        lock.is_all_notified.store(all, Relaxed);
        context.note_handoff(actor);
        let lock = lock.id;
        context.record(
            time,
            actor.id,
            EventKind::MonitorNotify { lock, stack, all },
        );
        Some(())
    });
}
