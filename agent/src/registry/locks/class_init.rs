//! The initialization of a class as a lock, known by the monitor that its waiters share.
//! Nothing here calls JNI or waits, so a hook within the VM may use it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use evtrace_format::{LockDef, LockKind};
use evtrace_hotspot::{ClassAddress, MonitorAddress, ThreadAddress};

use super::{Lock, NEXT_SERIAL, types};
use crate::registry::Registry;

#[derive(Default)]
pub(super) struct Initialization {
    class: OnceLock<ClassAddress>,
    /// The latest thread to wait, which leads to the class if that is not known yet.
    waiter: AtomicUsize,
}

impl Lock {
    /// Whether it is the initialization of a class that has been found.
    pub fn knows_class(&self) -> bool {
        self.initialization.class.get().is_some()
    }
}

impl Registry {
    /// The lock for which `waiter` waits on `monitor`. It has no name if the class was not found.
    pub fn class_init(&self, monitor: MonitorAddress, waiter: ThreadAddress) -> Option<Arc<Lock>> {
        let table = &self.locks.class_inits;
        // Once an initialization is over, its monitor can become another's.
        let goes_on = |lock: &Arc<Lock>| lock.has_waiters() || self.initializer_of(lock).is_some();
        let known = table
            .try_get(&monitor.get())
            .try_unwrap()
            .map(|lock| lock.clone());
        let lock = known.filter(goes_on).or_else(|| {
            let fresh = self.new_class_init(monitor, waiter)?;
            let mut known = table
                .try_entry(monitor.get())?
                .or_insert_with(|| fresh.clone());
            if !goes_on(&known) {
                *known = fresh;
            }
            Some(known.clone())
        })?;
        lock.initialization.waiter.store(waiter.0, Relaxed);
        Some(lock)
    }

    fn new_class_init(&self, monitor: MonitorAddress, waiter: ThreadAddress) -> Option<Arc<Lock>> {
        let (class, serial) = (
            self.awaited_class(monitor, waiter),
            NEXT_SERIAL.fetch_add(1, Relaxed),
        );
        let named = || {
            let name = self.vm.initializations?.name(class?)?;
            let class = jni_bridge::java_name(&format!("L{name};"));
            types::try_lock_id(
                LockDef {
                    class,
                    kind: LockKind::ClassInit,
                },
                serial,
            )
        };
        let lock = Lock::new(
            named().or_else(|| types::class_init_id(serial))?,
            LockKind::ClassInit,
            None,
            None,
        );
        lock.set_monitor(monitor);
        class.map(|class| lock.initialization.class.set(class));
        Some(lock)
    }

    fn awaited_class(
        &self,
        monitor: MonitorAddress,
        waiter: ThreadAddress,
    ) -> Option<ClassAddress> {
        let is_thread = |thread| self.threads.seat_at(thread).is_some();
        self.vm
            .initializations?
            .awaited_by(waiter, monitor, is_thread)
    }

    /// Looks again for the class of a lock whose first waiter did not find it.
    pub fn find_initialized_class(&self, lock: &Lock) -> Option<()> {
        let Initialization { class, waiter } = &lock.initialization;
        class
            .set(self.awaited_class(lock.monitor()?, ThreadAddress(waiter.load(Relaxed)))?)
            .ok()
    }

    /// The platform thread that initializes the lock's class, until it has finished.
    pub fn initializer_of(&self, lock: &Lock) -> Option<ThreadAddress> {
        self.vm
            .initializations?
            .initializer(*lock.initialization.class.get()?)
    }
}
