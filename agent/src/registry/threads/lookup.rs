//! From what the VM says about another thread to that thread, and to its stack.

use std::sync::Arc;

use evtrace_format::ThreadId;
use evtrace_hotspot::{MonitorAddress, MonitorOwner, ThreadAddress};
use jni_bridge::Jni;

use super::{PlatformThread, Seat};
use crate::jvm::JavaThread;
use crate::registry::Registry;
use crate::registry::catalog::Stack;

impl Registry {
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
        (self.depth > 0).then_some(())?;
        self.intern_foreign(
            jni,
            &self
                .vm
                .jvmti
                .stack_trace(Some(thread.object()), self.depth + 1)
                .ok()?,
        )
    }

    /// The stacks of these platform threads. On JDK 8 and 11 many share each safepoint.
    pub fn walk_all(&self, jni: Jni<'_>, threads: &[&PlatformThread]) -> Vec<Option<Arc<Stack>>> {
        /// Keeps a pause to a few milliseconds.
        const PER_SAFEPOINT: usize = 128;
        if !self.vm.jvm.capabilities.walks_at_safepoint || self.depth == 0 {
            return threads
                .iter()
                .map(|thread| self.walk(jni, thread.thread()))
                .collect();
        }
        let walk = |threads: &[&PlatformThread]| {
            let objects: Vec<_> = threads
                .iter()
                .map(|thread| thread.thread().object())
                .collect();
            let mut stacks = self
                .vm
                .jvmti
                .stack_traces(&objects, self.depth + 1)
                .unwrap_or_default();
            stacks.resize(threads.len(), Vec::new());
            stacks
        };
        let stacks = threads.chunks(PER_SAFEPOINT).flat_map(walk);
        stacks
            .map(|frames| self.intern_foreign(jni, &frames))
            .collect()
    }

    /// The Java thread that runs on a platform thread. For a carrier, only ever a virtual one.
    pub fn running_on(&self, seat: &Seat) -> Option<ThreadId> {
        if !seat.is_carrier {
            return Some(seat.id);
        }
        let (inside, address) = (self.vm.inside?, seat.facts.address);
        let from_heap = || {
            let heap = self.vm.heap?;
            let handle = inside.threads.mounted_handle(inside.peek, address)?;
            let object = heap.resolve(handle)?;
            // Unless the collector moved it meanwhile.
            heap.long(object, self.vm.java.place_of(self.vm.java.thread_id)?)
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
                    .vm
                    .monitors?
                    .lock_stack_test(self.vm.inside?.peek, monitor)?;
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
