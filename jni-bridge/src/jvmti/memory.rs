//! Memory that JVMTI allocates for its caller.

use std::ffi::c_char;
use std::ops::{Deref, DerefMut};
use std::ptr;

use super::{Jvmti, jvmti_call};
use crate::Result;
use crate::env::decode;

/// An array from the JVM, returned to it on drop.
pub struct VmSlice<T: Copy> {
    jvmti: Jvmti,
    start: *mut T,
    length: usize,
}

impl<T: Copy> VmSlice<T> {
    /// # Safety
    /// `start` is null, or `length` valid items that `jvmti` allocated and nobody else owns.
    pub(crate) unsafe fn from_raw(jvmti: Jvmti, start: *mut T, length: i32) -> Self {
        Self {
            jvmti,
            start,
            length: if start.is_null() {
                0
            } else {
                length.max(0) as usize
            },
        }
    }

    fn items(&self) -> *mut [T] {
        let start = if self.start.is_null() {
            ptr::dangling_mut()
        } else {
            self.start
        };
        ptr::slice_from_raw_parts_mut(start, self.length)
    }
}

impl<T: Copy> Deref for VmSlice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the promise of `from_raw`.
        unsafe { &*self.items() }
    }
}

impl<T: Copy> DerefMut for VmSlice<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the promise of `from_raw`.
        unsafe { &mut *self.items() }
    }
}

impl<T: Copy> Drop for VmSlice<T> {
    fn drop(&mut self) {
        // SAFETY: `jvmti` allocated this, and we are its only owner. Null is ignored.
        let _ = unsafe { jvmti_call!(self.jvmti, Deallocate, self.start) };
    }
}

impl Jvmti {
    /// Decodes and frees a string; null gives an empty one.
    ///
    /// # Safety
    /// `text` is null, or a string that this environment allocated and nobody else owns.
    pub(crate) unsafe fn take_text(self, text: *mut c_char) -> String {
        // SAFETY: the caller's promise.
        let _owner = unsafe { VmSlice::from_raw(self, text, 0) };
        if text.is_null() {
            String::new()
        } else {
            // SAFETY: the JVM terminates its strings.
            unsafe { decode(text) }
        }
    }

    /// Takes the array that `fill` has a JVMTI function write as a count and a pointer.
    ///
    /// # Safety
    /// On success `fill` has written an array of `T` that this environment allocated.
    pub(crate) unsafe fn take_array<T: Copy>(
        self,
        fill: impl FnOnce(*mut i32, *mut *mut T) -> Result<()>,
    ) -> Result<VmSlice<T>> {
        let (mut length, mut start) = (0, ptr::null_mut());
        fill(&raw mut length, &raw mut start)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { VmSlice::from_raw(self, start, length) })
    }
}
