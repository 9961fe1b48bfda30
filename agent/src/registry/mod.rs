//! The ids of one recording, and what they stand for: stacks, methods and texts in the [`catalog`],
//! [`locks`] and [`threads`]. Any thread may look them up. Nothing here records an event.

mod arrivals;
pub mod catalog;
pub mod locks;
pub mod threads;

use std::sync::Arc;

use evtrace_class_file::Releases;
use evtrace_hotspot::CallFrame;
use jni_bridge::{Jni, MethodRef, RawFrame};

use crate::jvm::VmAccess;
use arrivals::Arrivals;
use catalog::{Catalog, ClassIndex, Liveness, Method, Stack};
use locks::Locks;
use threads::ThreadTable;

pub struct Registry {
    vm: VmAccess,
    /// How many frames a stack keeps.
    depth: usize,
    /// The part that the writer shares. It holds no JNI reference.
    pub catalog: Arc<Catalog>,
    pub classes: ClassIndex,
    pub arrivals: Arrivals,
    pub threads: ThreadTable,
    pub locks: Locks,
}

impl Registry {
    /// A registry whose catalog is reset to stay within `bytes`.
    pub fn new(vm: VmAccess, depth: usize, bytes: usize) -> Self {
        Self {
            vm,
            depth,
            catalog: Arc::new(Catalog::new(bytes)),
            classes: ClassIndex::new(),
            arrivals: Arrivals::new(),
            threads: ThreadTable::default(),
            locks: Locks::default(),
        }
    }

    /// Interns frames that are no longer, or never were, on the calling thread's stack.
    pub fn intern_foreign(&self, jni: Jni<'_>, frames: &[RawFrame]) -> Option<Arc<Stack>> {
        self.catalog.intern(
            jni,
            &self.vm,
            frames,
            self.depth,
            Liveness::indexed(&self.classes),
        )
    }

    /// What a method's code takes and gives back. This copies its class's constant pool.
    pub fn releases_of(&self, jni: Jni<'_>, method: &Method) -> Option<Releases> {
        let (jvmti, method) = (self.vm.jvmti, method.reference?);
        let class = self.classes.declaring_class(jni, jvmti, method)?;
        // SAFETY: the reference to its class keeps that loaded.
        let code = unsafe { jvmti.bytecode(method) }.ok()?;
        let (count, pool) = jvmti.constant_pool(class).ok()?;
        Releases::parse(&code, count, &pool).ok()
    }

    pub fn intern_call_frames(&self, jni: Jni<'_>, frames: &[CallFrame]) -> Option<Arc<Stack>> {
        let raw = |frame: &CallFrame| RawFrame {
            method: MethodRef(frame.method),
            location: frame.bci.into(),
        };
        self.intern_foreign(jni, &frames.iter().map(raw).collect::<Vec<_>>())
    }
}
