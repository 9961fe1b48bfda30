//! Calls a native method of another library directly, without the Java class that declares it.

use std::ffi::c_void;
use std::{mem, ptr};

use jni::sys::{JNIEnv, jobject};

use crate::{Jni, Result};

type TextNative = unsafe extern "system" fn(*mut JNIEnv, jobject, jobject) -> jobject;

impl Jni<'_> {
    /// Passes `text` to `function`, and returns its answer; null gives an empty one.
    ///
    /// # Safety
    /// `function` implements a method that takes and returns a `String`, and ignores its receiver.
    pub unsafe fn call_text_native(self, function: *const c_void, text: &str) -> Result<String> {
        // SAFETY: the caller's promise.
        let function: TextNative = unsafe { mem::transmute(function) };
        self.scope(|jni| {
            let argument = jni.new_string(text)?;
            // SAFETY: this thread's interface, and a live string.
            let answer = unsafe { function(jni.as_raw(), ptr::null_mut(), argument.as_raw()) };
            match jni.checked("native method", answer)? {
                // SAFETY: the caller's promise.
                Some(answer) => unsafe { jni.text(answer) },
                None => Ok(String::new()),
            }
        })
    }
}
