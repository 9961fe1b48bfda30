//! Connects `evtrace.Trace`, from the marker jar, to the agent.
//!
//! The class calls its native method only once we have bound it and set its flag, so it needs no
//! library and throws nothing without us. Each class loader's copy is bound by itself.

use jni_bridge::{Jni, Native, Obj, Result};

use crate::fault::{Site, fenced};
use crate::gate;
use crate::sources::hooks;

const CLASS: &str = "evtrace.Trace";

pub(super) fn bind_if_marker_class(jni: Jni<'_>, class: Obj<'_>, name: &str) {
    if name == CLASS {
        // A class of this name without our members is not ours, and is left alone.
        let _ = bind(jni, class);
    }
}

fn bind(jni: Jni<'_>, class: Obj<'_>) -> Result<()> {
    // SAFETY: `class` is a class.
    let flag = unsafe { jni.static_field(class, c"bound", c"Z") }?;
    let native = Native {
        name: c"record",
        signature: c"(Ljava/lang/String;)V",
        function: record as *const _,
    };
    // SAFETY: `record` takes what a native method of this signature is passed.
    unsafe { jni.register_natives(class, &[native]) }?;
    // SAFETY: the field is a static `boolean` of this class.
    unsafe { jni.set_static_bool(class, flag, true) };
    Ok(())
}

extern "system" fn record(jni: Jni<'_>, _class: Obj<'_>, name: Option<Obj<'_>>) {
    if gate::is_open() {
        fenced(Site::Thread, || {
            // SAFETY: the parameter's type.
            hooks::marker(jni, &unsafe { jni.text(name?) }.ok()?);
            Some(())
        });
    }
}
