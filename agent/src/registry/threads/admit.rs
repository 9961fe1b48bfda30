//! How a thread enters the table and the trace, and how its name is kept current.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use dashmap::Entry;
use evtrace_control::options::Group;
use evtrace_format::{EventKind, Nanos, ThreadId};
use jni_bridge::{Global, Jni, Weak};

use super::{PlatformThread, Seat, VirtualThread};
use crate::jvm::JavaThread;
use crate::probe::Probe;
use crate::probes::{LastPark, release};
use crate::recording::{Recording, locked};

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
                release::meet_thread(&name, facts.address);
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
            .is_some_and(|known| catalog.is_current(known.named_as))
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
                    is_reentering: false,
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
