//! A field of a JDK class that the application may never use, and that must not be initialized for
//! our sake.

use std::ffi::CStr;

use jni_bridge::{Field, Jni, Obj};
use once_cell::sync::OnceCell;

use crate::jvm::Class;
use crate::jvm::java::load_uninitialized;

pub struct Member {
    class_name: &'static str,
    name: &'static CStr,
    signature: &'static CStr,
    class: OnceCell<Option<Class>>,
    field: OnceCell<Option<Field>>,
}

impl Member {
    pub const fn new(
        class_name: &'static str,
        name: &'static CStr,
        signature: &'static CStr,
    ) -> Self {
        Self {
            class_name,
            name,
            signature,
            class: OnceCell::new(),
            field: OnceCell::new(),
        }
    }

    /// The field, if `object` has it.
    pub fn field_of(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<Field> {
        let load = || load_uninitialized(jni, self.class_name);
        let class = self.class.get_or_init(load).as_ref()?;
        class.has_instance(jni, object).then_some(())?;
        *(self.field).get_or_init(|| class.field(jni, self.name, self.signature).ok())
    }

    pub fn object<'a>(&self, jni: Jni<'a>, object: Obj<'_>) -> Option<Obj<'a>> {
        assert!(matches!(self.signature.to_bytes(), [b'L' | b'[', ..]));
        // SAFETY: an object field of this object.
        unsafe { jni.get_object(object, self.field_of(jni, object)?) }
    }

    pub fn bool(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<bool> {
        assert_eq!(self.signature, c"Z");
        // SAFETY: a `boolean` field of this object.
        Some(unsafe { jni.get_bool(object, self.field_of(jni, object)?) })
    }

    pub fn int(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<i32> {
        assert_eq!(self.signature, c"I");
        // SAFETY: an `int` field of this object.
        Some(unsafe { jni.get_int(object, self.field_of(jni, object)?) })
    }
}
