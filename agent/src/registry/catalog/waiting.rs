//! The names of threads that have waited for longer than an epoch. There can be far more than the
//! catalog's share allows, so they lie outside it, where no application thread looks.

use std::sync::atomic::Ordering::SeqCst;

use evtrace_format::{ThreadDef, ThreadId};
use rustc_hash::FxHashMap;

use super::Catalog;
use crate::sync::locked;

/// How many open waits are kept track of. Threads of this number take a heap of over a gigabyte.
pub const MOST_WAITING: usize = 1_500_000;

pub(super) struct Waiting {
    name: Box<str>,
    is_virtual: bool,
    /// It is swept like an id of this number, unless it still waits.
    kept_as: u32,
}

/// A virtual thread without a name has no entry: that is how any unknown thread is defined.
pub(super) type WaitingThreads = FxHashMap<ThreadId, Waiting>;

impl Catalog {
    /// Names a virtual thread that is found waiting, for as long as it waits.
    pub fn name_waiting_thread(&self, id: ThreadId, name: String) {
        let definition = ThreadDef {
            name,
            is_virtual: true,
        };
        self.set_aside(id, definition, self.next_id.load(SeqCst));
    }

    fn set_aside(&self, id: ThreadId, thread: ThreadDef, kept_as: u32) {
        if !(thread.is_virtual && thread.name.is_empty()) {
            let entry = Waiting {
                name: thread.name.into(),
                is_virtual: thread.is_virtual,
                kept_as,
            };
            locked(&self.waiting).insert(id, entry);
        }
    }

    pub(super) fn waiting_thread(&self, id: ThreadId) -> Option<ThreadDef> {
        locked(&self.waiting).get(&id).map(|entry| ThreadDef {
            name: entry.name.to_string(),
            is_virtual: entry.is_virtual,
        })
    }

    /// Forgets the threads from before `floor`, except that those still needed are set aside.
    pub(super) fn sweep_threads(&self, floor: u32, is_needed: impl Fn(ThreadId) -> bool) {
        let mut waiting = locked(&self.waiting);
        waiting.retain(|&id, entry| entry.kept_as >= floor || is_needed(id));
        let room = 2 * waiting.len();
        waiting.shrink_to(room);
        drop(waiting);
        let mut old = Vec::new();
        self.threads.retain(|&id, entry| {
            if entry.kept_as < floor {
                let name = std::mem::take(&mut entry.definition.name);
                old.push((id, name, entry.definition.is_virtual));
            }
            entry.kept_as >= floor
        });
        for (id, name, is_virtual) in old.into_iter().filter(|&(id, ..)| is_needed(id)) {
            self.set_aside(id, ThreadDef { name, is_virtual }, 0);
        }
    }
}
