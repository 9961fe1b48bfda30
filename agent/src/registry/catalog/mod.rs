//! Gives ids to stacks, methods, classes and texts, and keeps what they stand for until the writer
//! has no more use for it.
//!
//! Ids only grow. A reset raises the floor below which no cached id may be used, and once every
//! event from before that has been written, the writer sweeps the older definitions away.
//! No guard of these maps is held across a call into the JVM.

mod class_index;
pub mod code_epoch;
mod methods;
mod stacks;
mod waiting;

use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender, bounded};
use evtrace_format::{MethodId, StackId, TextId, ThreadDef, ThreadId};
use jni_bridge::MethodRef;
use rustc_hash::FxHashSet;

pub use class_index::ClassIndex;
pub use methods::{Liveness, Method};
pub use stacks::Stack;
pub use waiting::MOST_WAITING;

use crate::pair_table::PairTable;
use crate::sync::Map;

/// Roughly what a map entry and its allocations cost beyond their content.
const ENTRY_BYTES: usize = 112;
/// A reset takes a few tenths of a second, during which the catalog may outgrow its share by this.
const OVERDRAFT_BYTES: usize = 5 << 20;
/// More than a large application meets while it starts.
const MOST_NEW_PARKS: usize = 4096;

struct ThreadEntry {
    definition: ThreadDef,
    /// It is swept like an id of this number.
    kept_as: u32,
}

pub struct Catalog {
    next_id: AtomicU32,
    floor: AtomicU32,
    /// The size of what was added since the last reset began, and of what that reset will free.
    bytes: AtomicUsize,
    old_bytes: AtomicUsize,
    share: usize,
    /// Stacks and names that found no room.
    pub refused: AtomicU64,

    by_frame_key: PairTable,
    by_content: Map<u64, Arc<Stack>>,
    stacks: Map<StackId, Arc<Stack>>,
    /// Stacks of parked threads that the observer has yet to read. With no room, one goes unread.
    new_parks: (Sender<StackId>, Receiver<StackId>),
    by_method_ref: Map<MethodRef, Arc<Method>>,
    methods: Map<MethodId, Arc<Method>>,
    classes: Map<evtrace_format::ClassDef, Arc<methods::Class>>,
    by_text: Map<Arc<str>, TextId>,
    texts: Map<TextId, Arc<str>>,
    threads: Map<ThreadId, ThreadEntry>,
    waiting: Mutex<waiting::WaitingThreads>,
}

impl Catalog {
    pub fn new(share: usize) -> Self {
        Self {
            next_id: AtomicU32::new(1),
            floor: AtomicU32::new(1),
            bytes: AtomicUsize::new(0),
            old_bytes: AtomicUsize::new(0),
            share,
            refused: AtomicU64::new(0),
            by_frame_key: PairTable::new((share / 16).min(1 << 20)),
            by_content: Map::default(),
            stacks: Map::default(),
            new_parks: bounded(MOST_NEW_PARKS),
            by_method_ref: Map::default(),
            methods: Map::default(),
            classes: Map::default(),
            by_text: Map::default(),
            texts: Map::default(),
            threads: Map::default(),
            waiting: Mutex::default(),
        }
    }

    /// Ids below this are from before the last reset.
    #[inline]
    pub fn floor(&self) -> u32 {
        self.floor.load(Relaxed)
    }

    /// Whether an id that was kept for later may still be used.
    #[inline]
    pub fn is_current(&self, id: u32) -> bool {
        id >= self.floor()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed) + self.old_bytes.load(Relaxed)
    }

    /// A new id for something of this size, if there is room for it.
    fn admit(&self, bytes: usize) -> Option<u32> {
        self.admit_within(OVERDRAFT_BYTES, bytes)
    }

    fn admit_within(&self, overdraft: usize, bytes: usize) -> Option<u32> {
        let id = (self.bytes() <= self.share + overdraft)
            .then(|| {
                self.next_id
                    .fetch_update(SeqCst, SeqCst, |id| id.checked_add(1))
                    .ok()
            })
            .flatten();
        match id {
            Some(_) => self.bytes.fetch_add(bytes + ENTRY_BYTES, Relaxed),
            None => self.refused.fetch_add(1, Relaxed) as usize,
        };
        id
    }

    /// The id of a text. Use it at once: it does not survive a reset.
    pub fn text(&self, text: &str) -> Option<TextId> {
        if let Some(known) = self
            .by_text
            .get(text)
            .map(|id| *id)
            .filter(|id| self.is_current(id.get()))
        {
            return Some(known);
        }
        let (id, text) = (
            TextId::new(self.admit(text.len() + ENTRY_BYTES)?)?,
            Arc::<str>::from(text),
        );
        self.texts.insert(id, text.clone());
        self.by_text.insert(text, id);
        Some(id)
    }

    pub fn text_of(&self, id: TextId) -> Option<String> {
        self.texts.get(&id).map(|text| text.to_string())
    }

    /// Names a platform thread for as long as it lives.
    pub fn name_platform_thread(&self, id: ThreadId, name: String) {
        self.threads.insert(
            id,
            ThreadEntry {
                definition: ThreadDef {
                    name,
                    is_virtual: false,
                },
                kept_as: u32::MAX,
            },
        );
    }

    /// Lets the next reset forget a platform thread.
    pub fn retire_thread(&self, id: ThreadId) {
        if let Some(mut entry) = self.threads.get_mut(&id) {
            entry.kept_as = self.next_id.load(SeqCst);
            self.bytes
                .fetch_add(entry.definition.name.len() + ENTRY_BYTES, Relaxed);
        }
    }

    /// Names a virtual thread until the floor passes the number returned.
    pub fn name_virtual_thread(&self, id: ThreadId, name: String) -> Option<u32> {
        // The table of threads has an entry for it, and only a name needs another: the writer takes
        // any unknown thread for a nameless virtual one.
        let bytes = name.len() + usize::from(!name.is_empty()) * ENTRY_BYTES;
        // A flood of threads must leave room for stacks.
        let kept_as = self.admit_within(OVERDRAFT_BYTES / 2, bytes)?;
        if !name.is_empty() {
            let definition = ThreadDef {
                name,
                is_virtual: true,
            };
            self.threads.insert(
                id,
                ThreadEntry {
                    definition,
                    kept_as,
                },
            );
        }
        Some(kept_as)
    }

    pub fn thread_of(&self, id: ThreadId) -> Option<ThreadDef> {
        let current = self.threads.get(&id).map(|entry| entry.definition.clone());
        current.or_else(|| self.waiting_thread(id))
    }

    /// Two generations exist while a reset is under way, so each gets half of the share.
    pub fn wants_reset(&self) -> bool {
        self.bytes.load(Relaxed) > self.share / 2
    }

    /// From now on, everything is looked up afresh.
    pub fn begin_reset(&self) {
        self.old_bytes.store(self.bytes.swap(0, Relaxed), Relaxed);
        self.floor
            .store(self.next_id.fetch_add(1, SeqCst) + 1, SeqCst);
        self.by_content.clear();
        self.by_method_ref.clear();
        self.classes.clear();
        self.by_text.clear();
    }

    /// Forgets the definitions from before the reset, except those that are still needed.
    pub fn finish_reset(
        &self,
        stacks: &FxHashSet<StackId>,
        needs_thread: impl Fn(ThreadId) -> bool,
    ) {
        let floor = self.floor();
        self.stacks
            .retain(|&id, _| id.get() >= floor || stacks.contains(&id));
        self.sweep_threads(floor, needs_thread);
        self.methods.retain(|id, _| id.get() >= floor);
        self.texts.retain(|id, _| id.get() >= floor);
        self.old_bytes.store(0, Relaxed);
    }
}
