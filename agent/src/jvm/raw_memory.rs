//! Words of Java objects, read through the JDK's `Unsafe`, which is safe under any collector.

use std::ffi::{CStr, CString};

use jni_bridge::{Arg, Global, Jni, Method, Obj, Result};

use super::Class;

pub struct RawMemory {
    instance: Global,
    get_long: Method,
}

impl RawMemory {
    pub fn new(jni: Jni<'_>, unsafe_class: &CStr) -> Result<Self> {
        let class = Class::find(jni, unsafe_class)?;
        let signature = CString::new([b"L", unsafe_class.to_bytes(), b";"].concat());
        let instance = class.constant(jni, c"theUnsafe", &signature.unwrap_or_default())?;
        Ok(Self {
            instance: Global::new(jni, instance)?,
            // SAFETY: it is a class.
            get_long: unsafe { jni.method(class.get(), c"getLong", c"(Ljava/lang/Object;J)J") }?,
        })
    }

    /// The first word of an object.
    pub fn header(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<usize> {
        // SAFETY: every object has one.
        unsafe { self.word(jni, object, 0) }
    }

    /// # Safety
    /// The word is within the object.
    pub unsafe fn word(&self, jni: Jni<'_>, object: Obj<'_>, offset: usize) -> Option<usize> {
        let arguments = [Arg::Object(Some(object)), Arg::Long(offset as i64)];
        // SAFETY: the arguments fit the method, and the caller vouches for the place.
        let word = unsafe { jni.call_long(self.instance.get(), self.get_long, &arguments) };
        word.ok().map(|word| word as usize)
    }
}
