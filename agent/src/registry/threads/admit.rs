//! How a thread enters the table. Whoever is told that it is new records its start.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use dashmap::Entry;
use evtrace_format::ThreadId;
use jni_bridge::{Global, Jni, Weak};

use super::{Activity, LastPark, PlatformThread, Seat, VirtualThread};
use crate::jvm::{JavaThread, virtual_threads};
use crate::registry::Registry;

impl Registry {
    /// The record of a live platform thread other than the agent's, and whether it is new.
    pub fn admit_platform(
        &self,
        jni: Jni<'_>,
        thread: JavaThread<'_>,
    ) -> Option<(Arc<PlatformThread>, bool)> {
        let (
            java,
            Self {
                threads, catalog, ..
            },
        ) = (self.vm.java, self);
        let id = java
            .id(jni, thread)
            .filter(|id| !threads.own.contains_key(id))?;
        if let Some(known) = threads.platform(id) {
            return Some((known, false));
        }
        let name = java.name(jni, thread)?;
        let facts = self.vm.inside.and_then(|inside| {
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
            activity: Activity::default(),
        });
        let winner = threads
            .platform
            .entry(id)
            .or_insert_with(|| {
                catalog.name_platform_thread(id, name.clone());
                new.clone()
            })
            .clone();
        let is_new = Arc::ptr_eq(&winner, &new);
        if is_new {
            if let Some(facts) = new.facts.clone() {
                virtual_threads::meet_platform_thread(&name, facts.address);
                threads.seats.insert(
                    facts.address,
                    Seat {
                        id,
                        is_carrier: new.is_carrier,
                        facts,
                    },
                );
            }
            threads.changes.fetch_add(1, SeqCst);
            threads.has_carriers.fetch_or(new.is_carrier, Relaxed);
        }
        Some((winner, is_new))
    }

    /// The id of a platform thread that has yet to start or has ended. It is named until the next reset.
    pub fn name_absent(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        let id = self.vm.java.id(jni, thread)?;
        if self.catalog.thread_of(id).is_none() {
            self.catalog
                .name_platform_thread(id, self.vm.java.name(jni, thread)?);
            self.catalog.retire_thread(id);
        }
        Some(id)
    }

    /// The id of a virtual thread, and whether it is new.
    pub fn admit_virtual(&self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<(ThreadId, bool)> {
        let (
            java,
            Self {
                threads, catalog, ..
            },
        ) = (self.vm.java, self);
        let id = java.id(jni, thread)?;
        if threads
            .virtuals
            .get(&id)
            .is_some_and(|known| catalog.is_current(known.named_as))
        {
            return Some((id, false));
        }
        // Without room for its name, the thread's events are still recorded.
        let Some(named_as) =
            catalog.name_virtual_thread(id, java.name(jni, thread).unwrap_or_default())
        else {
            return Some((id, false));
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
        Some((id, is_new))
    }
}
