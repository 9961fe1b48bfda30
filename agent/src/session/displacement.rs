//! Notices when another tool has taken the place of one of our hooks. What we then fail to see would
//! pass for calm, so the trace has to say that the mechanism is off.

use jni_bridge::Jni;

use super::setup::Engaged;
use crate::sources::hooks::rebind::{self, Natives};
use crate::sources::hooks::{hook_class, release};
use crate::sources::sampler::signals;

/// Runs on the controller's thread, each second and at the end.
pub fn check(jni: Jni<'_>, engaged: &Engaged) {
    let jvm = engaged.recording.vm.jvm;
    let is_displaced = |natives| jni.scope(|jni| rebind::is_displaced(jni, natives));
    let hooks: [(&'static str, &str, &dyn Fn() -> bool); 7] = [
        ("parks", "Unsafe.park or unpark", &|| {
            is_displaced(Natives::Parks)
        }),
        ("notifications", "Object.notify or Thread.sleep", &|| {
            is_displaced(Natives::Idling)
        }),
        ("condition-signals", "Condition.signal", &|| {
            hook_class::CONDITIONS.is_undone(jni, jvm)
        }),
        ("virtual-threads", "LockSupport", &|| {
            hook_class::VIRTUAL_PARKS.is_undone(jni, jvm)
        }),
        ("virtual-sleeps", "VirtualThread", &|| {
            hook_class::VIRTUAL_SLEEPS.is_undone(jni, jvm)
        }),
        ("release-hook", "libjvm's imports", &release::is_displaced),
        ("signal-sampler", "SIGURG", &|| {
            engaged.has_signals && signals::is_displaced()
        }),
    ];
    for (name, hook, is_displaced) in hooks {
        let is_on = (engaged.mechanisms.iter()).any(|each| each.name == name && each.off.is_none());
        if is_on && is_displaced() {
            let text = format!(
                "Another tool has displaced the hook on {hook}; what it would have seen is missing."
            );
            engaged.recording.outbox.switch_off(name, text);
        }
    }
}
