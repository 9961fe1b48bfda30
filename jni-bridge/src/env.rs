//! One thread's JNI interface, and the local references that it hands out.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use jni::strings::JNIStr;
use jni::sys::{_jobject, JNI_OK, JNIEnv, jint, jobject};

use crate::{Error, Result};

/// Calls a function of the JNI table. The caller supplies the `unsafe` block and its proof.
macro_rules! jni_call {
    ($jni:expr, $function:ident $(, $argument:expr)*) => {
        ((**$jni.as_raw()).v1_6.$function)($jni.as_raw() $(, $argument)*)
    };
}
pub(crate) use jni_call;

/// The JNI interface of the current thread, for the life `'a` of one frame of local references.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jni<'a>(*mut JNIEnv, PhantomData<&'a ()>);

/// A reference that is valid for `'a`. `Option<Obj>` has the layout of a `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Obj<'a>(NonNull<_jobject>, PhantomData<&'a ()>);

impl Obj<'_> {
    /// Wraps a reference; null gives none.
    ///
    /// # Safety
    /// `raw` is null, or a strong reference that stays valid for the chosen lifetime.
    #[inline]
    pub unsafe fn from_raw(raw: jobject) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    /// The reference as JNI knows it.
    #[inline]
    pub fn as_raw(self) -> jobject {
        self.0.as_ptr()
    }
}

pub(crate) fn raw_or_null(object: Option<Obj<'_>>) -> jobject {
    object.map_or(ptr::null_mut(), Obj::as_raw)
}

/// Decodes the JVM's modified UTF-8. Each byte of a lone surrogate becomes U+FFFD.
///
/// # Safety
/// `text` is a NUL-terminated string from the JVM.
pub(crate) unsafe fn decode(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { JNIStr::from_ptr(text) }.to_str().into_owned()
}

impl<'a> Jni<'a> {
    /// Wraps the pointer that the JVM passed.
    ///
    /// # Safety
    /// `raw` belongs to this thread, which may call JNI for all of `'a`, with no exception pending.
    #[inline]
    pub unsafe fn from_raw(raw: *mut JNIEnv) -> Self {
        Self(raw, PhantomData)
    }

    /// The pointer as JNI knows it.
    #[inline]
    pub fn as_raw(self) -> *mut JNIEnv {
        self.0
    }

    /// Runs `body` in a frame of its own, whose local references are freed afterwards.
    ///
    /// A reference that `body` made through an outer `Jni` would seem to outlive the frame. The bound
    /// `Send`, which no `Jni` meets, keeps those out:
    ///
    /// ```compile_fail,E0277
    /// fn dangling(outer: jni_bridge::Jni<'_>) -> jni_bridge::Obj<'_> {
    ///     outer.scope(|_| outer.new_string("freed").unwrap())
    /// }
    /// ```
    pub fn scope<T>(self, body: impl for<'b> FnOnce(Jni<'b>) -> T + Send) -> T {
        // SAFETY: `body` holds no `Jni`.
        unsafe { self.in_frame(body) }
    }

    /// As [`scope`](Self::scope), for a body that needs a reference from outside.
    pub fn scope_with<'o, T>(
        self,
        object: Obj<'o>,
        body: impl for<'b> FnOnce(Jni<'b>, Obj<'o>) -> T + Send,
    ) -> T {
        // SAFETY: neither `body` nor `object` holds a `Jni`.
        unsafe { self.in_frame(|jni| body(jni, object)) }
    }

    /// # Safety
    /// `body` makes references only through the `Jni` that it is given.
    unsafe fn in_frame<T>(self, body: impl for<'b> FnOnce(Jni<'b>) -> T) -> T {
        struct Frame<'a>(Jni<'a>);
        impl Drop for Frame<'_> {
            fn drop(&mut self) {
                // SAFETY: a frame was pushed, and no reference of it outlives `body`.
                unsafe { jni_call!(self.0, PopLocalFrame, ptr::null_mut()) };
            }
        }
        // SAFETY: no precondition.
        let pushed = unsafe { jni_call!(self, PushLocalFrame, 32) } == JNI_OK;
        if !pushed {
            self.clear_exception();
        }
        let _frame = pushed.then(|| Frame(self));
        body(self)
    }

    /// Declares that this frame holds `count` more references, which `-Xcheck:jni` wants to know.
    pub fn expect_references(self, count: usize) {
        let capacity = (count + 64).min(1 << 16) as jint;
        // SAFETY: no precondition.
        if unsafe { jni_call!(self, EnsureLocalCapacity, capacity) } != JNI_OK {
            self.clear_exception();
        }
    }

    /// Whether a function of the JVM that was called directly has thrown. If so, call nothing else.
    pub fn has_exception(self) -> bool {
        // SAFETY: allowed at any time.
        unsafe { jni_call!(self, ExceptionCheck) }
    }

    /// Clears any pending exception, and tells whether there was one.
    pub(crate) fn clear_exception(self) -> bool {
        let pending = self.has_exception();
        if pending {
            // SAFETY: allowed at any time.
            unsafe { jni_call!(self, ExceptionClear) };
        }
        pending
    }

    /// Takes the new local reference that a call returned.
    #[inline]
    pub(crate) fn adopt(self, raw: jobject) -> Option<Obj<'a>> {
        NonNull::new(raw).map(|raw| Obj(raw, PhantomData))
    }

    /// Takes the result of a call that may have thrown.
    pub(crate) fn checked(self, function: &'static str, raw: jobject) -> Result<Option<Obj<'a>>> {
        if self.clear_exception() {
            Err(Error::Threw(function))
        } else {
            Ok(self.adopt(raw))
        }
    }

    /// Loads and initializes the class with this internal name.
    pub fn find_class(self, name: &CStr) -> Result<Obj<'a>> {
        // SAFETY: `name` is terminated.
        let class = unsafe { jni_call!(self, FindClass, name.as_ptr()) };
        self.checked("FindClass", class)
            .ok()
            .flatten()
            .ok_or_else(|| Error::missing(name))
    }

    /// Defines a class in the boot loader.
    ///
    /// # Safety
    /// It is valid code. The JVM does not verify what the boot loader defines.
    pub unsafe fn define_boot_class(self, bytes: &[u8]) -> Result<Obj<'a>> {
        let (start, length) = (bytes.as_ptr().cast(), bytes.len() as jint);
        // SAFETY: the JVM reads `length` bytes, and takes the name from them.
        let class = unsafe {
            jni_call!(
                self,
                DefineClass,
                ptr::null(),
                ptr::null_mut(),
                start,
                length
            )
        };
        self.checked("DefineClass", class)?
            .ok_or(Error::Threw("DefineClass"))
    }

    /// The class of `object`.
    #[inline]
    pub fn class_of(self, object: Obj<'_>) -> Option<Obj<'a>> {
        // SAFETY: `object` is live.
        self.adopt(unsafe { jni_call!(self, GetObjectClass, object.as_raw()) })
    }

    /// The class of `object`, and then its superclasses.
    pub fn lineage(self, object: Obj<'_>) -> impl Iterator<Item = Obj<'a>> + use<'a> {
        std::iter::successors(self.class_of(object), move |class| {
            // SAFETY: `class` is a live class.
            self.adopt(unsafe { jni_call!(self, GetSuperclass, class.as_raw()) })
        })
    }

    /// Whether `object` is an instance of `class`.
    ///
    /// # Safety
    /// `class` is a `Class`.
    #[inline]
    pub unsafe fn is_instance(self, object: Obj<'_>, class: Obj<'_>) -> bool {
        // SAFETY: both are live, and the caller vouches for `class`.
        unsafe { jni_call!(self, IsInstanceOf, object.as_raw(), class.as_raw()) }
    }

    /// Whether both refer to one object.
    #[inline]
    pub fn is_same(self, one: Obj<'_>, other: Obj<'_>) -> bool {
        // SAFETY: both are live.
        unsafe { jni_call!(self, IsSameObject, one.as_raw(), other.as_raw()) }
    }

    /// Runs `body` with the monitor of `object` held. A panic leaves it held.
    pub fn synchronized<T>(self, object: Obj<'_>, body: impl FnOnce() -> T) -> Result<T> {
        // SAFETY: `object` is live.
        if unsafe { jni_call!(self, MonitorEnter, object.as_raw()) } != JNI_OK {
            self.clear_exception();
            return Err(Error::Threw("MonitorEnter"));
        }
        let result = body();
        // SAFETY: this thread entered it through JNI.
        unsafe { jni_call!(self, MonitorExit, object.as_raw()) };
        self.clear_exception();
        Ok(result)
    }

    /// A new Java string.
    pub fn new_string(self, text: &str) -> Result<Obj<'a>> {
        let text = jni::strings::JNIString::new(text);
        // SAFETY: `text` is terminated, modified UTF-8.
        let string = unsafe { jni_call!(self, NewStringUTF, text.as_ptr()) };
        self.checked("NewStringUTF", string)?
            .ok_or(Error::Threw("NewStringUTF"))
    }

    /// The text of a Java string.
    ///
    /// # Safety
    /// `string` is a `String`.
    pub unsafe fn text(self, string: Obj<'_>) -> Result<String> {
        // SAFETY: the caller's promise.
        let chars = unsafe { jni_call!(self, GetStringUTFChars, string.as_raw(), ptr::null_mut()) };
        if chars.is_null() {
            self.clear_exception();
            return Err(Error::Threw("GetStringUTFChars"));
        }
        // SAFETY: the JVM terminates the copy.
        let text = unsafe { decode(chars) };
        // SAFETY: `chars` came from this string, and is not used again.
        unsafe { jni_call!(self, ReleaseStringUTFChars, string.as_raw(), chars) };
        Ok(text)
    }

    /// The length of an array.
    ///
    /// # Safety
    /// `array` is one.
    pub unsafe fn array_length(self, array: Obj<'_>) -> usize {
        // SAFETY: the caller's promise.
        unsafe { jni_call!(self, GetArrayLength, array.as_raw()) as usize }
    }

    /// An element of an array, unless it is null or out of bounds.
    ///
    /// # Safety
    /// `array` is an array of objects.
    pub unsafe fn array_element(self, array: Obj<'_>, index: usize) -> Option<Obj<'a>> {
        let index = jint::try_from(index).ok()?;
        // SAFETY: the caller's promise.
        let element = unsafe { jni_call!(self, GetObjectArrayElement, array.as_raw(), index) };
        self.checked("GetObjectArrayElement", element).ok()?
    }

    /// Visits the elements of an array that are not null, each in a frame of its own.
    ///
    /// # Safety
    /// `array` is an array of objects.
    pub unsafe fn for_each_element(
        self,
        array: Obj<'_>,
        mut visit: impl for<'b> FnMut(Jni<'b>, Obj<'b>) + Send,
    ) {
        // SAFETY: the caller's promise.
        for index in 0..unsafe { self.array_length(array) } {
            self.scope_with(array, |jni, array| {
                // SAFETY: as above.
                unsafe { jni.array_element(array, index) }.map(|element| visit(jni, element))
            });
        }
    }
}
