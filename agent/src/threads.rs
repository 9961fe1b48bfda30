//! The threads that a recording knows: all live platform threads, and the virtual threads that have
//! had something to say since the last metadata reset.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use dashmap::Entry;
use evtrace_format::options::Group;
use evtrace_format::{EventKind, Nanos, ThreadId};
use evtrace_hotspot::{HeapField, MonitorAddress, MonitorOwner, ThreadAddress, ThreadFacts};
use jni_bridge::{Global, Jni, Weak};

use crate::catalog::{Map, Stack};
use crate::jvm::JavaThread;
use crate::probe::Probe;
use crate::probes::LastPark;
use crate::recording::{Recording, locked};

pub struct PlatformThread {
    pub id: ThreadId,
    object: Global,
    pub is_carrier: bool,
    /// Absent unless the VM's internals are in use.
    pub facts: Option<ThreadFacts>,
    pub name: Mutex<String>,
    /// Cleared by the thread itself, before the VM frees its structure.
    pub is_alive: AtomicBool,
    /// Whether it has run a probe, and so tells of its own waits.
    pub has_spoken: AtomicBool,
}

impl PlatformThread {
    pub fn thread(&self) -> JavaThread<'_> {
        // SAFETY: it was one when the reference was made.
        unsafe { JavaThread::new(self.object.get()) }
    }

    /// # Safety
    /// `self` outlives the use of the result.
    #[inline]
    pub unsafe fn thread_for<'j>(&self, _: Jni<'j>) -> JavaThread<'j> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<JavaThread<'_>, JavaThread<'j>>(self.thread()) }
    }
}

/// A platform thread as hooks within the VM may know it: without any JNI reference.
#[derive(Clone)]
pub struct Seat {
    pub id: ThreadId,
    pub is_carrier: bool,
    pub facts: ThreadFacts,
}

struct VirtualThread {
    object: Arc<Weak>,
    /// Its name is defined until the catalog's floor passes this.
    named_as: u32,
    last_park: LastPark,
}

#[derive(Default)]
pub struct ThreadTable {
    platform: Map<ThreadId, Arc<PlatformThread>>,
    seats: Map<ThreadAddress, Seat>,
    virtuals: Map<ThreadId, VirtualThread>,
    own: Map<ThreadId, ()>,
    pub has_carriers: AtomicBool,
    /// The `JavaThread` that wakes virtual threads when a monitor is released, on JDK 25.
    pub unblocker: AtomicU64,
}

impl ThreadTable {
    /// Keeps one of the agent's threads out of the trace.
    pub fn add_own(&self, id: ThreadId) {
        self.own.insert(id, ());
    }

    pub fn platform(&self, id: ThreadId) -> Option<Arc<PlatformThread>> {
        self.platform.get(&id).map(|thread| thread.clone())
    }

    pub fn all_platform(&self) -> Vec<Arc<PlatformThread>> {
        self.platform.iter().map(|thread| thread.clone()).collect()
    }

    pub fn remove(&self, id: ThreadId) -> Option<Arc<PlatformThread>> {
        let (_, thread) = self.platform.remove(&id)?;
        thread.is_alive.store(false, Relaxed);
        thread.facts.as_ref().and_then(|facts| {
            self.seats
                .remove_if(&facts.address, |_, seat| seat.id == id)
        });
        Some(thread)
    }

    pub fn seat_at(&self, address: ThreadAddress) -> Option<Seat> {
        self.seats.get(&address).map(|seat| seat.clone())
    }

    /// The first of at most `most` seats that passes the test.
    pub fn find_seat(&self, most: usize, test: impl Fn(&Seat) -> bool) -> Option<Seat> {
        self.seats
            .iter()
            .take(most)
            .find(|seat| test(seat))
            .map(|seat| seat.clone())
    }

    pub fn virtual_thread<'j>(&self, jni: Jni<'j>, id: ThreadId) -> Option<JavaThread<'j>> {
        let object = self.virtuals.get(&id).map(|thread| thread.object.clone())?;
        // SAFETY: it was a thread when the reference was made.
        Some(unsafe { JavaThread::new(object.upgrade(jni)?) })
    }

    /// Stores a virtual thread's latest park, and returns the one before.
    pub fn swap_last_park(&self, id: ThreadId, park: LastPark) -> LastPark {
        self.virtuals
            .get_mut(&id)
            .map(|mut thread| std::mem::replace(&mut thread.last_park, park))
            .unwrap_or_default()
    }

    /// Forgets the virtual threads that have been silent since the catalog's floor was raised.
    pub fn prune_virtuals(&self, floor: u32) {
        let mut references = Vec::new();
        self.virtuals.retain(|_, thread| {
            references.extend((thread.named_as < floor).then(|| thread.object.clone()));
            thread.named_as >= floor
        });
        // Dropping them calls JNI, which must not happen while a shard is locked.
        drop(references);
    }
}

impl Probe<'_> {
    /// The record of a live platform thread, which is announced if it is new.
    pub fn register(
        &mut self,
        jni: Jni<'_>,
        thread: JavaThread<'_>,
    ) -> Option<Arc<PlatformThread>> {
        self.register_at(jni, thread, None)
    }

    /// As `register`, with the time to give a new thread's start.
    pub fn register_at(
        &mut self,
        jni: Jni<'_>,
        thread: JavaThread<'_>,
        time: Option<Nanos>,
    ) -> Option<Arc<PlatformThread>> {
        let Recording {
            java,
            threads,
            catalog,
            engines,
            ..
        } = self.recording;
        let id = java
            .id(jni, thread)
            .filter(|id| !threads.own.contains_key(id))?;
        if let Some(known) = threads.platform(id) {
            return Some(known);
        }
        let name = java.name(jni, thread)?;
        let facts = engines.inside.and_then(|inside| {
            let address = java.address(jni, thread)?;
            // Another thread may have ended meanwhile, and the facts would then be garbage.
            inside
                .threads
                .facts(inside.peek, address)
                .filter(|_| java.address(jni, thread) == Some(address))
        });
        let new = Arc::new(PlatformThread {
            id,
            object: Global::new(jni, thread.object()).ok()?,
            is_carrier: java.is_carrier(jni, thread),
            facts,
            name: Mutex::new(name.clone()),
            is_alive: AtomicBool::new(true),
            has_spoken: AtomicBool::new(false),
        });
        let winner = threads
            .platform
            .entry(id)
            .or_insert_with(|| {
                catalog.name_platform_thread(id, name.clone());
                new.clone()
            })
            .clone();
        if Arc::ptr_eq(&winner, &new) {
            if let Some(facts) = new.facts.clone() {
                if name == "VirtualThread-unblocker" {
                    threads.unblocker.store(facts.address.0 as u64, Relaxed);
                }
                threads.seats.insert(
                    facts.address,
                    Seat {
                        id,
                        is_carrier: new.is_carrier,
                        facts,
                    },
                );
            }
            threads.has_carriers.fetch_or(new.is_carrier, Relaxed);
            self.record_start(id, time);
        }
        Some(winner)
    }

    /// The id of a virtual thread, which is announced if it is new.
    pub fn announce_virtual(&mut self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        let Recording {
            java,
            threads,
            catalog,
            ..
        } = self.recording;
        let id = java.id(jni, thread)?;
        if threads
            .virtuals
            .get(&id)
            .is_some_and(|known| known.named_as >= catalog.floor())
        {
            return Some(id);
        }
        // Without room for its name, the thread's events are still recorded.
        let Some(named_as) =
            catalog.name_virtual_thread(id, java.name(jni, thread).unwrap_or_default())
        else {
            return Some(id);
        };
        let object = Arc::new(Weak::new(jni, thread.object()).ok()?);
        let is_new = match threads.virtuals.entry(id) {
            Entry::Occupied(mut known) => {
                known.get_mut().named_as = named_as;
                false
            }
            Entry::Vacant(vacant) => {
                vacant.insert(VirtualThread {
                    object: object.clone(),
                    named_as,
                    last_park: LastPark::default(),
                });
                true
            }
        };
        if is_new {
            self.record_start(id, None);
        }
        Some(id)
    }

    /// The id of another thread. A platform thread has announced itself.
    #[inline]
    pub fn mention(&mut self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        let Recording { java, threads, .. } = self.recording;
        if threads.has_carriers.load(Relaxed) && java.is_virtual(jni, thread) {
            self.announce_virtual(jni, thread)
        } else {
            java.id(jni, thread)
        }
    }

    fn record_start(&mut self, id: ThreadId, time: Option<Nanos>) {
        if self.recording.records(Group::Thread) {
            let time = time.unwrap_or_else(|| self.now());
            self.record(time, id, EventKind::ThreadStart);
        }
    }

    /// Records that a platform thread's name is now `name`, if that is news.
    pub fn rename(&mut self, thread: &PlatformThread, name: String) -> Option<()> {
        let mut known = locked(&thread.name);
        if *known != name && thread.is_alive.load(Relaxed) {
            let (time, text) = (self.now(), self.recording.catalog.text(&name)?);
            self.record(time, thread.id, EventKind::ThreadNameChange { name: text });
            *known = name;
        }
        Some(())
    }
}

impl Recording {
    /// Calls `body` with the thread that has this id, if it is known and alive.
    pub fn with_thread<T>(
        &self,
        jni: Jni<'_>,
        id: ThreadId,
        body: impl FnOnce(JavaThread<'_>) -> Option<T>,
    ) -> Option<T> {
        match self.threads.platform(id) {
            Some(platform) => body(platform.thread()),
            None => body(self.threads.virtual_thread(jni, id)?),
        }
    }

    /// The stack of another thread. On JDK 8 and 11 this takes a safepoint.
    pub fn walk(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<Arc<Stack>> {
        (self.depth() > 0).then_some(())?;
        self.intern_foreign(
            jni,
            &self
                .jvm
                .jvmti
                .stack_trace(Some(thread.object()), self.depth() + 1)
                .ok()?,
        )
    }

    /// The Java thread that runs on a platform thread. For a carrier, only ever a virtual one.
    pub fn running_on(&self, seat: &Seat) -> Option<ThreadId> {
        if !seat.is_carrier {
            return Some(seat.id);
        }
        let (inside, address) = (self.engines.inside?, seat.facts.address);
        let from_heap = || {
            let heap = self.engines.heap?;
            let handle = inside.threads.mounted_handle(inside.peek, address)?;
            let object = heap.resolve(handle)?;
            // Unless the collector moved it meanwhile.
            heap.long(object, HeapField::from_id(self.java.thread_id.bits()))
                .filter(|_| heap.resolve(handle) == Some(object))
        };
        ThreadId::new(
            inside
                .threads
                .owner_id(inside.peek, address)
                .or_else(from_heap)?,
        )
        .filter(|&id| id != seat.id)
    }

    /// The platform thread that a monitor names, if not by id. A search covers `most` threads.
    pub fn seat_of_owner(
        &self,
        monitor: MonitorAddress,
        owner: MonitorOwner,
        most: usize,
    ) -> Option<Seat> {
        match owner {
            MonitorOwner::Free | MonitorOwner::Id(_) => None,
            MonitorOwner::Address(address) => {
                let in_stack = || {
                    self.threads
                        .find_seat(usize::MAX, |seat| seat.facts.stack.contains(&address))
                };
                self.threads
                    .seat_at(ThreadAddress(address))
                    .or_else(in_stack)
            }
            MonitorOwner::Anonymous => {
                let holds = self
                    .engines
                    .monitors?
                    .lock_stack_test(self.engines.inside?.peek, monitor)?;
                // The test makes system calls, too slow to keep a shard locked for.
                let addresses: Vec<_> = self
                    .threads
                    .seats
                    .iter()
                    .take(most)
                    .map(|seat| *seat.key())
                    .collect();
                self.threads
                    .seat_at(addresses.into_iter().find(|&address| holds(address))?)
            }
        }
    }

    /// The Java thread that a monitor names.
    pub fn id_of_owner(
        &self,
        monitor: MonitorAddress,
        owner: MonitorOwner,
        most: usize,
    ) -> Option<ThreadId> {
        match owner {
            MonitorOwner::Id(id) => ThreadId::new(id),
            _ => self.running_on(&self.seat_of_owner(monitor, owner, most)?),
        }
    }
}
