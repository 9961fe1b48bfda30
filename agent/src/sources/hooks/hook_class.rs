//! The hook class, through which patched JDK classes tell us of signals and of virtual threads'
//! parks. A class is patched once and stays so; a flag in the hook class turns the hooks on and off.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use evtrace_class_file::hooks;
use jni_bridge::{ClassFile, Error, Global, Jni, Native, Obj, Result};
use once_cell::sync::OnceCell;

use super::park;
use super::rebind::{self, Natives};
use crate::jvm::{JavaThread, Jvm};

static CLASS: OnceCell<Global> = OnceCell::new();

/// Some classes that are patched together.
pub struct Patch {
    classes: &'static [&'static str],
    is_wanted: AtomicBool,
    has_failed: AtomicBool,
}

pub static CONDITIONS: Patch = Patch::of(&hooks::CONDITION_CLASSES);
pub static VIRTUAL_PARKS: Patch = Patch::of(&[hooks::LOCK_SUPPORT]);

impl Patch {
    const fn of(classes: &'static [&'static str]) -> Self {
        Self {
            classes,
            is_wanted: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        }
    }

    pub fn is_applied(&self) -> bool {
        self.is_wanted.load(SeqCst)
    }

    /// Patches the classes that are loaded now, and the others when they are.
    pub fn apply(&self, jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
        define(jni, jvm)?;
        if !self.is_wanted.swap(true, SeqCst) {
            jni.scope(|jni| {
                let names: Vec<_> = self
                    .classes
                    .iter()
                    .map(|name| name.replace('/', "."))
                    .collect();
                let loaded = jvm.jvmti.loaded_classes(jni)?;
                let is_ours = |class: &Obj<'_>| {
                    jvm.jvmti
                        .class_name(*class)
                        .is_ok_and(|name| names.contains(&name))
                };
                let ours: Vec<_> = loaded.iter().copied().filter(is_ours).collect();
                if ours.is_empty() {
                    Ok(())
                } else {
                    jvm.jvmti.retransform(&ours)
                }
            })
            .inspect_err(|_| self.is_wanted.store(false, SeqCst))?;
        }
        if self.has_failed.load(SeqCst) {
            Err(Error::Missing(format!("known form of {}", self.classes[0])))
        } else {
            Ok(())
        }
    }
}

/// The patched bytes, if this is one of the classes that are wanted.
pub fn patch(class: &ClassFile<'_>) -> Option<Vec<u8>> {
    let name = class.name.to_str().ok().filter(|_| class.is_boot)?;
    let patch = [&CONDITIONS, &VIRTUAL_PARKS]
        .into_iter()
        .find(|patch| patch.classes.contains(&name) && patch.is_applied())?;
    let patched = hooks::patch(name, class.bytes).ok().flatten();
    patch.has_failed.store(patched.is_none(), SeqCst);
    patched
}

/// Turns the hooks on or off, if the class exists.
pub fn switch(jni: Jni<'_>, on: bool) -> Result<()> {
    let Some(class) = CLASS.get().map(Global::get) else {
        return Ok(());
    };
    // SAFETY: `class` is a class.
    let field = unsafe { jni.static_field(class, c"on", c"Z") }?;
    // SAFETY: a static `boolean` field of it.
    unsafe { jni.set_static_bool(class, field, on) };
    Ok(())
}

fn define(jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
    jvm.hotspot
        .ok_or_else(|| Error::Missing("known way to watch parks".to_owned()))?;
    CLASS.get_or_try_init(|| {
        Global::new(
            jni,
            jni.define_boot_class(&hooks::generate(jvm.capabilities.has_virtual_threads))?,
        )
    })?;
    rebind::install(jni, Natives::HookClass)
}

pub(super) fn bind(jni: Jni<'_>) -> Result<()> {
    let class = CLASS
        .get()
        .ok_or_else(|| Error::Missing(hooks::CLASS.to_owned()))?
        .get();
    let native = |name: &'static CStr, signature: &'static CStr, function| Native {
        name,
        signature,
        function,
    };
    let natives = [
        native(
            c"signalled",
            c"(Ljava/lang/Object;Ljava/lang/Thread;)V",
            signalled as _,
        ),
        native(c"parking", c"(J)V", parking as _),
        native(c"parked", c"()V", parked as _),
        native(c"unparking", c"(Ljava/lang/Thread;)V", unparking as _),
    ];
    // SAFETY: the functions below follow these descriptors.
    unsafe { jni.register_natives(class, &natives) }?;
    // This initializes the class, which must not happen for the first time within a hook.
    switch(jni, false)
}

extern "system" fn signalled(
    jni: Jni<'_>,
    _: Obj<'_>,
    lock: Option<Obj<'_>>,
    target: Option<Obj<'_>>,
) {
    if let Some((lock, target)) = lock.zip(target) {
        // SAFETY: the parameter's type.
        park::signalled(jni, lock, unsafe { JavaThread::new(target) });
    }
}

extern "system" fn parking(jni: Jni<'_>, _: Obj<'_>, nanos: i64) {
    park::before_virtual_park(jni, nanos);
}

extern "system" fn parked(jni: Jni<'_>, _: Obj<'_>) {
    park::after_virtual_park(jni);
}

extern "system" fn unparking(jni: Jni<'_>, _: Obj<'_>, target: Option<Obj<'_>>) {
    // SAFETY: the parameter's type.
    target.inspect(|&target| park::unpark(jni, unsafe { JavaThread::new(target) }, true, || ()));
}
