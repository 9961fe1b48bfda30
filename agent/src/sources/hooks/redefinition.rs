//! Hears of classes that any agent redefines, which changes their lines and frees their methods.
//!
//! JVMTI's own way to tell is `ClassFileLoadHook`, which can crash a JVM that has a class archive.
//! So the two functions are replaced in the table that all of HotSpot's environments share. Where
//! that is not done, or no longer certain, every method is read again once a second.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::{mem, ptr};

use evtrace_hotspot::imports::{self, Hooked};
use jni_bridge::Jvmti;

use crate::jvm::{Jvm, VmAccess};
use crate::registry::catalog::code_epoch;
use crate::sync::locked;

type Redefine = unsafe extern "C" fn(Jvmti, i32, *const c_void) -> u32;

static ORIGINALS: [AtomicPtr<c_void>; 2] = [const { AtomicPtr::new(ptr::null_mut()) }; 2];
static HOOKS: Mutex<Vec<Hooked>> = Mutex::new(Vec::new());

/// Needs no fence: it only changes counters.
unsafe extern "C" fn hook<const WHICH: usize>(
    jvmti: Jvmti,
    count: i32,
    classes: *const c_void,
) -> u32 {
    // SAFETY: the original was stored before the hook went in.
    let original =
        unsafe { mem::transmute::<*mut c_void, Redefine>(imports::original(&ORIGINALS[WHICH])) };
    let is_own = Jvm::get().is_some_and(|jvm| jvm.jvmti == jvmti);
    // SAFETY: the caller's own arguments.
    code_epoch::redefining(is_own, || unsafe { original(jvmti, count, classes) })
}

/// Installs the hooks, if the VM's internals are in use.
pub fn install(vm: &VmAccess) {
    if vm.inside.is_none() {
        return;
    }
    let (entries, hooks) = (
        vm.jvmti.redefinition_entries(),
        [hook::<0> as Redefine, hook::<1>],
    );
    // SAFETY: the table is libjvm's, and both functions have the hook's signature.
    let replace = |which: usize| unsafe {
        imports::replace_entry(entries[which], hooks[which] as _, &ORIGINALS[which])
    };
    locked(&HOOKS).extend((0..hooks.len()).flat_map(replace));
}

pub fn remove() {
    locked(&HOOKS).drain(..).for_each(Hooked::remove);
}

/// Call once a second.
pub fn allow_for_unheard() {
    let hooks = locked(&HOOKS);
    if hooks.len() < ORIGINALS.len() || hooks.iter().any(Hooked::is_displaced) {
        code_epoch::invalidate();
    }
}
