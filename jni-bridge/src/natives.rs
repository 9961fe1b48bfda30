//! Binds native methods, and learns what a class binds them to.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::mem::{self, offset_of};
use std::sync::OnceLock;

use jni::sys::{JNI_OK, JNIEnv, JNINativeInterface__1_6, JNINativeMethod, jclass, jint};

use crate::env::jni_call;
use crate::{Error, Jni, Jvmti, Obj, Result};

/// A native method and the function behind it.
#[derive(Clone, Copy)]
pub struct Native<'a> {
    /// The method's name.
    pub name: &'a CStr,
    /// Its descriptor.
    pub signature: &'a CStr,
    /// The function.
    pub function: *const c_void,
}

type RegisterNatives =
    unsafe extern "system" fn(*mut JNIEnv, jclass, *const JNINativeMethod, jint) -> jint;

static REAL_REGISTER: OnceLock<RegisterNatives> = OnceLock::new();

/// A native method and its function, as a class would register them.
pub struct Binding {
    /// The method's name.
    pub name: CString,
    /// Its descriptor.
    pub signature: CString,
    /// The function's address.
    pub function: usize,
}

thread_local! {
    /// Present on the thread that is listening.
    static HEARD: RefCell<Option<Vec<Binding>>> = const { RefCell::new(None) };
}

/// Notes the listening thread's bindings without making them, and passes all others on.
unsafe extern "system" fn listen(
    env: *mut JNIEnv,
    class: jclass,
    methods: *const JNINativeMethod,
    count: jint,
) -> jint {
    let listening = HEARD.with_borrow_mut(|heard| {
        let heard = heard.as_mut()?;
        // SAFETY: the caller passes `count` methods.
        for method in unsafe { std::slice::from_raw_parts(methods, count as usize) } {
            // SAFETY: each has a terminated name and descriptor.
            let text = |text| unsafe { CStr::from_ptr(text) }.to_owned();
            heard.push(Binding {
                name: text(method.name),
                signature: text(method.signature),
                function: method.fnPtr as usize,
            });
        }
        Some(())
    });
    match (listening, REAL_REGISTER.get()) {
        // SAFETY: the caller's arguments go to the function that it meant to call.
        (None, Some(real)) => unsafe { real(env, class, methods, count) },
        _ => JNI_OK,
    }
}

impl Jni<'_> {
    /// Binds native methods of `class`.
    ///
    /// # Safety
    /// `class` is a `Class`, and each function has its method's signature and lives for ever.
    pub unsafe fn register_natives(self, class: Obj<'_>, natives: &[Native<'_>]) -> Result<()> {
        let raw = |native: &Native<'_>| JNINativeMethod {
            name: native.name.as_ptr().cast_mut(),
            signature: native.signature.as_ptr().cast_mut(),
            fnPtr: native.function.cast_mut(),
        };
        let methods: Vec<_> = natives.iter().map(raw).collect();
        // SAFETY: the caller's promise.
        let code = unsafe {
            jni_call!(
                self,
                RegisterNatives,
                class.as_raw(),
                methods.as_ptr(),
                methods.len() as jint
            )
        };
        if self.clear_exception() || code != JNI_OK {
            Err(Error::Threw("RegisterNatives"))
        } else {
            Ok(())
        }
    }

    /// What `class.registerNatives()` would bind. Nothing is bound.
    ///
    /// # Safety
    /// `class` is a `Class`, and no other thread is in this function.
    pub unsafe fn natives_of(self, jvmti: Jvmti, class: Obj<'_>) -> Result<Vec<Binding>> {
        const ENTRY: usize = offset_of!(JNINativeInterface__1_6, RegisterNatives);
        // SAFETY: the caller's promise.
        let register = unsafe { self.static_method(class, c"registerNatives", c"()V") }?;
        // SAFETY: `listen` has the entry's signature, and knows the real function before any call.
        let real = unsafe {
            jvmti.swap_jni_function(ENTRY, |real| {
                REAL_REGISTER.get_or_init(|| mem::transmute::<usize, RegisterNatives>(real));
                listen as RegisterNatives as usize
            })
        }?;
        HEARD.set(Some(Vec::new()));
        // SAFETY: the method is static, of this class, and takes nothing.
        let called = unsafe { self.call_static_void(class, register, &[]) };
        let heard = HEARD.take().unwrap_or_default();
        // SAFETY: this puts back what was there.
        unsafe { jvmti.swap_jni_function(ENTRY, |_| real) }?;
        called.map(|()| heard)
    }
}
