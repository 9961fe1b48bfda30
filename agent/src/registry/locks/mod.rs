//! The identity of locks. An object's id is its JVMTI tag, which follows it when the collector moves
//! it and does not keep it alive. Tags take a lock in the VM, so each thread has a cache in front.

mod cache;
mod class_init;
mod contenders;
pub mod types;
mod virtual_waits;
mod watchlist;

use std::sync::atomic::{
    AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst,
};
use std::sync::{Arc, Mutex};

use evtrace_format::{LockDef, LockId, LockKind};
use evtrace_hotspot::MonitorAddress;
use jni_bridge::{Jni, Obj, Weak};

pub use cache::{Blocker, LockCache};

use crate::jvm::{Java, JavaThread, Queue};
use crate::registry::Registry;
use crate::sync::{Map, locked};

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
/// Held while an object gets its first tag, so that two waiters cannot give it two ids.
static FIRST_TAGGING: Mutex<()> = Mutex::new(());

/// A lock that some thread has lately waited for.
pub struct Lock {
    pub id: LockId,
    pub kind: LockKind,
    /// Absent for a class's initialization, whose lock the JVM keeps to itself.
    pub object: Option<Weak>,
    /// The fields of a `java.util.concurrent` lock.
    pub queue: Option<&'static Queue>,
    waiters: AtomicU32,
    /// How many waiters may have got through. While this stands still, one hold goes on.
    pub handovers: AtomicU32,
    /// Whether the sampler has the lock on its list.
    pub is_watched: AtomicBool,
    /// Whether a `notifyAll` came after the last `wait`. Only the monitor's holder uses it.
    pub is_all_notified: AtomicBool,
    monitor: AtomicUsize,
    initialization: class_init::Initialization,
}

impl Lock {
    fn new(
        id: LockId,
        kind: LockKind,
        object: Option<Weak>,
        queue: Option<&'static Queue>,
    ) -> Arc<Self> {
        let (waiters, handovers, is_watched, is_all_notified, monitor, initialization) =
            Default::default();
        Arc::new(Self {
            id,
            kind,
            object,
            queue,
            waiters,
            handovers,
            is_watched,
            is_all_notified,
            monitor,
            initialization,
        })
    }

    #[inline]
    pub fn is(&self, jni: Jni<'_>, object: Obj<'_>) -> bool {
        self.object.as_ref().is_some_and(|own| own.is(jni, object))
    }

    /// Whether the lock can name a thread that holds it.
    #[inline]
    pub fn can_name_owner(&self) -> bool {
        !matches!(self.kind, LockKind::Stamped | LockKind::Semaphore)
    }

    /// The thread that has a `java.util.concurrent` lock to itself.
    #[inline]
    pub fn owner<'j>(&self, jni: Jni<'j>, java: &Java) -> Option<JavaThread<'j>> {
        let object = self.object.as_ref()?.upgrade(jni)?;
        // SAFETY: it is this lock's.
        unsafe { self.owner_in(jni, java, object) }
    }

    /// As [`Self::owner`], for a caller that has the lock's object at hand.
    ///
    /// # Safety
    /// `object` is this lock's.
    #[inline]
    pub unsafe fn owner_in<'j>(
        &self,
        jni: Jni<'j>,
        java: &Java,
        object: Obj<'_>,
    ) -> Option<JavaThread<'j>> {
        (self.queue.is_some() && self.can_name_owner()).then_some(())?;
        // SAFETY: every lock with a queue is ownable, except a `StampedLock`, which names no owner.
        unsafe { java.synchronizers.as_ref().ok()?.owner_of(jni, object) }
    }

    /// Counts a waiter, and has the sampler watch the lock.
    #[inline]
    pub fn begin_wait(self: &Arc<Self>, locks: &Locks) {
        self.waiters.fetch_add(1, SeqCst);
        if self.can_name_owner()
            && !self.is_watched.load(SeqCst)
            && !self.is_watched.swap(true, SeqCst)
        {
            locks.watchlist.add(self);
        }
    }

    #[inline]
    pub fn end_wait(&self) {
        self.end_wait_in_vain();
        self.handovers
            .store(self.handovers.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// Ends the wait of a thread that finds the lock still owned.
    #[inline]
    pub fn end_wait_in_vain(&self) {
        // A virtual thread's wait may have begun before the recording, so the count stops at 0.
        let _ = self
            .waiters
            .fetch_update(SeqCst, SeqCst, |waiters| waiters.checked_sub(1));
    }

    pub fn has_waiters(&self) -> bool {
        self.waiters.load(SeqCst) > 0
    }

    /// Call before `begin_wait`.
    #[inline]
    pub fn set_monitor(&self, monitor: MonitorAddress) {
        self.monitor.store(monitor.get(), Relaxed);
    }

    /// Whether this was the VM's monitor when a thread last blocked. It may have been freed since.
    pub fn had_monitor(&self, monitor: MonitorAddress) -> bool {
        self.monitor.load(Relaxed) == monitor.get()
    }

    /// The VM's monitor, while a waiter keeps it from being freed.
    pub fn monitor(&self) -> Option<MonitorAddress> {
        self.has_waiters()
            .then(|| MonitorAddress::new(self.monitor.load(Relaxed)))?
    }
}

#[derive(Default)]
pub struct Locks {
    by_id: Map<LockId, Arc<Lock>>,
    class_inits: Map<usize, Arc<Lock>>,
    /// Ids given to monitors known only by class and identity hash, for their objects to take over.
    unclaimed: Map<(String, i32), LockId>,
    has_unclaimed: AtomicBool,
    pub contenders: contenders::Contenders,
    pub virtual_waits: virtual_waits::VirtualWaits,
    pub watchlist: watchlist::Watchlist,
}

fn new_id(definition: LockDef) -> Option<LockId> {
    types::lock_id(definition, NEXT_SERIAL.fetch_add(1, Relaxed))
}

impl Locks {
    /// The id of a monitor that was contended before the recording began.
    pub fn id_by_hash(&self, class: &str, identity_hash: i32) -> Option<LockId> {
        self.has_unclaimed.store(true, SeqCst);
        let id = new_id(LockDef {
            class: class.to_owned(),
            kind: LockKind::Monitor,
        })?;
        Some(
            *self
                .unclaimed
                .entry((class.to_owned(), identity_hash))
                .or_insert(id),
        )
    }

    /// The locks in use, for matching with a hash.
    pub fn all(&self) -> Vec<Arc<Lock>> {
        self.by_id.iter().map(|lock| lock.clone()).collect()
    }

    /// Forgets the locks that no thread has cached. Their tags keep their ids.
    pub fn prune(&self) {
        self.by_id.retain(|_, lock| Arc::strong_count(lock) > 1);
        self.class_inits
            .retain(|_, lock| Arc::strong_count(lock) > 1);
    }
}

impl Registry {
    /// The id that an object has been given, if any.
    pub fn tagged(&self, object: Obj<'_>) -> Option<LockId> {
        LockId::new(self.vm.jvmti.tag(object).ok()?)
    }

    /// The lock that `object` is. `describe` is asked only if it is not in use.
    fn lock(
        &self,
        jni: Jni<'_>,
        object: Obj<'_>,
        describe: impl FnOnce() -> Option<(LockDef, Option<&'static Queue>)>,
    ) -> Option<Arc<Lock>> {
        let tagged = self.tagged(object);
        if let Some(known) = tagged.and_then(|id| self.locks.by_id.get(&id)) {
            return Some(known.clone());
        }
        let (definition, queue) = describe()?;
        let kind = definition.kind;
        let id = tagged.or_else(|| self.tag(object, definition))?;
        let new = Lock::new(id, kind, Some(Weak::new(jni, object).ok()?), queue);
        Some(
            self.locks
                .by_id
                .entry(id)
                .or_insert_with(|| new.clone())
                .clone(),
        )
    }

    fn tag(&self, object: Obj<'_>, definition: LockDef) -> Option<LockId> {
        let claimed = (definition.kind == LockKind::Monitor
            && self.locks.has_unclaimed.load(SeqCst))
        .then(|| {
            self.locks
                .unclaimed
                .get(&(
                    definition.class.clone(),
                    self.vm.jvmti.hash_code(object).ok()?,
                ))
                .map(|id| *id)
        })
        .flatten();
        let id = claimed.or_else(|| new_id(definition))?;
        let _first = locked(&FIRST_TAGGING);
        self.tagged(object)
            .or_else(|| self.vm.jvmti.set_tag(object, id.get()).ok().map(|()| id))
    }

    /// The id of a queue, pool or the like of this class. The object's tag remains its monitor's id.
    pub fn instance_id(&self, object: Obj<'_>, class: &str) -> Option<LockId> {
        let definition = |kind| LockDef {
            class: class.to_owned(),
            kind,
        };
        let monitor = self
            .tagged(object)
            .or_else(|| self.tag(object, definition(LockKind::Monitor)))?;
        types::lock_id(definition(LockKind::Idle), types::serial(monitor))
    }

    /// The monitor of `object`.
    pub fn monitor_lock(
        &self,
        jni: Jni<'_>,
        object: Obj<'_>,
        is_class_init: impl FnOnce() -> bool,
    ) -> Option<Arc<Lock>> {
        self.lock(jni, object, || {
            let is_class = self.vm.java.class.has_instance(jni, object);
            let class = self
                .vm
                .jvmti
                .class_name(if is_class {
                    object
                } else {
                    jni.class_of(object)?
                })
                .ok()?;
            let definition = match class.as_str() {
                _ if is_class => LockDef {
                    class,
                    kind: LockKind::ClassMonitor,
                },
                // The JVM guards each class's initialization with an empty array.
                "int[]" if is_class_init() => LockDef {
                    class: String::new(),
                    kind: LockKind::ClassInit,
                },
                _ => LockDef {
                    class,
                    kind: LockKind::Monitor,
                },
            };
            Some((definition, None))
        })
    }
}
