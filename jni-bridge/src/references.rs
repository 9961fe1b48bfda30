//! References that outlive a call.
//!
//! Dropping one calls nothing in the JVM and waits for no lock, so it may happen where JNI is
//! forbidden: in a collector's callback, within the VM, or on a thread that the JVM does not know.
//! The reference lives on until some thread calls [`Jni::delete_dropped`].

use std::ptr::NonNull;
use std::sync::LazyLock;

use crossbeam_channel::{Receiver, Sender, unbounded};
use jni::sys::_jobject;

use crate::env::jni_call;
use crate::{Error, Jni, Obj, Result};

/// A reference that keeps its object alive.
pub struct Global(NonNull<_jobject>);

/// A reference that does not keep its object alive.
pub struct Weak(NonNull<_jobject>);

// SAFETY: global references are valid on every thread.
unsafe impl Send for Global {}
// SAFETY: as above.
unsafe impl Sync for Global {}
// SAFETY: as above.
unsafe impl Send for Weak {}
// SAFETY: as above.
unsafe impl Sync for Weak {}

fn created(jni: Jni<'_>, function: &'static str, raw: *mut _jobject) -> Result<NonNull<_jobject>> {
    // So that no drop has to wait for another thread to make the channel.
    LazyLock::force(&DROPPED);
    NonNull::new(raw).ok_or_else(|| {
        jni.clear_exception();
        Error::Threw(function)
    })
}

/// The handle of a reference that has no owner any more.
enum Dropped {
    Global(usize),
    Weak(usize),
}

static DROPPED: LazyLock<(Sender<Dropped>, Receiver<Dropped>)> = LazyLock::new(unbounded);

impl Jni<'_> {
    /// Deletes the references that any thread has dropped so far.
    pub fn delete_dropped(self) {
        for dropped in DROPPED.1.try_iter().take(DROPPED.1.len()) {
            match dropped {
                // SAFETY: its one owner has given it up, and the channel delivers it once.
                Dropped::Global(handle) => unsafe { jni_call!(self, DeleteGlobalRef, handle as _) },
                // SAFETY: as above.
                Dropped::Weak(handle) => unsafe {
                    jni_call!(self, DeleteWeakGlobalRef, handle as _)
                },
            }
        }
    }
}

impl Global {
    /// A new reference to `object`.
    pub fn new(jni: Jni<'_>, object: Obj<'_>) -> Result<Self> {
        // SAFETY: `object` is live.
        created(jni, "NewGlobalRef", unsafe {
            jni_call!(jni, NewGlobalRef, object.as_raw())
        })
        .map(Self)
    }

    /// The object.
    #[inline]
    pub fn get(&self) -> Obj<'_> {
        // SAFETY: the reference is not null, and lives as long as `self`.
        unsafe { Obj::from_raw(self.0.as_ptr()).unwrap_unchecked() }
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        let _ = DROPPED.0.send(Dropped::Global(self.0.as_ptr() as usize));
    }
}

impl Weak {
    /// A new reference to `object`.
    pub fn new(jni: Jni<'_>, object: Obj<'_>) -> Result<Self> {
        // SAFETY: `object` is live.
        let raw = unsafe { jni_call!(jni, NewWeakGlobalRef, object.as_raw()) };
        created(jni, "NewWeakGlobalRef", raw).map(Self)
    }

    /// Whether this refers to `object`.
    #[inline]
    pub fn is(&self, jni: Jni<'_>, object: Obj<'_>) -> bool {
        // SAFETY: `IsSameObject` accepts a weak reference, cleared or not.
        unsafe { jni_call!(jni, IsSameObject, self.0.as_ptr(), object.as_raw()) }
    }

    /// Whether the object was collected. Unlike `upgrade`, asking does not prolong its life.
    pub fn is_cleared(&self, jni: Jni<'_>) -> bool {
        // SAFETY: `IsSameObject` accepts a weak reference, and null.
        unsafe { jni_call!(jni, IsSameObject, self.0.as_ptr(), std::ptr::null_mut()) }
    }

    /// The object, unless it was collected.
    #[inline]
    pub fn upgrade<'a>(&self, jni: Jni<'a>) -> Option<Obj<'a>> {
        // SAFETY: `NewLocalRef` accepts a weak reference, cleared or not.
        jni.adopt(unsafe { jni_call!(jni, NewLocalRef, self.0.as_ptr()) })
    }

    /// The handle's bits.
    pub fn handle(&self) -> usize {
        self.0.as_ptr() as usize
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        let _ = DROPPED.0.send(Dropped::Weak(self.handle()));
    }
}
