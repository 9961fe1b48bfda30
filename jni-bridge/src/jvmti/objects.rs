//! Tags, hash codes and monitors of objects.

use std::mem;

use jvmti_sys::jvmtiMonitorUsage;

use super::{Jvmti, VmSlice, jvmti_call};
use crate::{Jni, Obj, Result};

impl Jvmti {
    /// The object's tag in this environment, or 0.
    pub fn tag(self, object: Obj<'_>) -> Result<u64> {
        let mut tag = 0u64;
        // SAFETY: one `jlong` is written.
        unsafe { jvmti_call!(self, GetTag, object, &raw mut tag) }.map(|()| tag)
    }

    /// Tags the object; 0 removes the tag.
    pub fn set_tag(self, object: Obj<'_>, tag: u64) -> Result<()> {
        // SAFETY: an object and a `jlong`.
        unsafe { jvmti_call!(self, SetTag, object, tag) }
    }

    /// The bytes that the object takes.
    pub fn object_size(self, object: Obj<'_>) -> Result<usize> {
        let mut size = 0u64;
        // SAFETY: one `jlong` is written.
        unsafe { jvmti_call!(self, GetObjectSize, object, &raw mut size) }.map(|()| size as usize)
    }

    /// The object's identity hash code.
    pub fn hash_code(self, object: Obj<'_>) -> Result<i32> {
        let mut hash = 0i32;
        // SAFETY: one `jint` is written.
        unsafe { jvmti_call!(self, GetObjectHashCode, object, &raw mut hash) }.map(|()| hash)
    }

    /// The platform thread that owns the object's monitor. This stops all threads for a moment.
    pub fn monitor_owner<'a>(self, jni: Jni<'a>, object: Obj<'_>) -> Result<Option<Obj<'a>>> {
        // SAFETY: all zeroes is a valid value of this C structure.
        let mut usage: jvmtiMonitorUsage = unsafe { mem::zeroed() };
        // SAFETY: the structure is written.
        unsafe { jvmti_call!(self, GetObjectMonitorUsage, object, &raw mut usage) }?;
        jni.expect_references((usage.waiter_count + usage.notify_waiter_count).max(0) as usize);
        for threads in [usage.waiters, usage.notify_waiters] {
            // SAFETY: both arrays are ours to free.
            drop(unsafe { VmSlice::from_raw(self, threads, 0) });
        }
        Ok(jni.adopt(usage.owner.cast()))
    }
}
