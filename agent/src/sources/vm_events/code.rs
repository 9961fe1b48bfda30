//! Compiled methods. Both events come on the JVM's service thread.

use std::sync::{Arc, Mutex};

use jni_bridge::{Jni, Jvmti, MethodRef};
use rustc_hash::FxHashMap;

use super::queue::{Code, MethodName, Queue, VmEvent};
use super::{locked, now};

/// An entry with typical names.
const ENTRY_BYTES: usize = 320;

pub(super) struct CompiledCode {
    jvmti: Jvmti,
    capacity: usize,
    /// By address. When code is unloaded its class may be gone, and can no longer be asked about.
    installed: Mutex<FxHashMap<usize, (Arc<MethodName>, u32)>>,
}

impl CompiledCode {
    pub fn new(jvmti: Jvmti, budget: usize) -> Self {
        Self {
            jvmti,
            capacity: budget / ENTRY_BYTES,
            installed: Mutex::default(),
        }
    }

    /// # Safety
    /// The method's class is alive.
    pub unsafe fn loaded(
        &self,
        jni: Jni<'_>,
        method: MethodRef,
        address: usize,
        size: u32,
        queue: &Queue,
    ) {
        let time = now();
        // SAFETY: the caller's promise.
        let Some(name) = (unsafe { self.name(jni, method) }).map(Arc::new) else {
            return queue.count_dropped(1);
        };
        let mut installed = locked(&self.installed);
        installed.remove(&address);
        if installed.len() < self.capacity {
            installed.insert(address, (Arc::clone(&name), size));
        }
        queue.push(
            time,
            VmEvent::CodeLoad(
                name,
                Code {
                    address: address as u64,
                    size,
                },
            ),
        );
    }

    pub fn unloaded(&self, address: usize, queue: &Queue) {
        let (name, size) = locked(&self.installed).remove(&address).unzip();
        let code = Code {
            address: address as u64,
            size: size.unwrap_or(0),
        };
        queue.push(now(), VmEvent::CodeUnload(name, code));
    }

    /// # Safety
    /// The method's class is alive.
    unsafe fn name(&self, jni: Jni<'_>, method: MethodRef) -> Option<MethodName> {
        // SAFETY: the caller's promise.
        let class = unsafe { self.jvmti.declaring_class(jni, method) }.ok()??;
        // SAFETY: as above.
        let (name, signature) = unsafe { self.jvmti.method_name(method) }.ok()?;
        Some(MethodName {
            class: self.jvmti.class_name(class).ok()?,
            name,
            signature,
        })
    }
}
