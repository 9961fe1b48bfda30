//! The initialization of a class as a lock, known by the monitor that its waiters share.
//! Nothing here calls JNI, so a hook within the VM may use it. It waits its turn at the tables: threads
//! come for a class together, and one that gave up would lose its wait or the class's name.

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
    /// The initialization of a class that cannot be found, and whose monitor cannot either.
    pub fn of_unknown_class() -> Option<Arc<Self>> {
        let id = types::class_init_id(NEXT_SERIAL.fetch_add(1, Relaxed))?;
        Some(Self::new(id, LockKind::ClassInit, None, None))
    }

    /// Whether it is the initialization of a class that has been found.
    pub fn knows_class(&self) -> bool {
        self.initialization.class.get().is_some()
    }
}

impl Registry {
    /// The lock for which `waiter` waits on `monitor`. It has no name if the class was not found.
    pub fn class_init(&self, monitor: MonitorAddress, waiter: ThreadAddress) -> Option<Arc<Lock>> {
        let lock = self.class_init_of(monitor, || self.awaited_class(monitor, waiter))?;
        lock.initialization.waiter.store(waiter.0, Relaxed);
        Some(lock)
    }

    /// The lock whose waiters share `monitor`. `class` is asked only if that is new.
    pub fn class_init_of(
        &self,
        monitor: MonitorAddress,
        class: impl FnOnce() -> Option<ClassAddress>,
    ) -> Option<Arc<Lock>> {
        self.known_class_init(monitor)
            .filter(|lock| self.goes_on(lock))
            .or_else(|| {
                let fresh = self.new_class_init(monitor, class())?;
                let entry = self.locks.class_inits.entry(monitor.get());
                let mut known = entry.or_insert_with(|| fresh.clone());
                if !self.goes_on(&known) {
                    *known = fresh;
                }
                Some(known.clone())
            })
    }

    /// The same, if its class is known and still being initialized.
    pub fn ongoing_class_init(&self, monitor: MonitorAddress) -> Option<Arc<Lock>> {
        self.known_class_init(monitor)
            .filter(|lock| self.initializer_of(lock).is_some())
    }

    fn known_class_init(&self, monitor: MonitorAddress) -> Option<Arc<Lock>> {
        let known = self.locks.class_inits.get(&monitor.get());
        known.map(|lock| lock.clone())
    }

    /// Once an initialization is over, its monitor can become another's.
    fn goes_on(&self, lock: &Lock) -> bool {
        lock.has_waiters() || self.initializer_of(lock).is_some()
    }

    fn new_class_init(
        &self,
        monitor: MonitorAddress,
        class: Option<ClassAddress>,
    ) -> Option<Arc<Lock>> {
        let serial = NEXT_SERIAL.fetch_add(1, Relaxed);
        let named = || {
            let name = self.vm.initializations?.name(class?)?;
            let class = jni_bridge::java_name(&format!("L{name};"));
            types::lock_id(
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
