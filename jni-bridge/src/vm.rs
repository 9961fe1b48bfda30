//! The process's one JVM.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use jni::sys::{JNI_OK, JNI_VERSION_1_6, JNIInvokeInterface__1_4, JavaVM, JavaVMAttachArgs, jint};

use crate::Jni;

static KNOWN: AtomicPtr<JavaVM> = AtomicPtr::new(ptr::null_mut());

/// The JVM that loaded this library.
#[derive(Clone, Copy)]
pub struct Vm(NonNull<JavaVM>);

// SAFETY: the invocation interface may be used from any thread.
unsafe impl Send for Vm {}
// SAFETY: as above.
unsafe impl Sync for Vm {}

impl Vm {
    /// Wraps and remembers the pointer that the JVM passes to an agent's entry point.
    ///
    /// # Safety
    /// `raw` is null or that pointer.
    pub unsafe fn from_raw(raw: *mut JavaVM) -> Option<Self> {
        KNOWN.store(raw, Ordering::Release);
        Self::known()
    }

    /// The JVM, once an entry point has named it.
    #[inline]
    pub fn known() -> Option<Self> {
        NonNull::new(KNOWN.load(Ordering::Acquire)).map(Self)
    }

    /// The pointer, for libraries that want it.
    pub fn as_raw(self) -> *mut JavaVM {
        self.0.as_ptr()
    }

    /// The address of a function of the JVM, by which its library can be found.
    pub fn code_address(self) -> *const c_void {
        self.functions().GetEnv as *const c_void
    }

    /// The calling thread's `JNIEnv` pointer, if it is a Java thread. This reads a thread-local and
    /// changes no thread state, so it may be called from within the VM.
    #[inline]
    pub fn env_address(self) -> Option<NonNull<c_void>> {
        self.interface(JNI_VERSION_1_6)
    }

    /// Runs `body` with the calling thread's JNI interface, if it is a Java thread.
    ///
    /// # Safety
    /// The thread is in native code, and not in a callback that forbids JNI.
    pub unsafe fn with_jni<T>(self, body: impl for<'a> FnOnce(Jni<'a>) -> T) -> Option<T> {
        let raw = self.env_address()?;
        // SAFETY: the pointer is this thread's, and the caller vouches for its state.
        Some(body(unsafe { Jni::from_raw(raw.as_ptr().cast()) }))
    }

    /// As [`with_jni`](Self::with_jni), but a thread that the JVM does not know is a daemon with this
    /// name for the time. None if the JVM will not have it, as when its heap is full or it has ended.
    ///
    /// # Safety
    /// As for `with_jni`, and the JVM has started.
    pub unsafe fn attached<T>(
        self,
        name: &CStr,
        body: impl for<'a> FnOnce(Jni<'a>) -> T,
    ) -> Option<T> {
        struct Attachment(Vm);
        impl Drop for Attachment {
            fn drop(&mut self) {
                // SAFETY: this thread was attached, and has no Java frames.
                unsafe { (self.0.functions().DetachCurrentThread)(self.0.as_raw()) };
            }
        }
        let mut _attachment = None;
        if self.env_address().is_none() {
            let mut arguments = JavaVMAttachArgs {
                version: JNI_VERSION_1_6,
                name: name.as_ptr().cast_mut(),
                group: ptr::null_mut(),
            };
            let (attach, mut env) = (
                self.functions().AttachCurrentThreadAsDaemon,
                ptr::null_mut(),
            );
            // SAFETY: the JVM only reads the arguments, and writes one pointer.
            let code = unsafe { attach(self.as_raw(), &mut env, (&raw mut arguments).cast()) };
            _attachment = (code == JNI_OK).then(|| Attachment(self));
        }
        // SAFETY: the caller's promise.
        unsafe { self.with_jni(body) }
    }

    fn functions(self) -> &'static JNIInvokeInterface__1_4 {
        // SAFETY: the table lives as long as the process, and every JVM has this version.
        unsafe { &(**self.as_raw()).v1_4 }
    }

    #[inline]
    pub(crate) fn interface(self, version: jint) -> Option<NonNull<c_void>> {
        let mut interface = ptr::null_mut();
        // SAFETY: `GetEnv` may be called on any thread, and writes one pointer.
        let code =
            unsafe { ((**self.as_raw()).v1_4.GetEnv)(self.as_raw(), &mut interface, version) };
        NonNull::new(interface).filter(|_| code == JNI_OK)
    }
}
