//! The hook class, through which patched JDK classes tell us of signals and of virtual threads'
//! parks, sleeps and waits for classes. A class is patched once and stays so; a flag in the hook class turns the hooks
//! on and off.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use evtrace_class_file::hooks;
use evtrace_format::{Nanos, WaitFlags};
use jni_bridge::{Error, Global, Jni, Jvmti, Native, Obj, Result};
use once_cell::sync::OnceCell;

use super::rebind::{self, Natives};
use super::{park, thread};
use crate::context::with_context;
use crate::fault::Site;
use crate::jvm::{Class, JavaThread, Jvm, archive, load_uninitialized};
use crate::registry::catalog::code_epoch;

static CLASS: OnceCell<Global> = OnceCell::new();

/// Some classes that are patched together.
pub struct Patch {
    classes: &'static [&'static str],
    is_applied: AtomicBool,
    /// The generation of code in which it was last looked for.
    checked_at: AtomicU64,
}

pub static CONDITIONS: Patch = Patch::of(&hooks::CONDITION_CLASSES);
pub static VIRTUAL_PARKS: Patch = Patch::of(&[hooks::LOCK_SUPPORT]);
pub static VIRTUAL_SLEEPS: Patch = Patch::of(&[hooks::VIRTUAL_THREAD]);

impl Patch {
    const fn of(classes: &'static [&'static str]) -> Self {
        Self {
            classes,
            is_applied: AtomicBool::new(false),
            checked_at: AtomicU64::new(0),
        }
    }

    /// Whether it ever was.
    pub fn is_applied(&self) -> bool {
        self.is_applied.load(SeqCst)
    }

    /// Loads the classes, and redefines those that lack the patch from their own files. Other agents'
    /// transformers see that like any redefinition, and apply their changes on top of ours.
    pub fn apply(&self, jni: Jni<'_>, jvm: &'static Jvm) -> std::result::Result<(), String> {
        if archive::is_being_recorded(jni) {
            return Err(
                "the JVM is recording a class archive, from which it would drop a patched class"
                    .to_owned(),
            );
        }
        let patched = jni.scope(|jni| define(jni, jvm).and_then(|()| self.redefine(jni, jvm)));
        patched.map_err(|error| error.to_string())?;
        self.is_applied.store(true, SeqCst);
        Ok(())
    }

    fn redefine(&self, jni: Jni<'_>, jvm: &Jvm) -> Result<()> {
        let (lacking, mut patched) = (self.lacking(jni, jvm)?, Vec::new());
        for (name, class) in &lacking {
            // SAFETY: it is a class.
            let bytes = unsafe { jni.resource(class.get(), &format!("/{name}.class")) }?;
            let bytes = hooks::patch(name, &bytes).ok().flatten();
            patched.push((
                class.get(),
                bytes.ok_or_else(|| Error::Missing(format!("known form of {name}")))?,
            ));
        }
        match patched.is_empty() {
            true => Ok(()),
            // SAFETY: the JDK's own code, with some calls swapped for others of the same stack effect.
            false => unsafe { jvm.jvmti.redefine(&patched) },
        }
    }

    /// The classes that call no hook.
    fn lacking(&self, jni: Jni<'_>, jvm: &Jvm) -> Result<Vec<(&'static str, Class)>> {
        let mut lacking = Vec::new();
        for &name in self.classes {
            let class = load_uninitialized(jni, &name.replace('/', "."))
                .ok_or_else(|| Error::Missing(name.to_owned()))?;
            if !(self.is_applied() && calls_a_hook(jvm.jvmti, &class)) {
                lacking.push((name, class));
            }
        }
        Ok(lacking)
    }

    /// Whether another agent has undone the patch since the last call, by redefining a class from its
    /// file. If so, the next `apply` patches it again.
    pub fn is_undone(&self, jni: Jni<'_>, jvm: &Jvm) -> bool {
        let generation = code_epoch::generation();
        self.is_applied()
            && self.checked_at.swap(generation, SeqCst) != generation
            && jni
                .scope(|jni| self.lacking(jni, jvm))
                .is_ok_and(|lacking| !lacking.is_empty())
    }
}

fn calls_a_hook(jvmti: Jvmti, class: &Class) -> bool {
    let answer = || {
        // A class that is not linked yet has no methods to show, and has run none.
        let Ok(methods) = jvmti.class_methods(class.get()) else {
            return Some(true);
        };
        // SAFETY: a class of the JDK is never unloaded.
        let code: Vec<_> = methods
            .iter()
            .filter_map(|&method| unsafe { jvmti.bytecode(method) }.ok())
            .collect();
        // After the code, since a redefinition in between only adds to the pool.
        let (count, pool) = jvmti.constant_pool(class.get()).ok()?;
        hooks::is_patched(count, &pool, code).ok()
    };
    answer() == Some(true)
}

/// Whether `VirtualThread` has the place for the hook on its waits for classes.
pub fn hears_class_waits(jni: Jni<'_>) -> bool {
    let has_place = |jni: Jni<'_>| {
        let class = load_uninitialized(jni, &hooks::VIRTUAL_THREAD.replace('/', "."))?;
        // SAFETY: it is a class.
        let bytes =
            unsafe { jni.resource(class.get(), &format!("/{}.class", hooks::VIRTUAL_THREAD)) };
        hooks::shows_class_waits(&bytes.ok()?).ok()
    };
    jni.scope(has_place) == Some(true)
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

fn define(jni: Jni<'_>, jvm: &'static Jvm) -> Result<()> {
    jvm.hotspot
        .ok_or_else(|| Error::Missing("known way to watch parks".to_owned()))?;
    CLASS.get_or_try_init(|| {
        let bytes = hooks::generate(jvm.capabilities.has_virtual_threads);
        // SAFETY: the tests pass the generated class through the verifier of each JDK.
        Global::new(jni, unsafe { jni.define_boot_class(&bytes) }?)
    })?;
    rebind::install(jni, jvm, Natives::HookClass)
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
        native(c"sleeping", c"(J)V", sleeping as _),
        native(c"slept", c"()V", slept as _),
        native(c"awaitsClass", c"(Ljava/lang/Object;)V", awaits_class as _),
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

extern "system" fn sleeping(jni: Jni<'_>, _: Obj<'_>, nanos: u64) {
    thread::before_virtual_sleep(jni, Nanos(nanos));
}

extern "system" fn slept(jni: Jni<'_>, _: Obj<'_>) {
    thread::after_virtual_sleep(jni);
}

extern "system" fn awaits_class(jni: Jni<'_>, _: Obj<'_>, thread: Obj<'_>) {
    with_context(Site::Monitor, |context| {
        // SAFETY: it was the receiver of a method of `VirtualThread`.
        thread::awaits_class(
            context,
            jni,
            unsafe { JavaThread::new(thread) },
            WaitFlags::NONE,
        );
        Some(())
    });
}
