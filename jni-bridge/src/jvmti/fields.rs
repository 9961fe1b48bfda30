//! The fields that a class declares. Unlike JNI, JVMTI tells them without initializing the class, so
//! asking never waits for a static initializer.

use std::ffi::c_char;
use std::ptr;

use super::{Jvmti, jvmti_call};
use crate::{Field, Obj, Result};

// JVMTI fills an array with bare ids.
const _: () = assert!(size_of::<Field>() == size_of::<usize>());

/// An instance field.
pub struct DeclaredField {
    /// Its name.
    pub name: String,
    /// Its type's signature, such as `I` or `Ljava/lang/Thread;`.
    pub signature: String,
    /// Its id, which is valid while the class is loaded.
    pub field: Field,
}

impl Jvmti {
    /// The instance fields of a prepared class, without those that it inherits.
    pub fn instance_fields(self, class: Obj<'_>) -> Result<Vec<DeclaredField>> {
        // SAFETY: the function fills an array with field ids.
        let fields = unsafe {
            self.take_array::<Field>(|count, start| {
                jvmti_call!(self, GetClassFields, class, count, start)
            })
        }?;
        // SAFETY: each is a field of `class`.
        let described = fields
            .iter()
            .map(|&field| unsafe { self.instance_field(class, field) });
        described.filter_map(Result::transpose).collect()
    }

    /// # Safety
    /// `class` declares `field`.
    unsafe fn instance_field(self, class: Obj<'_>, field: Field) -> Result<Option<DeclaredField>> {
        const ACC_STATIC: i32 = 0x8;
        let mut modifiers = 0i32;
        // SAFETY: the caller's promise; one `jint` is written.
        unsafe {
            jvmti_call!(
                self,
                GetFieldModifiers,
                class,
                field.bits(),
                &raw mut modifiers
            )
        }?;
        if modifiers & ACC_STATIC != 0 {
            return Ok(None);
        }
        let (mut name, mut signature): (*mut c_char, *mut c_char) =
            (ptr::null_mut(), ptr::null_mut());
        let generic = ptr::null_mut::<*mut c_char>();
        // SAFETY: the caller's promise; two pointers are written.
        unsafe {
            jvmti_call!(
                self,
                GetFieldName,
                class,
                field.bits(),
                &raw mut name,
                &raw mut signature,
                generic
            )
        }?;
        // SAFETY: this environment allocated both.
        let [name, signature] = [name, signature].map(|text| unsafe { self.take_text(text) });
        Ok(Some(DeclaredField {
            name,
            signature,
            field,
        }))
    }
}
