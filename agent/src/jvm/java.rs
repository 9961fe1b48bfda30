//! The classes and fields of the JDK that probes read.

use std::ffi::{CStr, c_void};
use std::mem;

use evtrace_format::ThreadId;
use evtrace_hotspot::{HeapField, ThreadAddress};
use jni_bridge::{Field, Global, Jni, Jvmti, Obj, Result};

use super::origins::Origins;
use super::raw_memory::RawMemory;
use super::{Jvm, Synchronizers};

/// A class of the JDK, which is never unloaded.
pub struct Class(Global);

impl Class {
    pub fn find(jni: Jni<'_>, name: &CStr) -> Result<Self> {
        jni.scope(|jni| Global::new(jni, jni.find_class(name)?).map(Self))
    }

    pub fn get(&self) -> Obj<'_> {
        self.0.get()
    }

    #[inline]
    pub fn has_instance(&self, jni: Jni<'_>, object: Obj<'_>) -> bool {
        // SAFETY: this is a class.
        unsafe { jni.is_instance(object, self.get()) }
    }

    pub fn field(&self, jni: Jni<'_>, name: &CStr, signature: &CStr) -> Result<Field> {
        // SAFETY: this is a class.
        unsafe { jni.field(self.get(), name, signature) }
    }

    /// The object in a static field. `signature` is that of a class.
    pub fn constant<'a>(&self, jni: Jni<'a>, name: &CStr, signature: &CStr) -> Result<Obj<'a>> {
        assert!(signature.to_bytes().starts_with(b"L"));
        // SAFETY: this is a class.
        let field = unsafe { jni.static_field(self.get(), name, signature) }?;
        // SAFETY: a static object field of it.
        unsafe { jni.get_static_object(self.get(), field) }
            .ok_or_else(|| jni_bridge::Error::Missing(name.to_string_lossy().into_owned()))
    }
}

/// A `java.lang.Thread`.
#[derive(Clone, Copy)]
pub struct JavaThread<'a>(Obj<'a>);

impl<'a> JavaThread<'a> {
    /// # Safety
    /// `object` is a `Thread`.
    #[inline]
    pub unsafe fn new(object: Obj<'a>) -> Self {
        Self(object)
    }

    #[inline]
    pub fn object(self) -> Obj<'a> {
        self.0
    }
}

type CurrentThread = for<'a> unsafe extern "system" fn(Jni<'a>, Option<Obj<'_>>) -> Option<Obj<'a>>;

pub struct Java {
    jvmti: Jvmti,
    pub thread: Class,
    pub class: Class,
    pub thread_id: Field,
    /// Absent if a `jfieldID` does not give its field's offset.
    flags_in_id: Option<u32>,
    /// Only on HotSpot.
    pub memory: Option<RawMemory>,
    pub thread_name: Option<Field>,
    eetop: Option<Field>,
    park_blocker: Option<Field>,
    interrupted: Option<Field>,
    virtual_thread: Option<Class>,
    carrier_thread: Option<Class>,
    current_thread: Option<CurrentThread>,
    pub synchronizers: Result<Synchronizers>,
    pub origins: Option<Origins>,
}

impl Java {
    pub(super) fn new(jni: Jni<'_>, jvm: &Jvm) -> Result<Self> {
        let thread = Class::find(jni, c"java/lang/Thread")?;
        let has_virtual_threads = jvm.capabilities.has_virtual_threads;
        let current_thread = jvm
            .hotspot
            .and_then(|library| library.symbol(c"JVM_CurrentThread").ok());
        let thread_id = thread.field(jni, c"tid", c"J")?;
        let memory =
            (jvm.hotspot).and_then(|_| RawMemory::new(jni, jvm.capabilities.unsafe_class).ok());
        let flags_in_id =
            (memory.as_ref()).and_then(|it| it.flags_in_id(jni, &thread, "tid", thread_id));
        Ok(Self {
            jvmti: jvm.jvmti,
            class: Class::find(jni, c"java/lang/Class")?,
            thread_id,
            flags_in_id,
            memory,
            thread_name: thread.field(jni, c"name", c"Ljava/lang/String;").ok(),
            eetop: thread.field(jni, c"eetop", c"J").ok(),
            park_blocker: thread
                .field(jni, c"parkBlocker", c"Ljava/lang/Object;")
                .ok(),
            interrupted: jvm
                .capabilities
                .has_interrupt_field
                .then(|| thread.field(jni, c"interrupted", c"Z").ok())
                .flatten(),
            // Initializing `VirtualThread` itself would start the scheduler's threads.
            virtual_thread: has_virtual_threads
                .then(|| Class::find(jni, c"java/lang/BaseVirtualThread").ok())
                .flatten(),
            carrier_thread: has_virtual_threads
                .then(|| load_uninitialized(jni, "jdk.internal.misc.CarrierThread"))
                .flatten(),
            // SAFETY: this is the function behind `Thread.currentThread`.
            current_thread: current_thread.map(|function| unsafe {
                mem::transmute::<*mut c_void, CurrentThread>(function.as_ptr())
            }),
            origins: jni.scope(|jni| Origins::new(jni, jvm)).ok(),
            synchronizers: Synchronizers::new(jni, jvm.capabilities.queue_nodes),
            thread,
        })
    }

    /// Where an instance field is within its object.
    pub fn place_of(&self, field: Field) -> Option<HeapField> {
        Some(HeapField(field.bits() >> self.flags_in_id?))
    }

    /// What `Thread.currentThread` returns. While a virtual thread has switched to its carrier to
    /// use the scheduler, JVMTI would still name the virtual thread.
    pub fn current_thread<'a>(&self, jni: Jni<'a>) -> Option<JavaThread<'a>> {
        match self.current_thread {
            // SAFETY: it ignores the class, and throws nothing.
            Some(function) => unsafe { function(jni, None) },
            None => self.jvmti.current_thread(jni),
        }
        .map(JavaThread)
    }

    /// All live platform threads.
    pub fn all_threads<'a>(&self, jni: Jni<'a>) -> Result<Vec<JavaThread<'a>>> {
        Ok(self
            .jvmti
            .all_threads(jni)?
            .iter()
            .copied()
            .map(JavaThread)
            .collect())
    }

    /// `object` as a thread, if it is one.
    pub fn as_thread<'a>(&self, jni: Jni<'_>, object: Obj<'a>) -> Option<JavaThread<'a>> {
        self.thread
            .has_instance(jni, object)
            .then_some(JavaThread(object))
    }

    /// None while the thread's constructor is still running.
    #[inline]
    pub fn id(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        // SAFETY: a `long` field of `Thread`.
        ThreadId::new(unsafe { jni.get_long(thread.0, self.thread_id) } as u64)
    }

    /// Its name. JVMTI would hold up the mounting of virtual threads to tell it.
    pub fn name(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<String> {
        let Some(field) = self.thread_name else {
            return self.jvmti.thread_name(jni, thread.0).ok();
        };
        jni.scope_with(thread.0, |jni, thread| {
            // SAFETY: a `String` field of `Thread`.
            let name = unsafe { jni.get_object(thread, field) }?;
            // SAFETY: as above.
            unsafe { jni.text(name) }.ok()
        })
    }

    /// None for a virtual thread, and before the start and after the end.
    pub fn address(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadAddress> {
        // SAFETY: a `long` field of `Thread`.
        Some(ThreadAddress(
            unsafe { jni.get_long(thread.0, self.eetop?) } as usize,
        ))
        .filter(|address| address.0 != 0)
    }

    #[inline]
    pub fn park_blocker<'a>(&self, jni: Jni<'a>, thread: JavaThread<'_>) -> Option<Obj<'a>> {
        // SAFETY: an object field of `Thread`.
        unsafe { jni.get_object(thread.0, self.park_blocker?) }
    }

    /// Always false on JDK 8 and 11, which keep this within the VM.
    #[inline]
    pub fn is_interrupted(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> bool {
        // SAFETY: a `boolean` field of `Thread`.
        self.interrupted
            .is_some_and(|field| unsafe { jni.get_bool(thread.0, field) })
    }

    #[inline]
    pub fn is_virtual(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> bool {
        self.virtual_thread
            .as_ref()
            .is_some_and(|class| class.has_instance(jni, thread.0))
    }

    pub fn is_carrier(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> bool {
        self.carrier_thread
            .as_ref()
            .is_some_and(|class| class.has_instance(jni, thread.0))
    }
}

/// Loads a class of the boot loader without running its static initializer, as `FindClass` would.
pub fn load_uninitialized(jni: Jni<'_>, name: &str) -> Option<Class> {
    use jni_bridge::Arg;
    let class = jni.find_class(c"java/lang/Class").ok()?;
    // SAFETY: `class` is a class.
    let for_name = unsafe {
        jni.static_method(
            class,
            c"forName",
            c"(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;",
        )
    }
    .ok()?;
    let arguments = [
        Arg::Object(Some(jni.new_string(name).ok()?)),
        Arg::Bool(false),
        Arg::Object(None),
    ];
    // SAFETY: the arguments fit the descriptor above.
    let loaded = unsafe { jni.call_static_object(class, for_name, &arguments) }.ok()??;
    Global::new(jni, loaded).ok().map(Class)
}
