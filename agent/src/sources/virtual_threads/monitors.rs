//! Which monitor a virtual thread has been blocked on since before the recording. After an attach
//! JVMTI will not tell, and `ThreadMXBean` knows no virtual thread.

use std::sync::Arc;

use evtrace_hotspot::MonitorAddress;
use jni_bridge::Jni;
use rustc_hash::FxHashMap;

use crate::context::Recording;
use crate::jvm::JavaThread;
use crate::jvm::virtual_threads::{Waiting, monitors_of};
use crate::registry::locks::Lock;

/// The locks that have been found by the VM's monitor alone.
#[derive(Default)]
pub struct AwaitedMonitors(FxHashMap<usize, Arc<Lock>>);

impl AwaitedMonitors {
    pub fn find(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        thread: JavaThread<'_>,
        waiting: Waiting<'_>,
    ) -> Option<Arc<Lock>> {
        let vm = &recording.vm;
        if let Some(lock) = by_object(jni, recording, thread) {
            return Some(lock);
        }
        // On JDK 21 it is on its carrier, which has the VM's monitor but no reference to the object.
        let (inside, carrier) = (vm.inside?, vm.java.address(jni, waiting.carrier?)?);
        let monitor = inside.threads.pending_monitor(inside.peek, carrier)?;
        if let Some(known) = self.0.get(&monitor.get()) {
            return Some(known.clone());
        }
        let lock = lock_at(recording, monitor)?;
        self.0.insert(monitor.get(), lock.clone());
        Some(lock)
    }
}

/// The monitor that any thread is blocked on, from JDK 25 on.
pub fn by_object(jni: Jni<'_>, recording: &Recording, thread: JavaThread<'_>) -> Option<Arc<Lock>> {
    let object = monitors_of(jni, thread)?.awaited(jni)?;
    let lock = recording.registry.monitor_lock(jni, object, || false)?;
    let monitor = recording
        .vm
        .monitors
        .zip((recording.vm.java.memory.as_ref()).and_then(|memory| memory.header(jni, object)));
    let monitor = monitor.and_then(|(monitors, header)| monitors.of_header(header));
    monitor.inspect(|&monitor| lock.set_monitor(monitor));
    Some(lock)
}

fn lock_at(recording: &Recording, monitor: MonitorAddress) -> Option<Arc<Lock>> {
    let (locks, peek) = (&recording.registry.locks, recording.vm.inside?.peek);
    let mut in_use = locks.all().into_iter();
    in_use
        .find(|lock| lock.monitor() == Some(monitor))
        .or_else(|| {
            let (class, hash) = recording.vm.monitors?.object_of(peek, monitor);
            let class = class.map_or("[unknown]".to_owned(), |name| jni_bridge::java_name(&name));
            locks.without_object(class, hash, monitor)
        })
}
