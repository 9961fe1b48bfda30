//! The JVM that the agent lives in. All of this is set up once and outlives any recording.

mod access;
pub mod archive;
pub mod boot_caller;
mod capabilities;
pub mod executors;
mod inspector;
mod internals;
mod java;
pub mod management;
mod origins;
mod raw_memory;
mod synchronizers;
mod trials;
pub mod virtual_threads;

use std::ffi::c_void;

use evtrace_hotspot::Library;
use jni_bridge::{Capability, Jni, Jvmti, Obj, Vm};
use once_cell::sync::OnceCell;

pub use access::{Inside, VmAccess};
pub use capabilities::Capabilities;
pub use inspector::{Inspector, Instance};
pub use internals::Internals;
pub use java::{Class, Java, JavaThread, load_uninitialized};
pub use synchronizers::{Family, Queue, Synchronizers};

use crate::fault;

type HoldsLock = unsafe extern "system" fn(Jni<'_>, Option<Obj<'_>>, Obj<'_>) -> u8;

static JVM: OnceCell<Jvm> = OnceCell::new();

pub struct Jvm {
    pub vm: Vm,
    pub jvmti: Jvmti,
    /// Whether the agent was loaded at launch, and so before any code was compiled.
    pub from_launch: bool,
    pub capabilities: Capabilities,
    /// libjvm, if this is HotSpot.
    pub hotspot: Option<Library>,
    holds_lock: Option<HoldsLock>,
    java: OnceCell<Java>,
    internals: OnceCell<Internals>,
}

impl Jvm {
    /// Takes up residence, unless the agent already has.
    pub fn enter(vm: Vm, from_launch: bool) -> jni_bridge::Result<&'static Self> {
        JVM.get_or_try_init(|| {
            let jvmti = Jvmti::new(vm)?;
            jvmti.add_capability(Capability::TagObjects)?;
            jvmti.add_capability(Capability::GenerateMonitorEvents)?;
            for optional in [
                Capability::GetBytecodes,
                Capability::GetMonitorInfo,
                Capability::GetSourceFileName,
                Capability::GetLineNumbers,
                Capability::GenerateGarbageCollectionEvents,
                Capability::RedefineClasses,
                Capability::GetConstantPool,
                Capability::SupportVirtualThreads,
            ] {
                // What needs a missing capability fails later, and is then reported as off.
                let _ = jvmti.add_capability(optional);
            }

            let is_hotspot = |library: &Library| {
                library.symbol(c"gHotSpotVMStructs").is_ok() && !fault::check_fails("hotspot")
            };
            let hotspot = Library::containing(vm.code_address())
                .ok()
                .filter(is_hotspot);
            let holds_lock = hotspot.and_then(|library| library.symbol(c"JVM_HoldsLock").ok());
            Ok(Self {
                vm,
                jvmti,
                from_launch,
                capabilities: Capabilities::of(
                    &jvmti
                        .property(c"java.vm.specification.version")
                        .unwrap_or_default(),
                ),
                hotspot,
                // SAFETY: it is the native method `Thread.holdsLock`.
                holds_lock: holds_lock.map(|function| unsafe {
                    std::mem::transmute::<*mut c_void, HoldsLock>(function.as_ptr())
                }),
                java: OnceCell::new(),
                internals: OnceCell::new(),
            })
        })
    }

    #[inline]
    pub fn get() -> Option<&'static Self> {
        JVM.get()
    }

    /// Whether a class can be patched without the JVM discarding its compiled code.
    pub fn patches_freely(&self) -> bool {
        self.from_launch || self.capabilities.patches_cheaply
    }

    /// Whether the calling thread holds the monitor of `object`, if the JVM can say without running Java.
    pub fn holds_lock(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<bool> {
        // SAFETY: it ignores its class, and throws only for a null object.
        Some(unsafe { self.holds_lock?(jni, None, object) } != 0)
    }

    /// The JDK's classes, which can be looked up once the JVM is live.
    pub fn java(&self, jni: Jni<'_>) -> jni_bridge::Result<&Java> {
        self.java
            .get_or_try_init(|| jni.scope(|jni| Java::new(jni, self)))
    }

    /// The VM's structures, if a recording has wanted them.
    #[inline]
    pub fn known_internals(&self) -> Option<&Internals> {
        self.internals.get()
    }

    /// The VM's structures, examined when a recording first wants them.
    pub fn internals(&'static self, jni: Jni<'_>, java: &Java) -> &'static Internals {
        self.internals
            .get_or_init(|| jni.scope(|jni| Internals::examine(jni, self, java)))
    }
}
