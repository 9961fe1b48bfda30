//! A JVMTI environment.
//!
//! HotSpot's JVMTI checks the references that it is given and answers a wrong one with an error, so
//! most calls are safe. Method ids are the exception: see [`MethodRef`].

mod call;
mod capabilities;
mod classes;
mod events;
mod fields;
mod memory;
mod objects;
mod threads;

use std::ffi::{CStr, c_char};
use std::ptr::{self, NonNull};

use jvmti_sys::{JVMTI_VERSION_1_2, jvmtiEnv};

pub use capabilities::Capability;
pub use classes::{LineEntry, MethodRef, java_name};
pub use events::{Event, Events};
pub use fields::DeclaredField;
pub use memory::VmSlice;
pub use threads::{RawFrame, ThreadState};

use crate::{Error, Result, Vm};
use call::jvmti_call;

/// An environment, with its own capabilities, callbacks and tags. It is never disposed of.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Jvmti(NonNull<jvmtiEnv>);

// SAFETY: an environment may be used from any thread.
unsafe impl Send for Jvmti {}
// SAFETY: as above.
unsafe impl Sync for Jvmti {}

impl Jvmti {
    /// Creates an environment.
    pub fn new(vm: Vm) -> Result<Self> {
        let env = vm
            .interface(JVMTI_VERSION_1_2 as i32)
            .ok_or_else(|| Error::missing(c"JVMTI 1.2"))?;
        Ok(Self(env.cast()))
    }

    #[inline]
    pub(crate) fn as_raw(self) -> *mut jvmtiEnv {
        self.0.as_ptr()
    }

    /// A system property, as the JVM itself knows it.
    pub fn property(self, name: &CStr) -> Option<String> {
        let mut value: *mut c_char = ptr::null_mut();
        // SAFETY: the name is terminated, and one pointer is written.
        unsafe { jvmti_call!(self, GetSystemProperty, name.as_ptr(), &raw mut value) }.ok()?;
        // SAFETY: this environment allocated it.
        Some(unsafe { self.take_text(value) })
    }

    /// Replaces the entry at byte `offset` of every thread's JNI table, and returns the old one.
    ///
    /// # Safety
    /// `replace` returns a function with that entry's signature.
    pub(crate) unsafe fn swap_jni_function(
        self,
        offset: usize,
        replace: impl FnOnce(usize) -> usize,
    ) -> Result<usize> {
        let mut table: *mut usize = ptr::null_mut();
        // SAFETY: one pointer is written.
        unsafe { jvmti_call!(self, GetJNIFunctionTable, &raw mut table) }?;
        let index = offset / size_of::<usize>();
        // SAFETY: the copy is ours, and is at least this long. It is as long as this JVM's table,
        // which is what `SetJNIFunctionTable` reads.
        let mut copy = unsafe { VmSlice::from_raw(self, table, index as i32 + 1) };
        let old = copy[index];
        copy[index] = replace(old);
        // SAFETY: the caller's promise; the JVM copies the table.
        unsafe { jvmti_call!(self, SetJNIFunctionTable, table) }?;
        Ok(old)
    }
}
