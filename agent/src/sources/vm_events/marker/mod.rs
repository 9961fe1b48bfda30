//! Connects the classes of the marker jar to the agent.
//!
//! A class calls its native methods only once we have bound them and set its flag, so it needs no
//! library and throws nothing without us. Each class loader's copy is bound by itself.

mod spans;

use std::ffi::CStr;
use std::sync::Mutex;

use jni_bridge::{Jni, Native, Obj, Result, Weak};

use crate::fault::{Site, fenced};
use crate::gate;
use crate::sources::hooks;
use crate::sync::locked;

/// The classes whose flag is set, and the flag's name.
static FLAGGED: Mutex<Vec<(Weak, &CStr)>> = Mutex::new(Vec::new());

pub(super) fn bind_if_marker_class(jni: Jni<'_>, class: Obj<'_>, name: &str) {
    let marker = Native {
        name: c"record",
        signature: c"(Ljava/lang/String;)V",
        function: record as *const _,
    };
    // A class of such a name without our members is not ours, and is left alone.
    let _ = match name {
        "evtrace.Trace" => bind(jni, class, c"bound", &[marker]),
        "evtrace.internal.Spans" => bind(jni, class, c"recording", &spans::natives()),
        _ => Ok(()),
    };
}

/// Makes a marker or a span cost no more than a field read again.
pub(super) fn clear_flags(jni: Jni<'_>) {
    let flagged = std::mem::take(&mut *locked(&FLAGGED));
    for (class, flag) in flagged {
        jni.scope(|jni| set_flag(jni, class.upgrade(jni)?, flag, false).ok());
    }
}

fn bind(jni: Jni<'_>, class: Obj<'_>, flag: &'static CStr, natives: &[Native<'_>]) -> Result<()> {
    // SAFETY: each of our functions takes what a native method of its signature is passed.
    unsafe { jni.register_natives(class, natives) }?;
    set_flag(jni, class, flag, true)?;
    let weak = Weak::new(jni, class)?;
    let mut flagged = std::mem::take(&mut *locked(&FLAGGED));
    flagged.retain(|(class, _)| !class.is_cleared(jni));
    flagged.push((weak, flag));
    locked(&FLAGGED).append(&mut flagged);
    Ok(())
}

fn set_flag(jni: Jni<'_>, class: Obj<'_>, name: &CStr, value: bool) -> Result<()> {
    // SAFETY: `class` is a class.
    let flag = unsafe { jni.static_field(class, name, c"Z") }?;
    // SAFETY: the field is a static `boolean` of this class.
    unsafe { jni.set_static_bool(class, flag, value) };
    Ok(())
}

extern "system" fn record(jni: Jni<'_>, _class: Obj<'_>, name: Option<Obj<'_>>) {
    if gate::is_open() {
        fenced(Site::Thread, || {
            // SAFETY: the parameter's type.
            hooks::marker(Some(jni), &unsafe { jni.text(name?) }.ok()?);
            Some(())
        });
    }
}
