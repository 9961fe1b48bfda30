//! Words of Java objects, read through the JDK's `Unsafe`, which is safe under any collector.

use std::ffi::{CStr, CString};

use jni_bridge::{Arg, Field, Global, Jni, Method, Obj, Result};

use super::Class;

pub struct RawMemory {
    instance: Global,
    get_long: Method,
    /// Absent on JDK 8.
    field_offset: Option<Method>,
}

impl RawMemory {
    pub fn new(jni: Jni<'_>, unsafe_class: &CStr) -> Result<Self> {
        let class = Class::find(jni, unsafe_class)?;
        let signature = CString::new([b"L", unsafe_class.to_bytes(), b";"].concat());
        let instance = class.constant(jni, c"theUnsafe", &signature.unwrap_or_default())?;
        let offset = (
            c"objectFieldOffset",
            c"(Ljava/lang/Class;Ljava/lang/String;)J",
        );
        Ok(Self {
            // SAFETY: it is a class.
            field_offset: unsafe { jni.method(class.get(), offset.0, offset.1) }.ok(),
            instance: Global::new(jni, instance)?,
            // SAFETY: it is a class.
            get_long: unsafe { jni.method(class.get(), c"getLong", c"(Ljava/lang/Object;J)J") }?,
        })
    }

    /// By how many bits of flags a `jfieldID` is longer than its field's offset. `field` is the one
    /// of this name in `class`.
    pub fn flags_in_id(
        &self,
        jni: Jni<'_>,
        class: &Class,
        name: &str,
        field: Field,
    ) -> Option<u32> {
        let Some(method) = self.field_offset else {
            return Some(2);
        };
        let arguments = [class.get(), jni.new_string(name).ok()?].map(|it| Arg::Object(Some(it)));
        // SAFETY: the arguments fit the method.
        let offset = unsafe { jni.call_long(self.instance.get(), method, &arguments) }.ok()?;
        (0..usize::BITS).find(|&flags| field.bits() >> flags == offset as usize)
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
